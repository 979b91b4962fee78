package api

import (
	"errors"
	"net/http"
	"slices"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/keyed"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Lint serves the check of a zip.
type Lint struct {
	Linter  *lint.Linter
	Tenants *tenants.Directory
	// parsing lets each tenant have one zip checked at a time. The others wait on disk.
	parsing *keyed.Semaphore[string]
}

// Register adds its route.
func (l Lint) Register(s *server.Server) {
	l.parsing = keyed.NewSemaphore[string](1)
	s.Add(server.Operation{ID: "lintArchive", Method: http.MethodPost, Path: "/ai/lint-archive", Summary: "Parse a zip's source files, without running them", Needs: server.ValidToken, ChangesNothing: true},
		server.Form(l.lint))
}

type archiveToLint struct {
	Archive    input.Upload `json:"archive" doc:"A zip"`
	Entrypoint string       `json:"entrypoint,omitempty" maxLength:"256" example:"main.main" doc:"Checks that the file and the function exist"`
	Language   string       `json:"language,omitempty" enum:"nodejs,python,go,php,ruby" doc:"Checks that there is a file of it"`
}

type linted struct {
	OK      bool          `json:"ok"`
	Results []lint.Result `json:"results" nullable:"false"`
}

func (l Lint) lint(r *server.Request, in archiveToLint) (linted, error) {
	// Lint makes no tenant, but the token of another stand is refused here as anywhere.
	if _, err := l.Tenants.Find(r.Caller.Identity); err != nil && r.Membership.Sole {
		return linted{}, err
	}
	release, err := l.parsing.Acquire(r.Context(), r.Membership.Namespace)
	if err != nil {
		return linted{}, err
	}
	defer release()
	zipped, err := r.CleanZip(in.Archive)
	if err != nil {
		return linted{}, err
	}
	if err := r.Reservation.Grow(lint.MemoryFor(zipped)); err != nil {
		return linted{}, err
	}
	files, err := lint.Read(zipped)
	if err != nil {
		return linted{}, err
	}
	results, err := l.Linter.Check(r.Context(), files, in.Language, in.Entrypoint)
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
