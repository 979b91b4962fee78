package faults_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

const (
	profileAnnotation = "fission.io/profile"
	limitsName        = "fission-tenant"
	profiles          = `
small: {quota: {pods: 3, requests.cpu: 9.0001}, containers: {max: {cpu: 2}, defaultLimits: {memory: 128Mi}}}
open: {network: open}`
)

// smallTenant has the profile "small", and is ready.
func (p *plane) smallTenant(functions ...string) *tenant {
	n := p.namespace(functions...)
	cluster.Annotate(p.t, n.name, profileAnnotation, "small")
	n.label()
	n.enforceQuota()
	return n
}

func (n *tenant) awaitPodQuota(pods int64) (quota *corev1.ResourceQuota) {
	harness.Eventually(n.t, func(c *assert.CollectT) {
		var err error
		quota, err = cluster.Kube.CoreV1().ResourceQuotas(n.name).Get(n.t.Context(), limitsName, metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, pods, quota.Spec.Hard.Pods().Value())
	})
	return quota
}

// enforceQuota stands in for the quota controller, and waits for the pool.
func (n *tenant) enforceQuota() {
	quota := n.awaitPodQuota(3)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{"pods": {}, "requests.cpu": {}}}
	_, err := cluster.Kube.CoreV1().ResourceQuotas(n.name).UpdateStatus(n.t.Context(), quota, metav1.UpdateOptions{})
	require.NoError(n.t, err)
	cluster.AwaitCondition(n.t, n.name, tenancy.ReadyCondition, corev1.ConditionTrue)
	n.awaitObjectCounts(map[string]int{"deployments": 1})
}

func (n *tenant) awaitObjectCounts(counts map[string]int) {
	harness.Eventually(n.t, func(c *assert.CollectT) {
		objectCounts := n.objectCounts(c)
		for resource, count := range counts {
			assert.Equal(c, count, objectCounts[resource], resource)
		}
	})
}

func (n *tenant) awaitFailure(cause string) {
	harness.Eventually(n.t, func(c *assert.CollectT) {
		ready := cluster.Condition(c, n.name, tenancy.ReadyCondition)
		assert.Equal(c, "Failed", ready.Reason)
		assert.Contains(c, ready.Message, cause)
	})
}

// assertCanGetNoPod looks for the executor's pool, and for the grant without which buildermgr makes no builder.
func (n *tenant) assertCanGetNoPod() {
	n.awaitObjectCounts(map[string]int{"rolebindings": 4, "secrets": 1, "networkpolicies": 2})
	harness.Eventually(n.t, func(c *assert.CollectT) {
		fn, err := cluster.Fission.CoreV1().Functions(n.name).Get(n.t.Context(), "f", metav1.GetOptions{})
		require.NoError(c, err)
		assert.NotEmpty(c, fn.Status.Conditions, "the executor has seen the tenant's objects")
	})
	assert.Zero(n.t, n.objectCounts(n.t)["deployments"])
}

func TestANewTenantGetsNoPodBeforeItsProfileIsKnownAndEnforced(t *testing.T) {
	n := startPlane(t).namespace("f")
	cluster.Annotate(t, n.name, profileAnnotation, "small")
	n.label()
	n.awaitFailure(`the profile "small"`)
	n.assertCanGetNoPod()

	cluster.SetProfiles(t, profiles)
	n.awaitPodQuota(3)
	n.assertCanGetNoPod()
	n.enforceQuota()
	pod := n.addPod()
	assert.Equal(t, "128Mi", pod.Spec.Containers[0].Resources.Limits.Memory().String())
	n.assertServes("f")
}

func TestAProfileChangesLiveAndLeavesThePlatformsObjects(t *testing.T) {
	ctx, core := t.Context(), cluster.Kube.CoreV1()
	cluster.SetProfiles(t, profiles)
	n := startPlane(t).smallTenant()
	theirs := metav1.ObjectMeta{Name: "platform"}
	quota, err := core.ResourceQuotas(n.name).Create(ctx, &corev1.ResourceQuota{
		ObjectMeta: theirs, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("9")}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = core.LimitRanges(n.name).Create(ctx, &corev1.LimitRange{ObjectMeta: theirs}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = cluster.Kube.NetworkingV1().NetworkPolicies(n.name).Create(ctx, &networkingv1.NetworkPolicy{ObjectMeta: theirs}, metav1.CreateOptions{})
	require.NoError(t, err)
	onlyTheirs := map[string]int{"resourcequotas": 1, "limitranges": 1, "networkpolicies": 1}

	cluster.SetProfiles(t, strings.Replace(profiles, "pods: 3", "pods: 5", 1))
	n.awaitPodQuota(5)
	cluster.Annotate(t, n.name, profileAnnotation, "open")
	n.awaitObjectCounts(onlyTheirs)
	cluster.Annotate(t, n.name, profileAnnotation, "small")
	n.awaitObjectCounts(map[string]int{"resourcequotas": 2, "limitranges": 2, "networkpolicies": 3})

	n.unlabel()
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, onlyTheirs, n.objectCounts(c)) })
	left, err := core.ResourceQuotas(n.name).Get(ctx, theirs.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, quota, left)
}

