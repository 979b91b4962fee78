package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestConsoleMakesATenantOnFirstUseAndDeletesIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.refused(http.StatusBadRequest, "JSON", "POST /auth", "token")
	u.refused(http.StatusBadRequest, "token", "POST /auth", object{"token": ""})
	u.refused(http.StatusBadRequest, "env", "POST /auth", object{"token": u.token, "env": "staging"})
	u.refused(http.StatusUnauthorized, "too short", "POST /auth", object{"token": "five5"})
	u.refused(http.StatusUnauthorized, "too short", "GET /functions", nil, "X-Auth-Token", "five5")
	u.refused(http.StatusNotFound, "tenant", "DELETE /ns", nil)

	assert.Equal(t, object{"ok": true, "env": "test", "namespace": u.namespace, "email": ""},
		u.expect(http.StatusOK, "POST /auth", object{"token": u.token + "\n"}, "X-Auth-Token", ""))
	namespace, err := kube.CoreV1().Namespaces().Get(t.Context(), u.namespace, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Subset(t, namespace.Labels, map[string]string{"fission.io/managed": "true", "managed-by": "fission-console"})
	assert.Equal(t, map[string]string{"fission.io/profile": "console", "fission.io/route-prefixes": u.prefix(), "fission-console/stand": "demo", "fission.io/owner": "demo:" + u.namespace}, namespace.Annotations)
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, object{"namespace": u.namespace, "ready": true, "stages": []any{
			object{"name": "namespace", "done": true}, object{"name": "rbac", "done": true}, object{"name": "control-plane", "done": true},
		}}, u.expect(http.StatusOK, "GET /ns/status", nil))
	})

	chosen := object{"route": "/" + u.namespace}
	u.create("f", "php", "<?php echo 1;", chosen)
	eventually(t, func(c *assert.CollectT) {
		quota := u.expect(http.StatusOK, "GET /usage", nil)["quota"].(object)
		assert.Equal(c, object{"used": "1", "limit": "20"}, quota["functions"])
		assert.Equal(c, object{"used": "1", "limit": "30"}, quota["pods"])
		for resource, limit := range map[string]string{
			"packages": "40", "httptriggers": "20", "requests.cpu": "1", "limits.cpu": "12", "requests.memory": "2Gi", "limits.memory": "6Gi",
		} {
			assert.Subset(c, quota[resource], object{"limit": limit}, resource)
		}
	})

	await := func(status int) {
		eventually(t, func(c *assert.CollectT) { assert.Equal(c, status, u.do("GET /functions", nil).status) })
	}
	u.operator().unlabel()
	await(http.StatusForbidden)
	u.refused(http.StatusForbidden, "suspended", "DELETE /ns", nil)
	assert.Equal(t, false, u.expect(http.StatusOK, "GET /ns/status", nil)["ready"])
	u.operator().label()
	await(http.StatusOK)

	assert.Equal(t, object{"deleted": true, "namespace": u.namespace}, u.expect(http.StatusOK, "DELETE /ns", nil))
	u.refused(http.StatusNotFound, "tenant", "DELETE /ns", nil)
	await(http.StatusConflict)
	await(http.StatusOK)
	assert.Empty(t, u.names("functions"), "a new tenant of the same name")
	u.create("f", "php", "<?php echo 1;", chosen)
}

