package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// neighbour calls the URL in its query from its own pod, and answers with the status and the body that it got.
const neighbour = `module.exports = async ({request: {query}}) => {
	const response = await fetch(query.url, {method: query.method, body: query.body});
	return {body: response.status + " " + await response.text()};
};`

// enforce turns the cluster's enforcement of NetworkPolicies on or off, and waits until the executor has found that out.
func enforce(t *testing.T, on bool) {
	command, want := "stop-network-policies", "NotEnforced"
	if on {
		command, want = "start-network-policies", "Enforced"
	}
	require.NoError(t, fault(command))
	// Cleanups call this too, after the test's context has ended.
	system := controlPlane(t)
	system.kubectl("delete", "configmap", "fission-network-probe", "--ignore-not-found")
	system.kubectl("wait", "configmap/fission-network-probe", "--for=create", "--timeout="+waitTimeout.String())
	system.kubectl("wait", "configmap/fission-network-probe", "--for=jsonpath={.data.networkPolicies}="+want, "--timeout="+waitTimeout.String())
}

func TestWithoutEnforcementOurRuntimesDefendThemselvesAndOthersDoNotStart(t *testing.T) {
	restartsBefore := identities(controlPlane(t).pods(t, "svc"))
	a, b, foreign, running := newTenant(t), newTenant(t), newTenant(t), newTenant(t)
	enforced := false
	t.Cleanup(func() {
		if !enforced {
			enforce(t, true)
		}
	})
	a.nodeEnv(noPool)
	from := a.function("call", "node", neighbour)
	assertARunningPodServesOnAndIsNotReplaced(t, running, func() { enforce(t, false) })
	eventually(t, func(c *assert.CollectT) {
		ready := b.conditions(c)[tenancy.ReadyCondition]
		assert.Equal(c, corev1.ConditionTrue, ready.Status)
		assert.Contains(c, ready.Message, "does not enforce NetworkPolicies")
	})

	// Our runtimes start, and serve no other tenant.
	b.pythonEnv()
	private := b.function("private", "python", "def main():\n    return 'private'\n", "--requestsperpod=100")
	assert.Equal(t, "private", served(t, private))
	pod := b.servedPodOf("private")
	var generic corev1.Pod
	eventually(t, func(c *assert.CollectT) {
		pods := b.pods(c, "managed=true")
		require.Len(c, pods, 1)
		generic = pods[0]
		require.Len(c, generic.Status.ContainerStatuses, 2)
		assert.True(c, generic.Status.ContainerStatuses[0].Ready && generic.Status.ContainerStatuses[1].Ready)
	})
	ask := func(method string, pod corev1.Pod, port int, path, body string) string {
		query := url.Values{"method": {method}, "url": {"http://" + addressOf(pod, port) + path}}
		if body != "" {
			query.Set("body", body)
		}
		return served(t, from+"?"+query.Encode())
	}
	const load = `{"filepath": "/app/server.py", "functionName": "main"}`
	assert.Regexp(t, "^401 this pod takes calls only", ask(http.MethodGet, pod, 8888, "/", ""))
	for _, target := range []corev1.Pod{pod, generic} {
		assert.Regexp(t, "^40[13] ", ask(http.MethodPost, target, 8888, "/v2/specialize", load))
		assert.Regexp(t, "^401 ", ask(http.MethodPost, target, 8000, "/v1/specialize", load))
		assert.Regexp(t, "^401 ", ask(http.MethodPost, target, 8000, "/v1/describe", "null"))
	}
	assertASquatterGetsNothing(t, a, b, pod, private)

	// Other images do not start, and say why.
	foreign.stockEnv(1)
	const code = "def main():\n    return 'started'\n"
	urls := []string{
		foreign.function("pooled", "stock", code),
		foreign.function("deployed", "stock", code, "--executortype=newdeploy", "--minscale=1"),
	}
	foreign.cli("fn", "run-container", "--name=container", "--image="+containerImage, "--port=8080", "--graceperiod=1")
	urls = append(urls, foreign.route("container"))
	assertHalted := func(objects ...string) {
		for _, object := range objects {
			message := foreign.awaitCondition(object, "Ready", "NetworkNotIsolated")
			assert.Contains(t, message, "a CNI that enforces NetworkPolicies")
			assert.Contains(t, message, "network: open")
		}
	}
	assertHalted("environments/stock", "functions/pooled", "functions/deployed", "functions/container")
	for _, url := range urls {
		assert.Contains(t, firstAnswer(t, url).body, "enforces no NetworkPolicy")
	}
	foreign.awaitPods("executorType", 0)

	// One way out is an open profile.
	foreign.chooseProfile("e2e-open")
	for _, url := range urls {
		awaitAnswer(t, url, http.StatusOK, "")
	}

	// The other is enforcement.
	foreign.chooseProfile("default")
	assertHalted("environments/stock")
	later := foreign.function("later", "stock", code)
	assertHalted("functions/later")
	enforce(t, true)
	enforced = true
	awaitAnswer(t, later, http.StatusOK, "started")
	running.servedPodOf("container")
	assert.ElementsMatch(t, restartsBefore, identities(controlPlane(t).pods(t, "svc")))
}

