package router_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestATenantOverItsRateIsRefusedAndMetered(t *testing.T) {
	a, b := rivals(t)
	// No token comes back within the test.
	cluster.SetProfiles(t, "slow: {requestsPerSecond: 0.001, requestBurst: 3}")
	cluster.Annotate(t, a, "fission.io/profile", "slow")
	r := start(t)
	trigger := createTrigger(t, a, "t", "f", "/a")
	awaitReady(t, trigger)
	awaitReady(t, createTrigger(t, b, "t", "f", "/b"))
	r.awaitRoute(t, "/a")
	r.awaitRoute(t, "/b")
	public, internal := "http://"+r.cfg.PublicAddr+"/a", "http://"+r.cfg.InternalAddr+"/fission-function/"+a+"/f"

	for range 5 {
		require.Equal(t, http.StatusUnauthorized, send(t, &http.Transport{}, http.MethodGet, internal, nil).status, "and uses up nothing")
	}
	assert.Equal(t, http.StatusOK, r.signed(t, "/fission-function/"+a+"/f").status)
	assert.Equal(t, http.StatusOK, r.get(t, "/a").status)
	assert.Equal(t, http.StatusOK, r.get(t, "/a").status)
	for _, url := range []string{public, internal} {
		endless, writer := io.Pipe()
		go func() { _, _ = writer.Write([]byte("begun")) }()
		refused := send(t, &http.Transport{}, http.MethodGet, url, endless)
		require.NoError(t, writer.Close())
		assert.Equal(t, http.StatusTooManyRequests, refused.status, url)
		assert.Equal(t, "rate_limited", refused.header.Get("X-Fission-Reason"))
		assert.Equal(t, "1000", refused.header.Get("Retry-After"))
	}
	assert.Equal(t, http.StatusOK, r.get(t, "/b").status)

	cluster.Annotate(t, a, "fission.io/profile", "default")
	deleteTrigger(t, trigger)
	require.NoError(t, cluster.Fission.CoreV1().Functions(a).Delete(t.Context(), "f", metav1.DeleteOptions{}))
	harness.Eventually(t, func(c *assert.CollectT) {
		metrics := r.metrics(c)
		assert.NotContains(c, metrics, `function_namespace="`+a)
		assert.Contains(c, metrics, fmt.Sprintf("fission_tenant_invocations_total{tenant=%q} 3\n", a))
		assert.Contains(c, metrics, fmt.Sprintf("fission_tenant_throttled_total{tenant=%q} 2\n", a))
		assert.Regexp(c, fmt.Sprintf(`fission_tenant_execution_seconds_total\{tenant=%q\} [0.]*[1-9]`, a), metrics)
	})
	deploy(t, a, "f")
	createTrigger(t, a, "t", "f", "/a")
	r.await(t, "/a", http.StatusOK)

	cluster.Unlabel(t, a)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, r.metrics(c), a) })
}

func TestATenantsTemplatesShareABudget(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	r := start(t)
	var triggers []*fv1.HTTPTrigger
	for i := range 35 {
		triggers = append(triggers, createTrigger(t, namespace, fmt.Sprintf("t%02d", i), "f", fmt.Sprintf("/%d/{id:x{1,290}}", i)))
	}
	awaitReady(t, triggers[33])
	assert.Contains(t, awaitReason(t, triggers[34], admitted, "LimitExceeded"), "20000 instructions")
	assert.Equal(t, http.StatusNotFound, r.get(t, "/34/x").status)
	awaitReady(t, createTrigger(t, namespace, "without-variables", "f", "/plain"))

	deleteTrigger(t, triggers[0])
	r.await(t, "/34/x", http.StatusOK)
}

func TestTheProfileSetsTheLimitOfRoutes(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	cluster.SetProfiles(t, "default: {routes: 1}")
	r := start(t)
	awaitReady(t, createTrigger(t, namespace, "first", "f", "/first"))
	second := createTrigger(t, namespace, "second", "f", "/second")
	assert.Contains(t, awaitReason(t, second, admitted, "LimitExceeded"), "routes is 1")

	cluster.SetProfiles(t, "default: {routes: 2}")
	r.await(t, "/second", http.StatusOK)
	cluster.SetProfiles(t, "default: {routes: 1}")
	r.await(t, "/second", http.StatusNotFound)
	assert.Equal(t, http.StatusOK, r.get(t, "/first").status)
}

func TestAMisspeltProfileCostsATenantNoClaim(t *testing.T) {
	a, b := rivals(t)
	cluster.SetProfiles(t, "default: {routes: 1}\nlarge: {routes: 2}")
	cluster.Annotate(t, a, "fission.io/profile", "large")
	first := start(t)
	awaitReady(t, createTrigger(t, a, "first", "f", "/first"))
	second := createTrigger(t, a, "second", "f", "/second")
	awaitReady(t, second)
	first.stop()

	cluster.Annotate(t, a, "fission.io/profile", "larger")
	r := start(t)
	awaitReason(t, second, admitted, "LimitExceeded")
	awaitReason(t, createTrigger(t, b, "rival", "f", "/second"), admitted, "RouteConflict")
	cluster.Annotate(t, a, "fission.io/profile", "large")
	r.awaitBody(t, "/second", a+"/f /")
}
