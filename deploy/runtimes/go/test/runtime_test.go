// Package test starts the real supervisor and interpreters, and tests what is particular to Go, PHP and Ruby.
// Package contract has what all runtimes do.
// `make -C deploy/runtimes test-supervised` builds the programs and sets the environment.
package test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

const requestID = "X-Fission-Request-Id"

var failed = reply{http.StatusInternalServerError, "Internal Server Error\n"}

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
	r.process.Env = append(os.Environ(), "LISTEN_HOST=127.0.0.1", "PORT=0", "V1_CODE_PATH="+r.dir+"/user", "TEST_DIR="+r.dir, "CGROUP_PATH="+r.dir, "TMPDIR="+r.dir)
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

func (r *runtime) send(request *http.Request) (reply, http.Header) {
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(r, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	return reply{response.StatusCode, string(body)}, response.Header
}

// call sends a GET with the headers, which are names and values in turn.
func (r *runtime) call(path string, headers ...string) reply {
	request := r.request(http.MethodGet, path, nil)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer, _ := r.send(request)
	return answer
}

func (r *runtime) post(path, body string) reply {
	answer, _ := r.send(r.request(http.MethodPost, path, strings.NewReader(body)))
	return answer
}

func (r *runtime) get(path string) reply { return r.call(path) }

func (r *runtime) specialize(codePath, entryPoint string) reply {
	body, err := json.Marshal(map[string]any{"filepath": codePath, "functionName": entryPoint, "FunctionMetadata": map[string]string{"uid": "uid"}})
	require.NoError(r, err)
	return r.post("/v2/specialize", string(body))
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

// checkFailures uses one runtime, which a failed load must leave ready for the agent's next attempt.
func checkFailures(t *testing.T, language string, cases map[string]loadCase) {
	r := start(t, language)
	for name, c := range cases {
		codePath := c.code.write(t)
		for range 2 {
			answer := r.specialize(codePath, c.entryPoint)
			assert.Equal(t, http.StatusInternalServerError, answer.status, name)
			assert.Regexp(t, c.want, answer.body, name)
			assert.NotContains(t, answer.body, "deploy/runtimes", name)
			assert.NotContains(t, answer.body, codePath, name)
		}
	}
	assert.Equal(t, http.StatusServiceUnavailable, r.get("/").status)
}
