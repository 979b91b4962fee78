package console_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admission "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestAPublicURLLiesUnderTheTenantsPrefixOrHost(t *testing.T) {
	u := startReplica(t, func(r *replica) { r.cfg.PublicURL = "https://fn.test" }).user(t)
	ownHosts := u.at(startReplica(t, func(r *replica) { r.cfg.PublicURL = "https://*.fn.test:8443" }))
	ownHosts.await(http.StatusOK, "GET /functions")
	for route, path := range map[string]string{"": "/f", "/orders/{id}": "/orders/{id}", "/files/*": "/files", "/*": ""} {
		got := u.do("PUT /functions/f", with(function("f"), object{"access": "public", "route": route}))
		assert.Contains(t, got.body, `"url":"https://fn.test`+u.prefix()+path+`"`)
		assert.Equal(t, "https://"+u.prefix()[1:]+".fn.test:8443"+path, ownHosts.list("GET /function-summaries")[0]["url"])
	}
	assert.Equal(t, "1 live 100", u.releases("f"), "a route is no part of a release")
}

func TestNoFunctionIsPublicBehindARouterThatAsksForALogin(t *testing.T) {
	u := startReplica(t, func(r *replica) { r.cfg.RouterLogin = true }).user(t)
	u.refused(http.StatusBadRequest, "access.*login", "POST /functions", with(function("f"), object{"access": "public"}))
	u.expect(http.StatusCreated, "POST /functions", with(function("f"), object{"access": "private"}))
}

func TestADeployWarnsOfARouterThatHasNotConfirmedIt(t *testing.T) {
	var reply, asked atomic.Value
	router := harness.Serve(t, harness.LoopbackIP(), 0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked.Store(string(body))
		_ = json.NewEncoder(w).Encode(reply.Load())
	}))
	listBehind(t, "router-internal", "internal", router.Listener.Addr().String())
	// A router that has stopped gets no calls.
	listBehind(t, "router-internal", "internal", harness.FreeAddress(t))
	u := startReplica(t).user(t)

	reply.Store(object{"shown": true})
	assert.NotContains(t, u.expect(http.StatusCreated, "POST /functions", function("f")), "warning")
	assert.NotContains(t, u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "new", "access": "public"}), "warning")
	for resource, name := range map[string]string{"functions": "f", "httptriggers": "f-route"} {
		stored, err := u.resource(resource).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Contains(t, asked.Load(), fmt.Sprintf(`"uid":%q,"resourceVersion":%q`, stored.GetUID(), stored.GetResourceVersion()))
	}

	reply.Store(object{"shown": false})
	assert.Regexp(t, "stored.*a router is behind", u.expect(http.StatusOK, "POST /functions/f/rollback", nil)["warning"])
	reply.Store(object{"shown": true, "refusal": "it is shadowed"})
	assert.Regexp(t, "stored.*it is shadowed", u.expect(http.StatusOK, "PUT /functions/f/settings", object{"access": "public"})["warning"])
}

// telling is a router that answers with the function's name and subpath, the route's variables and the Authorization.
func telling(r *replica) {
	r.router = func(w http.ResponseWriter, r *http.Request) {
		seen := []string{strings.SplitN(r.RequestURI, "/", 5)[4], r.Header.Get("X-Fission-Function-Params"), r.Header.Get("Authorization")}
		_, _ = io.WriteString(w, strings.Join(strings.Fields(strings.Join(seen, " ")), " "))
	}
}

func TestACallGoesToTheMostSpecificRoute(t *testing.T) {
	u := startReplica(t, telling).user(t)
	base := "/fn/" + u.namespace
	for name, settings := range map[string]object{
		"one": {"route": "/{id}", "methods": []string{"GET", "PUT"}}, "new": {"route": "/new"}, "rest": {"route": "/*"},
	} {
		settings["route"] = fmt.Sprint("/", u.namespace, settings["route"])
		u.expect(http.StatusCreated, "POST /functions", with(function(name), settings))
	}
	for request, want := range map[string]string{
		"GET /new": "new", "PUT /new": "one id=new", "GET /7/": "one id=7", "GET /a%2Fb": "one id=a%2Fb",
		"GET ": "rest", "GET /7/a%20b/?q=1": "rest/7/a%20b/?q=1",
	} {
		assert.Equal(t, answer{http.StatusOK, want}, u.do(strings.Replace(request, " ", " "+base, 1), nil), request)
	}
	u.refused(http.StatusMethodNotAllowed, "GET, PUT", "POST "+base+"/7", nil)
	u.refused(http.StatusNotFound, "route", "GET "+base+"x", nil)
	u.refused(http.StatusConflict, "route", "POST /functions", with(function("twin"), object{"route": "/" + u.namespace + "/{other}"}))

	call := "GET " + base + "/new"
	own, ours := u.with("Authorization", "Bearer own"), u.with("Authorization", "Bearer "+u.token)
	assert.Equal(t, "new Bearer own", own.do(call, nil).body)
	assert.Equal(t, "new Bearer own", own.expect(http.StatusOK, "POST /functions/new/invoke", nil)["response_raw"])
	assert.Equal(t, "new", ours.do(call, nil).body)
	assert.Equal(t, "new", ours.with("X-Auth-Token", "").do(call, nil).body)
	assert.Equal(t, "new", u.with("X-Fission-Function-Params", "id=forged").do(call, nil).body)
}

