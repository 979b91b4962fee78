package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func TestAStockRuntimeGetsTheStockProtocol(t *testing.T) {
	runtime := newRuntime(t, "", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) })
	pod := newPod(t, runtime.Server).start()
	first := function("code")
	first.Filename = "user"
	first.EnvironmentVersion = 1
	require.NoError(t, pod.specialize(first))
	require.NoError(t, pod.specialize(function("#!/bin/sh")))

	_, loads := runtime.seen()
	require.Len(t, loads, 2)
	assert.Equal(t, load{"/specialize", "text/plain", ""}, loads[0])
	assert.Equal(t, "/v2/specialize", loads[1].path)
	assert.Equal(t, "application/json", loads[1].contentType)
	assert.JSONEq(t, fmt.Sprintf(`{"filepath":"%s/deployarchive","functionName":"main.handler","url":"","FunctionMetadata":{"name":"hello"},"envVersion":2}`,
		pod.CodeDir), loads[1].body)
	assert.Nil(t, pod.credential())
	assert.Equal(t, testtree.Tree{"user": "code", "deployarchive": "#!/bin/sh"}, testtree.Read(t, pod.CodeDir))
	assert.Equal(t, fs.FileMode(0o666), testtree.Mode(t, pod.CodeDir, "user"))
	assert.Equal(t, fs.FileMode(0o777), testtree.Mode(t, pod.CodeDir, "deployarchive"))
}

func TestOurRuntimeGetsTheCredentialAndTheVariables(t *testing.T) {
	for version, path := range map[int]string{1: "/specialize", 3: "/v2/specialize"} {
		runtime := newRuntime(t, allFeatures, nil)
		pod := newPod(t, runtime.Server).start()
		request := function("code")
		request.EnvironmentVersion = version
		request.Variables = []agentapi.Object{
			object(agentapi.ConfigMap, "defaults", map[string]string{"A": "first", "EMPTY": ""}),
			object(agentapi.Secret, "own", map[string]string{"A": " <café>\r\n"}),
		}
		require.NoError(t, pod.specialize(request))

		_, loads := runtime.seen()
		var got struct {
			Credential *agentapi.Credential
			Variables  map[string]string
		}
		require.NoError(t, json.Unmarshal([]byte(loads[0].body), &got))
		assert.Equal(t, path, loads[0].path)
		assert.Equal(t, "application/json", loads[0].contentType)
		assert.Equal(t, map[string]string{"A": " <café>\r\n", "EMPTY": ""}, got.Variables)
		assert.Equal(t, pod.credential(), got.Credential)
		assert.NotEqual(t, got.Credential.Key, got.Credential.Token)
		assert.Empty(t, testtree.Read(t, pod.SecretsDir), "variables are no files")
	}
}

func TestAFailedLoadQuotesNoSecret(t *testing.T) {
	runtime := newRuntime(t, allFeatures, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `main.py:12: no number: 'hunter2-long', 'hunter2', 'BEGIN\nabcdef\n', 'plain'`, http.StatusInternalServerError)
	})
	request := function("code")
	request.Variables = []agentapi.Object{
		object(agentapi.ConfigMap, "open", map[string]string{"MODE": "plain"}),
		object(agentapi.Secret, "own", map[string]string{"A": "hunter2", "B": "hunter2-long\n", "PEM": "BEGIN\r\nabcdef\r\n", "SHORT": "12"}),
	}
	err := newPod(t, runtime.Server).start().specialize(request)
	require.ErrorContains(t, err, `main.py:12: no number: '[secret B]', '[secret A]', '[secret PEM]\n[secret PEM]\n', 'plain'`)
}

func TestVariablesAreRefusedBeforeAnythingIsFetched(t *testing.T) {
	for features, code := range map[string]agentapi.Code{
		"": agentapi.VariablesUnsupported, "credential": agentapi.VariablesUnsupported, allFeatures: agentapi.InvalidVariable,
	} {
		runtime := newRuntime(t, features, nil)
		pod := newPod(t, runtime.Server).start()
		request := function("code")
		request.Variables = []agentapi.Object{object(agentapi.Secret, "own", map[string]string{"A": "\x00"})}
		assertFailure(t, pod.specialize(request), code, "environment variable")
		_, loads := runtime.seen()
		assert.Empty(t, loads)
		assert.Empty(t, testtree.Read(t, pod.CodeDir))
	}
}

