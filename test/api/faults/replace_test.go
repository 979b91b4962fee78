package faults_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const (
	infinite     = `{"allowedFunctionsPerContainer": "infinite"}`
	templateHash = appsv1.DefaultDeploymentUniqueLabelKey
)

// workers stands in for a runtime with many workers. A call with the query "hold" lasts until release is called,
// and one with "loop" until the test ends. Neither notices that its caller has left.
type workers struct {
	held    atomic.Int32
	release func()
}

func (n *tenant) useWorkers() *workers {
	released := make(chan struct{})
	w := &workers{release: sync.OnceFunc(func() { close(released) })}
	n.inRuntime = func(r *http.Request) {
		switch r.URL.RawQuery {
		case "hold":
			w.held.Add(1)
			select {
			case <-released:
			case <-n.t.Context().Done():
			}
		case "loop":
			<-n.t.Context().Done()
		}
	}
	return w
}

func (w *workers) awaitHeld(t *testing.T, count int32) {
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, count, w.held.Load()) })
}

// current returns nil once the pod is gone.
func (n *tenant) current(t require.TestingT, pod *corev1.Pod) *corev1.Pod {
	for _, other := range n.pods(t) {
		if other.UID == pod.UID {
			return &other
		}
	}
	return nil
}

func (n *tenant) awaitGone(pod *corev1.Pod, what string) {
	n.t.Helper()
	harness.Eventually(n.t, func(c *assert.CollectT) { assert.Nil(c, n.current(c, pod), "the pod is still there: %s", what) })
}

func (n *tenant) awaitHidden(pod *corev1.Pod) {
	n.t.Helper()
	harness.Eventually(n.t, func(c *assert.CollectT) {
		current := n.current(c, pod)
		require.NotNil(c, current)
		assert.NotContains(c, current.Labels, fv1.SERVED_LABEL)
	})
}

