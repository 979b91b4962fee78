package faults_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// A pod answers with the UID that it was loaded with. So if "f" gives the answer of "proof", it has taken that one's pod.

// tenantWithStandIn has the function "f", and its stand-in "proof".
func (p *plane) tenantWithStandIn() *tenant {
	n := p.namespace("f", "proof")
	n.patchFunctionMetadata(`{"annotations": {"fission.io/newest-only": "true"}}`)
	n.stored(fv1.SchemeGroupVersion, "functions", "proof").patch(`{"metadata": {"labels": {"fission.io/stand-in-for": "f"}}}`)
	n.label()
	n.awaitProvisioned()
	return n
}

// commit gives "f" the stand-in's Package, and the right to its pods.
func (n *tenant) commit() {
	n.stored(fv1.SchemeGroupVersion, "functions", "f").patch(fmt.Sprintf(
		`{"metadata": {"annotations": {"fission.io/take-pods-of": %q}}, "spec": {"package": {"packageref": {"name": "proof"}}}}`, n.functions["proof"]))
	n.awaitCondition("functions", "f", "Ready", "Available")
}

// failPatch gives that fault to the executor's nth patch of the pod from now on.
func (n *tenant) failPatch(pod *corev1.Pod, nth int32, fault faults.Fault) (reached func() bool) {
	var patches atomic.Int32
	n.proxy.Set(func(r faults.Request) faults.Fault {
		return when(r.Method == http.MethodPatch && r.Name == pod.Name && patches.Add(1) == nth, fault)
	})
	return func() bool { return patches.Load() >= nth }
}

// assertBelongsToF also asserts that the pod is published, and has left its pool.
func (n *tenant) assertBelongsToF(pod *corev1.Pod) {
	pod, err := cluster.Kube.CoreV1().Pods(n.name).Get(n.t.Context(), pod.Name, metav1.GetOptions{})
	require.NoError(n.t, err)
	assert.Subset(n.t, pod.Labels, map[string]string{
		fv1.FUNCTION_NAME: "f", fv1.FUNCTION_UID: string(n.functions["f"]), fv1.FUNCTION_GENERATION: "2",
		fv1.MANAGED: "false", fv1.SERVED_LABEL: fv1.SERVED_VALUE,
	})
	assert.NotContains(n.t, pod.Annotations, "fission.io/claim")
	require.Len(n.t, pod.OwnerReferences, 1)
	assert.Equal(n.t, n.functions["f"], pod.OwnerReferences[0].UID)
}

func TestATakenPodFinishesItsCallAndOutlivesTheStandInAndTheLeader(t *testing.T) {
	p := startPlane(t)
	n := p.tenantWithStandIn()
	arrived, finish := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(finish) })
	defer release()
	n.inRuntime = func(r *http.Request) {
		if r.URL.Query().Has("slow") {
			close(arrived)
			<-finish
		}
	}
	taken := n.addPod()
	slow := n.callInBackground("proof", "slow")
	<-arrived
	n.awaitServedPods(1)
	spare := n.addPod()

	n.commit()
	assert.Equal(t, n.own("proof"), <-n.callInBackground("f", ""))
	n.assertBelongsToF(taken)
	assert.Contains(t, p.page(t, p.executor, "/metrics").body, fmt.Sprintf("fission_tenant_cold_starts_total{tenant=%q} 1\n", n.name))
	assert.Empty(t, n.codeOf(spare.Name))

	// The stand-in gets another pod, whose end shows that its deletion has been dealt with.
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, n.own("proof"), n.call(c, "proof"))
		assert.NotEmpty(c, n.codeOf(spare.Name))
	})
	require.NoError(t, cluster.Fission.CoreV1().Functions(n.name).Delete(t.Context(), "proof", metav1.DeleteOptions{}))
	harness.Eventually(t, func(c *assert.CollectT) { assert.Len(c, n.pods(c), 1) })
	release()
	assert.Equal(t, n.own("proof"), <-slow)

	p.killExecutor()
	n.patchFunctionMetadata(`{"annotations": {"fission.io/take-pods-of": null, "fission.io/concurrency-enforcement": "strict"}}`)
	p.stop(p.router)
	p.start(p.executor, p.router)
	assert.Equal(t, n.own("proof"), <-n.callInBackground("f", ""), "the new leader hands it out")
	n.assertBelongsToF(taken)
}

