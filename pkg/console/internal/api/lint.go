package api

import (
	"errors"
	"net/http"
	"slices"

	"github.com/fission-mt/fission-mt/pkg/console/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

func (s *server) lintRoutes() {
	s.add(operation{id: "lintArchive", method: http.MethodPost, path: "/ai/lint-archive", summary: "Parse a zip's source files, without running them", needs: validToken},
		withBody(formBody, s.lint))
}

type archiveToLint struct {
	Archive    upload `json:"archive" doc:"A zip"`
	Entrypoint string `json:"entrypoint,omitempty" maxLength:"256" example:"main.main" doc:"Checks that the file and the function exist"`
	Language   string `json:"language,omitempty" enum:"nodejs,python,go,php,ruby" doc:"Checks that there is a file of it"`
}

type linted struct {
	OK      bool          `json:"ok"`
	Results []lint.Result `json:"results" nullable:"false"`
}

func (s *server) lint(r *request, in archiveToLint) (linted, error) {
	// Lint makes no tenant, but the token of another stand is refused here as anywhere.
	if _, err := s.Tenants.Find(r.who); err != nil {
		return linted{}, err
	}
	files, err := s.unpack(in.Archive)
	if err != nil {
		return linted{}, err
	}
	if err := r.budget.linting.Acquire(r.ctx, 1); err != nil {
		return linted{}, err
	}
	defer r.budget.linting.Release(1)
	results, err := s.Linter.Check(r.ctx, files, in.Language, in.Entrypoint)
	switch {
	case errors.Is(err, archive.ErrTooLarge):
		return linted{}, problem.New(http.StatusRequestEntityTooLarge, "%v", err)
	case errors.Is(err, lint.ErrInvalid):
		return linted{}, problem.Invalid("%v", err)
	case errors.Is(err, lint.ErrBusy):
		return linted{}, problem.New(http.StatusTooManyRequests, "%v", err)
	case err != nil:
		return linted{}, problem.Unreachable("the language's parser", err)
	}
	return linted{OK: !slices.ContainsFunc(results, func(result lint.Result) bool { return !result.OK }), Results: results}, nil
}