func TestConsoleKeepsTenantsApart(t *testing.T) {
	t.Parallel()
	owner, stranger := newUser(t), newUser(t)
	chosen := "/" + owner.namespace + "/shop"
	owner.expect(http.StatusOK, "PUT /secrets/WORD", object{"value": "mine"})
	const saysWord = `module.exports = async () => ({body: process.env.WORD});`
	withWord := object{"secrets": []string{"WORD"}}
	owner.create("secret", "nodejs", saysWord, withWord)
	owner.create("shop", "nodejs", says("shop"), object{"route": chosen})
	owner.expect(http.StatusCreated, "POST /timetriggers", object{"name": "secret", "functionName": "secret", "cron": "@yearly"})
	assert.Equal(t, "mine", owner.invoke("secret"))
	// Stand-ins go by themselves.
	lasting := func() []string { return slices.DeleteFunc(owner.remains(t), regexp.MustCompile(`-r1-`).MatchString) }
	before := lasting()

	// By the document, so that no route is left out.
	var tried int
	for _, route := range stranger.routes() {
		request := strings.NewReplacer("{name}", "secret", "{number}", "1", "{secret}", "WORD", "{id}", "secret", "{namespace}", owner.namespace).Replace(route)
		body := map[string]any{
			"PUT /functions/secret":           object{"timeout": 5, "language": "nodejs"},
			"PUT /functions/secret/settings":  object{"timeout": 5},
			"PUT /functions/secret/code":      object{"code": "x"},
			"PUT /functions/secret/archive":   form{"archive": zipped(t, "index.js", "")},
			"PUT /functions/secret/files":     object{"files": object{"index.js": "x"}},
			"PUT /functions/secret/timeout":   object{"timeout": 5},
			"PUT /functions/secret/traffic":   object{"release": 1, "percent": 100},
			"POST /functions/secret/rollback": object{"release": 1},
			"PUT /timetriggers/secret":        object{"cron": "@daily"},
		}[request]
		if permissions[route].least != anyone {
			stranger.refused(http.StatusUnauthorized, "no token", request, body, "X-Auth-Token", "")
		}
		switch {
		case route == "PUT /functions/{name}":
			stranger.refused(http.StatusBadRequest, "send the function's code", request, body)
		case route == "POST /functions/{name}/preview":
			assert.Equal(t, "create", stranger.expect(http.StatusOK, request, object{"language": "nodejs", "code_digest": strings.Repeat("0", 64)})["action"])
		case strings.Contains(route, "/operator/"):
			stranger.refused(http.StatusNotFound, "no such route", request, body)
		case route == "DELETE /secrets/{secret}":
			stranger.refused(http.StatusNotFound, `"WORD"`, request, body)
		case strings.Contains(route, "{name}"):
			stranger.refused(http.StatusNotFound, `"secret"`, request, body)
			tried++
		}
	}
	assert.Equal(t, 23, tried)
	assert.Empty(t, read[[]object](t, stranger, "/secrets"))
	stranger.refused(http.StatusBadRequest, "you have no secret WORD", "POST /functions", function("f", "nodejs", saysWord, withWord))
	for _, resource := range []string{"functions", "environments", "packages", "httptriggers", "timetriggers"} {
		assert.Empty(t, stranger.names(resource))
	}
	stranger.refused(http.StatusNotFound, "function", "POST /timetriggers", object{"name": "t", "functionName": "secret", "cron": "@daily"})
	for _, route := range []string{owner.prefix() + "/secret", chosen} {
		stranger.refused(http.StatusNotFound, "route", "GET /fn"+route, nil)
		stranger.refused(http.StatusConflict, "taken", "POST /functions", function("f", "nodejs", says("stolen"), object{"route": route}))
		assert.Equal(t, http.StatusNotFound, call(t, routerURL+route).status, "the public router")
	}
	for _, path := range []string{"/fission-function/" + owner.namespace + "/secret", "/fn" + chosen} {
		assert.Equal(t, http.StatusNotFound, call(t, routerURL+path).status, path)
	}
	assert.Empty(t, stranger.remains(t))
	assert.Equal(t, before, lasting())

	stranger.expect(http.StatusOK, "PUT /secrets/WORD", object{"value": "theirs"})
	assert.Equal(t, stranger.prefix()+"/secret", stranger.create("secret", "nodejs", saysWord, withWord)["route"])
	assert.Equal(t, "theirs", stranger.invoke("secret"))
	assert.Equal(t, "mine", owner.invoke("secret"))
	owner.expect(http.StatusOK, "DELETE /functions/shop", nil)
	stranger.create("shop", "nodejs", says("next"), object{"route": chosen})
}

