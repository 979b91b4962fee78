package contract

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// language says how to start a runtime, and holds the few values that the contract leaves to it.
type language struct {
	name     string
	mainFile string
	// command starts the runtime. An argument that begins with "../" is a path in the checkout.
	command []string
	// builder, if set, must have run on the source before the runtime can load it.
	builder string
	// callsAtOnce is how many calls the runtime must run at the same time.
	callsAtOnce int
	// holdsManyFunctions says that the runtime has the mode "infinite".
	holdsManyFunctions bool
	// hangsUp says that the runtime closes a connection of which the caller has closed its half.
	hangsUp bool
}

var languages = []language{
	{name: "nodejs", mainFile: "main.js", command: []string{"node", "../nodejs/server.js"}, callsAtOnce: 64, holdsManyFunctions: true, hangsUp: true},
	{name: "python", mainFile: "main.py", command: []string{"python3", "-B", "../python/server.py"}, callsAtOnce: 32, holdsManyFunctions: true},
	{name: "go", mainFile: "main.go", command: []string{"supervisor", "go"}, builder: "gobuild", callsAtOnce: 64},
	{name: "php", mainFile: "main.php", command: []string{"supervisor", "php", "../php"}, callsAtOnce: 16},
	{name: "ruby", mainFile: "main.rb", command: []string{"supervisor", "ruby", "../ruby"}, callsAtOnce: 32},
}

// data is the text of d.txt.
const data = "beside the code"

// probe is a language's test function, which doc.go describes.
type probe struct {
	language
	source string
	// folder holds the files that the runtime loads.
	folder string
}

func newProbe(t *testing.T, l language) *probe {
	source, err := os.ReadFile(filepath.Join("testdata", l.name, l.mainFile))
	require.NoError(t, err)
	p := &probe{language: l, source: string(source)}
	p.folder, err = l.build(t, "\ufeff"+strings.ReplaceAll(p.source, "\n", "\r\n"))
	require.NoError(t, err)
	return p
}

// build returns a folder that holds the source and d.txt, or what the builder made of them. The error is the builder's log.
func (l language) build(t *testing.T, source string) (string, error) {
	return l.buildTree(t, map[string]string{l.mainFile: source, "d.txt": data})
}

// buildTree does the same for any files, which are given by path.
func (l language) buildTree(t *testing.T, files map[string]string) (string, error) {
	folder := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	if l.builder == "" {
		return folder, nil
	}
	built := filepath.Join(t.TempDir(), "built")
	build := exec.Command(l.builder)
	build.Env = append(os.Environ(), "SRC_PKG="+folder, "DEPLOY_PKG="+built, "TMPDIR="+t.TempDir(), "GOPROXY=off")
	if log, err := build.CombinedOutput(); err != nil {
		return "", errors.Join(errors.New(string(log)), err)
	}
	return built, nil
}

// unpack lays the folder out as the agent does a zip that macOS made of it, and returns the package's path.
func unpack(t *testing.T, folder, name string) string {
	root := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.CopyFS(filepath.Join(root, "app"), os.DirFS(folder)))
	require.NoError(t, os.Mkdir(filepath.Join(root, "__MACOSX"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(root, ".DS_Store"), []byte{0}, 0o600))
	// As npm makes them.
	require.NoError(t, os.Mkdir(filepath.Join(root, "app/.bin"), 0o700))
	require.NoError(t, os.Symlink("../d.txt", filepath.Join(root, "app/.bin/tool")))
	return root
}

func (p *probe) asPackage(t *testing.T) string { return unpack(t, p.folder, "deployarchive") }

// asLoneFile stores only the code at the path, and d.txt beside it.
func (p *probe) asLoneFile(t *testing.T, path string) string {
	name := p.mainFile
	if p.builder != "" {
		name = "function"
	}
	code, err := os.ReadFile(filepath.Join(p.folder, name))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, code, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "d.txt"), []byte(data), 0o600))
	return path
}

// loneFileName is what messages call a lone file. A builder has given it a name.
func (p *probe) loneFileName() string {
	if p.builder != "" {
		return p.mainFile
	}
	return "the function's file"
}

// throwingLine is the number of the line on which the probe throws.
func (p *probe) throwingLine() int {
	before, _, _ := strings.Cut(p.source, "throws here")
	return strings.Count(before, "\n") + 1
}
