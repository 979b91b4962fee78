package agent_test

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agent/testtree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// built has names that would be changed in a zip from elsewhere.
var built = testtree.Tree{
	"main.js": "code", ".hidden": "", "empty/": "", "bin/tool": testtree.Link + "../main.js",
	`back\slash`: "1", "cafe\u0301": "2", "latin\xe9": "3", ".DS_Store": "4",
}

func TestWhatIsBuiltIsWhatIsLoaded(t *testing.T) {
	images := serve(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	host := images.Listener.Addr().String()
	for name, push := range map[string]*agentapi.Push{"archive": nil, "image": {Repository: host + "/team-a/hello", InsecureHosts: []string{host}}} {
		t.Run(name, func(t *testing.T) {
			builder := newBuilderPod(t).start()
			built.Write(t, builder.CodeDir+"/result")
			require.NoError(t, os.Chmod(builder.CodeDir+"/result/main.js", 0o700))
			result, err := builder.upload(agentapi.UploadRequest{Filename: "result", StorageURL: newStorage(t).URL, Push: push})
			require.NoError(t, err)
			assert.Equal(t, push != nil, result.Archive.Image != nil)
			assert.Empty(t, testtree.Read(t, builder.CodeDir))

			pod := newPod(t, newRuntime(t, "", nil).Server)
			pod.InsecureRegistries = []string{host}
			request := function("")
			request.Archive = result.Archive
			if push != nil {
				request.Archive.Image.PullSecrets = []agentapi.Object{{Kind: agentapi.Secret, Name: "missing"}}
			}
			pod.Specialize = &request
			pod.start().awaitReady()
			assert.Equal(t, built, testtree.Read(t, pod.CodeDir+"/deployarchive"))
			assert.Equal(t, fs.FileMode(0o777), testtree.Mode(t, pod.CodeDir, "deployarchive/main.js"))
		})
	}
}

func TestAResultThatIsOneFileIsZippedUnlessItIsKept(t *testing.T) {
	for keep, expected := range map[bool]testtree.Tree{false: {"again/result": "program"}, true: {"again": "program"}} {
		pod := newBuilderPod(t).start()
		testtree.Tree{"result": "program"}.Write(t, pod.CodeDir)
		result, err := pod.upload(agentapi.UploadRequest{Filename: "result", StorageURL: newStorage(t).URL, KeepArchive: keep})
		require.NoError(t, err)
		require.NoError(t, pod.fetch(agentapi.FetchRequest{Archive: result.Archive, Filename: "again"}))
		assert.Equal(t, expected, testtree.Read(t, pod.CodeDir))
	}
}

func TestAFailedPushFallsBackOnlyIfItMay(t *testing.T) {
	host := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "down for repair", http.StatusServiceUnavailable)
	})).Listener.Addr().String()
	pod := newBuilderPod(t).start()
	built.Write(t, pod.CodeDir+"/result")
	push := &agentapi.Push{Repository: host + "/hello", InsecureHosts: []string{host}}
	request := agentapi.UploadRequest{Filename: "result", StorageURL: newStorage(t).URL, Push: push}
	_, err := pod.upload(request)
	assertFailure(t, err, agentapi.Unavailable, "down for repair")

	// The result was kept for this second try.
	push.FallBack = true
	result, err := pod.upload(request)
	require.NoError(t, err)
	assert.Contains(t, result.PushError, "down for repair")
	assert.Nil(t, result.Archive.Image)
	assert.Equal(t, request.StorageURL+"/v1/archive?id=one", result.Archive.URL)
	assert.Empty(t, testtree.Read(t, pod.CodeDir))
}

