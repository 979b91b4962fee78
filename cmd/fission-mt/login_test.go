package main

import (
	"bufio"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

// echoToken answers GET /me with the token and the tenant that it was sent.
func echoToken(w http.ResponseWriter, r *http.Request) {
	ok(fmt.Sprintf(`{"name": %q, "namespace": %q}`, r.Header.Get("X-Auth-Token"), r.Header.Get("X-Tenant")))(w, r)
}

func TestASavedTokenGoesOnlyToItsOwnConsole(t *testing.T) {
	u := newUser(t).withoutToken()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another server got %s", r.URL) }))
	defer other.Close()
	u.answer("GET /info", ok(consoleInfo))
	u.answer("GET /me", echoToken)
	u.answer("GET /secrets", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP)

	u.run("whoami").expect(t, 3, "you are not signed in")
	u.run("login "+u.console.URL).expect(t, 2, "--with-token")
	u.runWith(t.Context(), "\uFEFFmy-token\r\n", "login --with-token "+u.console.URL+"/console/").expect(t, 0, "")
	assert.Contains(t, u.run("whoami -o json").stdout, `"name": "my-token"`)
	u.run("secrets list").expect(t, 1, "no token follows a redirect")

	u.env[urlVariable] = other.URL
	u.run("whoami").expect(t, 3, "you are not signed in to "+other.URL)
	delete(u.env, urlVariable)
	u.env[tokenVariable] = "for-somewhere-else"
	u.run("whoami").expect(t, 2, "set FISSION_MT_URL too")
	delete(u.env, tokenVariable)

	u.run("logout").expect(t, 0, "")
	saved, err := os.ReadFile(u.env[configVariable])
	require.NoError(t, err)
	assert.NotContains(t, string(saved), "my-token")
}

func TestAPrivateAuthorityIsTrustedOnlyIfItIsNamed(t *testing.T) {
	u := newUser(t).withoutToken()
	u.answer("GET /info", ok(consoleInfo))
	u.answer("GET /me", echoToken)
	secure := httptest.NewTLSServer(u.routes)
	defer secure.Close()
	u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))

	u.runWith(t.Context(), "my-token", "login --with-token "+secure.URL).expect(t, 1, "--ca-file")
	u.runWith(t.Context(), "my-token", "login --with-token --ca-file ca.pem "+secure.URL).expect(t, 0, "")
	t.Chdir(t.TempDir())
	u.run("whoami").expect(t, 0, "")
}

// offerLogin serves the routes of the code flow. Its login page is the address at which a browser would end.
func (u *user) offerLogin() {
	var challenge atomic.Value
	u.answer("GET /info", ok(`{"logins": [{"stand": "prod"}]}`))
	u.answer("GET /me", echoToken)
	decode := func(r *http.Request) (body map[string]string) {
		assert.NoError(u.t, json.NewDecoder(r.Body).Decode(&body))
		assert.Equal(u.t, "prod", body["env"])
		return body
	}
	u.handle("POST /auth/login", func(w http.ResponseWriter, r *http.Request) {
		body := decode(r)
		challenge.Store(body["code_challenge"])
		port := strings.Split(body["state"], ".")[1]
		ok(fmt.Sprintf(`{"url": "http://127.0.0.1:%s/callback?code=the-code&state=%s"}`, port, body["state"]))(w, r)
	})
	u.handle("POST /auth/token", func(w http.ResponseWriter, r *http.Request) {
		body := decode(r)
		if body["refresh_token"] == "refresh" {
			ok(`{"token": "renewed", "expires_at": "2100-01-01T00:00:00Z"}`)(w, r)
			return
		}
		assert.Equal(u.t, "the-code", body["code"])
		assert.Equal(u.t, challenge.Load(), oauth2.S256ChallengeFromVerifier(body["code_verifier"]))
		ok(`{"token": "first", "expires_at": "2000-01-01T00:00:00Z", "refresh_token": "refresh"}`)(w, r)
	})
}

func TestALoginEndsByTheBrowserOrByAPastedAddress(t *testing.T) {
	visit := func(address string) int {
		response, err := http.Get(address)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	for name, finish := range map[string]func(address string, keyboard io.Writer){
		"browser": func(address string, _ io.Writer) {
			assert.Equal(t, http.StatusBadRequest, visit(address+"-of-another-login"))
			assert.Equal(t, http.StatusOK, visit(address))
		},
		"pasted": func(address string, keyboard io.Writer) { _, _ = fmt.Fprintf(keyboard, "nonsense\n %s\r\n", address) },
	} {
		u := newUser(t).withoutToken()
		u.offerLogin()
		stdin, keyboard := io.Pipe()
		screen, stderr := io.Pipe()
		exited := make(chan int, 1)
		go func() {
			exited <- u.app(stdin, io.Discard, stderr).run(t.Context(), []string{"login", "--no-browser", u.console.URL})
			_ = stderr.Close()
		}()
		lines := bufio.NewScanner(screen)
		for !strings.HasPrefix(lines.Text(), "http") {
			require.True(t, lines.Scan(), "no line has the address alone")
		}
		go func() { _, _ = io.Copy(io.Discard, screen) }()
		finish(lines.Text(), keyboard)
		require.Zero(t, <-exited, name)
		require.NoError(t, keyboard.Close())
		assert.Contains(t, u.run("whoami -o json").stdout, `"name": "renewed"`, name)
	}
}
