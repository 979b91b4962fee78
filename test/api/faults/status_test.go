package faults_test

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// addFullQuota writes the status too, as the quota controller would.
func (n *tenant) addFullQuota(name string, limits corev1.ResourceList) {
	ctx, quotas := n.t.Context(), cluster.Kube.CoreV1().ResourceQuotas(n.name)
	quota, err := quotas.Create(ctx, &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ResourceQuotaSpec{Hard: limits}}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	quota.Status = corev1.ResourceQuotaStatus{Hard: limits, Used: limits}
	_, err = quotas.UpdateStatus(ctx, quota, metav1.UpdateOptions{})
	require.NoError(n.t, err)
}

func (n *tenant) events(reason string) []corev1.Event {
	events, err := cluster.Kube.CoreV1().Events(n.name).List(n.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
	require.NoError(n.t, err)
	return events.Items
}

func TestAnEventSurvivesAChangeOfLeader(t *testing.T) {
	p := startPlane(t)
	n := p.namespace()
	p.proxy.Set(func(r faults.Request) faults.Fault {
		return when(r.Namespace == n.name && r.Resource == "events", faults.Hold)
	})
	n.label()
	require.Eventually(t, func() bool { return p.proxy.Tally()[faults.Hold] > 0 }, harness.Timeout, harness.Tick)
	p.killExecutor()

	p.start(p.executor)
	n.awaitProvisioned()
	assert.Len(t, n.events("TenantReady"), 1)
}

func TestAnEventThatIsRefusedDoesNotHoldUpTheCondition(t *testing.T) {
	p := startPlane(t)
	p.proxy.Set(func(r faults.Request) faults.Fault { return when(r.Resource == "events", faults.Unavailable) })
	n := p.namespace()
	n.label()
	n.awaitProvisioned()
	assert.Empty(t, n.events("TenantReady"))
}

func TestAFailedTenantSaysWhyAndRecovers(t *testing.T) {
	p := startPlane(t)
	n := p.namespace()
	n.addFullQuota("no-grants", corev1.ResourceList{"count/rolebindings.rbac.authorization.k8s.io": resource.MustParse("0")})
	n.label()

	namespace := `"namespace":"` + n.name + `"`
	p.executor.Logs.Await(t, namespace, `"part":"provisioning,functions"`, `"to":"failed"`, "no-grants")
	p.router.Logs.Await(t, namespace, `"to":"failed"`, "forbidden")
	p.buildermgr.Logs.Await(t, namespace, `"to":"failed"`, "forbidden")
	n.awaitFailure("no-grants")
	cluster.AwaitCondition(t, n.name, tenancy.ReadyCondition, corev1.ConditionFalse)

	require.NoError(t, cluster.Kube.CoreV1().ResourceQuotas(n.name).Delete(t.Context(), "no-grants", metav1.DeleteOptions{}))
	n.awaitProvisioned()
}

func TestAFullQuotaDoesNotFailATenantThatHasAllItNeeds(t *testing.T) {
	p := startPlane(t)
	n := p.tenant("f")
	p.stop(p.executor)
	n.addFullQuota("full", corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse("1")})

	p.start(p.executor)
	n.addPod()
	n.assertServes("f")
}

func TestABrokenUpdateIsNotReadyWhileTheOldPodServes(t *testing.T) {
	ctx, p := t.Context(), startPlane(t)
	n := p.tenant("f")
	functions, pods := cluster.Fission.CoreV1().Functions(n.name), cluster.Kube.CoreV1().Pods(n.name)
	awaitReason := func(reason string) {
		harness.Eventually(t, func(c *assert.CollectT) {
			fn, err := functions.Get(ctx, "f", metav1.GetOptions{})
			require.NoError(c, err)
			ready := meta.FindStatusCondition(fn.Status.Conditions, "Ready")
			require.NotNil(c, ready)
			assert.Equal(c, reason, ready.Reason)
			assert.Equal(c, fn.Generation, ready.ObservedGeneration)
		})
	}
	rollOut := func() *corev1.Pod {
		deployments, err := cluster.Kube.AppsV1().Deployments(n.name).List(ctx, metav1.ListOptions{LabelSelector: fv1.FUNCTION_NAME})
		require.NoError(t, err)
		require.Len(t, deployments.Items, 1)
		template := deployments.Items[0].Spec.Template
		template.GenerateName = "newdeploy-"
		pod, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
		require.NoError(t, err)
		return pod
	}

	n.patch("functions", "f", `{"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1}}}`)
	awaitReason("Starting")
	cluster.MarkRunning(t, rollOut(), harness.LoopbackIP())
	awaitReason(fv1.FunctionReasonReady)

	n.patch("functions", "f", `{"package": {"functionName": "nosuch"}}`)
	awaitReason("Starting")
	stuck := rollOut()
	stuck.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "fetcher", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(time.Now().Add(-time.Hour))}},
	}}
	_, err := pods.UpdateStatus(ctx, stuck, metav1.UpdateOptions{})
	require.NoError(t, err)
	awaitReason("SpecializationFailed")
}
