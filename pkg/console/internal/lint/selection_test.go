package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
)

// checkZip has no parser but Go's, so it fails if a file of another language is read.
func checkZip(t *testing.T, files []archive.File, language, entrypoint string) []lint.Result {
	zipped, err := archive.FromFiles(files)
	require.NoError(t, err)
	files, err = lint.Read(zipped)
	require.NoError(t, err)
	results, err := lint.New(nil).Check(t.Context(), files, language, entrypoint)
	require.NoError(t, err)
	for _, result := range results {
		assert.True(t, result.OK, result)
	}
	return results
}

func TestDependenciesAndLargeFilesAreLeftOutAndNamed(t *testing.T) {
	results := checkZip(t, contents{
		"main.go": "package main\nfunc Handler() {}", "vendor/a/broken.go": "{", "node_modules/a/broken.js": "{",
		"six.py": "(", "six-1.dist-info/RECORD": "six.py,,", "bundle.js": strings.Repeat("{", 256<<10+1),
	}.files(), "go", "Handler")
	require.Len(t, results, 3)
	assert.Equal(t, lint.UnreadFile, results[2].File)
	assert.Contains(t, results[2].Output, "bundle.js, node_modules/a/broken.js, six.py, vendor/a/broken.go")
}

func TestAnEntryPointInAFileThatIsLeftOutPasses(t *testing.T) {
	results := checkZip(t, contents{"dist/bundle.js": strings.Repeat("{", 256<<10+1)}.files(), "nodejs", "bundle.handler")
	assert.Equal(t, "it may be in dist/bundle.js, which was not checked", results[0].Output)
}

func TestOfTooMuchSourceTheOutermostIsChecked(t *testing.T) {
	content := []byte("package main\nfunc Handler() {}\n//" + strings.Repeat("x", 200<<10))
	files := []archive.File{{Name: "main.go", Content: content}}
	for i := range 20 {
		files = append(files, archive.File{Name: fmt.Sprintf("a/%d.go", i), Content: content},
			archive.File{Name: fmt.Sprintf("link%d.go", i), Content: []byte("main.go"), Link: true})
	}
	results := checkZip(t, files, "", "")
	require.Len(t, results, 10+1+1, "2 MiB of files, one link, and the rest")
	assert.Equal(t, "main.go", results[10].File)
	assert.Contains(t, results[11].Output, "and 10 more")
}
