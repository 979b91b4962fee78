// Package test starts the real supervisor and interpreters, and talks to them as the fetcher and the router do.
// `make -C deploy/runtimes test-supervised` builds the programs and sets the environment.
package test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tree is a package's files by path. A lone file has the empty path.
type tree map[string]string

func lone(code string) tree { return tree{"": code} }

func (files tree) write(t *testing.T) string {
	root := filepath.Join(t.TempDir(), "deployarchive")
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	return root
}

// asOnWindows is the code as Notepad saves it.
func asOnWindows(code string) string { return "\ufeff" + strings.ReplaceAll(code, "\n", "\r\n") }

type runtime struct {
	*testing.T
	process      *exec.Cmd
	dir, address string
}

func start(t *testing.T, language string) *runtime {
	args := []string{language}
	if language != "go" {
		scripts, err := filepath.Abs("../../" + language)
		require.NoError(t, err)
		args = append(args, scripts)
	}
	r := &runtime{T: t, process: exec.Command("supervisor", args...), dir: t.TempDir()}
	log, err := os.Create(r.dir + "/log")
	require.NoError(t, err)
	defer func() { _ = log.Close() }()
	r.process.Stdout, r.process.Stderr = log, log
	r.process.Env = append(os.Environ(), "LISTEN_HOST=127.0.0.1", "PORT=0", "V1_CODE_PATH="+r.dir+"/user", "TEST_DIR="+r.dir, "TMPDIR="+r.dir)
	require.NoError(t, r.process.Start())
	t.Cleanup(func() {
		_ = r.process.Process.Kill()
		_ = r.process.Wait()
		if t.Failed() {
			t.Log(r.log())
		}
	})
	r.address = r.logged(`listening on (\S+)\n`)[1]
	return r
}

func serve(t *testing.T, language, codePath, entryPoint string) *runtime {
	r := start(t, language)
	require.Equal(t, reply{http.StatusAccepted, ""}, r.specialize(codePath, entryPoint))
	return r
}

func (r *runtime) log() string {
	text, err := os.ReadFile(r.dir + "/log")
	assert.NoError(r, err)
	return string(text)
}

func (r *runtime) await(condition func() bool, what string) {
	require.Eventually(r, condition, time.Minute, 5*time.Millisecond, what)
}

func (r *runtime) logged(pattern string) []string {
	expression := regexp.MustCompile(pattern)
	r.await(func() bool { return expression.MatchString(r.log()) }, pattern)
	return expression.FindStringSubmatch(r.log())
}

type reply struct {
	status int
	body   string
}

func (r *runtime) request(method, path string, body io.Reader) *http.Request {
	request, err := http.NewRequest(method, "http://"+r.address+path, body)
	require.NoError(r, err)
	return request
}

func exchange(from string, request *http.Request) (reply, http.Header, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	response, err := (&http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return reply{}, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(body)}, response.Header, err
}

func (r *runtime) send(request *http.Request) (reply, http.Header) {
	answer, header, err := exchange("127.0.0.1", request)
	assert.NoError(r, err)
	return answer, header
}

func (r *runtime) post(path, body string) reply {
	answer, _ := r.send(r.request(http.MethodPost, path, strings.NewReader(body)))
	return answer
}

func (r *runtime) get(path string) reply {
	answer, _ := r.send(r.request(http.MethodGet, path, nil))
	return answer
}

func (r *runtime) specialize(codePath, entryPoint string) reply {
	body, err := json.Marshal(map[string]any{"filepath": codePath, "functionName": entryPoint, "FunctionMetadata": map[string]string{"uid": "uid"}})
	require.NoError(r, err)
	return r.post("/v2/specialize", string(body))
}

func (r *runtime) terminate() {
	require.NoError(r, r.process.Process.Signal(syscall.SIGTERM))
	r.await(func() bool {
		conn, err := net.Dial("tcp", r.address)
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	}, "the listener closes")
}

// loadCase is a package, an entry point, and the function's answer or a pattern for the load's failure.
type loadCase struct {
	code             tree
	entryPoint, want string
}

func checkAnswers(t *testing.T, language string, cases map[string]loadCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, reply{http.StatusOK, c.want}, serve(t, language, c.code.write(t), c.entryPoint).get("/"))
		})
	}
}

// checkFailures uses one runtime, which a failed load must leave ready for the fetcher's next attempt.
func checkFailures(t *testing.T, language string, cases map[string]loadCase) {
	r := start(t, language)
	for name, c := range cases {
		codePath := c.code.write(t)
		for range 2 {
			answer := r.specialize(codePath, c.entryPoint)
			assert.Equal(t, http.StatusInternalServerError, answer.status, name)
			assert.Regexp(t, c.want, answer.body, name)
			assert.NotContains(t, answer.body, "deploy/runtimes", name)
		}
	}
	assert.Equal(t, http.StatusServiceUnavailable, r.get("/").status)
}
