package router_test

import (
	"net/http"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
)

func withTenantDomain(r *replica) { r.cfg.TenantDomain = "fn.test" }

func TestATenantsHostStandsForItsPrefix(t *testing.T) {
	const label, host = "0a1b2c3d4e5f", "0a1b2c3d4e5f.fn.test"
	tenant := cluster.Tenant(t, "router")
	cluster.Annotate(t, tenant.Name, "fission.io/route-prefixes", "/"+label)
	createPod(t, createFunction(t, tenant.Name, "f"), tell("X-Forwarded-Prefix", "X-Fission-Full-Url", "X-Fission-Route-Params"))
	r := start(t, withTenantDomain, func(r *replica) { r.cfg.PortForwardInvoke = true })
	assert.Empty(t, r.shown(t, tenant, "triggers",
		written(createTrigger(t, tenant.Name, "all", "f", "", prefix("/"+label, false))),
		written(createTrigger(t, tenant.Name, "files", "f", "", prefix("/"+label+"/files", false))),
		written(createTrigger(t, tenant.Name, "kept", "f", "", prefix("/"+label+"/kept", true))),
		written(createTrigger(t, tenant.Name, "order", "f", "/"+label+"/orders/{id}", cors(http.MethodPut, "*")))))
	r.await(t, "/"+label, http.StatusOK)

	for path, seen := range map[string]string{
		"/":                   "/  / ",
		"/files/a%2Fb?q=1":    "/a%2Fb?q=1 /files /files/a%2Fb?q=1 ",
		"/kept/a":             "/kept/a  /kept/a ",
		"/readyz":             "/readyz  /readyz ",
		"/fission-function/f": "/fission-function/f  /fission-function/f ",
	} {
		assert.Equal(t, seen, r.get(t, path, "Host", host).body, path)
	}
	assert.Equal(t, "/ /orders/A%2FP /orders/A%2FP id=A%2FP", r.call(t, http.MethodPut, "/orders/A%2FP", "Host", "0A1B2C3D4E5F.Fn.Test.:8443").body)
	assert.Equal(t, "PUT", r.call(t, http.MethodOptions, "/orders/7", "Host", host, "Origin", "https://app.test", "Access-Control-Request-Method", "PUT").
		header.Get("Access-Control-Allow-Methods"))
	assert.Equal(t, "/a /"+label+"/files /"+label+"/files/a ", r.get(t, "/"+label+"/files/a", "Host", "fn.test").body)

	guarded := start(t, withTenantDomain, func(r *replica) {
		r.cfg.AuthEnabled, r.cfg.AuthPath, r.cfg.AuthTokenLifetime = true, "/auth/login", time.Hour
		r.cfg.AuthUsername, r.cfg.AuthPassword, r.cfg.AuthSigningKey = "admin", "sesame", "signing-key"
	})
	for _, path := range []string{"/files", "/readyz", "/auth/login"} {
		assert.Equal(t, http.StatusUnauthorized, guarded.get(t, path, "Host", host).status, path)
	}
}

func TestNoOtherTenantAnswersOnATenantsHost(t *testing.T) {
	const label = "f5e4d3c2b1a0"
	namesake, holder, greedy := cluster.NamedNamespace(t, label), cluster.Tenant(t, "router"), cluster.Tenant(t, "router")
	cluster.Grant(t, label, "router")
	cluster.Label(t, label)
	cluster.Annotate(t, greedy.Name, "fission.io/hosts", "*, *.fn.test")
	for _, namespace := range []string{label, holder.Name, greedy.Name} {
		deploy(t, namespace, "f")
	}
	r := start(t, withTenantDomain)
	status := func(host, path string) int { return r.get(t, path, "Host", host+".fn.test").status }

	r.shown(t, namesake, "triggers", written(createTrigger(t, label, "own", "f", "/"+label+"/own")))
	assert.Equal(t, label+"/f /", r.get(t, "/own", "Host", label+".fn.test").body, "its own prefix gives a tenant a host")

	cluster.Annotate(t, holder.Name, "fission.io/route-prefixes", "/"+label)
	r.await(t, "/own", http.StatusNotFound, "Host", label+".fn.test")
	createTrigger(t, holder.Name, "own", "f", "/"+label+"/own")
	r.awaitBody(t, "/own", holder.Name+"/f /", "Host", label+".fn.test")

	cluster.Annotate(t, greedy.Name, "fission.io/route-prefixes", "/"+label+"/inner")
	createTrigger(t, greedy.Name, "inner", "f", "/"+label+"/inner")
	createTrigger(t, greedy.Name, "unheld", "f", "/unheld/a")
	r.await(t, "/"+label+"/inner", http.StatusOK)
	r.await(t, "/unheld/a", http.StatusOK)
	assert.Contains(t, r.shown(t, greedy, "triggers", written(createTrigger(t, greedy.Name, "root", "f", "/{all:.*}",
		func(spec *fv1.HTTPTriggerSpec) { spec.Host = label + ".fn.test" }))), "tenant domain")

	for _, path := range []string{"/", "/inner", "/unheld/a", "/../unheld/a", "/%2E%2E%2Funheld/a", "/readyz"} {
		assert.Equal(t, http.StatusNotFound, status(label, path), path)
	}
	assert.Equal(t, http.StatusNotFound, status("unheld", "/a"))
	assert.Equal(t, http.StatusNotFound, status("www."+label, "/own"))
	assert.Equal(t, http.StatusNotFound, status("www."+label, "/unheld/a"))
}

func TestAStaticRootStaysOffTenantsHosts(t *testing.T) {
	var names []string
	for range 2 {
		names = append(names, cluster.Namespace(t).Name)
		cluster.Grant(t, names[len(names)-1], "router")
	}
	deploy(t, names[0], "f")
	createTrigger(t, names[0], "root", "f", "/{all:.*}")
	r := start(t, withTenantDomain, func(r *replica) { r.Config.Tenancy.StaticNamespaces = names })
	r.await(t, "/"+names[1]+"/a", http.StatusOK)
	for _, label := range []string{names[1], "nobody"} {
		assert.Equal(t, http.StatusNotFound, r.get(t, "/a", "Host", label+".fn.test").status, label)
	}
}

func TestAConfinedTriggerIsSandboxedOnlyOnASharedHost(t *testing.T) {
	tenant := cluster.Tenant(t, "router")
	createPod(t, createFunction(t, tenant.Name, "f"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Set-Cookie", "a=b; Path=/; Domain=fn.test")
	}))
	path := "/" + tenant.Name + "/page"
	trigger := createTrigger(t, tenant.Name, "page", "f", path)
	r := start(t, withTenantDomain)
	assert.Equal(t, "a=b; Path=/; Domain=fn.test", r.await(t, path, http.StatusOK).header.Get("Set-Cookie"))

	r.shown(t, tenant, "triggers", written(annotateTrigger(t, trigger, "fission.io/confined", "true")))
	shared, own := r.get(t, path, "Host", "fn.test").header, r.get(t, "/page", "Host", tenant.Name+".fn.test").header
	assert.Equal(t, "a=b; Path=/"+tenant.Name, shared.Get("Set-Cookie"))
	assert.Equal(t, "sandbox allow-scripts allow-forms allow-popups allow-downloads", shared.Get("Content-Security-Policy"))
	assert.Equal(t, "a=b; Path=/", own.Get("Set-Cookie"))
	assert.NotContains(t, own, "Content-Security-Policy")
}
