package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// stockRuntime speaks the stock protocol and no more. Like stock Python, it writes beside the code, and tells its sidecar
// of WebSockets.
const stockRuntime = `
import http.server, json, os, runpy, urllib.request
class Runtime(http.server.BaseHTTPRequestHandler):
    main = None
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, text = 500, "not specialized"
        if self.command == "POST" and self.path == "/v2/specialize":
            code = json.loads(body)["filepath"]
            open("/userfunc/state.json", "wb").write(body)
            urllib.request.urlopen("http://127.0.0.1:8000/wsevent/start")
            Runtime.main = runpy.run_path(code + "/main.py" if os.path.isdir(code) else code)["main"]
            status, text = 200, ""
        elif Runtime.main:
            status, text = 200, Runtime.main()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())
    do_GET = do_POST = answer
http.server.ThreadingHTTPServer(("", 8888), Runtime).serve_forever()
`

// stockEnv makes the environment "stock". Its builder is upstream's, and both run as another user than the agent.
func (n *tenant) stockEnv(poolSize int) {
	n.t.Helper()
	user := object{"runAsUser": 4321, "runAsGroup": 4321}
	manifest, err := json.Marshal(object{
		"apiVersion": "fission.io/v1", "kind": "Environment", "metadata": object{"name": "stock"},
		"spec": object{
			"version": 3, "poolsize": poolSize, "terminationGracePeriod": 1,
			"runtime": object{"image": pythonImage, "container": object{"name": "stock", "command": []string{"python3", "-c", stockRuntime}, "securityContext": user}},
			"builder": object{"image": pythonBuilder, "command": "build", "container": object{"name": "builder", "securityContext": user}},
		},
	})
	require.NoError(n.t, err)
	require.NoError(n.t, fission.CoreV1().RESTClient().Post().Namespace(n.name).Resource("environments").Body(manifest).Do(n.t.Context()).Error())
}

func TestAnImageThatSpeaksOnlyTheStockProtocolBuildsAndRuns(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.stockEnv(0)
	n.kubectl("create", "secret", "generic", "s", "--from-literal=k=opened")
	n.kubectl("create", "configmap", "c", "--from-file="+n.file("latin1", "caf\xe9"))
	code := fmt.Sprintf("def main():\n    return open('/secrets/%s/s/k').read() + ' ' + open('/configs/%[1]s/c/latin1', 'rb').read().hex()\n", n.name)
	n.cli("pkg", "create", "--name=p", "--env=stock", "--src="+n.zip("app.zip", "main.py", code))
	n.cli("fn", "create", "--name=pooled", "--pkg=p", "--secret=s", "--configmap=c")
	n.cli("fn", "create", "--name=deployed", "--pkg=p", "--secret=s", "--configmap=c", "--executortype=newdeploy", "--minscale=1")
	assert.Equal(t, "opened 636166e9", served(t, n.route("pooled")))
	assert.Equal(t, "opened 636166e9", served(t, n.route("deployed")))

	n.patch("function/deployed", `{"metadata": {"annotations": {"fission.io/env-from": "secret/s"}}}`)
	assert.Contains(t, n.awaitCondition("functions/deployed", "Ready", "VariablesUnsupported"), "variables")

	n.cli("pkg", "create", "--name=idle", "--env=stock", "--buildcmd=./build.sh", "--src="+n.zip("idle.zip", "build.sh", "#!/bin/sh\necho done\n"))
	n.awaitCondition("packages/idle", "BuildSucceeded", "BuildFailed")
	assert.Contains(t, n.cli("pkg", "info", "--name=idle"), "$DEPLOY_PKG")
}

