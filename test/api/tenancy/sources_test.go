package tenancy_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestWhichNamespacesAreTenants(t *testing.T) {
	static, both, labelled, terminating := cluster.Namespace(t), cluster.Tenant(t), cluster.Tenant(t), cluster.Tenant(t)
	plain := cluster.Namespace(t)
	for _, reserved := range []string{harness.InstallNamespace, "kube-system"} {
		cluster.Label(t, reserved)
		defer cluster.Unlabel(t, reserved)
	}
	c := newComponent(t, "timer")
	c.Config.Tenancy.StaticNamespaces = []string{static.Name, both.Name, plain.Name + "-later"}
	c.start(t)
	assert.Equal(t, map[tenancy.Phase]int{tenancy.PhaseActive: 4}, c.Summary(), "ready means that all are served")
	c.awaitActive(t, static, both, labelled, terminating)

	cluster.Unlabel(t, both.Name)
	cluster.Unlabel(t, labelled.Name)
	require.NoError(t, cluster.Kube.CoreV1().Namespaces().Delete(t.Context(), terminating.Name, metav1.DeleteOptions{}))
	later := cluster.NamedNamespace(t, plain.Name+"-later")
	cluster.Label(t, plain.Name)
	c.awaitActive(t, static, both, later, plain)
	assert.ElementsMatch(t, []types.UID{labelled.UID, terminating.UID}, c.removals())
}

func TestANewNamespaceOfAnOldNameIsANewTenant(t *testing.T) {
	old := cluster.Tenant(t)
	c := newComponent(t, "timer").start(t)
	cluster.DeleteNamespace(t, old.Name)
	successor := cluster.NamedNamespace(t, old.Name)
	cluster.Label(t, old.Name)
	c.awaitActive(t, successor)
	assert.Equal(t, []types.UID{old.UID}, c.removals())
	cluster.AwaitCondition(t, old.Name, "fission.io/timer", corev1.ConditionTrue)
}

func TestATenantWithoutItsGrantFailsAloneAndRecovers(t *testing.T) {
	cluster.NeedListsPerTenant(t)
	c := newComponent(t, "router")
	pods := tenancy.Kind[*corev1.Pod]{Resource: "pods", Client: tenancy.ClientFor(kubernetes.NewForConfigOrDie(c.Config.Kube).CoreV1().Pods)}
	granted, refused := cluster.Tenant(t, "router"), cluster.Tenant(t)
	c.start(t, tenancy.Subscriber{Part: "pods", Add: func(ctx context.Context, tenant *tenancy.Tenant) error {
		_, err := tenancy.Watch(ctx, tenant, pods, nil)
		return err
	}})
	cluster.AwaitCondition(t, granted.Name, "fission.io/router", corev1.ConditionTrue)
	assert.Contains(t, awaitReason(t, refused.Name, "fission.io/router", "Failed").Message, "pods: listing pods: pods is forbidden")
	c.Logs.Await(t, "namespace failed", refused.Name, `"part":"pods"`, "forbidden")

	cluster.Grant(t, refused.Name, "router")
	c.awaitActive(t, granted, refused)
}

func TestALabelThatWentWhileTheProcessWasDown(t *testing.T) {
	for _, strategy := range []tenancy.RemovalStrategy{tenancy.DispatchRemove, tenancy.TrackOnly} {
		t.Run(string(strategy), func(t *testing.T) {
			stays, leaves := cluster.Tenant(t), cluster.Tenant(t)
			c := newComponent(t, "executor", "executor")
			c.Config.Tenancy.RemovalStrategy = strategy
			c.start(t)
			cluster.AwaitCondition(t, leaves.Name, tenancy.ReadyCondition, corev1.ConditionTrue)
			c.stop()
			cluster.Unlabel(t, leaves.Name)

			c.start(t)
			for _, name := range []string{stays.Name, "no-such-namespace", leaves.Name} {
				c.Sweep(name)
			}
			cluster.AwaitNoCondition(t, leaves.Name, tenancy.ReadyCondition)
			if strategy == tenancy.DispatchRemove {
				c.Logs.Await(t, "deregistered namespace", leaves.Name)
				assert.Equal(t, []types.UID{leaves.UID}, slices.Compact(c.removals()), "its condition is a trace too")
			} else {
				assert.Empty(t, c.removals())
			}
			c.awaitActive(t, stays)
		})
	}
}
