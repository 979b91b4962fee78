package image

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The layout of Go's build cache is no promise, and without this test a change would only make builds slow.
func TestTheSeedCacheSparesCompilingTheCommonPackages(t *testing.T) {
	content := files{}
	require.NoError(t, content.addCompiledPackages(t.Context()))
	root := t.TempDir()
	for name, f := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+name), 0o700))
		require.NoError(t, os.Symlink(f.source, root+name))
	}
	t.Setenv("GOCACHE", root+goSeedCache)
	stale, err := hostGo(t.Context(), "list", "-deps", "-f", "{{if .Stale}}{{.ImportPath}}{{end}}", "net/http", "encoding/json", "container/ring")
	require.NoError(t, err)
	assert.Equal(t, []string{"container/ring"}, strings.Fields(stale))
}