func TestATakeOverOutlastsTheWritesThatRaceWithIt(t *testing.T) {
	// No pod is deleted before it has been looked at.
	p := startPlane(t, func(config *executor.Config) { config.Timings.TakeOver = time.Hour })
	// A cold start's patches of a pod are its claim, its hand-over and its publishing.
	for _, late := range []int32{2, 3} {
		n := p.tenantWithStandIn()
		pod := n.addPod()
		held := n.failPatch(pod, late, faults.Hold)
		n.assertServes("proof")
		require.Eventually(t, held, harness.Timeout, harness.Tick)
		n.commit()
		assert.Equal(t, n.own("proof"), <-n.callInBackground("f", ""))
		n.assertBelongsToF(pod)

		// A pod is not retired before its hand-over has ended.
		p.proxy.Set(nil)
		n.patch("functions", "f", `{"functionTimeout": 7}`)
		n.awaitServedPods(0)
		assert.Equal(t, "f", n.pods(t)[0].Labels[fv1.FUNCTION_NAME])
	}
}

func TestATakeOverIsRepeatedOrGivenUpWithoutFailingTheCall(t *testing.T) {
	p := startPlane(t)
	for fault, answersAs := range map[faults.Fault]string{faults.DropAnswer: "proof", faults.Hold: "proof", faults.Forbid: "f"} {
		n := p.tenantWithStandIn()
		pod := n.addPod()
		n.assertServes("proof")
		n.awaitServedPods(1)
		n.addPod()
		n.commit()

		reached := n.failPatch(pod, 1, fault)
		call := n.callInBackground("f", "")
		if fault == faults.Hold {
			require.Eventually(t, reached, harness.Timeout, harness.Tick)
			n.stored(corev1.SchemeGroupVersion, "pods", pod.Name).patch(`{"metadata": {"annotations": {"causes": "a conflict"}}}`)
			p.proxy.Set(nil)
		}
		assert.Equal(t, n.own(answersAs), <-call, fault)
	}
}

func TestANewSecretFailsNoCallUnderLoad(t *testing.T) {
	p := startPlane(t)
	n := p.namespace("f")
	n.patch("environments", "node", `{"poolsize": 0}`)
	n.patch("functions", "f", `{"concurrency": 1, "requestsPerPod": 4}`)
	n.patchFunctionMetadata(`{"annotations": {"fission.io/newest-only": "true", "fission.io/env-from": "secret/key"}}`)
	_, err := cluster.Kube.CoreV1().Secrets(n.name).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "key"}, StringData: map[string]string{"KEY": "0"},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	var loaded atomic.Value
	n.inAgent = func(request agentapi.SpecializeRequest) *agentapi.Error {
		loaded.Store(string(request.Variables[0].Data["KEY"]))
		return nil
	}
	n.label()
	n.runPodsOnDemand()
	n.assertServes("f")

	var callers sync.WaitGroup
	var done atomic.Bool
	defer callers.Wait()
	defer done.Store(true)
	for range 3 {
		callers.Go(func() {
			for ok := true; ok && !done.Load(); {
				ok = assert.Equal(t, n.own("f"), n.call(t, "f"))
			}
		})
	}
	for _, value := range []string{"1", "2", "3"} {
		n.awaitServedPods(1)
		n.stored(corev1.SchemeGroupVersion, "secrets", "key").patch(`{"stringData": {"KEY": "` + value + `"}}`)
		harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, value, loaded.Load()) })
	}
	// A pod is deleted only once it gets no calls.
	harness.Eventually(t, func(c *assert.CollectT) { assert.Len(c, n.pods(c), 1) })
}
