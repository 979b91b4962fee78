package main

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func TestTheAgentImportsNothingOfKubernetes(t *testing.T) {
	imports, err := exec.Command("go", "list", "-buildvcs=false", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(imports), "internal/agentapi")
	for name := range strings.Lines(string(imports)) {
		assert.NotRegexp(t, `k8s\.io/|github\.com/fission/`, name)
	}
}

func TestTheKeysComeFromTheEnvironmentAndSIGTERMIsNoFailure(t *testing.T) {
	agent := newProcess(t, agentapi.Config{}, nil).start(agentapi.OldKeyVariable + "=" + hex.EncodeToString([]byte("old")))
	assert.NoError(t, agent.callWith(tenantKey, agentapi.DescribePath, nil, nil))
	assert.NoError(t, agent.callWith([]byte("old"), agentapi.DescribePath, nil, nil))
	require.NoError(t, agent.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, agent.Wait())
	assert.NoFileExists(t, agent.root+terminationLog)
}

func TestAMissingKeyLetsNobodyIn(t *testing.T) {
	agent := newProcess(t, agentapi.Config{}, nil).start(agentapi.OldKeyVariable + "=")
	assert.ErrorIs(t, agent.callWith(nil, agentapi.DescribePath, nil, nil), agentapi.ErrNotSealed)

	for _, key := range []string{"", "not hex"} {
		agent := newProcess(t, agentapi.Config{}, nil)
		agent.Env = append(agent.Env, agentapi.KeyVariable+"="+key)
		failure := agent.failure()
		assert.Equal(t, agentapi.Internal, failure.Code)
		assert.Contains(t, failure.Message, agentapi.KeyVariable)
	}
}

func TestAFailedLoadBecomesTheTerminationMessage(t *testing.T) {
	request := &agentapi.SpecializeRequest{Archive: agentapi.Archive{Literal: []byte("code")}, Filename: "user"}
	failure := newProcess(t, agentapi.Config{Specialize: request}, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "line 1\n"+strings.Repeat("<é>", 5000), http.StatusInternalServerError)
	}).failure()
	assert.Equal(t, agentapi.LoadFailed, failure.Code)
	assert.True(t, strings.HasPrefix(failure.Message, "line 1\n<é>"), failure.Message)
}

func TestDownloadsHonorTheProxyVariables(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }))
	defer proxy.Close()
	agent := newProcess(t, agentapi.Config{}, nil).start("HTTP_PROXY=" + proxy.URL)
	require.NoError(t, agent.specialize(agentapi.Archive{URL: "http://code.invalid/hello.js"}))
	assert.Equal(t, testtree.Tree{"deployarchive": "http://code.invalid/hello.js"}, testtree.Read(t, agent.root+"/userfunc"))
}
