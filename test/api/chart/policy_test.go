package chart_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func tenantBinding(role string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "fission-tenant-" + role, Labels: map[string]string{"fission.io/provisioned": "true"}},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "fission-" + role + "-tenant-workload"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "fission-" + role, Namespace: harness.InstallNamespace}},
	}
}

func assertRefused(t assert.TestingT, err error, reason string) {
	assert.True(t, apierrors.IsForbidden(err), "not forbidden: %v", err)
	assert.ErrorContains(t, err, reason)
}

// tryBinding has the executor create a RoleBinding, in a dry run.
func tryBinding(t *testing.T) func(string, *rbacv1.RoleBinding) error {
	executor := clientOf(t, "executor").RbacV1()
	return func(namespace string, binding *rbacv1.RoleBinding) error {
		_, err := executor.RoleBindings(namespace).Create(t.Context(), binding, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
}

func TestExecutorGrantsOnlyInTenants(t *testing.T) {
	create := tryBinding(t)
	system := cluster.NamedNamespace(t, "kube-"+rand.String(8)).Name
	cluster.Label(t, system)
	cluster.Label(t, harness.InstallNamespace)
	defer cluster.Unlabel(t, harness.InstallNamespace)
	// Labelled last, so that the API server's cache has the other labels once it has this one.
	tenant := cluster.Tenant(t).Name

	for _, namespace := range []string{tenant, "default"} {
		for role := range strings.FieldsSeq("executor router buildermgr timer kubewatcher recorder") {
			harness.Eventually(t, func(collect *assert.CollectT) {
				assert.NoError(collect, create(namespace, tenantBinding(role)))
			})
		}
	}
	for _, namespace := range []string{system, harness.InstallNamespace, cluster.Namespace(t).Name} {
		assertRefused(t, create(namespace, tenantBinding("executor")), "only in a tenant's namespace")
	}
}

func TestExecutorGrantsTheConsoleOnlyTenants(t *testing.T) {
	create := tryBinding(t)
	ordinary, suspended := cluster.Tenant(t).Name, cluster.ConsoleTenant(t).Name
	cluster.Unlabel(t, suspended)
	// Made last, so that the API server's cache has the other labels once it has this one's.
	own := cluster.ConsoleTenant(t).Name

	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, create(own, tenantBinding("console"))) })
	assert.NoError(t, create(ordinary, tenantBinding("console")))
	assertRefused(t, create(suspended, tenantBinding("console")), "only in a tenant's namespace")

	disguised := tenantBinding("console")
	disguised.Name = "fission-tenant-router"
	assertRefused(t, create(ordinary, disguised), "must refer to")
	disguised.RoleRef.Name = "fission-router-tenant-workload"
	assertRefused(t, create(ordinary, disguised), "one subject")
}

func TestExecutorsBindingsArePinned(t *testing.T) {
	create := tryBinding(t)
	for _, row := range []struct {
		name, role, reason string
		change             func(*rbacv1.RoleBinding)
	}{
		{"another name", "router", "must be named", func(b *rbacv1.RoleBinding) { b.Name = "router" }},
		{"no label", "router", "must be named", func(b *rbacv1.RoleBinding) { b.Labels = nil }},
		{"another of our roles", "router", "must refer to", func(b *rbacv1.RoleBinding) { b.RoleRef.Name = "fission-executor-tenant-workload" }},
		{"cluster-admin", "router", "not currently held", func(b *rbacv1.RoleBinding) { b.RoleRef.Name = "cluster-admin" }},
		{"no subject", "router", "one subject", func(b *rbacv1.RoleBinding) { b.Subjects = nil }},
		{"two subjects", "router", "one subject", func(b *rbacv1.RoleBinding) { b.Subjects = append(b.Subjects, b.Subjects[0]) }},
		{"another account", "router", "one subject", func(b *rbacv1.RoleBinding) { b.Subjects[0].Name = "default" }},
		{"a user", "router", "one subject", func(b *rbacv1.RoleBinding) { b.Subjects[0].Kind = rbacv1.UserKind }},
		{"the tenant's own executor", "executor", "one subject", func(b *rbacv1.RoleBinding) { b.Subjects[0].Namespace = "default" }},
	} {
		t.Run(row.name, func(t *testing.T) {
			binding := tenantBinding(row.role)
			row.change(binding)
			assertRefused(t, create("default", binding), row.reason)
		})
	}
}