func TestFunctionsThatShareAPodShareNoVariables(t *testing.T) {
	pod := newPod(t, newRuntime(t, allFeatures, nil).Server).start()
	require.NoError(t, pod.specialize(function("code")))
	request := function("other")
	request.Variables = []agentapi.Object{object(agentapi.Secret, "own", map[string]string{"A": "b"})}
	assertFailure(t, pod.specialize(request), agentapi.VariablesUnsupported, "already holds a function")
}

func TestCodeAndFilesAreThereWhenTheRuntimeIsCalled(t *testing.T) {
	code := testtree.Tree{"main.js": "code", "node_modules/tool/cli.js": "tool", "node_modules/.bin/tool": testtree.Link + "../tool/cli.js"}
	var pod *pod
	pod = newPod(t, newRuntime(t, "", func(http.ResponseWriter, *http.Request) {
		assert.Equal(t, code, testtree.Read(t, pod.CodeDir+"/deployarchive"))
		assert.Equal(t, testtree.Tree{"team-a/same/key": "secret"}, testtree.Read(t, pod.SecretsDir))
		assert.Equal(t, testtree.Tree{"team-a/same/key": "\xff\x00"}, testtree.Read(t, pod.ConfigMapsDir))
	}).Server)
	request := function(string(code.Zip(t)))
	request.Files = []agentapi.Object{
		object(agentapi.Secret, "same", map[string]string{"key": "secret"}), object(agentapi.ConfigMap, "same", map[string]string{"key": "\xff\x00"}),
	}
	require.NoError(t, pod.start().specialize(request))
	assert.Equal(t, fs.FileMode(0o777), testtree.Mode(t, pod.CodeDir, "deployarchive"))
	assert.Equal(t, fs.FileMode(0o777), testtree.Mode(t, pod.CodeDir, "deployarchive/node_modules"))
	assert.Equal(t, fs.FileMode(0o666), testtree.Mode(t, pod.CodeDir, "deployarchive/main.js"))
}

func TestAZipCanBeKeptAndANameIsFetchedOnce(t *testing.T) {
	pod := newPod(t, newRuntime(t, "", nil).Server).start()
	jar := string(testtree.Tree{"Main.class": "code"}.Zip(t))
	request := function(jar)
	request.KeepArchive = true
	require.NoError(t, pod.specialize(request))
	require.NoError(t, pod.specialize(function("other")))
	assert.Equal(t, testtree.Tree{"deployarchive": jar}, testtree.Read(t, pod.CodeDir))
}

func TestAFailedFetchLeavesNothing(t *testing.T) {
	pod := newPod(t, newRuntime(t, "", nil).Server)
	pod.MaxBytes = 1000
	testtree.Tree{".fission-agent-killed/archive": "half"}.Write(t, pod.CodeDir)
	pod.start()
	for code, words := range map[string]string{
		"":                        "is empty",
		"PK\x03\x04 and no more":  "truncated",
		strings.Repeat("x", 1001): "limit of 1000 bytes",
		string(testtree.Tree{"a": "written", "b": testtree.Link + "/etc"}.Zip(t)): `link "b"`,
	} {
		assertFailure(t, pod.specialize(function(code)), agentapi.InvalidArchive, words)
	}
	for _, name := range []string{"", "..", "../user", "a/b"} {
		request := function("code")
		request.Filename = name
		assertFailure(t, pod.specialize(request), agentapi.Internal, "cannot be a name")
	}
	assert.Empty(t, testtree.Read(t, pod.CodeDir))
}

func TestACallerWhoLeavesCancelsTheWork(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	cancelled := make(chan struct{})
	halfSent := make(chan struct{})
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "half")
		w.(http.Flusher).Flush()
		close(halfSent)
		<-r.Context().Done()
		close(cancelled)
	}))
	pod := newPod(t, newRuntime(t, allFeatures, nil).Server).start()
	request := function("")
	request.Archive.URL = server.URL
	result := make(chan error)
	go func() { result <- pod.callWith(ctx, podKey, agentapi.SpecializePath, request, nil) }()

	<-halfSent
	assert.NotNil(t, pod.credential(), "a router does not wait for the download")
	leave()
	assert.ErrorIs(t, <-result, context.Canceled)
	<-cancelled
	assert.Eventually(t, func() bool {
		entries, err := os.ReadDir(pod.CodeDir)
		return err == nil && len(entries) == 0
	}, wait, tick)
}