func TestTheSlipsOfABuildAreNamed(t *testing.T) {
	pod := newBuilderPod(t)
	pod.MaxBytes = 1000
	pod.start()
	storage := newStorage(t)
	for _, test := range []struct {
		left    testtree.Tree
		request agentapi.UploadRequest
		words   string
	}{
		{left: testtree.Tree{}, words: "left nothing at $DEPLOY_PKG"},
		{left: testtree.Tree{"result/": ""}, words: "holds no files"},
		{left: testtree.Tree{"result/lib/": ""}, words: "holds no files"},
		{left: testtree.Tree{"result": testtree.Link + "source"}, words: "$DEPLOY_PKG is a symbolic link"},
		{left: testtree.Tree{"result/a": "", "result/python": testtree.Link + "/usr/bin/python"}, words: `"python", to "/usr/bin/python", is absolute`},
		{left: testtree.Tree{"result/a": "", "result/lib": testtree.Link + "../source"}, words: `"lib", to "../source", leads out`},
		{left: testtree.Tree{"result/big": strings.Repeat("x", 1001)}, words: `with "big", the files are larger than the limit`},
		{left: testtree.Tree{"result/big": strings.Repeat("x", 999)}, words: "the zip of the build's result is larger than the limit"},
		{left: testtree.Tree{"result": strings.Repeat("x", 1001)}, request: agentapi.UploadRequest{KeepArchive: true}, words: "larger than the limit"},
		{left: testtree.Tree{"result/app.jar": ""}, request: agentapi.UploadRequest{KeepArchive: true}, words: "keeparchive"},
		{left: testtree.Tree{"result": ""}, request: agentapi.UploadRequest{Push: &agentapi.Push{}}, words: "only a folder can be published"},
		{left: testtree.Tree{"result/.wh.a": ""}, request: agentapi.UploadRequest{Push: &agentapi.Push{}}, words: `".wh.a" cannot be in an image`},
	} {
		test.left.Write(t, pod.CodeDir)
		test.request.Filename = "result"
		test.request.StorageURL = storage.URL
		_, err := pod.upload(test.request)
		assertFailure(t, err, agentapi.InvalidBuild, test.words)
		assert.Empty(t, testtree.Read(t, pod.CodeDir))
	}
}

func TestABuildScriptIsCheckedBeforeItIsRun(t *testing.T) {
	const script = "#!/bin/sh\necho\r\n"
	pod := newBuilderPod(t).start()
	for i, test := range []struct {
		source         testtree.Tree
		command, words string
	}{
		{testtree.Tree{"build.sh": script}, " ./build.sh --fast", ""},
		{testtree.Tree{"build.sh": "\x7fELF"}, "./build.sh", ""},
		{testtree.Tree{"build.sh": script, "ci/run": testtree.Link + "../build.sh"}, "ci/run", ""},
		{testtree.Tree{"a": ""}, "", ""},
		{testtree.Tree{"a": ""}, "/usr/local/bin/build", ""},
		{testtree.Tree{"a": ""}, "sh ./missing.sh", ""},
		{testtree.Tree{"a": ""}, "./build.sh", "./build.sh, which is not in the source archive"},
		{testtree.Tree{"app/build.sh": script, "app/lib/build.sh": script}, "./build.sh", `it has "app/build.sh", so zip the files from inside`},
		{testtree.Tree{"Build.sh": script}, "./build.sh", "upper and lower case differ"},
		{testtree.Tree{"build/a": ""}, "./build", "is a folder"},
		{testtree.Tree{"build.sh": "#!/bin/sh\r\n"}, "./build.sh", "Windows line ends"},
		{testtree.Tree{"build.sh": "cp -r . $DEPLOY_PKG\r\n"}, "sh build.sh", "Windows line ends"},
		{testtree.Tree{"build.sh": "\ufeff" + script}, "./build.sh", "byte order mark"},
		{testtree.Tree{"build.sh": "\xff\xfe#\x00!\x00"}, "./build.sh", "UTF-16"},
		{testtree.Tree{"build.sh": "\n" + script}, "./build.sh", "such as #!/bin/sh"},
		{testtree.Tree{"build.sh": ""}, "./build.sh", "such as #!/bin/sh"},
	} {
		name := fmt.Sprint("source-", i)
		err := pod.fetch(agentapi.FetchRequest{Archive: agentapi.Archive{Literal: test.source.Zip(t)}, Filename: name, Command: test.command})
		if test.words != "" {
			assertFailure(t, err, agentapi.InvalidBuild, test.words)
			assert.NoDirExists(t, pod.CodeDir+"/"+name)
		} else if assert.NoError(t, err, test.command) && test.source["build.sh"] != "" {
			assert.Equal(t, fs.FileMode(0o777), testtree.Mode(t, pod.CodeDir, name, "build.sh"))
		}
	}
	err := pod.fetch(agentapi.FetchRequest{Archive: agentapi.Archive{Literal: []byte(script)}, Filename: "lone", Command: "./build.sh"})
	assertFailure(t, err, agentapi.InvalidBuild, "one file and not a zip")
}

func TestBuildsRunAtOnce(t *testing.T) {
	const builds = 4
	var arrived, done sync.WaitGroup
	arrived.Add(builds)
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = w.Write(testtree.Tree{"name": r.URL.Path}.Zip(t))
	}))
	pod := newBuilderPod(t).start()
	for i := range builds {
		// Each name is asked for twice.
		name := fmt.Sprint(i / 2)
		done.Go(func() {
			assert.NoError(t, pod.fetch(agentapi.FetchRequest{Archive: agentapi.Archive{URL: server.URL + "/" + name}, Filename: name}))
		})
	}
	done.Wait()
	assert.Equal(t, testtree.Tree{"0/name": "/0", "1/name": "/1"}, testtree.Read(t, pod.CodeDir))
}
