package lint_test

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
)

const (
	checkout = "../../../.."
	program  = checkout + "/.local/test/fission-lint"
)

func TestMain(m *testing.M) {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// prepare puts the interpreters on the PATH, and builds what the servers need.
func prepare() error {
	prefixes, err := filepath.Abs(checkout + "/.local/prefix")
	if err != nil {
		return err
	}
	for language, interpreter := range map[string]string{"python": "python3", "nodejs": "node", "php": "php", "ruby": "ruby"} {
		bin := filepath.Join(prefixes, language, "bin")
		if _, err := exec.LookPath(filepath.Join(bin, interpreter)); err != nil {
			return fmt.Errorf("%w; run hack/install-tools.sh runtimes", err)
		}
		if err := os.Setenv("PATH", bin+":"+os.Getenv("PATH")); err != nil {
			return err
		}
	}
	for _, command := range []*exec.Cmd{
		exec.Command("make", "-C", checkout+"/deploy/runtimes", "nodejs/node_modules/.package-lock.json"),
		exec.Command("env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", program, checkout+"/cmd/fission-lint"),
	} {
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, output)
		}
	}
	return nil
}

type server struct {
	url     string
	process *exec.Cmd
}

func serve(t *testing.T, language, script string, flags ...string) server {
	t.Helper()
	process := exec.Command(program, append([]string{"--language", language, "--script", script, "--host=127.0.0.1", "--port=0"}, flags...)...)
	log, err := process.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Signal(syscall.SIGTERM)
		_ = process.Wait()
	})
	line, _ := bufio.NewReader(log).ReadString('\n')
	_, address, listening := strings.Cut(strings.TrimSpace(line), "address=")
	require.True(t, listening, line)
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return server{"http://" + address, process}
}

func realLinter(t *testing.T) *lint.Linter {
	t.Helper()
	// Go's test cache sees only the files that the test itself opens.
	sources, err := filepath.Glob(checkout + "/cmd/fission-lint/*.go")
	require.NoError(t, err)
	parsers := map[string]string{}
	for language, extension := range map[string]string{"python": "py", "nodejs": "js", "php": "php", "ruby": "rb"} {
		script := fmt.Sprintf("%s/deploy/runtimes/%s/lint.%s", checkout, language, extension)
		parsers[language] = serve(t, language, script, "--timeout=25s").url
		sources = append(sources, script)
	}
	for _, source := range sources {
		require.FileExists(t, source)
	}
	return lint.New(parsers)
}

type contents map[string]string

func (c contents) files() []archive.File {
	var files []archive.File
	for _, name := range slices.Sorted(maps.Keys(c)) {
		files = append(files, archive.File{Name: name, Content: []byte(c[name])})
	}
	return files
}

func resultsByFile(t *testing.T, linter *lint.Linter, files contents) map[string]lint.Result {
	t.Helper()
	results, err := linter.Check(t.Context(), files.files(), "", "")
	require.NoError(t, err)
	byFile := map[string]lint.Result{}
	for _, result := range results {
		byFile[result.File] = result
	}
	return byFile
}
