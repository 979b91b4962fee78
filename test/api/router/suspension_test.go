package router_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// suspend takes the label off, and then the router's grant, as the executor would.
func suspend(t *testing.T, namespace string) {
	t.Helper()
	cluster.Unlabel(t, namespace)
	require.NoError(t, cluster.Kube.RbacV1().RoleBindings(namespace).Delete(t.Context(), "fission-tenant-router", metav1.DeleteOptions{}))
}

func resume(t *testing.T, namespace string) {
	t.Helper()
	cluster.Label(t, namespace)
	cluster.Grant(t, namespace, "router")
}

func recordsOf(namespace string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: "fission.io/route-claims=" + namespace}
}

// awaitRecord waits until the namespace's claims are stored, with the text among them.
func awaitRecord(t *testing.T, namespace, text string) (record corev1.ConfigMap) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		list, err := cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace).List(t.Context(), recordsOf(namespace))
		require.NoError(c, err)
		require.Len(c, list.Items, 1)
		record = list.Items[0]
		assert.Contains(c, record.Data["claims.json"], text)
	})
	return record
}

// free is the operator's command of doc/routing.md.
func free(t *testing.T, namespace string) {
	t.Helper()
	require.NoError(t, cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, recordsOf(namespace)))
}

// savesOnlyWhenItStops leaves a suspended tenant's claims to the replicas' memory until then.
func savesOnlyWhenItStops(r *replica) { r.cfg.Timings.SaveInterval = time.Hour }

func TestASuspendedTenantKeepsItsPaths(t *testing.T) {
	a, b := rivals(t)
	leader := start(t, savesOnlyWhenItStops)
	awaitReady(t, createTrigger(t, a, "hook", "f", "/hook-1"))
	follower := start(t)

	suspend(t, a)
	cluster.AwaitNoCondition(t, a, "fission.io/router")
	message := awaitReason(t, createTrigger(t, b, "hook", "f", "/hook-1"), admitted, "RouteConflict")
	assert.Contains(t, message, "suspended")
	assert.NotContains(t, message, a)

	leader.stop()
	awaitReason(t, createTrigger(t, b, "wider", "f", "/hook-{n}"), admitted, "RouteConflict")
	assert.Equal(t, http.StatusNotFound, follower.get(t, "/hook-1").status)
	resume(t, a)
	follower.awaitBody(t, "/hook-1", a+"/f /")
}

func TestPathsAndGrantsHoldWhenTheLabelGoesWhileNoRouterRuns(t *testing.T) {
	a, b := rivals(t)
	cluster.Annotate(t, a, "fission.io/route-prefixes", "/reserved")
	cluster.Annotate(t, a, "fission.io/hosts", "shop.test")
	first := start(t, savesOnlyWhenItStops)
	awaitReady(t, createTrigger(t, b, "page", "f", "/page"))
	awaitReady(t, createTrigger(t, a, "hook", "f", "/hook-1"))
	first.stop()

	suspend(t, a)
	hook := createTrigger(t, b, "hook", "f", "/hook-1")
	reserved := createTrigger(t, b, "reserved", "f", "/reserved/x")
	named := createTrigger(t, b, "named", "f", "/"+a+"/x")
	r := start(t)
	for _, path := range []string{"/hook-1", "/reserved/x", "/" + a + "/x"} {
		require.Equal(t, http.StatusNotFound, r.get(t, path).status, path)
	}
	assert.Equal(t, http.StatusOK, r.get(t, "/page").status)
	assert.Equal(t, http.StatusNotFound, r.get(t, "/page", "Host", "shop.test").status)
	awaitReason(t, hook, admitted, "RouteConflict")
	awaitReason(t, named, admitted, "RouteConflict")
	assert.Contains(t, awaitReason(t, reserved, admitted, "RouteConflict"), "reserved")
	assert.Empty(t, r.Requests.Matching("PUT", "/configmaps/"), "neither a start nor a suspension costs a write")

	cluster.Annotate(t, a, "fission.io/route-prefixes", "")
	r.awaitBody(t, "/reserved/x", b+"/f /")

	cluster.DeleteNamespace(t, a)
	cluster.NamedNamespace(t, a)
	r.awaitBody(t, "/hook-1", b+"/f /")
	r.awaitBody(t, "/"+a+"/x", b+"/f /")
	r.awaitBody(t, "/page", b+"/f /", "Host", "shop.test")
}

func TestTheOperatorFreesASuspendedTenantsPaths(t *testing.T) {
	a, b := rivals(t)
	replicas := []*replica{start(t), start(t)}
	first := createTrigger(t, a, "hook", "f", "/hook-1")
	record := awaitRecord(t, a, "/hook-1")
	require.Len(t, record.OwnerReferences, 1, "it goes with its namespace")
	assert.Equal(t, []string{"Namespace", a}, []string{record.OwnerReferences[0].Kind, record.OwnerReferences[0].Name})
	free(t, a)
	assert.NotEqual(t, record.UID, awaitRecord(t, a, "/hook-1").UID, "a tenant that is served gets a new record")

	second := createTrigger(t, b, "hook", "f", "/hook-1")
	awaitReason(t, second, admitted, "RouteConflict")
	suspend(t, a)
	free(t, a)
	for _, r := range replicas {
		r.awaitBody(t, "/hook-1", b+"/f /")
	}

	// The path is now the second tenant's, also against the first one's older claim.
	suspend(t, b)
	cluster.AwaitNoCondition(t, b, "fission.io/router")
	resume(t, a)
	awaitReason(t, first, admitted, "RouteConflict")
	resume(t, b)
	for _, r := range replicas {
		r.awaitBody(t, "/hook-1", b+"/f /")
	}
}

func TestALeaderThatCannotReadATenantGivesNoneOfItsPathsAway(t *testing.T) {
	cluster.NeedListsPerTenant(t)
	a, b := rivals(t)
	first := start(t, savesOnlyWhenItStops)
	awaitReady(t, createTrigger(t, a, "hook", "f", "/hook-1"))
	first.stop()

	r := start(t, func(r *replica) {
		r.Config.Kube.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				if strings.HasSuffix(request.URL.Path, a+"/httptriggers") {
					return nil, assert.AnError
				}
				return next.RoundTrip(request)
			})
		})
	})
	awaitReason(t, createTrigger(t, b, "hook", "f", "/hook-1"), admitted, "RouteConflict")
	assert.Equal(t, http.StatusNotFound, r.get(t, "/hook-1").status)
}

func TestPathsUnderANamespacesNameAreItsOwn(t *testing.T) {
	a, b := rivals(t)
	later := cluster.Namespace(t).Name
	deploy(t, later, "f")
	r := start(t)
	assert.NotContains(t, awaitReason(t, createTrigger(t, b, "theirs", "f", "/"+a+"/x"), admitted, "RouteConflict"), a)
	awaitReady(t, createTrigger(t, a, "own", "f", "/"+a+"/x"))

	awaitReady(t, createTrigger(t, b, "early", "f", "/"+later+"/early"))
	resume(t, later)
	awaitReady(t, createTrigger(t, later, "own", "f", "/"+later+"/own"))
	awaitReason(t, createTrigger(t, a, "late", "f", "/"+later+"/late"), admitted, "RouteConflict")
	for _, r := range []*replica{r, start(t)} {
		assert.Equal(t, b+"/f /", r.get(t, "/"+later+"/early").body, "what was served there stays")
	}
}