func TestEachFunctionHasItsOwnVariablesBeforeItsCodeLoads(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv()
	n.kubectl("create", "configmap", "settings", "--from-literal=PORT=3000", "--from-literal=WORD=overridden")
	n.kubectl("create", "secret", "generic", "word", "--from-literal=WORD=$(naïve)\nsecret")
	const code = "const atLoad = `${process.env.PORT} ${process.env.WORD}`; module.exports = async () => ({body: atLoad});"
	const variables = "--annotation=fission.io/env-from=configmap/settings secret/word"
	urls := []string{
		n.function("pooled", "node", code, variables),
		n.function("deployed", "node", code, variables, "--executortype=newdeploy", "--minscale=1"),
	}
	for _, url := range urls {
		assert.Equal(t, "3000 $(naïve)\nsecret", served(t, url))
	}
	assert.NotContains(t, served(t, n.function("plain", "node", code)), "secret")
	assert.NotContains(t, n.kubectl("get", "pods,deployments,functions", "--output=json"), "naïve")

	n.patch("secret/word", `{"stringData": {"WORD": "rotated"}}`)
	for _, url := range urls {
		awaitAnswer(t, url, http.StatusOK, "3000 rotated")
	}
}

// The contract's tests run on the host, and so do not see what an image lacks.
func TestTheImagesHaveALocaleForTextBeyondASCII(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.kubectl("create", "configmap", "words", "--from-literal=WORD=café")
	for language, l := range map[string]struct{ image, code string }{
		"ruby": {os.Getenv("RUBY_RUNTIME_IMAGE"), `def handler = "é #{ENV['WORD']}"`},
		"php":  {os.Getenv("PHP_RUNTIME_IMAGE"), `<?php echo exec("echo é " . escapeshellarg(getenv("WORD")));`},
	} {
		n.cli("env", "create", "--name="+language, "--image="+l.image, "--version=3", "--graceperiod=1", noPool)
		assert.Equal(t, "é café", served(t, n.function(language, language, l.code, "--annotation=fission.io/env-from=configmap/words")))
	}
}

// What each runtime makes of a request is in deploy/runtimes/contract. This is the whole way there, once.
func TestAHandlerGetsWhatTheCallerSentAndItsOwnFiles(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv("--builder="+nodeBuilder, noPool)
	n.cli("fn", "create", "--name=f", "--env=node", "--entrypoint=index", "--buildcmd=./build.sh", "--src="+n.zip("app.zip",
		"d.txt", "data",
		"build.sh", "#!/bin/sh\nset -e\ncp -r $SRC_PKG $DEPLOY_PKG\nmkdir -p $DEPLOY_PKG/node_modules/.bin\nln -s ../../d.txt $DEPLOY_PKG/node_modules/.bin/tool\n",
		"index.js", `const read = (name) => require("fs").readFileSync(name, "utf8");
		module.exports = async ({request}) => {
			console.log("called");
			const link = request.protocol + "://" + request.host + request.originalUrl;
			return {body: [request.params.id, link, request.rawBody, read("d.txt"), read("node_modules/.bin/tool")].join("\n")};
		};`))
	n.cli("route", "create", "--name=f", "--function=f", "--url=/"+n.name+"/dept/{id}", "--method=POST")
	address := routerURL + "/" + n.name + "/dept/" + url.PathEscape("café/A") + "?q=%C3%A9"
	awaitRoute(t, address)

	const signed = `{ "a":  1.10 }`
	response, err := client.Post(strings.Replace(address, "=%C3%A9", "=é", 1), "application/json", strings.NewReader(signed))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, []string{"café/A", address, signed, "data", "data"}, strings.Split(string(body), "\n"))
	pod := n.podOf("f")
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, n.logs(c, pod), "["+response.Header.Get("X-Fission-Request-Id")+"] called\n")
	})
}

func TestAKillForMemoryIsNamedInTheReplyAConditionAndAnEvent(t *testing.T) {
	t.Parallel()
	// The kernel kills Node.js itself. Of PHP it may kill only a worker.
	for language, l := range map[string]struct{ image, code string }{
		"nodejs": {nodeImage, `module.exports = async () => { for (const all = []; ; ) all.push(Buffer.alloc(1 << 24, 1)); };`},
		"php":    {os.Getenv("PHP_RUNTIME_IMAGE"), `<?php ini_set("memory_limit", "-1"); for ($all = []; ; ) $all[] = str_repeat("x", 1 << 24);`},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			n := newTenant(t)
			n.cli("env", "create", "--name=small", "--image="+l.image, noPool, "--graceperiod=1", "--minmemory=32", "--maxmemory=96")
			const cause = "memory limit of 96Mi"
			answer := firstAnswer(t, n.function("f", "small", l.code))
			assert.Equal(t, http.StatusInternalServerError, answer.status)
			assert.Contains(t, answer.body, cause)
			assert.Contains(t, n.awaitCondition("functions/f", "WithinMemoryLimit", "OutOfMemory"), cause)
			events, err := kube.CoreV1().Events(n.name).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.kind=Function"})
			require.NoError(t, err)
			require.NotEmpty(t, events.Items)
			assert.Contains(t, events.Items[0].Message, cause)
		})
	}
}

