package lint_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
)

// misbehaving is a script that does as each file's name says.
const misbehaving = `
import json, os, sys, time
folder = os.path.dirname(__file__)
print("ready", flush=True)
for line in sys.stdin:
    name = json.loads(line)["name"]
    if name == "crash.py": os.kill(os.getpid(), 9)
    if name == "quit.py": break
    if name == "flood.py": print("x" * 100000)
    if name == "hold.py":
        os.mkdir(folder + "/held")
        while os.path.exists(folder + "/held"): time.sleep(0.01)
    print("{}", flush=True)
`

func serveScript(t *testing.T, source string, flags ...string) (s server, held string) {
	t.Helper()
	script := filepath.Join(t.TempDir(), "lint.py")
	require.NoError(t, os.WriteFile(script, []byte(source), 0o600))
	return serve(t, "python", script, flags...), filepath.Join(filepath.Dir(script), "held")
}

func (s server) linter() *lint.Linter { return lint.New(map[string]string{"python": s.url}) }

func (s server) check(t *testing.T, name, source string) error {
	_, err := s.linter().Check(t.Context(), contents{name: source}.files(), "", "")
	return err
}

func post(t *testing.T, url string, body io.Reader) (status int, reply string) {
	t.Helper()
	response, err := http.Post(url+"/lint", "application/json", body)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

func TestACrashConcernsOnlyItsFile(t *testing.T) {
	t.Parallel()
	server, _ := serveScript(t, misbehaving)
	results := resultsByFile(t, server.linter(), contents{"a.py": "", "crash.py": "", "z.py": ""})
	assert.True(t, results["a.py"].OK)
	assert.Contains(t, results["crash.py"].Output, "ran out of stack or memory")
	assert.True(t, results["z.py"].OK)
}

func TestServerLimits(t *testing.T) {
	t.Parallel()
	server, _ := serveScript(t, misbehaving, "--max-body=1000")
	assert.ErrorIs(t, server.check(t, "a.py", strings.Repeat("#", 1<<20)), archive.ErrTooLarge)
	assert.ErrorIs(t, server.check(t, "flood.py", ""), lint.ErrUnavailable)
	assert.ErrorIs(t, server.check(t, "quit.py", ""), lint.ErrUnavailable)
	status, _ := post(t, server.url, io.MultiReader(strings.NewReader(strings.Repeat(" ", 2000))))
	assert.Equal(t, http.StatusRequestEntityTooLarge, status, "a body of unstated length")
	status, _ = post(t, server.url, strings.NewReader("{"))
	assert.Equal(t, http.StatusBadRequest, status)
	assert.NoError(t, server.check(t, "a.py", ""))

	slow, _ := serveScript(t, misbehaving, "--timeout=200ms")
	err := slow.check(t, "hold.py", "")
	assert.ErrorIs(t, err, lint.ErrUnavailable)
	assert.ErrorContains(t, err, "took more than 200ms")
}

func TestABrokenParserIsNotTheFilesFault(t *testing.T) {
	t.Parallel()
	broken, _ := serveScript(t, "import nonesuch")
	assert.ErrorIs(t, broken.check(t, "a.py", ""), lint.ErrUnavailable)
	assert.ErrorContains(t, broken.check(t, "a.rb", ""), "ruby: none is configured")

	output, err := exec.Command(program, "--language=python", "--host=127.0.0.1", "--port=0", "--script", t.TempDir()+"/none.py").CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "none.py: no such file")
}

func TestABusyServerRefusesAndStopsGracefully(t *testing.T) {
	t.Parallel()
	server, held := serveScript(t, misbehaving, "--queue=0", "--timeout=25s")
	finished := make(chan error, 1)
	go func() { finished <- server.check(t, "hold.py", "") }()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.DirExists(t, held) }, 20*time.Second, 10*time.Millisecond)

	assert.ErrorIs(t, server.check(t, "a.py", strings.Repeat("#", 1<<20)), lint.ErrBusy)
	for _, probe := range []string{"/healthz", "/readyz"} {
		response, err := http.Get(server.url + probe)
		require.NoError(t, err)
		assert.Equal(t, http.StatusOK, response.StatusCode)
		require.NoError(t, response.Body.Close())
	}

	require.NoError(t, server.process.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool {
		connection, err := net.Dial("tcp", strings.TrimPrefix(server.url, "http://"))
		return err != nil || connection.Close() != nil
	}, 20*time.Second, 10*time.Millisecond)
	require.NoError(t, os.Remove(held))
	assert.NoError(t, <-finished)
	assert.NoError(t, server.process.Wait())
}