func TestAnUnknownOrBrokenProfileLiftsNothing(t *testing.T) {
	cluster.SetProfiles(t, profiles)
	p := startPlane(t)
	n := p.smallTenant("f")
	cluster.SetProfiles(t, "small: {network: ajar}")
	p.executor.Logs.Await(t, "cannot read the profiles", "ajar")
	cluster.SetProfiles(t, "default: {network: open}")
	n.awaitFailure(`the profile "small"`)

	// A new executor has never known the profile.
	p.stop(p.executor)
	p.start(p.executor)
	n.addPod()
	n.assertServes("f")
	n.awaitFailure(`the profile "small"`)
	assert.Subset(t, n.objectCounts(t), map[string]int{"resourcequotas": 1, "limitranges": 1, "networkpolicies": 2})
}

// awaitThrottling calls until the router refuses. That takes one call more than the burst, where the rate is tiny.
func (n *tenant) awaitThrottling(burst int) {
	harness.Eventually(n.t, func(c *assert.CollectT) { assert.NotEqual(c, http.StatusNotFound, n.call(c, "f").status) })
	for range burst {
		if n.call(n.t, "f").status == http.StatusTooManyRequests {
			return
		}
	}
	assert.Fail(n.t, "the tenant's rate was lifted")
}

func TestAMisspeltProfileLiftsNoRateEvenAfterARestart(t *testing.T) {
	cluster.SetProfiles(t, "slow: {requestsPerSecond: 0.001, requestBurst: 3}")
	p := startPlane(t)
	n := p.namespace("f")
	cluster.Annotate(t, n.name, profileAnnotation, "slow")
	n.label()
	n.awaitProvisioned()
	n.addPod()
	n.assertServes("f")
	n.awaitServedPods(1)

	cluster.Annotate(t, n.name, profileAnnotation, "slwo")
	n.awaitFailure(`the profile "slwo"`)
	n.awaitThrottling(3)
	p.stop(p.router)
	p.start(p.router)
	n.assertServes("f")
	n.awaitThrottling(3)
}

func TestARestartWithoutProfilesLiftsNothingAndWarmFunctionsAnswer(t *testing.T) {
	configMaps := cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace)
	limited := strings.Replace(profiles, "small:", "default:", 1)
	cluster.SetProfiles(t, limited)
	p := startPlane(t)
	n := p.namespace("f")
	n.label()
	n.enforceQuota()
	n.addPod()
	n.assertServes("f")
	n.awaitServedPods(1)

	_, err := configMaps.Patch(t.Context(), "fission-profiles", types.MergePatchType, []byte(`{"data": null}`), metav1.PatchOptions{})
	require.NoError(t, err)
	p.executor.Logs.Await(t, "cannot read the profiles", "default")
	for _, whileDown := range []func(){
		func() {},
		func() { require.NoError(t, configMaps.Delete(t.Context(), "fission-profiles", metav1.DeleteOptions{})) },
	} {
		p.stop(p.all()...)
		whileDown()
		p.start(p.all()...)
		newcomer := p.namespace("f")
		newcomer.label()
		newcomer.awaitFailure("fission-profiles")
		newcomer.assertCanGetNoPod()
		n.awaitFailure("fission-profiles")
		n.assertServes("f")
		assert.Subset(t, n.objectCounts(t), map[string]int{"resourcequotas": 1, "limitranges": 1, "networkpolicies": 2})
	}

	cluster.SetProfiles(t, limited)
	cluster.AwaitCondition(t, n.name, tenancy.ReadyCondition, corev1.ConditionTrue)
}

func TestAMalformedOverrideLiftsNoQuota(t *testing.T) {
	p := startPlane(t)
	n := p.tenant()
	cluster.Annotate(t, n.name, quotaAnnotation, "pods=2")
	n.awaitPodQuota(2)
	cluster.Annotate(t, n.name, quotaAnnotation, "pods=three")
	n.awaitFailure(`"pods=three"`)
	// The tenant fails only once all its parts have returned, provisioning too.
	assert.Equal(t, 1, n.objectCounts(t)["resourcequotas"])
}