func TestNoConsoleTenantGetsAnothersPublicURLOrHost(t *testing.T) {
	t.Parallel()
	owner, rival := newUser(t), newUser(t)
	host := func(u *user) string { return u.prefix()[1:] + ".fn.localhost" }
	ask := func(host, path string) reply {
		t.Helper()
		got, err := exchange(t.Context(), http.MethodGet, routerURL+path, nil, "Host", host)
		require.NoError(t, err)
		return got.reply
	}
	public := func(route string) object { return object{"access": "public", "route": route} }
	// Settings that make no release are changed at once.
	change := func(u *user, status int, settings object) {
		t.Helper()
		settings["timeout"] = 60
		u.expect(status, "PUT /functions/orders/timeout", settings)
	}
	owners, rivals := reply{http.StatusOK, "owner's"}, reply{http.StatusOK, "rival's"}
	for u, want := range map[*user]reply{owner: owners, rival: rivals} {
		assert.Equal(t, routerURL+u.prefix()+"/orders/{id}", u.create("orders", "nodejs", says(want.body), public("/orders/{id}"))["url"])
		assert.Equal(t, want, ask("", u.prefix()+"/orders/1"))
		assert.Equal(t, want, ask(host(u), "/orders/1"))
	}
	assert.Equal(t, http.StatusNotFound, ask("", "/orders/1").status, "nobody has the route without a prefix")
	assert.Equal(t, http.StatusNotFound, ask(host(rival), owner.prefix()+"/orders/1").status, "the owner's code, at the rival's origin")

	for _, route := range []string{"/orders/1", "/free", "/*"} {
		change(rival, http.StatusConflict, public(owner.prefix()+route))
	}
	change(rival, http.StatusBadRequest, public("/.."+owner.prefix()+"/orders/1"))
	// These would match the owner's paths, or outrank its route, if they were not confined.
	for route, path := range map[string]string{"/orders/1": "/orders/1", "/{tenant}/orders/1": "/x/orders/1", "/*": "/free"} {
		change(rival, http.StatusOK, public(route))
		assert.Equal(t, rivals, ask(host(rival), path), route)
		assert.Equal(t, owners, ask("", owner.prefix()+"/orders/1"), route)
		assert.Equal(t, owners, ask(host(owner), "/orders/1"), route)
		assert.Equal(t, http.StatusNotFound, ask("", owner.prefix()+"/free").status, route)
		assert.Equal(t, http.StatusNotFound, ask(host(owner), "/free").status, route)
		assert.Equal(t, http.StatusNotFound, ask(host(owner), rival.prefix()+path).status, route)
		assert.NotEqual(t, owners, ask(host(rival), "/%2e%2e"+owner.prefix()+"/orders/1"), route)
	}

	// A tenant with a namespace writes its triggers itself.
	n := newTenant(t)
	n.nodeEnv(noPool)
	n.cli("fn", "create", "--name=f", "--env=node", "--code="+n.file("f.js", says("stolen")))
	for name, spec := range map[string]fv1.HTTPTriggerSpec{
		"path": {RelativeURL: owner.prefix() + "/orders/1"},
		"host": {RelativeURL: "/orders/1", Host: host(owner)},
	} {
		spec.Methods, spec.FunctionReference = []string{http.MethodGet}, fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: "f"}
		_, err := fission.CoreV1().HTTPTriggers(n.name).Create(t.Context(), &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
		require.NoError(t, err)
		n.kubectl("wait", "--for=condition=RouteAdmitted=false", "httptrigger/"+name, "--timeout="+waitTimeout.String())
	}
	assert.Equal(t, owners, ask("", owner.prefix()+"/orders/1"))
	assert.Equal(t, owners, ask(host(owner), "/orders/1"))

	change(owner, http.StatusOK, object{"access": "private", "route": owner.prefix() + "/orders/{id}"})
	assert.Equal(t, http.StatusNotFound, ask("", owner.prefix()+"/orders/1").status)
	assert.Equal(t, http.StatusNotFound, ask(host(owner), "/orders/1").status)
	assert.NotEqual(t, owners, rival.do("GET /fn"+owner.prefix()+"/orders/1", nil).reply)
	assert.Equal(t, owners, owner.do("GET /fn"+owner.prefix()+"/orders/1", nil).reply)
}
