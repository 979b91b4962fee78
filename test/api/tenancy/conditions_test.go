package tenancy_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestFissionReadySumsTheComponents(t *testing.T) {
	name := cluster.Tenant(t).Name
	executor := newComponent(t, "executor", "executor", "router").start(t)
	awaitReason(t, name, tenancy.ReadyCondition, "Registering")

	router := newComponent(t, "router")
	router.addFails.Store(true)
	router.start(t)
	failed := awaitReason(t, name, tenancy.ReadyCondition, "Failed")
	assert.Equal(t, corev1.ConditionFalse, failed.Status)
	assert.Equal(t, "router: part: out of order", failed.Message)

	router.addFails.Store(false)
	cluster.AwaitCondition(t, name, tenancy.ReadyCondition, corev1.ConditionTrue)

	executor.removeFails.Store(true)
	cluster.Unlabel(t, name)
	awaitReason(t, name, tenancy.ReadyCondition, "RemovalFailed")
	executor.removeFails.Store(false)
	harness.Eventually(t, func(collect *assert.CollectT) {
		namespace, err := cluster.Kube.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(collect, err)
		assert.Equal(collect, corev1.NamespaceStatus{Phase: corev1.NamespaceActive}, namespace.Status)

		events, err := cluster.Kube.CoreV1().Events(name).List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		slices.SortFunc(events.Items, func(a, b corev1.Event) int {
			order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
			require.NoError(collect, err)
			return order
		})
		var told []string
		for _, event := range events.Items {
			told = append(told, event.Type+" "+event.Reason)
		}
		assert.Equal(collect, []string{"Warning TenantFailed", "Normal TenantReady", "Warning TenantRemovalFailed", "Normal TenantRemoved"}, told)
	})
	assert.Empty(t, append(executor.Logs.Matching("cannot"), router.Logs.Matching("cannot")...), "no write was refused")
}

func TestAFailureKeepsItsCauseUntilTheTenantIsActive(t *testing.T) {
	name, checked := cluster.Tenant(t).Name, make(chan struct{})
	fixed := func(tenant *tenancy.Tenant) bool {
		return tenant.Name() != name || tenant.Namespace().Annotations["fixed"] != ""
	}
	check := func(_ context.Context, tenant *tenancy.Tenant) error {
		if !fixed(tenant) {
			return errors.New("not fixed")
		}
		return nil
	}
	slowCheck := func(ctx context.Context, tenant *tenancy.Tenant) error {
		if fixed(tenant) {
			select {
			case <-checked:
			case <-ctx.Done():
			}
		}
		return nil
	}
	c := newComponent(t, "timer").start(t,
		tenancy.Subscriber{Part: "quick", Add: func(context.Context, *tenancy.Tenant) error { return nil }, Resync: check},
		tenancy.Subscriber{Part: "slow", Add: func(context.Context, *tenancy.Tenant) error { return nil }, Resync: slowCheck})
	awaitReason(t, name, "fission.io/timer", "Active")
	cluster.Annotate(t, name, "example.com/note", "causes a resync")
	awaitReason(t, name, "fission.io/timer", "Failed")

	cluster.Annotate(t, name, "fixed", "yes")
	harness.Eventually(t, func(collect *assert.CollectT) {
		record, _ := c.Get(name)
		assert.Equal(collect, tenancy.PhaseActive, record.Parts[0].Phase)
	})
	// This one's condition comes after any write for the recovered part has begun.
	cluster.AwaitCondition(t, cluster.Tenant(t).Name, "fission.io/timer", corev1.ConditionTrue)
	assert.Equal(t, "quick: not fixed", cluster.Condition(t, name, "fission.io/timer").Message)
	close(checked)
	awaitReason(t, name, "fission.io/timer", "Active")
}

func TestAConditionIsWrittenOnlyWhenItChanges(t *testing.T) {
	name := cluster.Tenant(t).Name
	c := newComponent(t, "timer").start(t)
	writes := func() []string { return c.Requests.Matching("PATCH", name) }
	cluster.AwaitCondition(t, name, "fission.io/timer", corev1.ConditionTrue)

	c.stop()
	c.start(t)
	cluster.Annotate(t, name, "example.com/note", "causes a resync")
	// Events are handled in order, so this one's condition comes after any needless write has begun.
	cluster.AwaitCondition(t, cluster.Tenant(t).Name, "fission.io/timer", corev1.ConditionTrue)
	assert.Len(t, writes(), 1)

	namespace, err := cluster.Kube.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	namespace.Status.Conditions = []corev1.NamespaceCondition{
		{Type: "fission.io/timer", Status: corev1.ConditionFalse, Reason: "Tampered"},
		{Type: "example.com/foreign", Status: corev1.ConditionTrue},
	}
	_, err = cluster.Kube.CoreV1().Namespaces().UpdateStatus(t.Context(), namespace, metav1.UpdateOptions{})
	require.NoError(t, err)
	awaitReason(t, name, "fission.io/timer", "Active")
	assert.Len(t, writes(), 2)

	cluster.Unlabel(t, name)
	cluster.AwaitNoCondition(t, name, "fission.io/timer")
	assert.Equal(t, corev1.ConditionTrue, cluster.Condition(t, name, "example.com/foreign").Status)
}