func TestAStartWaitsUntilBrokenProfilesAreGone(t *testing.T) {
	p := startPlane(t)
	p.stop(p.router)
	cluster.SetProfiles(t, "default: {network: ajar}")
	p.router.Run(t, p.router.run)
	p.router.Logs.Await(t, "cannot read the profiles", "ajar")
	p.awaitReadiness(p.router, http.StatusServiceUnavailable)
	require.NoError(t, cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace).Delete(t.Context(), "fission-profiles", metav1.DeleteOptions{}))
	p.awaitReadiness(p.router, http.StatusOK)
}

func TestWhatAProfileAsksForIsRepairedWithoutWaitingForTheCheck(t *testing.T) {
	cluster.SetProfiles(t, profiles)
	p := startPlane(t)
	n := p.smallTenant()
	// No more than one periodic check falls within this time, and each repair waits for the one before.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	const deletion, unlabelling = "", `{"metadata": {"labels": null}}`
	policies := networkingv1.SchemeGroupVersion.WithResource("networkpolicies")
	for _, object := range []struct {
		resource   schema.GroupVersionResource
		name, edit string
	}{
		{corev1.SchemeGroupVersion.WithResource("resourcequotas"), limitsName, `{"spec": {"hard": {"pods": "99"}}}`},
		{corev1.SchemeGroupVersion.WithResource("limitranges"), limitsName, `{"spec": {"limits": []}}`},
		{policies, "fission-tenant-functions", `{"spec": {"ingress": [{}]}}`},
		{policies, "fission-tenant-builders", `{"spec": {"podSelector": {"matchLabels": {"owner": "nobody"}}}}`},
	} {
		client := cluster.Dynamic.Resource(object.resource).Namespace(n.name)
		intact, err := client.Get(ctx, object.name, metav1.GetOptions{})
		require.NoError(t, err)
		for _, damage := range []string{object.edit, unlabelling, deletion} {
			if damage == deletion {
				err = client.Delete(ctx, object.name, metav1.DeleteOptions{})
			} else {
				_, err = client.Patch(ctx, object.name, types.MergePatchType, []byte(damage), metav1.PatchOptions{})
			}
			require.NoError(t, err)
			harness.Eventually(t, func(c *assert.CollectT) {
				repaired, err := client.Get(ctx, object.name, metav1.GetOptions{})
				require.NoError(c, err)
				assert.Equal(c, intact.Object["spec"], repaired.Object["spec"], damage)
				assert.Equal(c, intact.GetLabels(), repaired.GetLabels(), damage)
			})
		}
	}

	// A new executor finds nothing to do, whatever the API server filled in or rounded.
	p.stop(p.executor)
	before := len(p.executor.Requests.Matching())
	p.start(p.executor)
	for _, request := range p.executor.Requests.Matching()[before:] {
		assert.NotRegexp(t, n.name+"/(resourcequotas|limitranges|networkpolicies)", request)
	}
}

func TestAReturningTenantGetsItsPoliciesThoughTheWatchMissedTheirDeletion(t *testing.T) {
	p := startPlane(t)
	n := p.tenant()
	p.holdRequests(func(r faults.Request) bool { return r.Resource == "networkpolicies" && r.Namespace == "" })
	n.unlabel()
	n.awaitNothingLeft()
	n.label()
	n.awaitProvisioned()
}

func TestAFormerTenantsPodsStayConfinedUntilTheyHaveEnded(t *testing.T) {
	cluster.SetProfiles(t, profiles)
	p := startPlane(t)
	n := p.smallTenant()
	pod := n.addPod()
	setFinalizers := func(list string) {
		_, err := cluster.Kube.CoreV1().Pods(n.name).Patch(t.Context(), pod.Name, types.MergePatchType,
			[]byte(`{"metadata": {"finalizers": `+list+`}}`), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	setFinalizers(`["example.test/running"]`)

	n.unlabel()
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Greater(c, len(p.executor.Requests.Matching("GET ", n.name+"/pods?", "limit=1")), 1, "the executor looks again")
	})
	assert.Subset(t, n.objectCounts(t), map[string]int{"resourcequotas": 1, "limitranges": 1, "networkpolicies": 2})
	setFinalizers("null")
	n.awaitNothingLeft()
}
