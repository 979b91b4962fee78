package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFunctionThatLoopsGetsANewPod(t *testing.T) {
	t.Parallel()
	const (
		node = `module.exports = async ({request}) => {
			while (request.query.loop);
			return {body: require("os").hostname()};
		};`
		python = "import socket, time\ndef main(event):\n    while 'loop' in event['query']: time.sleep(1)\n    return socket.gethostname()\n"
	)
	for name, deploy := range map[string]func(*tenant) string{
		"one thread": func(n *tenant) string {
			n.nodeEnv(noPool)
			return n.function("f", "node", node, "--fntimeout=3", "--executortype=newdeploy", "--minscale=1")
		},
		"many threads": func(n *tenant) string {
			n.pythonEnv(noPool)
			return n.function("f", "python", python, "--fntimeout=3")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newTenant(t)
			url := deploy(n)
			stuck := served(t, url)
			require.Equal(t, http.StatusGatewayTimeout, call(t, url+"?loop=1").status)
			eventually(t, func(c *assert.CollectT) {
				answer := call(t, url)
				assert.Equal(t, http.StatusOK, answer.status, answer.body)
				assert.NotEqual(c, stuck, answer.body)
			})
			n.awaitPodGone(stuck)
		})
	}
}

// The Environment's grace period is 2 s.
func TestACallOutlivesTheRolloutOfItsPod(t *testing.T) {
	t.Parallel()
	const slow = `module.exports = async ({request}) => {
		if (request.query.wait) console.log("waiting");
		await new Promise((done) => setTimeout(done, Number(request.query.wait ?? 0)));
		return {body: require("os").hostname()};
	};`
	for name, deploy := range map[string]func(*tenant) string{
		"newdeploy": func(n *tenant) string {
			n.nodeEnv(noPool)
			return n.function("f", "node", slow, "--fntimeout=30", "--executortype=newdeploy", "--minscale=1")
		},
		"infinite": func(n *tenant) string {
			n.nodeEnv()
			n.patch("environment/node", `{"spec": {"allowedFunctionsPerContainer": "infinite"}}`)
			return n.function("f", "node", slow, "--fntimeout=30", "--requestsperpod=5")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newTenant(t)
			url := deploy(n)
			old := served(t, url)
			answered := make(chan reply, 1)
			go func() {
				// The router would repeat a GET that was cut off.
				answer, _ := send(t.Context(), http.MethodPost, url+"?wait=25000")
				answered <- answer
			}()
			pod, err := kube.CoreV1().Pods(n.name).Get(t.Context(), old, metav1.GetOptions{})
			require.NoError(t, err)
			eventually(t, func(c *assert.CollectT) { assert.Contains(c, n.logs(c, *pod), "waiting") })

			n.patch("environment/node", `{"spec": {"runtime": {"container": {"name": "", "env": [{"name": "FLAVOUR", "value": "mint"}]}}}}`)
			eventually(t, func(c *assert.CollectT) { assert.NotEqual(c, old, served(t, url)) })
			assert.Equal(t, reply{http.StatusOK, old}, <-answered)
			n.awaitPods("", 1)
		})
	}
}

func TestAPodThatTheKubeletHasEndedIsDeleted(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv(noPool)
	url := n.function("f", "node", podName, "--fntimeout=1", "--executortype=newdeploy", "--minscale=1")
	ended := served(t, url)
	// The kubelet ends the pod as it would in an eviction, which it looks for too seldom for a test.
	n.patch("pod/"+ended, `{"spec": {"activeDeadlineSeconds": 1}}`)
	n.awaitPodGone(ended)
	assert.NotEqual(t, ended, served(t, url))
	n.awaitCondition("functions/f", "Ready", "Available")
}