func TestAPreflightNeedsNoToken(t *testing.T) {
	const origin = "https://app.test"
	r := startReplica(t, newTimeline().use)
	u := r.user(t)
	u.create("closed")
	route := "/" + u.namespace + "/{id}"
	created := u.expect(http.StatusCreated, "POST /functions", with(function("f"), object{
		"route": route, "methods": []string{"PUT"}, "cors": object{"origins": []string{origin}},
	}))
	require.Equal(t, u.callURL()+u.prefix()+route, created["url"])
	path := "/fn" + u.prefix() + "/" + u.namespace + "/7"
	page := u.with("Origin", origin)
	browser := page.with("X-Auth-Token", "").with("Access-Control-Request-Method", "PUT")

	got, header := browser.send("OPTIONS "+path, nil)
	assert.Equal(t, http.StatusNoContent, got.status, got.body)
	assert.Equal(t, origin, header.Get("Access-Control-Allow-Origin"))
	assert.Contains(t, strings.Join(header.Values("Access-Control-Allow-Headers"), ","), "X-Auth-Token")
	for method, status := range map[string]int{"PUT ": http.StatusOK, "GET ": http.StatusMethodNotAllowed} {
		got, header = page.send(method+path, nil)
		assert.Equal(t, status, got.status)
		assert.Equal(t, origin, header.Get("Access-Control-Allow-Origin"))
	}
	assert.Equal(t, http.StatusUnauthorized, browser.do("PUT "+path, nil).status)

	refusal := browser.with("Origin", "https://other.test").do("OPTIONS "+path, nil)
	assert.Equal(t, http.StatusForbidden, refusal.status)
	r.Requests.Await(t, u.namespace+"/functions", "watch=true")
	r.Requests.Await(t, u.namespace+"/httptriggers", "watch=true")
	assert.Empty(t, u.requestsDuring(func() {
		for _, path := range []string{u.prefix() + "/closed", u.prefix() + "/missing", "/0123456789ab/f", "/"} {
			assert.Equal(t, refusal, browser.do("OPTIONS /fn"+path, nil), "%s tells nothing of the routes", path)
		}
	}))
	assert.Empty(t, r.Requests.Matching("0123456789ab"))
}

func TestARouteThatTheTriggerCannotHaveChangesNothing(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	before := u.expect(http.StatusOK, "GET /functions/f", nil)["etag"]
	u.refused(http.StatusBadRequest, "route.*/auth/login", "PUT /functions/f/settings", object{"route": "/auth/login", "ttl": "1h"})

	policies := cluster.Kube.AdmissionregistrationV1()
	named := metav1.ObjectMeta{Name: u.namespace}
	_, err := policies.ValidatingAdmissionPolicies().Create(t.Context(), &admission.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: admission.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admission.MatchResources{ResourceRules: []admission.NamedRuleWithOperations{{RuleWithOperations: admission.RuleWithOperations{
			Operations: []admission.OperationType{admission.Update},
			Rule:       admission.Rule{APIGroups: []string{"fission.io"}, APIVersions: []string{"v1"}, Resources: []string{"httptriggers"}},
		}}}},
		Validations: []admission.Validation{{Expression: `!object.spec.?relativeurl.orValue("").endsWith("/banned")`, Message: "the operator says no"}},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = policies.ValidatingAdmissionPolicyBindings().Create(t.Context(), &admission.ValidatingAdmissionPolicyBinding{ObjectMeta: named, Spec: admission.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: named.Name, ValidationActions: []admission.ValidationAction{admission.Deny},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(c *assert.CollectT) {
		_, err := cluster.Fission.CoreV1().HTTPTriggers(u.namespace).Patch(t.Context(), "f-route", types.MergePatchType,
			[]byte(`{"spec": {"relativeurl": "/banned"}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		assert.ErrorContains(c, err, "the operator says no")
	})
	u.refused(http.StatusBadRequest, "the operator says no", "PUT /functions/f/code", object{"code": hello + "#", "route": u.prefix() + "/banned"})

	assert.Equal(t, before, u.expect(http.StatusOK, "GET /functions/f", nil)["etag"])
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": hello + "#"})
}
