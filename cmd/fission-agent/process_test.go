package main

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const podUID = "pod"

var (
	tenantKey = []byte("tenant")
	binaries  string
)

func TestMain(m *testing.M) {
	var err error
	binaries, err = os.MkdirTemp("", "fission-agent")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

// binary is the agent as it is released. The test's own binary would take more memory.
var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaries, "fission-agent")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// process is an agent whose pod's folders are below root.
type process struct {
	*exec.Cmd
	t    testing.TB
	root string
	url  string
}

// newProcess prepares an agent beside a runtime that answers loads with the handler.
func newProcess(t testing.TB, config agentapi.Config, load http.HandlerFunc) *process {
	runtime := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(agentapi.FeaturesHeader, "credential, variables")
		if r.Method == http.MethodPost && load != nil {
			load(w, r)
		}
	}))
	t.Cleanup(runtime.Close)
	p := &process{t: t, root: t.TempDir()}
	testtree.Tree{"userfunc/": "", "secrets/": "", "configs/": "", "dev/": ""}.Write(t, p.root)
	config.CodeDir = filepath.Join(p.root, "userfunc")
	encoded, err := json.Marshal(config)
	require.NoError(t, err)
	path, err := binary()
	require.NoError(t, err)
	p.Cmd = exec.CommandContext(t.Context(), path, agentapi.ServeCommand,
		"-listen=127.0.0.1:0", "-neighbor="+runtime.Listener.Addr().String(), "-root="+p.root, string(encoded))
	p.Env = []string{
		agentapi.PodUIDVariable + "=" + podUID,
		agentapi.NamespaceVariable + "=team-a",
		agentapi.KeyVariable + "=" + hex.EncodeToString(tenantKey),
		agentapi.StorageKeyVariable + "=" + hex.EncodeToString([]byte("storage")),
	}
	return p
}

// start returns once the agent has logged that it is ready.
func (p *process) start(variables ...string) *process {
	p.Env = append(p.Env, variables...)
	log, err := p.StderrPipe()
	require.NoError(p.t, err)
	require.NoError(p.t, p.Start())
	p.t.Cleanup(func() { _ = p.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line struct{ Msg, Address string }
		require.NoError(p.t, json.Unmarshal(lines.Bytes(), &line), lines.Text())
		switch line.Msg {
		case "listening":
			p.url = "http://" + line.Address
		case "ready":
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return p
		}
	}
	require.Fail(p.t, "the agent ended before it was ready")
	return nil
}

func (p *process) callWith(key []byte, path string, request, result any) error {
	call, body, err := agentapi.NewPodKey(key, podUID).NewCall(path, request)
	require.NoError(p.t, err)
	post, err := http.NewRequest(http.MethodPost, p.url+path, bytes.NewReader(body))
	require.NoError(p.t, err)
	post.Header.Set(agentapi.SealHeader, call.Seal)
	response, err := http.DefaultClient.Do(post)
	require.NoError(p.t, err)
	defer response.Body.Close()
	return call.ReadReply(response.Body, result)
}

func (p *process) specialize(archive agentapi.Archive) error {
	request := agentapi.SpecializeRequest{Archive: archive, Filename: "deployarchive", EnvironmentVersion: 2}
	return p.callWith(tenantKey, agentapi.SpecializePath, request, nil)
}

// failure runs the agent to its end, and returns its termination message.
func (p *process) failure() *agentapi.Error {
	require.Error(p.t, p.Run())
	message, err := os.ReadFile(filepath.Join(p.root, terminationLog))
	require.NoError(p.t, err)
	require.LessOrEqual(p.t, len(message), 4096)
	failure := agentapi.ParseTermination(string(message))
	require.NotNil(p.t, failure, string(message))
	return failure
}
