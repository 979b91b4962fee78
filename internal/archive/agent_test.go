package archive_test

import (
	"bytes"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agent/ziparchive"
	"github.com/fission-mt/fission-mt/internal/archive"
)

// unpackAsAgent returns the folder.
func unpackAsAgent(t *testing.T, zipped []byte) (string, error) {
	require.True(t, ziparchive.Is(zipped))
	root, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	defer root.Close()
	return root.Name(), ziparchive.Unpack(t.Context(), bytes.NewReader(zipped), int64(len(zipped)), tree.NewWriter(root, 0))
}

func TestTheAgentUnpacksWhatIsPacked(t *testing.T) {
	zipped := pack(t, []archive.File{
		{Name: "app/lib/café.txt", Content: []byte("menu")}, {Name: "build.sh", Content: []byte("true"), Executable: true},
	})
	folder, err := unpackAsAgent(t, zipped)
	require.NoError(t, err)
	assert.Equal(t, testtree.Tree{"app/lib/café.txt": "menu", "build.sh": "true"}, testtree.Read(t, folder))
	assert.Equal(t, fs.FileMode(0o777), testtree.Mode(t, folder, "build.sh"))
}

func TestTheAgentUnpacksTheZipsOfEveryTool(t *testing.T) {
	for tool, zipped := range usersZips(t) {
		folder, err := unpackAsAgent(t, zipped)
		require.NoError(t, err, tool)
		unpacked := testtree.Read(t, folder)
		for _, file := range project() {
			assert.Equal(t, string(file.Content), unpacked[file.Name], tool)
		}
	}
	for name, cause := range map[string]string{"aes.zip": "encrypted", "password.zip": "encrypted", "deflate64.zip": "Deflate64"} {
		_, err := unpackAsAgent(t, testdata(t, name))
		assert.ErrorContains(t, err, cause)
	}
}
