package tree_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func openRoot(t *testing.T) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

// write adds entries in their order. Each is a file's name, a folder's with a slash, or "name -> target".
func write(t *testing.T, root *os.Root, entries ...string) error {
	writer := tree.NewWriter(root, 0)
	for _, text := range entries {
		name, target, isLink := strings.Cut(text, " -> ")
		entry := tree.Entry{Name: name, Size: int64(len(name))}
		if isLink {
			entry = tree.Entry{Name: name, Mode: fs.ModeSymlink, Target: target}
		} else if strings.HasSuffix(name, "/") {
			entry = tree.Entry{Name: name, Mode: fs.ModeDir}
		}
		if err := writer.Add(t.Context(), entry, strings.NewReader(name)); err != nil {
			return err
		}
	}
	return writer.Finish(t.Context())
}

func TestLinksThatStayInsideWork(t *testing.T) {
	root := openRoot(t)
	require.NoError(t, write(t, root,
		"bin/tool -> ../current/cli", "current -> store/v1", "store/v1/cli", "self -> .", "up -> current/../../bin/tool",
		"dangling -> not/there", "was-file", "was-file -> bin/tool"))
	for _, name := range []string{"bin/tool", "self/self/up", "was-file"} {
		content, err := os.ReadFile(root.Name() + "/" + name)
		require.NoError(t, err)
		assert.Equal(t, "store/v1/cli", string(content))
	}
}

func TestWhatCouldLeadOutsideIsRefusedByName(t *testing.T) {
	for words, entries := range map[string][]string{
		`"/etc/passwd" is an absolute path`:        {"/etc/passwd"},
		`"a/../../b" leads out`:                    {"a/../../b"},
		`"a", to "/etc", is absolute`:              {"a -> /etc"},
		`"a/b", to "../..", leads out`:             {"a/b -> ../.."},
		`"b", to "a/..", leads out`:                {"b -> a/..", "a -> ."},
		`"c", to "no/../a/b/..", leads out`:        {"a/b -> ..", "c -> no/../a/b/.."},
		`"a", to "no/../../x", leads out`:          {"a -> no/../../x"},
		`"a", to "a", leads to a loop`:             {"a -> a"},
		`"a/b" would be written through the`:       {"dir/", "a -> dir", "a/b"},
		`"a" is both a folder and a file`:          {"a/b", "a -> ."},
		`"b" is both a folder and a file`:          {"b", "b/c"},
		`the symbolic link "a" is empty, too long`: {"a -> "},
		"holds a NUL":                              {"a\x00b"},
		"limit of 128 levels":                      {strings.Repeat("a/", 128) + "b"},
		"255 for each part":                        {strings.Repeat("a", 256)},
		"the limits are 3072 bytes":                {strings.Repeat(strings.Repeat("a", 200)+"/", 16)},
	} {
		root := openRoot(t)
		err := write(t, root, entries...)
		assert.True(t, agentapi.HasCode(err, agentapi.InvalidArchive), words)
		assert.ErrorContains(t, err, words)
		for name, content := range testtree.Read(t, root.Name()) {
			assert.NotContains(t, content, testtree.Link, "the link %s was made", name)
		}
	}
}

func TestEntriesAndTheirNamesAreLimited(t *testing.T) {
	// Links cost no disk until the end.
	for words, target := range map[string]string{"limit of 250000": "a", "limit of 32 MiB": strings.Repeat("a", tree.MaxPathBytes)} {
		writer := tree.NewWriter(openRoot(t), 0)
		var err error
		for i := 0; err == nil && i <= tree.MaxEntries; i++ {
			err = writer.Add(t.Context(), tree.Entry{Name: fmt.Sprint(i), Mode: fs.ModeSymlink, Target: target}, nil)
		}
		assert.ErrorContains(t, err, words)
	}
}

func TestCodeCanBeChangedByAnyUserAndScriptsRun(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	root := openRoot(t)
	writer := tree.NewWriter(root, 0)
	require.NoError(t, writer.Add(t.Context(), tree.Entry{Name: "locked", Mode: fs.ModeDir}, nil))
	require.NoError(t, writer.Add(t.Context(), tree.Entry{Name: "lib/data", Mode: 0o400, Size: 2}, strings.NewReader("# ")))
	require.NoError(t, writer.Add(t.Context(), tree.Entry{Name: "script", Size: 2}, strings.NewReader("#!")))
	require.NoError(t, writer.Add(t.Context(), tree.Entry{Name: "program", Mode: fs.ModeSetuid | 0o500}, strings.NewReader("")))
	for name, mode := range map[string]fs.FileMode{"locked": fs.ModeDir | 0o777, "lib": fs.ModeDir | 0o777, "lib/data": 0o666, "script": 0o777, "program": 0o777} {
		info, err := root.Stat(name)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode(), name)
	}
}

func walk(t *testing.T, root *os.Root) error {
	err := tree.Walk(root, "result", 0)(t.Context(), func(tree.Entry, io.Reader) error { return nil })
	assert.True(t, agentapi.HasCode(err, agentapi.InvalidBuild), err)
	return err
}

func TestAResultWithAPipeIsRefused(t *testing.T) {
	root := openRoot(t)
	require.NoError(t, root.Mkdir("result", 0o755))
	require.NoError(t, syscall.Mkfifo(root.Name()+"/result/pipe", 0o644))
	assert.ErrorContains(t, walk(t, root), `"pipe" is a device, a pipe or a socket`)
}

func TestAResultThatCannotBeReadSaysWhatToMend(t *testing.T) {
	// Root could read anything, so this thread becomes another user. It ends with the test, as it stays locked.
	runtime.LockOSThread()
	for _, name := range []string{"result", "result/lib", "result/lib/key"} {
		root := openRoot(t)
		testtree.Tree{"result/lib/key": ""}.Write(t, root.Name())
		require.NoError(t, root.Chmod(".", 0o755))
		require.NoError(t, root.Chmod(name, 0))
		require.NoError(t, unix.Setfsuid(65534))
		err := walk(t, root)
		require.NoError(t, unix.Setfsuid(os.Getuid()))
		require.NoError(t, root.Chmod(name, 0o755))
		assert.ErrorContains(t, err, `chmod -R a+rX "$DEPLOY_PKG"`, name)
	}
}

func TestAFileThatShrinksWhileItIsPackedIsNoticed(t *testing.T) {
	root := openRoot(t)
	testtree.Tree{"result/log": "long"}.Write(t, root.Name())
	err := tree.Walk(root, "result", 0)(t.Context(), func(_ tree.Entry, content io.Reader) error {
		require.NoError(t, root.WriteFile("result/log", nil, 0o644))
		_, err := io.ReadAll(content)
		return err
	})
	assert.ErrorContains(t, err, `"log" changed while it was packed`)
}