func TestExecutorChangesOnlyItsOwnBindings(t *testing.T) {
	ctx, tenant := t.Context(), cluster.Tenant(t).Name
	bindings := clientOf(t, "executor").RbacV1().RoleBindings(tenant)
	drifted, foreign := tenantBinding("router"), tenantBinding("timer")
	drifted.Labels = nil
	drifted.Subjects = nil
	foreign.Labels = nil
	foreign.Name = "the-platforms"
	for _, binding := range []*rbacv1.RoleBinding{drifted, foreign} {
		_, err := cluster.Kube.RbacV1().RoleBindings(tenant).Create(ctx, binding, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	update := func(binding *rbacv1.RoleBinding) error {
		patch, err := json.Marshal(binding)
		require.NoError(t, err)
		_, err = bindings.Patch(ctx, binding.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}

	harness.Eventually(t, func(collect *assert.CollectT) { assert.NoError(collect, update(tenantBinding("router"))) })
	assertRefused(t, bindings.Delete(ctx, foreign.Name, metav1.DeleteOptions{}), "only its own RoleBindings")
	foreign.Labels = map[string]string{"fission.io/provisioned": "true"}
	assertRefused(t, update(foreign), "only its own RoleBindings")

	cluster.Unlabel(t, tenant)
	harness.Eventually(t, func(collect *assert.CollectT) {
		assertRefused(collect, update(tenantBinding("router")), "only in a tenant's namespace")
	})
	assert.NoError(t, bindings.Delete(ctx, drifted.Name, metav1.DeleteOptions{}), "offboarding comes after the label has gone")
}

func TestExecutorDeletesThePodsGrantsOfEarlierReleasesAndCannotMakeThem(t *testing.T) {
	tenant, create := cluster.Tenant(t).Name, tryBinding(t)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, create(tenant, tenantBinding("router"))) })
	for _, role := range []string{"fetcher", "builder"} {
		earlier := tenantBinding(role)
		earlier.Subjects[0].Namespace = tenant
		assert.False(t, may(t, account+"executor", tenant, "bind clusterroles.rbac.authorization.k8s.io "+earlier.RoleRef.Name))
		disguised := earlier.DeepCopy()
		disguised.RoleRef.Name = "fission-router-tenant-workload"
		assertRefused(t, create(tenant, disguised), "must be named")

		_, err := cluster.Kube.RbacV1().RoleBindings(tenant).Create(t.Context(), earlier, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.NoError(t, clientOf(t, "executor").RbacV1().RoleBindings(tenant).Delete(t.Context(), earlier.Name, metav1.DeleteOptions{}))
	}
}

func TestComponentsWriteOnlyTheirOwnCondition(t *testing.T) {
	ctx, namespace := t.Context(), cluster.Namespace(t).Name
	apply := func(role string, conditions ...corev1.NamespaceConditionType) error {
		status := applycorev1.NamespaceStatus()
		for _, condition := range conditions {
			status.WithConditions(applycorev1.NamespaceCondition().WithType(condition).WithStatus(corev1.ConditionTrue).WithReason(role))
		}
		_, err := clientOf(t, role).CoreV1().Namespaces().ApplyStatus(ctx, applycorev1.Namespace(namespace).WithStatus(status),
			metav1.ApplyOptions{FieldManager: role, Force: true})
		return err
	}
	for role := range strings.FieldsSeq("router buildermgr storagesvc timer kubewatcher recorder") {
		require.NoError(t, apply(role, corev1.NamespaceConditionType("fission.io/"+role)))
	}
	assertRefused(t, apply("router", "FissionReady"), "but its own")
	assertRefused(t, apply("executor", "fission.io/executor"), "only to a tenant's namespace")
	cluster.Label(t, namespace)
	require.NoError(t, apply("executor", "fission.io/executor", "FissionReady"))
	cluster.Unlabel(t, namespace)
	assertRefused(t, apply("executor", "fission.io/router"), "but its own")
	require.NoError(t, apply("timer"), "clearing its condition")

	router := clientOf(t, "router").CoreV1().Namespaces()
	for _, patch := range []string{
		`{"metadata":{"labels":{"fission.io/managed":"true"}}}`,
		`{"metadata":{"annotations":{"fission.io/hosts":"*"}}}`,
		`{"metadata":{"finalizers":["example.test/hold"]}}`,
		`{"status":{"conditions":null}}`,
	} {
		_, err := router.Patch(ctx, namespace, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
		assertRefused(t, err, "but its own")
	}
}

func TestWithoutItsGrantTheExecutorCanOnlyCleanUpAndOnlyInAFormerTenant(t *testing.T) {
	ctx, executor, create := t.Context(), clientOf(t, "executor"), tryBinding(t)
	stranger, former := cluster.Namespace(t).Name, cluster.Tenant(t).Name
	_, err := executor.CoreV1().Namespaces().Patch(ctx, former, types.MergePatchType,
		[]byte(`{"status": {"conditions": [{"type": "fission.io/executor", "status": "True"}]}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	cluster.Unlabel(t, former)
	for _, namespace := range []string{stranger, former} {
		w := newWriter(t, namespace)
		w.plant(pod)
		w.plant(strings.NewReplacer("name: p,", "name: platform,", "executorType:", "tier:").Replace(pod))
	}
	deletePods := func(namespace, selector string) error {
		return executor.CoreV1().Pods(namespace).DeleteCollection(ctx, metav1.DeleteOptions{DryRun: dryRun}, metav1.ListOptions{LabelSelector: selector})
	}
	cleanup := tenantBinding("cleanup")
	cleanup.Subjects[0].Name = "fission-executor"

	harness.Eventually(t, func(c *assert.CollectT) {
		assertRefused(c, create(former, tenantBinding("executor")), "only in a tenant's namespace")
		assert.NoError(c, create(former, cleanup))
		assert.NoError(c, deletePods(former, "executorType"))
	})
	assertRefused(t, deletePods(former, "tier"), "only workloads with Fission's labels")
	assertRefused(t, create(stranger, cleanup), "only in a tenant's namespace")
	assertRefused(t, deletePods(stranger, "executorType"), "is or just was a tenant")
	newWriter(t, stranger).plant(strings.NewReplacer("name: p,", "name: builder,", "executorType: poolmgr", "owner: buildermgr").Replace(pod))
	assertRefused(t, clientOf(t, "buildermgr").CoreV1().Pods(stranger).DeleteCollection(ctx, metav1.DeleteOptions{DryRun: dryRun},
		metav1.ListOptions{LabelSelector: "owner"}), "is or just was a tenant")

	_, err = cluster.Kube.RbacV1().RoleBindings(former).Create(ctx, cleanup, metav1.CreateOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(c *assert.CollectT) { assert.True(c, may(t, account+"executor", former, "list pods")) })
	for _, action := range []string{"get secrets", "list secrets", "create pods"} {
		assert.False(t, may(t, account+"executor", former, action), action)
	}
}
