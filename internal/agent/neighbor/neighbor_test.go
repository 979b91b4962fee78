package neighbor_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/neighbor"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// scripted answers each request with the next handler, and then always with the last.
func scripted(t *testing.T, handlers ...http.HandlerFunc) (neighbor.Client, *atomic.Int32) {
	requests := &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return neighbor.Client{Address: server.Listener.Addr().String()}, requests
}

func hangUp(http.ResponseWriter, *http.Request)     { panic(http.ErrAbortHandler) }
func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func ours(w http.ResponseWriter, r *http.Request) {
	if r.Method == agentapi.HelloMethod && r.URL.Path == agentapi.HelloPath && r.Header.Get(agentapi.ChallengeHeader) != "" {
		w.Header().Set(agentapi.FeaturesHeader, "credential, variables,later")
	}
}

func TestOnlyAnAnswerOrRepeatedHangUpsMeanAStockRuntime(t *testing.T) {
	all := []string{"credential", "variables", "later"}
	for name, test := range map[string]struct {
		script   []http.HandlerFunc
		features []string
	}{
		"ours":            {[]http.HandlerFunc{ours}, all},
		"not found":       {[]http.HandlerFunc{http.NotFound}, nil},
		"redirect":        {[]http.HandlerFunc{http.RedirectHandler(agentapi.HelloPath, http.StatusTemporaryRedirect).ServeHTTP, ours}, nil},
		"always hangs up": {[]http.HandlerFunc{hangUp}, nil},
		"hangs up twice":  {[]http.HandlerFunc{hangUp, hangUp, ours}, all},
		"slow to start":   {[]http.HandlerFunc{silent, silent, silent, silent, silent, ours}, all},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, _ := scripted(t, test.script...)
			if name == "slow to start" {
				client.AnswerTimeout = 100 * time.Millisecond
			}
			features, err := client.Features(t.Context())
			require.NoError(t, err)
			assert.ElementsMatch(t, test.features, features)
		})
	}
}

func TestALoadWaitsForTheRuntimeToListen(t *testing.T) {
	// A socket that is bound keeps its port, and refuses connections until it listens.
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	file := os.NewFile(uintptr(socket), "runtime")
	defer file.Close()
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	listener, err := net.FileListener(file)
	require.NoError(t, err)
	defer listener.Close()
	client := neighbor.Client{Address: listener.Addr().String()}

	loaded := make(chan error, 1)
	go func() { loaded <- client.Load(t.Context(), neighbor.Function{}) }()
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = client.Features(brief)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, syscall.Listen(socket, 1))
	go func() { _ = http.Serve(listener, http.HandlerFunc(ours)) }()
	assert.NoError(t, <-loaded)
}

func TestAFailedLoadIsExplainedAndNotRepeated(t *testing.T) {
	for words, handler := range map[string]http.HandlerFunc{
		"the runtime died while it loaded": hangUp,
		"a.js, line 1\n  boom": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "a.js, line 1\n  boom", http.StatusBadGateway)
		},
		"status 302 and no message": http.RedirectHandler("/elsewhere", http.StatusFound).ServeHTTP,
	} {
		client, requests := scripted(t, handler)
		err := client.Load(t.Context(), neighbor.Function{EnvironmentVersion: 2})
		assert.True(t, agentapi.HasCode(err, agentapi.LoadFailed))
		assert.ErrorContains(t, err, words)
		assert.EqualValues(t, 1, requests.Load())
	}
}
