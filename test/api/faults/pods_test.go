package faults_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func (n *tenant) awaitPodRefused(function, fragment string) {
	harness.Eventually(n.t, func(c *assert.CollectT) {
		fn, err := cluster.Fission.CoreV1().Functions(n.name).Get(n.t.Context(), function, metav1.GetOptions{})
		require.NoError(c, err)
		ready := meta.FindStatusCondition(fn.Status.Conditions, "Ready")
		require.NotNil(c, ready)
		assert.Equal(c, "PodRefused", ready.Reason)
		assert.Contains(c, ready.Message, fragment)
	})
}

func TestAStricterPolicyEndsPodsAtOnce(t *testing.T) {
	cluster.SetProfiles(t, "strict: {podSecurity: restricted, runtimeClassName: sandbox}")
	p := startPlane(t)

	labelled := p.tenant("f")
	labelled.addPod()
	labelled.assertServes("f")
	labelled.addPod()
	cluster.SetLabel(t, labelled.name, "pod-security.kubernetes.io/enforce", "restricted")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, labelled.pods(c))
		assert.NotNil(c, labelled.pool(c).Spec.Template.Spec.Containers[0].SecurityContext)
	})
	// The API server's own Pod Security admission checks this one.
	labelled.addPod()
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, labelled.own("f"), labelled.call(c, "f")) })

	root := p.tenant("f")
	root.patch("environments", "node", `{"runtime": {"podspec": {"containers": [], "securityContext": {"runAsUser": 0}}}}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotNil(c, root.pool(c).Spec.Template.Spec.SecurityContext.RunAsUser) })
	root.addPod()
	root.assertServes("f")
	cluster.Annotate(t, root.name, profileAnnotation, "strict")
	root.awaitPodRefused("f", "runAsUser=0")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, root.pods(c))
		assert.Zero(c, root.objectCounts(c)["deployments"])
		assert.Contains(c, root.call(c, "f").body, "not allowed")
	})
	root.patch("environments", "node", `{"runtime": {"podspec": null}}`)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, new("sandbox"), root.pool(c).Spec.Template.Spec.RuntimeClassName)
	})
}

func TestColdStartsAreLimitedAndMetered(t *testing.T) {
	cluster.SetProfiles(t, "default: {coldStarts: 1}")
	p := startPlane(t)
	n, other := p.tenant("a", "b", "c"), p.tenant("f")
	var loading atomic.Int32
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	n.reachAgent = func() bool {
		loading.Add(1)
		<-held
		return true
	}
	for range n.functions {
		n.addPod()
	}
	var callers sync.WaitGroup
	defer callers.Wait()
	defer release()
	for function := range n.functions {
		callers.Go(func() { n.assertServes(function) })
	}
	awaitLoading := func(count int32) {
		harness.Eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, loading.Load(), count) })
		assert.Never(t, func() bool { return loading.Load() > count }, 300*time.Millisecond, harness.Tick)
	}
	awaitLoading(1)
	other.addPod()
	other.assertServes("f")
	cluster.SetProfiles(t, "default: {coldStarts: 2}")
	awaitLoading(2)
	release()
	callers.Wait()

	require.NoError(t, cluster.Fission.CoreV1().Functions(n.name).Delete(t.Context(), "a", metav1.DeleteOptions{}))
	n.awaitServedPods(2)
	metrics := func(t assert.TestingT) string { return p.page(t, p.executor, "/metrics").body }
	series := fmt.Sprintf("{tenant=%q}", n.name)
	assert.Contains(t, metrics(t), "fission_tenant_cold_starts_total"+series+" 3\n")
	assert.Contains(t, metrics(t), "fission_tenant_pod_memory_byte_seconds_total"+series)
	n.unlabel()
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, metrics(c), series) })
}

func TestAFullQuotaIsNamedAndItsRoomIsUsedAtOnce(t *testing.T) {
	n := startPlane(t).tenant("f")
	n.addFullQuota("small", corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")})
	// No controller runs here to write the pool's status.
	pool := n.pool(t)
	pool.Status.Conditions = []appsv1.DeploymentCondition{{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: "stale"}}
	_, err := cluster.Kube.AppsV1().Deployments(n.name).UpdateStatus(t.Context(), pool, metav1.UpdateOptions{})
	require.NoError(t, err)

	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, n.call(c, "f").body, "quota small") })

	require.NoError(t, cluster.Kube.CoreV1().ResourceQuotas(n.name).Delete(t.Context(), "small", metav1.DeleteOptions{}))
	impatient := &http.Client{Timeout: 200 * time.Millisecond}
	harness.Eventually(t, func(c *assert.CollectT) {
		if response, err := impatient.Get(n.routerURL + "/" + n.name + "/f"); err == nil {
			_ = response.Body.Close()
		}
		assert.Len(c, n.pods(c), 1)
	})
}
