// Package lint checks an archive's syntax and entry point without running any of its code.
package lint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/internal/dial"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

// Result is the outcome of checking a file, the entry point or the language.
type Result struct {
	File   string `json:"file"`
	OK     bool   `json:"ok"`
	Output string `json:"output,omitempty"`
	Line   int    `json:"line,omitempty"`
}

var (
	// ErrInvalid is wrapped by the error for a request that cannot be checked.
	ErrInvalid = errors.New("cannot check the archive")
	// ErrBusy is wrapped by the error for a parser that has too much to do.
	ErrBusy = errors.New("too many archives are being checked; try again shortly")
	// ErrUnavailable is wrapped by the error for a parser that is missing or fails.
	ErrUnavailable = errors.New("a parser is unavailable")
)

// Linter is safe for concurrent use.
type Linter struct {
	parsers map[string]string
	client  *http.Client
}

// New takes the base URL of the fission-lint server for each of python, nodejs, php and ruby.
func New(parsers map[string]string) *Linter {
	return &Linter{parsers: maps.Clone(parsers), client: &http.Client{
		// By default, a server answers after at most 10 s of waiting and 10 s of work.
		Timeout:   30 * time.Second,
		Transport: &http.Transport{DialContext: dial.Resetting(&net.Dialer{}), IdleConnTimeout: time.Minute, ExpectContinueTimeout: 30 * time.Second},
	}}
}

// report is what a parser says of one file; cmd/fission-lint describes it.
type report struct {
	Error     string   `json:"error"`
	Line      int      `json:"line"`
	Functions []string `json:"functions"`
	Dynamic   bool     `json:"dynamic"`
	Includes  bool     `json:"includes"`

	Defined    []string `json:"defined"`
	Values     []string `json:"values"`
	Imports    []string `json:"imports"`
	Statements bool     `json:"statements"`
}

// source is a file of a supported language.
type source struct {
	archive.File
	report
}

// Check gives a result for each source file in the order given, then one for the language if no file is of it,
// then one for the entry point, and last one for the source files that are [archive.File.Unread].
// The language and the entry point may be empty. With a language alone, the handler is looked for as its runtime would.
func (l *Linter) Check(ctx context.Context, files []archive.File, language, entrypoint string) ([]Result, error) {
	candidates := languages()
	if language != "" {
		candidates = slices.DeleteFunc(candidates, func(known dialect) bool { return known.name != language })
		if len(candidates) == 0 {
			return nil, fmt.Errorf("%w: the language %.40q is unknown; use nodejs, python, go, php or ruby", ErrInvalid, language)
		}
	}
	if err := checkForm(entrypoint); err != nil {
		return nil, err
	}
	tree := newTree(files)
	if len(tree.sources)+len(tree.unread) == 0 {
		return nil, fmt.Errorf("%w: it holds no .py, .js, .mjs, .cjs, .go, .php or .rb file (the extension must be in lower case)", ErrInvalid)
	}
	if err := l.parse(ctx, tree); err != nil {
		return nil, err
	}

	var results []Result
	for _, file := range files {
		if source := tree.sources[file.Name]; source != nil {
			results = append(results, Result{File: file.Name, OK: source.Error == "", Output: source.problem(), Line: source.Line})
		}
	}
	if language != "" && len(tree.of(candidates[0])) == 0 && !slices.ContainsFunc(tree.unread, candidates[0].owns) {
		extensions := strings.Join(candidates[0].extensions, ", ")
		results = append(results, Result{File: language, Output: fmt.Sprintf("the language is %s, but the archive holds no %s file", language, extensions)})
	}
	if entrypoint != "" {
		results = append(results, tree.excuseUnread(tree.checkEntrypoint(entrypoint, candidates), candidates))
	} else if language != "" && len(tree.of(candidates[0])) > 0 {
		output, ok := tree.checkDefault(candidates[0])
		results = append(results, Result{File: "entrypoint", OK: ok, Output: output})
	}
	if len(tree.unread) > 0 {
		results = append(results, tree.unreadResult())
	}
	return results, nil
}

func (l *Linter) parse(ctx context.Context, tree *tree) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, language := range languages() {
		sources := tree.of(language)
		switch {
		case len(sources) == 0:
		case language.name == "go":
			for _, source := range sources {
				source.report = parseGo(source.Content)
			}
		default:
			group.Go(reconcile.Recovering(func() error { return l.ask(ctx, language.name, tree, sources) }))
		}
	}
	return group.Wait()
}

func (s *source) problem() string {
	// A parser may quote a token as long as the file.
	message := fmt.Sprintf("%.500s", s.Error)
	if s.Line > 0 {
		return fmt.Sprintf("line %d: %s", s.Line, message)
	}
	return message
}
