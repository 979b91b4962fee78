package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	auth "github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent"
	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	namespace = "team-a"
	wait      = 30 * time.Second
	tick      = 2 * time.Millisecond
)

var (
	podKey     = agentapi.NewPodKey([]byte("current"), "pod")
	oldPodKey  = agentapi.NewPodKey([]byte("old"), "pod")
	storageKey = []byte("storage")
)

func TestMain(m *testing.M) {
	// The modes of what the agent writes must not depend on it.
	syscall.Umask(0o077)
	os.Exit(m.Run())
}

// pod is an agent with folders of its own.
type pod struct {
	agent.Options
	t    *testing.T
	url  string
	stop func() error
	// ended has the error with which the agent has ended.
	ended func() error
}

func newPod(t *testing.T, neighbor *httptest.Server) *pod {
	timeouts := transfer.Timeouts{Dial: wait, Stall: wait, Retry: time.Millisecond}
	p := &pod{t: t, Options: agent.Options{
		Config:    agentapi.Config{CodeDir: t.TempDir()},
		Namespace: namespace, PodKeys: []agentapi.PodKey{podKey, oldPodKey}, StorageKeys: [][]byte{storageKey},
		SecretsDir: t.TempDir(), ConfigMapsDir: t.TempDir(), StateDir: t.TempDir(), InputsDir: t.TempDir(),
		Policy: transfer.Policy{Stored: timeouts, Upload: timeouts, Foreign: timeouts, Push: timeouts},
		Log:    slog.New(slog.DiscardHandler),
	}}
	p.Neighbor.Address = neighbor.Listener.Addr().String()
	return p
}

func newBuilderPod(t *testing.T) *pod {
	p := newPod(t, serve(t, http.NotFoundHandler()))
	p.Builder = true
	return p
}

func (p *pod) start() *pod {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(p.t, err)
	return p.startOn(listener)
}

func (p *pod) startOn(listener net.Listener) *pod {
	p.url = "http://" + listener.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func(options agent.Options) { result <- agent.Run(ctx, listener, options) }(p.Options)
	ended := sync.OnceValue(func() error { return <-result })
	stop := func() error {
		cancel()
		return ended()
	}
	p.ended, p.stop = ended, stop
	p.t.Cleanup(func() { _ = stop() })
	return p
}

func (p *pod) status(path string) int {
	response, err := http.Get(p.url + path)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (p *pod) awaitReady() *pod {
	require.Eventually(p.t, func() bool { return p.status(agentapi.ReadyPath) == http.StatusOK }, wait, tick)
	return p
}

func (p *pod) post(ctx context.Context, path, seal string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url+path, bytes.NewReader(body))
	require.NoError(p.t, err)
	request.Header.Set(agentapi.SealHeader, seal)
	return http.DefaultClient.Do(request)
}

func (p *pod) callWith(ctx context.Context, key agentapi.PodKey, path string, request, result any) error {
	call, body, err := key.NewCall(path, request)
	require.NoError(p.t, err)
	response, err := p.post(ctx, path, call.Seal, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return call.ReadReply(response.Body, result)
}

func (p *pod) specialize(request agentapi.SpecializeRequest) error {
	return p.callWith(p.t.Context(), podKey, agentapi.SpecializePath, request, nil)
}

func (p *pod) fetch(request agentapi.FetchRequest) error {
	return p.callWith(p.t.Context(), podKey, agentapi.FetchPath, request, nil)
}

func (p *pod) upload(request agentapi.UploadRequest) (result agentapi.UploadResult, err error) {
	err = p.callWith(p.t.Context(), podKey, agentapi.UploadPath, request, &result)
	return result, err
}

func (p *pod) credential() *agentapi.Credential {
	var description agentapi.Description
	require.NoError(p.t, p.callWith(p.t.Context(), podKey, agentapi.DescribePath, nil, &description))
	return description.Credential
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// load is a request that a runtime got.
type load struct{ path, contentType, body string }

// runtime records what it is asked.
type runtime struct {
	*httptest.Server
	mu     sync.Mutex
	hellos int
	loads  []load
}

const allFeatures = "credential, variables"

// newRuntime returns a runtime with those features. The handler, if any, answers its loads.
func newRuntime(t *testing.T, features string, handler http.HandlerFunc) *runtime {
	r := &runtime{}
	r.Server = serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		hello := request.Method == agentapi.HelloMethod
		r.mu.Lock()
		if hello {
			r.hellos++
		} else {
			r.loads = append(r.loads, load{request.URL.Path, request.Header.Get("Content-Type"), string(body)})
		}
		r.mu.Unlock()
		switch {
		case hello && features != "":
			w.Header().Set(agentapi.FeaturesHeader, features)
		case hello:
			http.Error(w, "not specialized", http.StatusInternalServerError)
		case handler != nil:
			handler(w, request)
		}
	}))
	return r
}

func (r *runtime) seen() (hellos int, loads []load) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hellos, r.loads
}

// newStorage returns a storage service that holds one archive, behind upstream's own verifier.
func newStorage(t *testing.T) *httptest.Server {
	var mu sync.Mutex
	var stored []byte
	return serve(t, auth.Verifier(auth.VerifierOpts{Secret: storageKey})(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodGet {
			_, _ = w.Write(stored)
			return
		}
		file, _, err := r.FormFile("uploadfile")
		if assert.NoError(t, err) {
			stored, _ = io.ReadAll(file)
			_, _ = io.WriteString(w, `{"id":"one"}`)
		}
	})))
}

func function(code string) agentapi.SpecializeRequest {
	return agentapi.SpecializeRequest{
		Archive: agentapi.Archive{Literal: []byte(code)}, Filename: "deployarchive",
		EnvironmentVersion: 2, EntryPoint: "main.handler", Metadata: json.RawMessage(`{"name":"hello"}`),
	}
}

func object(kind agentapi.Kind, name string, data map[string]string) agentapi.Object {
	o := agentapi.Object{Kind: kind, Name: name, Data: map[string][]byte{}}
	for key, value := range data {
		o.Data[key] = []byte(value)
	}
	return o
}

func assertFailure(t *testing.T, err error, code agentapi.Code, words string) {
	t.Helper()
	assert.True(t, agentapi.HasCode(err, code), "the code is not %s: %#v", code, err)
	assert.ErrorContains(t, err, words)
}
