package faults_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const anHour = int64(3600)

// addLingeringPod adds a pod that is on a node, so that its deletion takes its grace period of an hour.
func (n *tenant) addLingeringPod(name string, labels map[string]string) {
	_, err := cluster.Kube.CoreV1().Pods(n.name).Create(n.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.PodSpec{NodeName: "node", TerminationGracePeriodSeconds: new(anHour), Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	}, metav1.CreateOptions{})
	require.NoError(n.t, err)
}

func (n *tenant) revokeAllGrants() {
	require.NoError(n.t, cluster.Kube.RbacV1().RoleBindings(n.name).DeleteCollection(n.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func TestADeletedNamespacesPodsGetSecondsWhateverTheirGracePeriod(t *testing.T) {
	p := startPlane(t)
	byBuildermgr, byExecutor, unseen := p.tenant(), p.tenant(), p.tenant()
	// This is what the namespace controller does.
	remove := func(n *tenant) {
		n.addLingeringPod("function", map[string]string{"executorType": "newdeploy"})
		n.addLingeringPod("builder", map[string]string{"owner": "buildermgr"})
		n.addLingeringPod("platform", nil)
		require.NoError(t, cluster.Kube.CoreV1().Namespaces().Delete(t.Context(), n.name, metav1.DeleteOptions{}))
		n.revokeAllGrants()
		require.NoError(t, cluster.Kube.CoreV1().Pods(n.name).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	}
	awaitShortGrace := func(n *tenant) {
		harness.Eventually(t, func(c *assert.CollectT) {
			short := map[string]bool{}
			for _, pod := range n.pods(c) {
				short[pod.Name] = *pod.DeletionGracePeriodSeconds <= 2
			}
			assert.Equal(c, map[string]bool{"function": true, "builder": true, "platform": false}, short)
		})
	}

	p.stop(p.executor)
	remove(byBuildermgr)
	awaitShortGrace(byBuildermgr)

	p.stop(p.buildermgr)
	unseen.unlabel()
	remove(unseen)
	p.start(p.executor)
	awaitShortGrace(unseen)
	remove(byExecutor)
	awaitShortGrace(byExecutor)
}

func TestAFormerTenantIsEmptiedThoughItsGrantsWentWithTheLabel(t *testing.T) {
	p := startPlane(t)
	n := p.tenant()
	n.addPod()
	p.stop(p.executor)
	n.unlabel()
	n.revokeAllGrants()
	p.start(p.executor)
	n.awaitNothingLeft()
}

func TestASuspendedTenantsObjectsSaySoUntilItIsBack(t *testing.T) {
	p := startPlane(t)
	n := p.tenant("f")
	await := func(function, environment, trigger string) {
		n.awaitCondition("functions", "f", "Ready", function)
		n.awaitCondition("environments", "node", "Ready", environment)
		n.awaitCondition("httptriggers", "f", "Ready", trigger)
	}
	await("Available", "PoolConfigured", "RouteAdmitted")

	n.unlabel()
	await("Suspended", "Suspended", "Suspended")
	n.awaitNothingLeft()
	n.label()
	await("Available", "PoolConfigured", "RouteAdmitted")

	// The router misses the label's going, and starts only when the executor has done all else.
	p.stop(p.router)
	n.unlabel()
	await("Suspended", "Suspended", "RouteAdmitted")
	p.start(p.router)
	await("Suspended", "Suspended", "Suspended")
	n.awaitNothingLeft()
}

func TestARouterThatIsDownDoesNotKeepItsRightsInAFormerTenant(t *testing.T) {
	p := startPlane(t, func(config *executor.Config) { config.Timings.TriggerWriters = time.Second })
	n := p.tenant()
	p.stop(p.router)
	n.unlabel()
	cluster.AwaitNoCondition(t, n.name, tenancy.ReadyCondition)
	bindings, err := cluster.Kube.RbacV1().RoleBindings(n.name).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Empty(t, bindings.Items)
}

func TestAPodThatNeverEndsKeepsNoObjectReadyAndNoOtherRoleItsRights(t *testing.T) {
	p := startPlane(t)
	n := p.tenant("f")
	n.awaitCondition("functions", "f", "Ready", "Available")
	// No kubelet runs here to end it.
	n.addLingeringPod("builder", map[string]string{"owner": "buildermgr"})
	n.unlabel()
	n.awaitCondition("functions", "f", "Ready", "Suspended")
	harness.Eventually(t, func(c *assert.CollectT) {
		bindings, err := cluster.Kube.RbacV1().RoleBindings(n.name).List(t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		require.Len(c, bindings.Items, 1)
		assert.Equal(c, "fission-tenant-executor", bindings.Items[0].Name)
	})
	assert.Len(t, n.pods(t), 1)
}
