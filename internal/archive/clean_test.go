package archive_test

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/archive"
)

func clean(t testing.TB, zipped []byte) *archive.Zip {
	t.Helper()
	storage, err := os.Create(filepath.Join(t.TempDir(), "clean.zip"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = storage.Close() })
	cleaned, err := archive.Clean(t.Context(), storage, bytes.NewReader(zipped), int64(len(zipped)), 250<<20)
	require.NoError(t, err)
	return cleaned
}

func TestTheDigestGoesByNamesModesAndContentAlone(t *testing.T) {
	typed, err := archive.FromFiles(project())
	require.NoError(t, err)
	for tool, zipped := range usersZips(t) {
		assert.Equal(t, typed.Digest(), clean(t, zipped).Digest(), tool)
	}

	executable := file("a", "bc")
	executable.SetMode(0o700)
	digests := map[string]bool{}
	for _, members := range [][]member{
		{file("a", "bc")}, {file("ab", "c")}, {file("a", "bd")}, {executable}, {link("a", "bc")}, {file("a", "bc"), file("b", "")},
	} {
		digests[clean(t, zipOf(t, members...)).Digest()] = true
	}
	assert.Len(t, digests, 6)
}

func TestACleanZipIsReadAlikeByItselfAndByOthers(t *testing.T) {
	stored := file("stored.bin", "\x00\x01")
	stored.Method = zip.Store
	long := strings.Repeat("print('é')\n", 20_000)
	upload := zipOf(t, file("z.py", "\ufeff"+long), stored, file("é/empty", ""), file("long.txt", long))
	want := map[string]string{"z.py": long, "stored.bin": "\x00\x01", "é/empty": "", "long.txt": long}

	cleaned := clean(t, upload)
	content := bytesOf(t, cleaned)
	assert.Equal(t, []string{"long.txt", "stored.bin", "z.py", "é/empty"}, cleaned.Names())
	other, err := zip.NewReader(bytes.NewReader(content), cleaned.Size())
	require.NoError(t, err)
	for name, text := range want {
		opened, err := cleaned.Open(name)
		require.NoError(t, err)
		own, err := io.ReadAll(opened)
		require.NoError(t, err)
		others, err := fs.ReadFile(other, name)
		require.NoError(t, err)
		assert.True(t, string(own) == text && string(others) == text, name)
	}
	_, err = cleaned.Open("é")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestUnchangedDataIsNotCompressedAgain(t *testing.T) {
	stored := file("a.py", strings.Repeat("#", 1000))
	stored.Method = zip.Store
	assert.Contains(t, string(bytesOf(t, clean(t, zipOf(t, stored)))), stored.content)
}

func TestDependenciesKeepTheirBytes(t *testing.T) {
	const marked = "\xff\xfe{\x00}\x00"
	kept := []string{"app/node_modules/a/b.json", "app/vendor/a.php", "app/lib/site-packages/a.py", "app/six.py", "app/wheel/a,b.json"}
	members := []member{
		file("app/main.py", marked), file("app/wheel.json", marked),
		file("app/wheel-1.0.dist-info/RECORD", "six.py,sha256=x,6\r\n\"wheel/a,b.json\",,\r\n../../bin/tool,,\r\n\r\n"),
	}
	for _, name := range kept {
		members = append(members, file(name, marked))
	}
	files, err := archive.Read(zipOf(t, members...), limit)
	require.NoError(t, err)
	byContent := map[string][]string{}
	for _, file := range files {
		byContent[string(file.Content)] = append(byContent[string(file.Content)], file.Name)
	}
	assert.ElementsMatch(t, kept, byContent[marked])
	assert.Equal(t, []string{"app/main.py", "app/wheel.json"}, byContent["{}"])
}

func TestCleaningEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	zipped := zipOf(t, file("a", "b"))
	_, err := archive.Clean(ctx, nil, bytes.NewReader(zipped), int64(len(zipped)), limit)
	assert.ErrorIs(t, err, context.Canceled)
}
