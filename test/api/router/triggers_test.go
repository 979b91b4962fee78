package router_test

import (
	"net/http"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const admitted = fv1.HTTPTriggerConditionRouteAdmitted

func prefix(path string, keep bool) func(*fv1.HTTPTriggerSpec) {
	return func(spec *fv1.HTTPTriggerSpec) { spec.Prefix, spec.KeepPrefix = &path, keep }
}

func weighted(weights map[string]int) func(*fv1.HTTPTriggerSpec) {
	return func(spec *fv1.HTTPTriggerSpec) {
		spec.FunctionReference = fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionWeights, FunctionWeights: weights}
	}
}

func cors(method, origin string) func(*fv1.HTTPTriggerSpec) {
	return func(spec *fv1.HTTPTriggerSpec) {
		spec.Methods, spec.CorsConfig = []string{method}, &fv1.HTTPTriggerCorsConfig{AllowOrigins: []string{origin}}
	}
}

func TestABadTriggerCostsOnlyItselfAndSaysWhy(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "hello")
	r := start(t)
	for name, bad := range map[string]struct {
		change          func(*fv1.HTTPTriggerSpec)
		reason, mention string
	}{
		"unclosed": {func(s *fv1.HTTPTriggerSpec) { s.RelativeURL += "/{id" }, "InvalidRouteTemplate", "never closed"},
		"huge":     {func(s *fv1.HTTPTriggerSpec) { s.RelativeURL += "/{id:(abcd){1000}}" }, "InvalidRouteTemplate", "600 instructions"},
		"reserved": {prefix("/fission-invoke/", false), "InvalidRouteTemplate", "router's own"},
		"origin":   {cors(http.MethodGet, "https://app.test/path"), "InvalidCorsConfig", "https://app.test/path"},
		"ingress":  {func(s *fv1.HTTPTriggerSpec) { s.CreateIngress, s.IngressConfig.Path = true, "/(" }, "InvalidIngressConfig", "regex"},
		"missing":  {weighted(map[string]int{"hello": 1, "absent": 0}), "FunctionNotFound", `"absent"`},
		"zero":     {weighted(map[string]int{"hello": 0}), "FunctionNotFound", "above 0"},
		"negative": {weighted(map[string]int{"hello": -1}), "FunctionNotFound", "between 0 and"},
	} {
		trigger := createTrigger(t, namespace, name, "hello", "/"+name, bad.change)
		assert.Contains(t, awaitReason(t, trigger, admitted, bad.reason), bad.mention)
		awaitReason(t, trigger, fv1.HTTPTriggerConditionReady, bad.reason)
		assert.Equal(t, http.StatusNotFound, r.get(t, "/"+name).status, name)
	}
	awaitReady(t, createTrigger(t, namespace, "good", "hello", "/good"))
	r.await(t, "/good", http.StatusOK)
}

func TestARouteFollowsItsTriggerAndItsFunction(t *testing.T) {
	namespace, name := cluster.Tenant(t, "router").Name, strings.Repeat("f", 63)
	r := start(t)
	trigger := createTrigger(t, namespace, "hello", name, "/first")
	awaitReason(t, trigger, admitted, "FunctionNotFound")

	deploy(t, namespace, name)
	awaitReady(t, trigger)
	r.await(t, "/first", http.StatusOK)

	patchTrigger(t, trigger, `{"relativeurl":"/second"}`)
	awaitReady(t, trigger)
	r.await(t, "/second", http.StatusOK)
	assert.Equal(t, http.StatusNotFound, r.get(t, "/first").status)
	assert.NotContains(t, r.metrics(t), "/first")

	require.NoError(t, cluster.Fission.CoreV1().Functions(namespace).Delete(t.Context(), name, metav1.DeleteOptions{}))
	awaitReason(t, trigger, admitted, "FunctionNotFound")
	assert.Equal(t, http.StatusNotFound, r.get(t, "/second").status)

	createFunction(t, namespace, name)
	awaitReady(t, trigger)
	// Its predecessor's pod is not its own.
	r.await(t, "/second", http.StatusInternalServerError)
}

func TestTheOlderTriggerKeepsAContestedPath(t *testing.T) {
	older := cluster.NamedNamespace(t, "contest-a").Name
	younger := cluster.NamedNamespace(t, "contest-b").Name
	for _, namespace := range []string{older, younger} {
		cluster.Grant(t, namespace, "router")
		cluster.Label(t, namespace)
		deploy(t, namespace, "pay")
	}
	winner, loser := createTrigger(t, older, "winner", "pay", "/pay"), createTrigger(t, younger, "loser", "pay", "/pay")
	r := start(t)

	message := awaitReason(t, loser, admitted, "RouteConflict")
	assert.NotContains(t, message, older)
	assert.NotContains(t, message, winner.Name)
	assert.Equal(t, older+"/pay /", r.get(t, "/pay").body)

	cluster.DeleteNamespace(t, older)
	awaitReady(t, loser)
	r.awaitBody(t, "/pay", younger+"/pay /")
}

