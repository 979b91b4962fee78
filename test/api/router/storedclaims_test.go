package router_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycoordinationv1 "k8s.io/client-go/applyconfigurations/coordination/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const (
	claimed   = "RouteClaimed"
	claimData = "fission.io/route-claim.v2"
)

// claimV1 is the message of RouteClaimed, as routers of version 1 write it. They read nothing else of a claim.
type claimV1 struct {
	Host   string    `json:"host,omitempty"`
	Path   string    `json:"path"`
	Extent string    `json:"extent"`
	Since  time.Time `json:"since"`
}

func minute(n int) time.Time { return time.Date(2020, 1, 1, 0, n, 0, 1, time.UTC) }

func current(t require.TestingT, trigger *fv1.HTTPTrigger) *fv1.HTTPTrigger {
	latest, err := cluster.Fission.CoreV1().HTTPTriggers(trigger.Namespace).Get(context.Background(), trigger.Name, metav1.GetOptions{})
	require.NoError(t, err)
	return latest
}

// decideV1 writes what a leader of version 1 does when it gives the trigger the claim or, with nil, refuses it.
func decideV1(t *testing.T, trigger *fv1.HTTPTrigger, claim *claimV1) {
	t.Helper()
	const taken = "an older trigger in another namespace can match the same requests"
	route := metav1.Condition{Status: metav1.ConditionFalse, Reason: "RouteConflict", Message: taken}
	summary := route
	if claim != nil {
		message, err := json.Marshal(claim)
		require.NoError(t, err)
		route = metav1.Condition{Status: metav1.ConditionTrue, Reason: "RouteAdmitted", Message: "the router serves this trigger"}
		summary = metav1.Condition{Status: metav1.ConditionTrue, Reason: "Claimed", Message: string(message)}
	}
	trigger = current(t, trigger)
	for conditionType, condition := range map[string]metav1.Condition{admitted: route, "Ready": route, claimed: summary} {
		condition.Type, condition.ObservedGeneration = conditionType, trigger.Generation
		meta.SetStatusCondition(&trigger.Status.Conditions, condition)
	}
	trigger.Status.ObservedGeneration = trigger.Generation
	_, err := cluster.Fission.CoreV1().HTTPTriggers(trigger.Namespace).UpdateStatus(t.Context(), trigger, metav1.UpdateOptions{})
	require.NoError(t, err)
}

// readV1 returns the claim that a replica of version 1 finds.
func readV1(t *testing.T, trigger *fv1.HTTPTrigger) (claim claimV1) {
	t.Helper()
	conditions := current(t, trigger).Status.Conditions
	require.True(t, meta.IsStatusConditionTrue(conditions, claimed))
	require.NoError(t, json.Unmarshal([]byte(meta.FindStatusCondition(conditions, claimed).Message), &claim))
	return claim
}

// awaitClaimSince waits until the trigger has a claim of that age in the current version.
func awaitClaimSince(t *testing.T, trigger *fv1.HTTPTrigger, since time.Time) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		data := meta.FindStatusCondition(current(c, trigger).Status.Conditions, claimData)
		require.NotNil(c, data)
		assert.Contains(c, data.Reason, fmt.Sprintf(",since:%d,", since.UnixNano()))
	})
}

func TestClaimsOfVersion1KeepTheirRoutesAndTheirAgeThroughARollingUpgrade(t *testing.T) {
	a, b := rivals(t)
	cluster.Annotate(t, a, "fission.io/hosts", "shop.test")
	cluster.Annotate(t, b, "fission.io/hosts", "shop.test")
	// The objects are made in an order that would give each request to the other tenant, had the claims no age.
	waiting := createTrigger(t, b, "pay", "f", "/pay")
	decideV1(t, waiting, nil)
	younger := createTrigger(t, b, "younger", "f", "/younger")
	site := createTrigger(t, a, "site", "f", "/{page}", host("shop.test"))
	older := createTrigger(t, b, "older", "f", "/older")
	pay := createTrigger(t, a, "pay", "f", "/pay")
	stored := map[*fv1.HTTPTrigger]claimV1{
		pay:     {Path: "/pay", Extent: "exact", Since: minute(1)},
		older:   {Path: "/older", Extent: "exact", Since: minute(2)},
		site:    {Host: "shop.test", Path: "/", Extent: "beginning", Since: minute(3)},
		younger: {Path: "/younger", Extent: "exact", Since: minute(4)},
	}
	for trigger, claim := range stored {
		decideV1(t, trigger, &claim)
	}
	assertRoutes := func(r *replica) {
		t.Helper()
		assert.Equal(t, a+"/f /", r.get(t, "/pay").body)
		assert.Equal(t, b+"/f /", r.get(t, "/younger").body)
		assert.Equal(t, b+"/f /", r.get(t, "/older", "Host", "shop.test").body)
		assert.Equal(t, a+"/f /", r.get(t, "/younger", "Host", "shop.test").body)
	}

	// A new replica follows an old leader, and then leads old replicas.
	handOver := holdLease(t)
	r := start(t)
	assertRoutes(r)
	handOver()
	for trigger, claim := range stored {
		awaitClaimSince(t, trigger, claim.Since)
		assert.Equal(t, claim, readV1(t, trigger), "old replicas serve on")
	}
	assertRoutes(r)
	assert.Len(t, r.Requests.Matching("PATCH", "/httptriggers/"), len(stored), "each claim is migrated with one write")
	added := createTrigger(t, a, "added", "f", "/added")
	awaitReady(t, added)
	awaitClaimSince(t, added, readV1(t, added).Since)

	// An old replica leads once more, and knows nothing of the new conditions.
	r.stop()
	patchTrigger(t, added, `{"relativeurl":"/moved"}`)
	moved := claimV1{Path: "/moved", Extent: "exact", Since: time.Now()}
	decideV1(t, added, &moved)
	r = start(t)
	assertRoutes(r)
	assert.Equal(t, a+"/f /", r.get(t, "/moved").body)
	awaitClaimSince(t, added, moved.Since)
	awaitReason(t, waiting, admitted, "RouteConflict")
	assert.Len(t, r.Requests.Matching("PATCH", "/httptriggers/"), 1, "what is migrated is not written again")
}