func TestTheLongestMessageStillFitsAReply(t *testing.T) {
	pod := newPod(t, newRuntime(t, "", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "main.py, line 1\n"+strings.Repeat("<", 1<<20), http.StatusInternalServerError)
	}).Server).start()
	assertFailure(t, pod.specialize(function("code")), agentapi.LoadFailed, "main.py, line 1\n<<<")
}

// mount lays an object out as the kubelet does.
func mount(t *testing.T, pod *pod, object agentapi.Object) agentapi.Object {
	files := testtree.Tree{"..2026_01_01/": "", "..data": testtree.Link + "..2026_01_01"}
	for key, value := range object.Data {
		files["..2026_01_01/"+key] = string(value)
		files[key] = testtree.Link + "..data/" + key
	}
	files.Write(t, filepath.Join(pod.InputsDir, object.InputPath()))
	object.Data = nil
	return object
}

func TestAPodOfADeploymentLoadsItsFunctionOnce(t *testing.T) {
	loading, proceed := make(chan struct{}), make(chan struct{})
	runtime := newRuntime(t, allFeatures, func(http.ResponseWriter, *http.Request) {
		close(loading)
		<-proceed
	})
	pod := newPod(t, runtime.Server)
	request := function("code")
	request.Files = []agentapi.Object{mount(t, pod, object(agentapi.Secret, "files", map[string]string{".env": "a=b"}))}
	request.Variables = []agentapi.Object{
		object(agentapi.Annotation, "own", map[string]string{"MODE": "slow", "OWN": "kept"}),
		mount(t, pod, object(agentapi.ConfigMap, "settings", map[string]string{"MODE": "fast"})),
	}
	pod.Specialize = &request
	pod.start()

	<-loading
	assert.Equal(t, http.StatusOK, pod.status(agentapi.LivePath))
	assert.Equal(t, http.StatusServiceUnavailable, pod.status(agentapi.ReadyPath))
	close(proceed)
	credential := pod.awaitReady().credential()
	assert.Equal(t, testtree.Tree{"team-a/files/.env": "a=b"}, testtree.Read(t, pod.SecretsDir))

	require.NoError(t, pod.stop())
	assert.Equal(t, credential, pod.start().awaitReady().credential())
	hellos, loads := runtime.seen()
	assert.Equal(t, 1, hellos)
	require.Len(t, loads, 1)
	assert.Contains(t, loads[0].body, `"variables":{"MODE":"fast","OWN":"kept"}`)
}

func TestAPodOfADeploymentEndsIfItCannotLoadAndTriesAgainAfterARestart(t *testing.T) {
	runtime := newRuntime(t, "", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "bad syntax", http.StatusInternalServerError)
	})
	pod := newPod(t, runtime.Server)
	request := function("code")
	pod.Specialize = &request
	for range 2 {
		assertFailure(t, pod.start().ended(), agentapi.LoadFailed, "bad syntax")
	}
	hellos, loads := runtime.seen()
	assert.Equal(t, 1, hellos)
	assert.Len(t, loads, 2)

	request.Files = []agentapi.Object{{Kind: agentapi.Secret, Name: "unmounted"}}
	assertFailure(t, failure.Report(pod.start().ended(), 4096), agentapi.Internal, `the Secret "unmounted"`)
}

func TestAFunctionGetsTheAddressOfItsTenantsOthersAsVariablesOrElseAsFiles(t *testing.T) {
	want := map[string]string{"FISSION_FUNCTIONS_URL": "http://router/fission-function/" + namespace, "FISSION_FUNCTIONS_TOKEN": "the-token"}
	for _, c := range []struct {
		features        string
		shared, asFiles bool
	}{{allFeatures, false, false}, {allFeatures, true, true}, {"", false, true}} {
		runtime := newRuntime(t, c.features, nil)
		pod := newPod(t, runtime.Server)
		pod.RouterURL, pod.CallToken = "http://router", "the-token"
		request := function("code")
		request.Shared = c.shared
		require.NoError(t, pod.start().specialize(request))

		_, loads := runtime.seen()
		var got struct{ Variables map[string]string }
		require.NoError(t, json.Unmarshal([]byte(loads[0].body), &got))
		if c.asFiles {
			assert.Empty(t, got.Variables, c)
			got.Variables = testtree.Read(t, filepath.Join(pod.SecretsDir, namespace, "fission-functions"))
		}
		assert.Equal(t, want, got.Variables, c)
	}
}