func TestWhatAFunctionSeesOfThePath(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	cluster.Annotate(t, namespace, "fission.io/hosts", "shop.test")
	createTrigger(t, namespace, "template", "f", "/items/{id}")
	createTrigger(t, namespace, "trimmed", "f", "", prefix("/trim", false))
	createTrigger(t, namespace, "kept", "f", "", prefix("/keep/", true))
	createTrigger(t, namespace, "hosted", "f", "/hosted", func(s *fv1.HTTPTriggerSpec) { s.Host, s.Method = "shop.test", http.MethodPut })
	r := start(t)

	for path, seen := range map[string]string{
		"/items/7?q=1": "/?q=1", "/trim": "/", "/trim/a%2Fb/%C3%A9/": "/a%2Fb/%C3%A9/", "/trim//a/../b": "//a/../b", "/keep/a%2Fb": "/keep/a%2Fb",
	} {
		assert.Equal(t, namespace+"/f "+seen, r.get(t, path).body, path)
	}
	assert.Equal(t, http.StatusForbidden, r.get(t, "/trim/v2%2F%73pecialize").status)
	for path, allowed := range map[string]string{"/items/7": "GET", "/readyz": "GET, HEAD"} {
		got := r.call(t, http.MethodPost, path)
		assert.Equal(t, http.StatusMethodNotAllowed, got.status)
		assert.Equal(t, allowed, got.header.Get("Allow"))
	}
	assert.Equal(t, http.StatusOK, r.call(t, http.MethodPut, "/hosted", "Host", "shop.test").status)
	assert.Equal(t, http.StatusNotFound, r.get(t, "/hosted").status)
	for sent, id := range map[string]string{"a%20b": "a b", "caf%C3%A9": "café", "A%2FP": "A/P"} {
		assert.Equal(t, id, r.get(t, "/items/"+sent).header.Get("Seen-Param"))
	}
	assert.Contains(t, r.get(t, "/trim/"+strings.Repeat("x", 20000)).body, "longer than 16384 bytes")
}

func TestWeightsSplitTheRequests(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	for _, name := range []string{"a", "b", "idle"} {
		deploy(t, namespace, name)
	}
	trigger := createTrigger(t, namespace, "split", "", "/split", weighted(map[string]int{"a": 1, "b": 1, "idle": 0}))
	r := start(t)
	seen := map[string]int{}
	for range 100 {
		seen[r.get(t, "/split").body]++
	}
	assert.Len(t, seen, 2)
	assert.Equal(t, 100, seen[namespace+"/a /"]+seen[namespace+"/b /"])

	patchTrigger(t, trigger, `{"functionref":{"functionweights":{"a":0,"b":0,"idle":100}}}`)
	awaitReady(t, trigger)
	r.awaitBody(t, "/split", namespace+"/idle /")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, r.metrics(c), `http_requests_total{code="200",method="GET",path="/split"} 101`, "counters outlast an edit")
	})
}

func TestAPreflightIsAnsweredByTheTriggerOfItsMethod(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	reading := createTrigger(t, namespace, "read", "f", "/api", cors(http.MethodGet, "*"))
	writing := createTrigger(t, namespace, "write", "f", "/api", cors(http.MethodPost, "https://app.test"))
	r := start(t)
	awaitReady(t, reading)
	awaitReady(t, writing)
	preflight := func(method, origin string) answer {
		return r.call(t, http.MethodOptions, "/api", "Origin", origin, "Access-Control-Request-Method", method)
	}
	assert.Equal(t, http.StatusNoContent, preflight(http.MethodGet, "https://other.test").status)
	assert.Equal(t, http.StatusForbidden, preflight(http.MethodPost, "https://other.test").status)
	assert.Equal(t, http.MethodPost, preflight(http.MethodPost, "https://app.test").header.Get("Access-Control-Allow-Methods"))

	createFunction(t, namespace, "broken")
	createTrigger(t, namespace, "broken", "broken", "/broken", cors(http.MethodGet, "https://app.test"))
	r.awaitRoute(t, "/broken")
	for method, status := range map[string]int{http.MethodGet: http.StatusInternalServerError, http.MethodPost: http.StatusMethodNotAllowed} {
		got := r.call(t, method, "/broken", "Origin", "https://app.test")
		assert.Equal(t, status, got.status)
		assert.Equal(t, "https://app.test", got.header.Get("Access-Control-Allow-Origin"), "a page can read the router's %d", status)
	}
}
