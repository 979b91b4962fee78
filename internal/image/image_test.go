package image

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, path, content string, mode fs.FileMode) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

func programImage(t *testing.T, content string, mode fs.FileMode, modified time.Time) Image {
	dir := t.TempDir()
	write(t, dir+"/server", content, mode)
	require.NoError(t, os.Chtimes(dir+"/server", modified, modified))
	img, err := Sources{Programs: dir}.Program("web", "server")
	require.NoError(t, err)
	return img
}

func headers(t *testing.T, archive io.ReadCloser) map[string]*tar.Header {
	defer func() { _ = archive.Close() }()
	found := map[string]*tar.Header{}
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		require.NoError(t, err)
		found[filepath.Clean(header.Name)] = header
	}
}

func TestTheTagDependsOnContentAlone(t *testing.T) {
	first := programImage(t, "one", 0o755, time.Now())
	assert.Regexp(t, `^fission\.local/web:[0-9a-f]{12}$`, first.Reference())
	assert.Equal(t, first.Tag, programImage(t, "one", 0o700, time.Unix(1, 0)).Tag)
	assert.NotEqual(t, first.Tag, programImage(t, "two", 0o755, time.Now()).Tag)
}

func TestTheArchiveHoldsAnImageThatAnUnprivilegedUserCanRun(t *testing.T) {
	img := programImage(t, "one", 0o700, time.Now())
	loaded, err := tarball.Image(func() (io.ReadCloser, error) { return Archive(img), nil }, nil)
	require.NoError(t, err)
	config, err := loaded.ConfigFile()
	require.NoError(t, err)
	assert.Equal(t, "10001:10001", config.Config.User)
	assert.Equal(t, []string{"/server"}, config.Config.Entrypoint)

	entries := headers(t, mutate.Extract(loaded))
	assert.EqualValues(t, 0o755, entries["server"].Mode)
	assert.EqualValues(t, 0o1777, entries["tmp"].Mode)
	assert.EqualValues(t, 0o755, entries["etc"].Mode)
	assert.EqualValues(t, 0o644, entries["etc/passwd"].Mode)
}

func TestATreeKeepsLinksAndExecutablesAndDropsWhatIsSkipped(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/bin/tool", "x", 0o700)
	write(t, dir+"/docs/page", "x", 0o600)
	write(t, dir+"/bin/notes.md", "x", 0o600)
	require.NoError(t, os.Symlink("bin/tool", dir+"/alias"))
	content := files{}
	require.NoError(t, content.addTree("/opt", dir, anyOf("docs", "*.md")))
	assert.Equal(t, files{"/opt/bin/tool": executable(dir + "/bin/tool"), "/opt/alias": {link: "bin/tool"}}, content)
}

func TestACachedLayerIsRemadeOnlyAfterAChangeOrAFailure(t *testing.T) {
	cache, source := t.TempDir(), t.TempDir()+"/module"
	derivations := 0
	build := func(failure error) (*layer, error) {
		content := files{"/module": {source: source}}
		return cachedLayer(cache, content, func(string) error {
			derivations++
			content["/compiled"] = file{text: "derived"}
			return failure
		})
	}
	write(t, source, "one", 0o600)
	_, err := build(io.ErrUnexpectedEOF)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	first, err := build(nil)
	require.NoError(t, err)
	again, err := build(nil)
	require.NoError(t, err)
	assert.Equal(t, 2, derivations)
	direct, err := newLayer(files{"/module": {source: source}, "/compiled": {text: "derived"}})
	require.NoError(t, err)
	assert.Equal(t, direct.digest, again.digest)
	assert.Equal(t, direct.size, again.size)

	write(t, source, "longer", 0o600)
	changed, err := build(nil)
	require.NoError(t, err)
	assert.NotEqual(t, first.digest, changed.digest)
	archive, err := changed.open()
	require.NoError(t, err)
	assert.EqualValues(t, len("longer"), headers(t, archive)["module"].Size)
}

func TestARuntimeShipsWithoutItsTests(t *testing.T) {
	sources := Sources{Runtimes: t.TempDir()}
	for _, name := range []string{"server.js", "server.test.js", "eslint.config.js", "server.py", "test_server.py", "README.md", "test/helper.js"} {
		write(t, filepath.Join(sources.Runtimes, "language", name), "x", 0o600)
	}
	content, err := sources.appFiles("language", "*.js", "*.py")
	require.NoError(t, err)
	assert.Equal(t, []string{"/app/server.js", "/app/server.py"}, slices.Sorted(maps.Keys(content)))
}

func TestParseLdd(t *testing.T) {
	libraries, err := parseLdd(`/prefix/bin/node:
	linux-vdso.so.1 (0x00007f01)
	libz.so.1 => /my prefix/bin/../lib/./libz.so.1 (0x00007f02)
	/lib64/ld-linux-x86-64.so.2 (0x00007f03)
	statically linked`)
	require.NoError(t, err)
	assert.Equal(t, []string{"/my prefix/lib/libz.so.1", "/lib64/ld-linux-x86-64.so.2"}, libraries)

	_, err = parseLdd("\tlibuv.so.1 => not found\n")
	require.ErrorContains(t, err, "libuv.so.1")
}
