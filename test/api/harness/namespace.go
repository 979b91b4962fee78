package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Tenant makes a labelled namespace in which the roles, such as "router", have their grants already.
func (c *Cluster) Tenant(t testing.TB, roles ...string) *corev1.Namespace {
	t.Helper()
	name := c.Namespace(t).Name
	c.Grant(t, name, roles...)
	return c.Label(t, name)
}

// ConsoleTenant is a [Cluster.Tenant] with the console's label and a name such as it gives, but with no annotation.
func (c *Cluster) ConsoleTenant(t testing.TB, roles ...string) *corev1.Namespace {
	t.Helper()
	name := c.NamedNamespace(t, fmt.Sprintf("fission-%.8x", rand.String(8))).Name
	c.SetLabel(t, name, "managed-by", "fission-console")
	c.Grant(t, name, roles...)
	return c.Label(t, name)
}

// Namespace makes a namespace with a fresh name and no label.
func (c *Cluster) Namespace(t testing.TB) *corev1.Namespace {
	t.Helper()
	return c.NamedNamespace(t, "team-"+rand.String(8))
}

// NamedNamespace makes a namespace with no label. After the test it is left terminating, and so no tenant.
func (c *Cluster) NamedNamespace(t testing.TB, name string) *corev1.Namespace {
	t.Helper()
	namespaces := c.Kube.CoreV1().Namespaces()
	namespace, err := namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		err := namespaces.Delete(context.Background(), name, *metav1.NewPreconditionDeleteOptions(string(namespace.UID)))
		if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			assert.NoError(t, err)
		}
	})
	return namespace
}

// Label makes the namespace a tenant.
func (c *Cluster) Label(t testing.TB, namespace string) *corev1.Namespace {
	t.Helper()
	return c.patchMetadata(t, namespace, "labels", tenancy.ManagedLabel, `"true"`)
}

// Unlabel takes the label off.
func (c *Cluster) Unlabel(t testing.TB, namespace string) {
	t.Helper()
	c.patchMetadata(t, namespace, "labels", tenancy.ManagedLabel, "null")
}

// SetLabel sets any label of the namespace.
func (c *Cluster) SetLabel(t testing.TB, namespace, key, value string) {
	t.Helper()
	c.patchMetadata(t, namespace, "labels", key, fmt.Sprintf("%q", value))
}

// Annotate sets an annotation of the namespace.
func (c *Cluster) Annotate(t testing.TB, namespace, key, value string) {
	t.Helper()
	c.patchMetadata(t, namespace, "annotations", key, fmt.Sprintf("%q", value))
}

func (c *Cluster) patchMetadata(t testing.TB, namespace, field, key, jsonValue string) *corev1.Namespace {
	t.Helper()
	patch := fmt.Appendf(nil, `{"metadata":{%q:{%q:%s}}}`, field, key, jsonValue)
	patched, err := c.Kube.CoreV1().Namespaces().Patch(t.Context(), namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(t, err)
	return patched
}

// Grant makes the roles' RoleBindings as the executor would, and waits until they are in force.
func (c *Cluster) Grant(t testing.TB, namespace string, roles ...string) {
	t.Helper()
	for _, name := range roles {
		rules, err := c.Kube.RbacV1().ClusterRoles().Get(t.Context(), "fission-"+name+"-tenant-workload", metav1.GetOptions{})
		require.NoError(t, err)
		_, err = c.Kube.RbacV1().RoleBindings(namespace).Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "fission-tenant-" + name, Labels: map[string]string{"fission.io/provisioned": "true"}},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: rules.Name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: InstallNamespace, Name: "fission-" + name}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)

		rule := rules.Rules[0]
		resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + InstallNamespace + ":fission-" + name,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: resource, Subresource: subresource,
			},
		}}
		if len(rule.ResourceNames) > 0 {
			review.Spec.ResourceAttributes.Name = rule.ResourceNames[0]
		}
		Eventually(t, func(collect *assert.CollectT) {
			answer, err := c.Kube.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
			require.NoError(collect, err)
			assert.True(collect, answer.Status.Allowed, "the grant of %s is not in force", name)
		})
	}
}

