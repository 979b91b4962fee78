// This test is apart so that fuzzing the archive package need not instrument Fission's dependencies.
package fetcher_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fission/fission/pkg/utils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/archive"
)

func TestTheFetcherUnpacksWhatIsPacked(t *testing.T) {
	files := []archive.File{{Name: "app/lib/café.txt", Content: []byte("menu")}, {Name: "build.sh", Content: []byte("true"), Executable: true}}
	zipped, err := archive.Pack(files)
	require.NoError(t, err)

	packed, unpacked := filepath.Join(t.TempDir(), "archive"), t.TempDir()
	require.NoError(t, os.WriteFile(packed, zipped, 0o600))
	recognized, err := utils.IsZip(t.Context(), packed)
	require.NoError(t, err)
	assert.True(t, recognized)
	require.NoError(t, utils.Unarchive(t.Context(), packed, unpacked))
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(unpacked, file.Name))
		require.NoError(t, err)
		assert.Equal(t, file.Content, content)
	}
}
