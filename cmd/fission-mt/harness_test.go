package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/terminal"
)

// These tests run whole commands against a console that says what each test tells it to. They cover what the real one
// does not do on cue; test/e2e has the rest.

// user has a console, a folder and an environment of their own.
type user struct {
	t       *testing.T
	console *httptest.Server
	routes  *http.ServeMux
	env     map[string]string
}

const consoleInfo = `{"records": true, "max_archive_size": 1000000, "max_unpacked_size": 1000000}`

// newUser has a token in the environment, and neither a kubeconfig nor the machine's settings of Git.
func newUser(t *testing.T) *user {
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	u := &user{t: t, routes: http.NewServeMux()}
	u.console = httptest.NewServer(u.routes)
	t.Cleanup(u.console.Close)
	u.env = map[string]string{configVariable: filepath.Join(t.TempDir(), "config.json"), urlVariable: u.console.URL, tokenVariable: "token"}
	return u
}

// withoutToken leaves the user to sign in.
func (u *user) withoutToken() *user {
	delete(u.env, urlVariable)
	delete(u.env, tokenVariable)
	return u
}

// handle takes a route such as "GET /me", below the API's path.
func (u *user) handle(route string, handler http.HandlerFunc) {
	u.routes.HandleFunc(strings.Replace(route, " ", " /console/api", 1), handler)
}

// answer gives the replies in turn, and the last one from then on.
func (u *user) answer(route string, replies ...http.HandlerFunc) {
	var served atomic.Int32
	u.handle(route, func(w http.ResponseWriter, r *http.Request) { replies[min(int(served.Add(1)), len(replies))-1](w, r) })
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func ok(body string) http.HandlerFunc { return reply(http.StatusOK, body) }

func refusal(status int, message string) http.HandlerFunc {
	return reply(status, fmt.Sprintf(`{"error": %q}`, message))
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (u *user) run(line string) outcome { return u.runWith(u.t.Context(), "", line) }

func (u *user) runWith(ctx context.Context, stdin, line string) outcome {
	var stdout, stderr strings.Builder
	code := u.app(strings.NewReader(stdin), &stdout, &stderr).run(ctx, strings.Fields(line))
	return outcome{code, stdout.String(), stderr.String()}
}

func (u *user) app(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{term: terminal.New(stdin, stdout, stderr), getenv: func(name string) string { return u.env[name] }}
}

func (u *user) write(name, content string) {
	require.NoError(u.t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(u.t, os.WriteFile(name, []byte(content), 0o600))
}

func (o outcome) expect(t *testing.T, code int, inStderr string) outcome {
	t.Helper()
	require.Equal(t, code, o.code, o.stderr)
	assert.Contains(t, o.stderr, inStderr)
	return o
}

func (o outcome) report(t *testing.T) errorReport {
	t.Helper()
	var document struct{ Error errorReport }
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &document), o.stdout)
	return document.Error
}