func (n *tenant) setStatus(pod *corev1.Pod, status string) {
	_, err := cluster.Kube.CoreV1().Pods(n.name).Patch(n.t.Context(), pod.Name, types.MergePatchType, []byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
	require.NoError(n.t, err)
}

func (n *tenant) makeStrict(function string) {
	patch := fmt.Sprintf(`{"metadata": {"annotations": {%q: "strict"}}}`, fv1.ConcurrencyEnforcementAnnotation)
	_, err := cluster.Fission.CoreV1().Functions(n.name).Patch(n.t.Context(), function, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(n.t, err)
}

// executorCase is a tenant whose function "f" is run in one of the ways that there are.
type executorCase struct {
	*tenant
	*workers
	kind string
	add  func() *corev1.Pod
	pod  *corev1.Pod
}

// executorCases gives each kind a tenant with the functions "f", to which the patch is applied, and "g". It has no pod yet.
func (p *plane) executorCases(patch string, kinds ...string) (cases []*executorCase) {
	for _, kind := range kinds {
		n := p.namespace("f", "g")
		c := &executorCase{tenant: n, workers: n.useWorkers(), kind: kind, add: n.addPod}
		n.patch("functions", "f", patch)
		switch kind {
		case "strict":
			n.makeStrict("f")
		case "onceOnly":
			n.patch("functions", "f", `{"onceOnly": true}`)
		case "infinite":
			n.patch("environments", "node", infinite)
		case "newdeploy":
			n.patch("functions", "f", newdeploy)
			c.add = n.addDeployedPod
		case "container":
			n.patch("functions", "f", container)
			c.add = n.addDeployedPod
		}
		n.label()
		cases = append(cases, c)
	}
	for _, c := range cases {
		c.awaitEnvironment("PoolConfigured")
	}
	return cases
}

func TestAPodThatDoesNotRecoverFromATimeoutIsReplaced(t *testing.T) {
	p := startPlane(t)
	cases := p.executorCases(`{"functionTimeout": 2}`, "infinite", "poolmgr", "strict", "onceOnly", "newdeploy", "container")
	slow := p.executorCases(`{"functionTimeout": 2}`, "poolmgr")[0]
	slow.pod = slow.add()
	require.Equal(t, http.StatusGatewayTimeout, (<-slow.callInBackground("f", "hold")).status)
	slow.release()

	var looping []<-chan answer
	for _, c := range cases {
		c.pod = c.add()
	}
	shared := cases[0]
	beside := shared.callInBackground("g", "hold")
	shared.awaitHeld(t, 1)
	for _, c := range cases {
		looping = append(looping, c.callInBackground("f", "loop"))
	}
	for i, c := range cases {
		require.Equal(t, http.StatusGatewayTimeout, (<-looping[i]).status, c.kind)
	}

	for _, c := range cases[1:] {
		c.awaitGone(c.pod, c.kind)
	}
	shared.awaitHidden(shared.pod)
	shared.release()
	assert.Equal(t, http.StatusOK, (<-beside).status)
	shared.awaitGone(shared.pod, shared.kind)
	for _, c := range cases {
		c.add()
		assert.Equal(t, http.StatusOK, c.call(t, "f").status, c.kind)
	}
	slow.assertServes("f")
	assert.NotNil(t, slow.current(t, slow.pod), "a pod that was slow once stays")
}

func TestACallOutlivesAnUpdateWhileNoReportArrives(t *testing.T) {
	p := startPlane(t)
	executor, err := url.Parse(p.routerConfig.ExecutorURL)
	require.NoError(t, err)
	var lost atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(executor)
	p.stop(p.router)
	p.routerConfig.ExecutorURL = harness.Serve(t, harness.LoopbackIP(), 0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if lost.Load() && r.URL.Path == "/v3/activity" {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	})).URL
	p.start(p.router)

	busy := p.executorCases(`{"functionTimeout": 600}`, "poolmgr")[0]
	brief := p.executorCases(`{"functionTimeout": 5}`, "poolmgr")[0]
	for _, c := range []*executorCase{busy, brief} {
		c.pod = c.add()
		c.assertServes("f")
		c.awaitServedPods(1)
	}
	lost.Store(true)
	call := busy.callInBackground("f", "hold")
	busy.awaitHeld(t, 1)
	busy.patch("functions", "f", `{"functionTimeout": 1}`)
	busy.awaitHidden(busy.pod)

	// This pod begins to retire later, and goes without a report once no call can be left on it.
	brief.patch("functions", "f", `{"requestsPerPod": 2}`)
	brief.awaitGone(brief.pod, "its function's timeout has passed")
	require.NotNil(t, busy.current(t, busy.pod), "the pod was deleted under a call")

	lost.Store(false)
	busy.release()
	assert.Equal(t, busy.own("f"), <-call)
	busy.awaitGone(busy.pod, "the router has reported it as unused")
}

func TestARolloutCannotEndACallOnAPodWithTooShortAGracePeriod(t *testing.T) {
	cases := startPlane(t).executorCases(`{"functionTimeout": 600, "requestsPerPod": 2}`, "newdeploy", "container", "infinite")
	var calls []<-chan answer
	for _, c := range cases {
		template := c.pool(t).Spec.Template
		if c.kind != "infinite" {
			template = c.awaitDeployment().Spec.Template
		}
		// As an earlier release made it, from an Environment with a grace period of 5 s.
		old := template.DeepCopy()
		old.Labels[templateHash] = "old"
		old.Spec.TerminationGracePeriodSeconds = new(int64(5))
		old.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}}}
		replicaSets := cluster.Kube.AppsV1().ReplicaSets(c.name)
		_, err := replicaSets.Create(t.Context(), &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Name: "old", Labels: old.Labels},
			Spec:       appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: old.Labels}, Template: *old},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		c.pod = c.run(c.createPod(*old))
		calls = append(calls, c.callInBackground("f", "hold"))
		c.awaitHeld(t, 1)

		template.Labels[templateHash] = "new"
		successor := c.createPod(template)
		harness.Eventually(t, func(collect *assert.CollectT) {
			replicaSet, err := replicaSets.Get(t.Context(), "old", metav1.GetOptions{})
			require.NoError(collect, err)
			assert.Equal(collect, []string{metav1.FinalizerOrphanDependents}, replicaSet.Finalizers, c.kind)
			assert.NotContains(collect, c.current(collect, c.pod).Labels, templateHash, c.kind)
		})
		assert.Equal(t, http.StatusOK, c.call(t, "f").status, "it serves until its successor is ready")
		c.run(successor)
		c.awaitHidden(c.pod)
		assert.Equal(t, http.StatusOK, c.call(t, "f").status, c.kind)
	}
	for i, c := range cases {
		require.NotNil(t, c.current(t, c.pod), c.kind)
		c.release()
		assert.Equal(t, http.StatusOK, (<-calls[i]).status, c.kind)
	}
	for _, c := range cases {
		c.awaitGone(c.pod, c.kind)
	}
}