// DeleteNamespace deletes the namespace and its content, as the namespace controller would. The name is then free.
func (c *Cluster) DeleteNamespace(t testing.TB, name string) {
	t.Helper()
	resources, err := c.discoverNamespacedResources()
	require.NoError(t, err)
	require.NoError(t, c.deleteNamespace(t.Context(), name, resources))
	_, err = c.Kube.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
	require.True(t, apierrors.IsNotFound(err), "the namespace is still there: %v", err)
}

// DiscardNamespace is a cheap [Cluster.DeleteNamespace] for a test's cleanup. Of the content it deletes only what the
// executor watches in all namespaces. Left terminating, the namespace would be work for every later test's executor.
func (c *Cluster) DiscardNamespace(t testing.TB, name string) {
	t.Helper()
	err := c.deleteNamespace(context.Background(), name, []schema.GroupVersionResource{
		rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
		networkingv1.SchemeGroupVersion.WithResource("networkpolicies"),
		corev1.SchemeGroupVersion.WithResource("resourcequotas"),
		corev1.SchemeGroupVersion.WithResource("limitranges"),
	})
	if !apierrors.IsNotFound(err) {
		assert.NoError(t, err)
	}
}

func (c *Cluster) deleteNamespace(ctx context.Context, name string, content []schema.GroupVersionResource) error {
	namespaces := c.Kube.CoreV1().Namespaces()
	if err := namespaces.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}

	atOnce := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	var deletions errgroup.Group
	deletions.SetLimit(8)
	for _, resource := range content {
		deletions.Go(func() error {
			if err := c.Metadata.Resource(resource).Namespace(name).DeleteCollection(ctx, atOnce, metav1.ListOptions{}); err != nil {
				return fmt.Errorf("deleting %s: %w", resource.Resource, err)
			}
			return nil
		})
	}
	if err := deletions.Wait(); err != nil {
		return err
	}

	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		namespace.Spec.Finalizers = nil
		_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
		return err
	})
}

func (c *Cluster) discoverNamespacedResources() ([]schema.GroupVersionResource, error) {
	groups, err := c.Kube.Discovery().ServerPreferredNamespacedResources()
	if err != nil {
		return nil, err
	}
	resources, err := discovery.GroupVersionResources(discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"deletecollection"}}, groups))
	return slices.Collect(maps.Keys(resources)), err
}

// AwaitCondition waits until the namespace has the condition with that status, and returns it.
func (c *Cluster) AwaitCondition(t testing.TB, namespace string, conditionType corev1.NamespaceConditionType, status corev1.ConditionStatus) corev1.NamespaceCondition {
	t.Helper()
	var found corev1.NamespaceCondition
	Eventually(t, func(collect *assert.CollectT) {
		found = c.Condition(collect, namespace, conditionType)
		assert.Equal(collect, status, found.Status, "%s of %s: %s %s", conditionType, namespace, found.Reason, found.Message)
	})
	return found
}

// AwaitNoCondition waits until the namespace lacks the condition.
func (c *Cluster) AwaitNoCondition(t testing.TB, namespace string, conditionType corev1.NamespaceConditionType) {
	t.Helper()
	c.AwaitCondition(t, namespace, conditionType, "")
}

// Condition returns the namespace's condition as it is now, which is the zero value if there is none.
func (c *Cluster) Condition(t require.TestingT, namespace string, conditionType corev1.NamespaceConditionType) corev1.NamespaceCondition {
	current, err := c.Kube.CoreV1().Namespaces().Get(context.Background(), namespace, metav1.GetOptions{})
	require.NoError(t, err)
	for _, condition := range current.Status.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return corev1.NamespaceCondition{}
}

// Eventually repeats check until its assertions hold, and ends the test if they do not within [Timeout].
// The longer it has waited, the less often it checks, since each check takes processor time from what it waits for.
func Eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	const maxDelay = 250 * time.Millisecond
	began := time.Now()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		time.Sleep(min(time.Since(began)/8, maxDelay))
		check(collect)
	}, Timeout, Tick)
}