func TestADeployedFunctionThatDoesNotLoadSaysWhereAndStartsOnceItIsMended(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.pythonEnv(noPool)
	n.cli("fn", "create", "--name=f", "--env=python", "--entrypoint=app.main", "--executortype=newdeploy", "--minscale=1",
		"--deployarchive="+n.zip("app.zip", "app.py", "import json\ndef main(:\n", "other.py", ""))
	url := n.route("f")
	message := n.awaitCondition("functions/f", "Ready", "SpecializationFailed")
	assert.Regexp(t, `app\.py\D+2\b`, message)
	assert.NotContains(t, message, "/userfunc")
	assert.Contains(t, firstAnswer(t, url).body, "did not load")

	n.cli("fn", "update", "--name=f", "--deployarchive="+n.zip("app.zip", "app.py", "def main():\n    return 'mended'\n", "other.py", ""))
	awaitAnswer(t, url, http.StatusOK, "mended")
}

// stop scales a role to zero, and returns what brings it back. That is done at the end of the test in any case.
func stop(t *testing.T, role string) (start func()) {
	system := controlPlane(t)
	start = func() {
		system.kubectl("scale", "deployment/"+role, "--replicas=1")
		system.kubectl("rollout", "status", "deployment/"+role)
	}
	t.Cleanup(start)
	system.kubectl("scale", "deployment/"+role, "--replicas=0")
	system.awaitPodsGone(metav1.ListOptions{LabelSelector: "svc=" + role})
	return start
}

func TestADeployedFunctionScalesUpThoughTheExecutorIsDown(t *testing.T) {
	n := newTenant(t)
	n.nodeEnv(noPool)
	n.kubectl("create", "secret", "generic", "s", "--from-literal=WORD=opened")
	url := n.function("f", "node", `module.exports = async () => process.env.WORD + " " + require("os").hostname();`,
		"--executortype=newdeploy", "--minscale=1", "--maxscale=2", "--annotation=fission.io/env-from=secret/s")
	first := served(t, url)

	stop(t, "executor")
	n.kubectl("scale", "deployments", "--selector=functionName=f", "--replicas=2")
	eventually(t, func(c *assert.CollectT) {
		answer := call(t, url)
		assert.Regexp(t, "^opened newdeploy-f-", answer.body)
		assert.NotEqual(c, first, answer.body)
	})
}

func TestAColdStartOutlastsAnOutageOfTheStorageService(t *testing.T) {
	n := newTenant(t)
	n.nodeEnv()
	n.cli("pkg", "create", "--name=p", "--env=node", "--deployarchive="+n.zip("large.zip", "index.js", says("fetched"), "ballast", strings.Repeat("x", 300<<10)))
	start := stop(t, "storagesvc")
	answers := make(chan reply, 2)
	for name, executor := range map[string]string{"pooled": "poolmgr", "deployed": "newdeploy"} {
		n.cli("fn", "create", "--name="+name, "--pkg=p", "--entrypoint=index", "--executortype="+executor)
		url := n.route(name)
		awaitRoute(t, url)
		go func() {
			answer, _ := get(t.Context(), url)
			answers <- answer
		}()
		eventually(t, func(c *assert.CollectT) {
			pods := n.pods(c, "functionName="+name)
			require.Len(c, pods, 1)
			assert.EqualValues(c, "Running", pods[0].Status.Phase)
		})
	}
	assert.Empty(t, answers)
	start()
	for range 2 {
		assert.Equal(t, reply{http.StatusOK, "fetched"}, <-answers)
	}
}
