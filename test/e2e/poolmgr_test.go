package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func bodies(answers []reply, status int) map[string]int {
	found := map[string]int{}
	for _, answer := range answers {
		if answer.status == status {
			found[answer.body]++
		}
	}
	return found
}

func TestPodsFollowConcurrencyAndRequestsPerPod(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv("--poolsize=2")

	shared := n.function("shared", "node", podName, "--requestsperpod=5")
	awaitRoute(t, shared)
	assert.Len(t, bodies(together(t, 5, shared+"?wait=500"), http.StatusOK), 1, "cold requests share one start")
	n.awaitPods("functionName=shared", 1)

	for _, name := range []string{"capped", "strict"} {
		url := n.function(name, "node", podName, "--concurrency=2")
		if name == "strict" {
			n.kubectl("annotate", "function/strict", "fission.io/concurrency-enforcement=strict")
		}
		served(t, url)
		eventually(t, func(c *assert.CollectT) {
			answers := together(t, 3, url+"?wait=2000")
			assert.Len(c, bodies(answers, http.StatusOK), 2, name)
			assert.Len(c, bodies(answers, http.StatusTooManyRequests), 1, name)
		})
		assert.Len(t, n.pods(t, "functionName="+name), 2, name)
	}
}

func TestAOnceOnlyFunctionGetsAFreshPodEachTime(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv()
	url := n.function("once", "node", podName, "--onceonly")
	first := served(t, url)
	assert.NotEqual(t, first, served(t, url))
	n.awaitPods("functionName=once", 0)
}

func TestAnEnvironmentWithoutAPoolStartsAPodOnDemand(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv(noPool)
	url := n.function("lazy", "node", podName, "--idletimeout=3")
	n.awaitCondition("functions/lazy", "Ready", "Available")
	assert.Empty(t, n.pods(t, ""))
	first := served(t, url)
	n.awaitPods("", 0)
	assert.NotEqual(t, first, served(t, url))
}

func TestFunctionsOfAnInfiniteEnvironmentShareAPod(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv()
	n.patch("environment/node", `{"spec": {"allowedFunctionsPerContainer": "infinite"}}`)
	a, b := n.function("a", "node", podName), n.function("b", "node", says("b1"))
	pod := served(t, a)
	assert.Equal(t, "b1", served(t, b))

	n.cli("fn", "update", "--name=b", "--code="+n.file("b", says("b2")))
	awaitAnswer(t, b, http.StatusOK, "b2")
	assert.Equal(t, pod, served(t, a))
	n.awaitPods("", 1)

	call(t, a+"?exit=1")
	awaitAnswer(t, b, http.StatusOK, "b2")
}

func TestIdlePodsGoButBusyAndRetainedOnesStay(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv(noPool)
	retained := n.function("retained", "node", podName, "--idletimeout=5", "--retainpods=1")
	slow := n.function("slow", "node", podName, "--idletimeout=5")
	echo := n.function("echo", "node", `module.exports = (ws, clients) => ws.on("message", (m) => setTimeout(() => ws.send(m), 30000));`, "--idletimeout=5")
	impatient := n.function("impatient", "node", podName, "--idletimeout=5", "--fntimeout=1")
	retainedPod := served(t, retained)

	var calls sync.WaitGroup
	defer calls.Wait()
	calls.Go(func() {
		answer, err := get(t.Context(), slow+"?wait=20000")
		assert.NoError(t, err)
		assert.Equal(t, http.StatusOK, answer.status, answer.body)
	})
	awaitRoute(t, impatient)
	calls.Go(func() {
		assert.NotEmpty(t, bodies(together(t, 2, impatient+"?wait=60000"), http.StatusGatewayTimeout))
	})
	socket, _, err := websocket.Dial(t.Context(), echo, nil) //nolint:bodyclose // The library closes it.
	require.NoError(t, err)
	defer func() { _ = socket.CloseNow() }()
	require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte("still there")))
	_, message, err := socket.Read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "still there", string(message))
	require.NoError(t, socket.Close(websocket.StatusNormalClosure, ""))

	n.awaitPods("functionName in (slow,echo,impatient)", 0)
	assert.Equal(t, retainedPod, served(t, retained))

	n.cli("env", "delete", "--name=node", "--force")
	n.awaitPods("", 0)
}

// poolSizes has a pool only for the executor that takes pods from it.
var poolSizes = map[string]string{"poolmgr": "--poolsize=1", "newdeploy": noPool}

func TestChangesReachThePods(t *testing.T) {
	t.Parallel()
	for executor, poolSize := range poolSizes {
		t.Run(executor, func(t *testing.T) {
			t.Parallel()
			n := newTenant(t)
			n.nodeEnv(poolSize)
			code := func(word string) string {
				return fmt.Sprintf(`const read = (path) => require("fs").readFileSync(path, "utf8");
					module.exports = async () => ({body: [%q, read("/secrets/%[2]s/s/k"), read("/configs/%[2]s/c/k"), process.env.FLAVOUR].join()});`, word, n.name)
			}
			n.kubectl("create", "secret", "generic", "s", "--from-literal=k=secret1")
			n.kubectl("create", "configmap", "c", "--from-literal=k=config1")
			url := n.function("f", "node", code("code1"), "--secret=s", "--configmap=c", "--executortype="+executor)
			assert.Equal(t, "code1,secret1,config1,", served(t, url))

			n.patch("secret/s", `{"stringData": {"k": "secret2"}}`)
			awaitAnswer(t, url, http.StatusOK, "code1,secret2,config1,")
			n.patch("configmap/c", `{"data": {"k": "config2"}}`)
			awaitAnswer(t, url, http.StatusOK, "code1,secret2,config2,")
			n.patch("environment/node", `{"spec": {"runtime": {"container": {"name": "", "env": [{"name": "FLAVOUR", "value": "mint"}]}}}}`)
			awaitAnswer(t, url, http.StatusOK, "code1,secret2,config2,mint")

			// Only the Package changes, in quick succession, and the Function is not told.
			pkg := "package/" + n.getFunction("f").Spec.Package.PackageRef.Name
			for i := 2; i <= 6; i++ {
				n.patch(pkg, literalPatch(code(fmt.Sprint("code", i))))
				call(t, url)
			}
			eventually(t, func(c *assert.CollectT) {
				assert.Len(c, n.pods(c, "functionName=f"), 1)
				assert.Equal(c, reply{http.StatusOK, "code6,secret2,config2,mint"}, call(t, url))
			})
		})
	}
}

func TestAPodWhoseRuntimeDiedGetsNoMoreTraffic(t *testing.T) {
	t.Parallel()
	for executor, poolSize := range poolSizes {
		t.Run(executor, func(t *testing.T) {
			t.Parallel()
			n := newTenant(t)
			n.nodeEnv(poolSize)
			url := n.function("mortal", "node", podName, "--executortype="+executor)
			dead := served(t, url)
			require.NotEqual(t, http.StatusOK, call(t, url+"?exit=1").status)

			// The runtime comes back without its function, and would answer 503.
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				answer, err := get(t.Context(), url)
				assert.NoError(t, err)
				assert.Equal(t, http.StatusOK, answer.status, answer.body)
				assert.NotEqual(t, dead, answer.body)
				if !t.Failed() {
					assert.NotContains(c, n.names(c, "", "pods"), "pods/"+dead)
				}
			}, waitTimeout, 100*time.Millisecond)
		})
	}
}
