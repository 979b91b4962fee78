package lint_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
)

// The runtimes are tested with the same table, which describes the fields.
func TestTheHandlerIsFoundAsByTheRuntime(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(checkout + "/deploy/runtimes/contract/testdata/handlers.yaml")
	require.NoError(t, err)
	var table map[string]map[string]struct {
		Files                      contents
		Entrypoint, Found, Refusal string
		Candidates                 []string
		Lone                       bool
	}
	require.NoError(t, yaml.UnmarshalStrict(text, &table))
	linter := realLinter(t)
	for language, cases := range table {
		for name, c := range cases {
			t.Run(language+"/"+name, func(t *testing.T) {
				verdict := verdictOn(t, linter, c.Files, language, c.Entrypoint)
				assert.Equal(t, c.Found != "", verdict.OK, verdict.Output)
				if c.Candidates != nil {
					_, offered, _ := strings.Cut(verdict.Output, "set the entry point to one of: ")
					assert.Equal(t, strings.Join(c.Candidates, ", "), offered)
				} else {
					assert.Contains(t, verdict.Output, c.Found+c.Refusal)
				}
			})
		}
	}
}

func TestTheHandlerMayBeInAFileThatIsTooLargeToCheck(t *testing.T) {
	files := contents{"util.go": "package main", "vendor/a/a.go": "package a"}
	assert.False(t, verdictOn(t, lint.New(nil), files, "go", "").OK)
	files["app.go"] = "package main" + strings.Repeat("\n", 1<<20)
	assert.Equal(t, lint.Result{File: "entrypoint", OK: true, Output: "the handler may be in what was not checked: app.go"},
		verdictOn(t, lint.New(nil), files, "go", ""))
}

// verdictOn checks a zip of the files as the API does, and returns the result for the entry point.
func verdictOn(t *testing.T, linter *lint.Linter, source contents, language, entrypoint string) lint.Result {
	t.Helper()
	zipped, err := archive.FromFiles(source.files())
	require.NoError(t, err)
	files, err := lint.Read(zipped)
	require.NoError(t, err)
	results, err := linter.Check(t.Context(), files, language, entrypoint)
	require.NoError(t, err)
	i := slices.IndexFunc(results, func(result lint.Result) bool { return result.File == cmp.Or(entrypoint, "entrypoint") })
	require.GreaterOrEqual(t, i, 0, results)
	return results[i]
}
