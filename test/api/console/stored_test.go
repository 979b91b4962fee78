package console_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// These helpers go past the console, to what the API server has stored for a user.

const (
	noteAnnotation = "fission-console/note"
	standInLabel   = "fission.io/stand-in-for"
)

var randomSuffix = regexp.MustCompile(`-pkg-[a-z0-9]{6}$`)

func (u *user) resource(name string) dynamic.ResourceInterface {
	return cluster.Dynamic.Resource(fv1.SchemeGroupVersion.WithResource(name)).Namespace(u.namespace)
}

// stored describes each object in a line, such as "functions/f runs f-pkg" or "packages/f-pkg of f". A Package that a
// deploy has named shows as f-pkg-new. A stand-in that only lingers is left out.
func (u *user) stored(t require.TestingT) (lines []string) {
	u.awaitUnlocked()
	stable := func(name string) string { return randomSuffix.ReplaceAllString(name, "-pkg-new") }
	for _, resource := range []string{"functions", "environments", "packages", "httptriggers", "timetriggers"} {
		list, err := u.resource(resource).List(context.Background(), metav1.ListOptions{})
		require.NoError(t, err)
		for _, item := range list.Items {
			pending := item.GetLabels()["fission.io/pending-until"] != ""
			if pending && item.GetLabels()[standInLabel] != "" {
				continue
			}
			line := resource + "/" + stable(item.GetName())
			if pkg, _, _ := unstructured.NestedString(item.Object, "spec", "package", "packageref", "name"); pkg != "" {
				line += " runs " + stable(pkg)
			}
			for _, owner := range item.GetOwnerReferences() {
				line += " of " + owner.Name
			}
			if pending {
				line += " pending"
			}
			lines = append(lines, line)
		}
	}
	for _, lock := range u.leases(t, "fission-console/route-of") {
		lines = append(lines, "lock "+strings.ReplaceAll(lock.Annotations["fission-console/route"], u.namespace, "chosen"))
	}
	return lines
}

func (u *user) awaitStored(want ...string) {
	u.t.Helper()
	harness.Eventually(u.t, func(c *assert.CollectT) { assert.Equal(c, want, u.stored(c)) })
}

// chosenRoute is one that no other test's tenant asks for. It shows in [user.stored] as /chosen.
func (u *user) chosenRoute() object { return object{"route": "/" + u.namespace} }

// version is the function's, as the API server has it now.
func (u *user) version(name string) string {
	fn, err := u.resource("functions").Get(u.t.Context(), name, metav1.GetOptions{})
	require.NoError(u.t, err)
	return fmt.Sprint(fn.GetUID(), "/", fn.GetGeneration())
}

func (u *user) leases(t require.TestingT, label string) []coordinationv1.Lease {
	list, err := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace).List(context.Background(), metav1.ListOptions{LabelSelector: label + "=" + u.namespace})
	require.NoError(t, err)
	return list.Items
}

func (u *user) lock(t require.TestingT) coordinationv1.Lease {
	locks := u.leases(t, "fission-console/lock")
	require.Len(t, locks, 1)
	return locks[0]
}

// awaitUnlocked is needed because a deploy may be answered while the cleanup after its commit goes on.
func (u *user) awaitUnlocked() {
	harness.Eventually(u.t, func(c *assert.CollectT) {
		for _, lock := range u.leases(c, "fission-console/lock") {
			assert.Nil(c, lock.Spec.HolderIdentity)
		}
	})
}

// assertIdle asserts that the lock is free, and that the leader has nothing planned.
func (u *user) assertIdle(t require.TestingT) {
	lock := u.lock(t)
	assert.Nil(t, lock.Spec.HolderIdentity)
	assert.Regexp(t, `^\{"settings":"\w+"\}$`, lock.Annotations[noteAnnotation])
}

func (u *user) patchLock(patch string) {
	_, err := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace).Patch(u.t.Context(), u.lock(u.t).Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(u.t, err)
}

func (u *user) setNote(note string) {
	u.patchLock(fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, noteAnnotation, note))
}

// disown leaves all objects without owners, as earlier releases stored them and as a restore brings them. So no
// Environment is marked as used, and there is no stand-in.
func (u *user) disown() {
	u.awaitUnlocked()
	require.NoError(u.t, u.resource("functions").DeleteCollection(u.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: standInLabel}))
	for _, resource := range []string{"environments", "packages", "httptriggers", "timetriggers"} {
		list, err := u.resource(resource).List(u.t.Context(), metav1.ListOptions{})
		require.NoError(u.t, err)
		for _, item := range list.Items {
			u.patchObject(resource, item.GetName(), `{"metadata": {"ownerReferences": null, "labels": {"fission.io/used": null}}}`)
		}
	}
}

func (u *user) patchObject(resource, name, patch string) {
	_, err := u.resource(resource).Patch(u.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(u.t, err)
}

func (u *user) deleteFunctionObject(name string) {
	require.NoError(u.t, u.resource("functions").Delete(u.t.Context(), name, metav1.DeleteOptions{}))
}

// halfRestore gives the tenant all parts of a function whose Function a restore from backup has yet to bring.
func (u *user) halfRestore() {
	u.expect(http.StatusCreated, "POST /functions", with(function("restored"), object{"language": "nodejs"}))
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("nightly", "restored"))
	u.disown()
	u.deleteFunctionObject("restored")
}

// setQuota limits one of Fission's resources. The API server enforces it only once it has a status, which it gets from
// no controller here. So the console's own count is all that holds.
func (u *user) setQuota(name, limited string, count int64) *corev1.ResourceQuota {
	quotas := cluster.Kube.CoreV1().ResourceQuotas(u.namespace)
	if err := quotas.Delete(u.t.Context(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		require.NoError(u.t, err)
	}
	hard := corev1.ResourceList{corev1.ResourceName("count/" + limited + ".fission.io"): *resource.NewQuantity(count, resource.DecimalSI)}
	quota, err := quotas.Create(u.t.Context(), &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ResourceQuotaSpec{Hard: hard}}, metav1.CreateOptions{})
	require.NoError(u.t, err)
	return quota
}

func (u *user) assertNoNamespace() {
	_, err := cluster.Kube.CoreV1().Namespaces().Get(u.t.Context(), u.namespace, metav1.GetOptions{})
	assert.True(u.t, apierrors.IsNotFound(err), "%s: %v", u.namespace, err)
}