// holdLease has a replica that does not exist lead the routers, until handOver is called.
func holdLease(t *testing.T) (handOver func()) {
	leases := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace)
	setHolder := func(holder string) {
		lease := applycoordinationv1.Lease("fission-mt-router", harness.InstallNamespace).WithSpec(
			applycoordinationv1.LeaseSpec().WithHolderIdentity(holder).WithLeaseDurationSeconds(3600).WithRenewTime(metav1.NowMicro()))
		_, err := leases.Apply(context.Background(), lease, metav1.ApplyOptions{FieldManager: "test", Force: true})
		require.NoError(t, err)
	}
	setHolder("an-older-router")
	handOver = sync.OnceFunc(func() { setHolder("") })
	t.Cleanup(handOver)
	return handOver
}

// developerOf returns a client with the rights that the chart gives a tenant's people.
func developerOf(t *testing.T, namespace string) versioned.Interface {
	account := metav1.ObjectMeta{Name: "developer"}
	_, err := cluster.Kube.CoreV1().ServiceAccounts(namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: account}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = cluster.Kube.RbacV1().RoleBindings(namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: account,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "fission-developer"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account.Name}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	client := versioned.NewForConfigOrDie(cluster.As(t, namespace, account.Name))
	harness.Eventually(t, func(c *assert.CollectT) {
		_, err := client.CoreV1().HTTPTriggers(namespace).List(t.Context(), metav1.ListOptions{})
		assert.NoError(c, err)
	})
	return client
}

func TestATenantCanNeitherForgeAClaimNorLoseItsOwnByAnEdit(t *testing.T) {
	a, b := rivals(t)
	r := start(t)
	pay := createTrigger(t, a, "pay", "f", "/pay")
	awaitReady(t, pay)
	pay = current(t, pay)
	claim := meta.FindStatusCondition(pay.Status.Conditions, claimData)
	require.NotNil(t, claim)
	assert.NotContains(t, meta.FindStatusCondition(pay.Status.Conditions, claimed).Message, "{", "the message is for people")

	theirs := developerOf(t, b).CoreV1().HTTPTriggers(b)
	copied, err := theirs.Create(t.Context(), &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{Name: "pay"}, Spec: pay.Spec, Status: pay.Status}, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Empty(t, copied.Status.Conditions)
	awaitReason(t, copied, admitted, "RouteConflict")
	copied = current(t, copied)
	copied.Status = pay.Status
	_, err = theirs.UpdateStatus(t.Context(), copied, metav1.UpdateOptions{})
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	copied, err = theirs.Update(t.Context(), copied, metav1.UpdateOptions{})
	require.NoError(t, err)
	assert.Nil(t, meta.FindStatusCondition(copied.Status.Conditions, claimData))

	// `kubectl replace` and `fission spec apply` send an object with no status and none of its earlier metadata.
	replacement := &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{Name: pay.Name, ResourceVersion: pay.ResourceVersion}, Spec: pay.Spec}
	replacement.Spec.Methods = []string{"GET", "POST"}
	_, err = developerOf(t, a).CoreV1().HTTPTriggers(a).Update(t.Context(), replacement, metav1.UpdateOptions{})
	require.NoError(t, err)
	awaitReady(t, pay)
	assert.Equal(t, claim.Reason, meta.FindStatusCondition(current(t, pay).Status.Conditions, claimData).Reason)
	r.awaitBody(t, "/pay", a+"/f /")
}