func TestAPodThatTurnsUnreadyAndStaysSoIsReplaced(t *testing.T) {
	cases := startPlane(t).executorCases(`{}`, "pool", "poolmgr", "infinite", "newdeploy", "container")
	longAgo := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
	unready := fmt.Sprintf(`"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": %q}]`, longAgo)

	// This one has never been ready, and may only be slow.
	first := cases[0]
	slow := first.createPod(first.pool(t).Spec.Template)
	first.setStatus(slow, fmt.Sprintf(`{"phase": "Running", %s, "containerStatuses": [{"name": "node", "state": {"running": {"startedAt": %q}}}]}`, unready, longAgo))

	for _, c := range cases {
		c.pod = c.add()
		if c.kind != "pool" {
			require.Equal(t, http.StatusOK, (<-c.callInBackground("f", "")).status, c.kind)
			c.awaitServedPods(1)
		}
		// On a lost node only this condition changes.
		c.setStatus(c.pod, "{"+unready+"}")
	}
	for _, c := range cases {
		c.awaitGone(c.pod, c.kind)
		call := c.callInBackground("f", "")
		c.add()
		assert.Equal(t, http.StatusOK, (<-call).status, c.kind)
	}
	assert.NotNil(t, first.current(t, slow))
}

func TestEndedPodsAreDeletedAndCountForNothing(t *testing.T) {
	const ended = `{"phase": %q, "reason": "Evicted", "conditions": [{"type": "Ready", "status": "False"}],
		"containerStatuses": [{"name": "fetcher", "restartCount": 1, "state": {"terminated": {"exitCode": 137}}}]}`
	cases := startPlane(t).executorCases(`{}`, "pool", "poolmgr", "infinite", "newdeploy", "container")
	for _, c := range cases {
		for _, phase := range []corev1.PodPhase{corev1.PodFailed, corev1.PodSucceeded} {
			c.pod = c.add()
			if c.kind != "pool" {
				require.Equal(t, http.StatusOK, (<-c.callInBackground("f", "")).status, c.kind)
			}
			c.setStatus(c.pod, fmt.Sprintf(ended, phase))
			c.awaitGone(c.pod, c.kind)
		}
		c.add()
	}
	for _, c := range cases {
		c.awaitCondition("functions", "f", "Ready", fv1.FunctionReasonReady)
	}
}

func TestTheProfileBoundsAFunctionsPods(t *testing.T) {
	cluster.SetProfiles(t, "default: {functionPods: 2}")
	p := startPlane(t)
	cases := p.executorCases(`{"concurrency": 7, "retainPods": 5}`, "poolmgr", "strict", "onceOnly")
	for _, c := range cases {
		for range 3 {
			c.add()
		}
		first, second := c.callInBackground("f", "hold"), c.callInBackground("f", "hold")
		c.awaitHeld(t, 2)
		refused := c.call(t, "f")
		assert.Equal(t, http.StatusTooManyRequests, refused.status, c.kind)
		assert.Contains(t, refused.body, "functionPods", c.kind)
		c.release()
		assert.Equal(t, []answer{c.own("f"), c.own("f")}, []answer{<-first, <-second}, c.kind)
		c.awaitCondition("functions", "f", "FieldsHonoured", "spec.retainPods above 2 (the profile's functionPods)")
	}

	deployed := p.executorCases(`{}`, "newdeploy")[0]
	deployed.patch("functions", "f", `{"InvokeStrategy": {"ExecutionStrategy": {"MinScale": 3, "MaxScale": 9}}}`)
	deployed.patch("environments", "node", `{"poolsize": 5}`)
	awaitScale := func(minimum, maximum, pool int32) {
		name := deployed.awaitDeployment().Name
		harness.Eventually(t, func(c *assert.CollectT) {
			autoscaler, err := cluster.Kube.AutoscalingV2().HorizontalPodAutoscalers(deployed.name).Get(t.Context(), name, metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, []int32{minimum, minimum, maximum, pool},
				[]int32{*deployed.awaitDeployment().Spec.Replicas, *autoscaler.Spec.MinReplicas, autoscaler.Spec.MaxReplicas, *deployed.pool(c).Spec.Replicas})
		})
	}
	awaitScale(2, 2, 2)
	deployed.awaitCondition("functions", "f", "FieldsHonoured", "MaxScale above 2")
	deployed.awaitCondition("environments", "node", "FieldsHonoured", "spec.poolsize above 2")

	cluster.SetProfiles(t, "default: {functionPods: 20}")
	awaitScale(3, 9, 5)
	cluster.SetProfiles(t, "default: {functionPods: 1}")
	awaitScale(1, 1, 1)
	cases[0].awaitServedPods(1)
}
