package faults_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// idleTenant has a function, and a pool of no pods.
func (p *plane) idleTenant() *tenant {
	n := p.namespace("f")
	n.patch("environments", "node", `{"poolsize": 0}`)
	n.label()
	cluster.AwaitCondition(p.t, n.name, tenancy.ReadyCondition, corev1.ConditionTrue)
	n.awaitEnvironment("PoolConfigured")
	return n
}

func (n *tenant) awaitEnvironment(reason string) {
	harness.Eventually(n.t, func(c *assert.CollectT) {
		env, err := cluster.Fission.CoreV1().Environments(n.name).Get(n.t.Context(), "node", metav1.GetOptions{})
		require.NoError(c, err)
		ready := meta.FindStatusCondition(env.Status.Conditions, "Ready")
		require.NotNil(c, ready)
		assert.Equal(c, []any{reason, env.Generation}, []any{ready.Reason, ready.ObservedGeneration}, ready.Message)
	})
}

func TestAnEmptyPoolIsValidatedButNotStored(t *testing.T) {
	n := startPlane(t).idleTenant()
	var tries atomic.Int64
	n.proxy.Set(func(r faults.Request) faults.Fault {
		return when(r.Resource == "deployments" && r.IsWrite() && tries.Add(1) <= 5, faults.Drop)
	})
	n.patch("environments", "node", `{"runtime": {"podspec": {"containers": [], "nodeSelector": {"not a key": "x"}}}}`)
	n.awaitEnvironment("InvalidSpec")
	n.patch("environments", "node", `{"runtime": {"podspec": null}}`)
	n.awaitEnvironment("PoolConfigured")
	assert.Zero(t, n.objectCounts(t)["deployments"])

	n.runPodsOnDemand()
	n.assertServes("f")
}

func TestAnIdleTenantsKeysAreRotatedAndRepairedButNotWatched(t *testing.T) {
	p := startPlane(t)
	n := p.idleTenant()
	first, path := n.keys(t), "/namespaces/"+n.name+"/"
	require.Len(t, p.executor.Requests.Matching(path+"secrets"), 1, "they are made, and no more")

	for _, role := range []*component{p.executor, p.buildermgr} {
		assert.Empty(t, role.Requests.Matching(path+"deployments", "watch=true"))
	}

	// A condition that this leader has yet to write would be the next one's to write.
	n.awaitCondition("functions", "f", "Ready", "Available")
	p.stop(p.executor)
	before := p.executor.Requests.Matching(path)
	p.start(p.executor)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Len(c, p.executor.Logs.Matching("adoption finished"), 2) })
	for _, request := range p.executor.Requests.Matching(path)[len(before):] {
		assert.NotEqual(t, tenancy.ClusterScope, cluster.WatchScope, "a new leader has nothing to ask: %s", request)
		assert.True(t, strings.HasPrefix(request, http.MethodGet) && !strings.Contains(request, "secrets"), request)
	}

	p.stop(p.executor)
	p.executor.Config.OldMasterKey = []byte("the-master-key-before-0123456789-0123456789")
	p.start(p.executor)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Len(c, n.keys(c), 2*len(first)) })

	require.NoError(t, cluster.Kube.CoreV1().Secrets(n.name).Delete(t.Context(), fv1.TenantAuthKeysSecret, metav1.DeleteOptions{}))
	n.patch("environments", "node", `{"poolsize": 1}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Subset(c, n.keys(c), first) })
}

func TestNoRoleAsksForATenantBeforeItsGrant(t *testing.T) {
	p := startPlane(t)
	cluster.AwaitCondition(t, staticNamespace, tenancy.ReadyCondition, corev1.ConditionTrue)
	late := p.namespace("f")
	began := time.Now()
	p.proxy.Set(func(r faults.Request) faults.Fault {
		if r.Namespace == late.name && r.Resource == "packages" && r.Account == "fission-buildermgr" {
			// The role waits 3 s for a grant and then asks anyway. Only on a slow machine does the test last that long.
			assert.GreaterOrEqual(t, time.Since(began), 3*time.Second, "the role has asked without waiting for its grant")
		}
		return when(r.Namespace == late.name && r.Resource == "rolebindings", faults.Forbid)
	})
	late.label()
	// While other tenants get their grants, this one's may still come.
	p.tenant("f")
	p.proxy.Set(nil)
	late.awaitProvisioned()
}

func TestASlowStartDoesNotKeepItsPoolFromBeingRefilled(t *testing.T) {
	n := startPlane(t).tenant("f")
	held := make(chan struct{})
	n.reachAgent = func() bool { <-held; return true }
	n.addPod()
	var caller sync.WaitGroup
	defer caller.Wait()
	defer close(held)
	caller.Go(func() { n.assertServes("f") })
	harness.Eventually(t, func(c *assert.CollectT) {
		pod := n.pods(c)[0]
		assert.Subset(c, pod.Labels, map[string]string{fv1.MANAGED: "false", fv1.FUNCTION_UID: string(n.functions["f"])})
		assert.NotContains(c, pod.Annotations, "fission.io/claim")
		assert.NotContains(c, pod.Labels, fv1.SERVED_LABEL)
	})
}

func TestAPodThatAnotherExecutorHasJustClaimedGetsNoSecondFunction(t *testing.T) {
	p := startPlane(t)
	n := p.tenant("f")
	taken := n.addPod()
	var rival sync.Once
	p.proxy.Set(func(r faults.Request) faults.Fault {
		if r.Resource == "pods" && r.Method == http.MethodPatch {
			rival.Do(func() {
				_, err := cluster.Kube.CoreV1().Pods(n.name).Patch(t.Context(), taken.Name, types.MergePatchType,
					[]byte(`{"metadata": {"annotations": {"fission.io/claim": "{\"managed\": \"false\", \"functionUid\": \"other\"}"}}}`), metav1.PatchOptions{})
				assert.NoError(t, err)
				n.addPod()
			})
		}
		return faults.None
	})
	n.assertServes("f")
	assert.Empty(t, n.codeOf(taken.Name))
}

func TestAPodWithoutAPoolIsStillLookedAfterWhenItsTenantIsAddedAgain(t *testing.T) {
	p := startPlane(t, quickTakeOver)
	n := p.idleTenant()
	n.runPodsOnDemand()
	n.assertServes("f")
	n.awaitServedPods(1)
	p.stop(p.executor)
	p.start(p.executor)
	n.patch("functions", "f", `{"idletimeout": 1}`)
	n.awaitServedPods(0)
}