func assertARunningPodServesOnAndIsNotReplaced(t *testing.T, n *tenant, expose func()) {
	n.cli("fn", "run-container", "--name=container", "--image="+containerImage, "--port=8080", "--graceperiod=1", "--minscale=1")
	functionURL := n.route("container")
	awaitAnswer(t, functionURL, http.StatusOK, "")
	pod := n.servedPodOf("container")
	underLoad(t, functionURL, 1, func() {
		expose()
		n.kubectl("wait", "deployment", "--selector=functionName=container", "--for=jsonpath={.spec.replicas}=0", "--timeout="+waitTimeout.String())
		n.awaitCondition("functions/container", "Ready", "NetworkNotIsolated")
	})
	assert.Equal(t, pod.UID, n.servedPodOf("container").UID)
	n.kubectl("delete", "pod", pod.Name)
	assert.Contains(t, firstAnswer(t, functionURL).body, "enforces no NetworkPolicy")
	n.awaitPods("functionName=container", 0)
}

func (n *tenant) servedPodOf(function string) corev1.Pod {
	n.awaitPods("fission.io/served=true,functionName="+function, 1)
	return n.podOf(function)
}

// squatter takes connections on an agent's and a runtime's port, prints all that it gets, and answers with a 200.
const squatter = `for (const port of [8000, 8888]) require("net").createServer((socket) => {
	socket.on("error", () => {}).on("data", (data) => {
		console.log(JSON.stringify(data.toString("latin1")));
		socket.write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}");
	});
}).listen(port);`

// assertASquatterGetsNothing shows the routers what they see when a pod has died and another has its address already: a
// ready pod of the victim's, like the given one, whose address is that of a pod of the other tenant's.
func assertASquatterGetsNothing(t *testing.T, other, victim *tenant, like corev1.Pod, functionURL string) {
	ctx := t.Context()
	taker, err := kube.CoreV1().Pods(other.name).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "squatter", Labels: map[string]string{"app": "squatter"}},
		Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{
			Name: "squatter", Image: nodeImage, Command: []string{"node", "-e", squatter},
		}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) {
		taker = &other.pods(c, "app=squatter")[0]
		require.NotEmpty(c, taker.Status.PodIP)
		_, err := get(ctx, "http://"+addressOf(*taker, 8888)+"/listening")
		assert.NoError(c, err)
	})

	const marker = "for-the-victim-only"
	underLoad(t, functionURL+"?"+marker, 1, func() {
		// No kubelet corrects the status of a pod that is never scheduled.
		pods := kube.CoreV1().Pods(victim.name)
		stale, err := pods.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "stale", Labels: like.Labels, Annotations: like.Annotations},
			Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "python", Image: pythonImage}}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		status, err := json.Marshal(object{"status": corev1.PodStatus{
			Phase: corev1.PodRunning, PodIP: taker.Status.PodIP, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		}})
		require.NoError(t, err)
		_, err = pods.Patch(ctx, stale.Name, types.MergePatchType, status, metav1.PatchOptions{}, "status")
		require.NoError(t, err)
		require.NoError(t, pods.Delete(ctx, like.Name, metav1.DeleteOptions{}))
		// The executor replaces a pod that cannot show whose it is.
		victim.awaitPodGone(stale.Name)
	})
	received := other.logs(t, *taker)
	assert.Contains(t, received, "/v1/describe")
	assert.NotContains(t, received, marker)
	assert.NotContains(t, received, "X-Fission-Function")
}
