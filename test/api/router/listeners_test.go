package router_test

import (
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFunctionsAreCalledByNameOnlyUnderASignature(t *testing.T) {
	tenant := cluster.Tenant(t, "router")
	cluster.Grant(t, "default", "router")
	deploy(t, tenant.Name, "f")
	deploy(t, "default", "plain")
	deploy(t, "default", tenant.Name)
	createTrigger(t, tenant.Name, "greedy", "f", "/{all:.*}")
	r := start(t, func(r *replica) { r.Config.Tenancy.StaticNamespaces = []string{"default"} })
	target := "/fission-invoke/" + tenant.Name + "/" + string(tenant.UID) + "/f"
	stock := "/fission-function/" + tenant.Name

	for path, body := range map[string]string{
		"/fission-function/plain":            "default/plain /",
		"/fission-function/plain/a/b?c":      "default/plain /a/b?c",
		"/fission-function/default/plain/a":  "default/plain /a",
		stock:                                "default/" + tenant.Name + " /",
		stock + "/f/a%2Fb":                   tenant.Name + "/f /a%2Fb",
		target:                               tenant.Name + "/f /",
		target + "/../../../default/x/plain": tenant.Name + "/f /../../../default/x/plain",
	} {
		assert.Equal(t, body, r.signed(t, path).body, path)
	}
	for _, path := range []string{"/", "/fission-function/", stock + "/absent", "/fission-invoke/" + tenant.Name + "/earlier-uid/f"} {
		got := r.signed(t, path)
		assert.Equal(t, http.StatusNotFound, got.status, path)
		assert.Equal(t, "router", got.header.Get("X-Fission-Component"), path)
	}
	assert.Equal(t, http.StatusForbidden, r.signed(t, target+"/v2/specialize").status)

	internal := "http://" + r.cfg.InternalAddr + target
	assert.Equal(t, http.StatusUnauthorized, send(t, &http.Transport{}, http.MethodGet, internal, nil).status)
	assert.Equal(t, http.StatusForbidden, send(t, &http.Transport{}, http.MethodOptions, internal, nil,
		"Origin", "https://app.test", "Access-Control-Request-Method", "GET").status)
	assert.Equal(t, http.StatusNotFound, r.get(t, stock+"/f").status)
	assert.Equal(t, http.StatusNotFound, r.get(t, target).status)
	assert.Empty(t, r.get(t, "/router-healthz").body, "no trigger takes the router's own paths")
}

func TestAPortForwardMayCallByNameWhereThatIsTurnedOn(t *testing.T) {
	tenant := cluster.Tenant(t, "router")
	deploy(t, tenant.Name, "f")
	r := start(t, func(r *replica) { r.cfg.PortForwardInvoke = true })
	from := func(ip, path string) int {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(ip)}}
		return send(t, &http.Transport{DialContext: dialer.DialContext}, http.MethodGet, "http://"+r.cfg.PublicAddr+path, nil,
			"X-Forwarded-For", "127.0.0.1").status
	}
	assert.Equal(t, http.StatusOK, from("127.0.0.1", "/fission-function/"+tenant.Name+"/f"))
	assert.Equal(t, http.StatusNotFound, from("127.0.0.6", "/fission-function/"+tenant.Name+"/f"))
	assert.Equal(t, http.StatusNotFound, from("127.0.0.1", "/fission-invoke/"+tenant.Name+"/"+string(tenant.UID)+"/f"))
}

func TestTheRoutersOwnPaths(t *testing.T) {
	r := start(t)
	for _, path := range []string{"/", "/router-healthz", "/readyz", "/_version"} {
		got := r.get(t, path)
		assert.Equal(t, http.StatusOK, got.status, path)
		assert.Equal(t, "nosniff", got.header.Get("X-Content-Type-Options"), path)
		assert.Equal(t, "Origin", got.header.Get("Vary"), path)
		assert.Equal(t, http.StatusMethodNotAllowed, r.call(t, http.MethodPost, path).status, path)
		assert.Equal(t, http.StatusForbidden, r.call(t, http.MethodOptions, path, "Origin", "https://app.test", "Access-Control-Request-Method", "GET").status, path)
	}
	assert.Contains(t, r.get(t, "/_version").body, `"ServerTime"`)
}

func TestLogin(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	createTrigger(t, namespace, "f", "f", "/f")
	r := start(t, func(r *replica) {
		r.cfg.AuthEnabled, r.cfg.AuthPath, r.cfg.AuthTokenLifetime = true, "/auth/login", time.Hour
		r.cfg.AuthUsername, r.cfg.AuthPassword, r.cfg.AuthSigningKey = "admin", "sesame", "signing-key"
		r.cfg.PortForwardInvoke = true
	})
	login := func(body string) answer {
		return send(t, &http.Transport{}, http.MethodPost, "http://"+r.cfg.PublicAddr+"/auth/login", strings.NewReader(body))
	}
	assert.Equal(t, http.StatusBadRequest, login(`{`).status)
	assert.Equal(t, http.StatusUnauthorized, login(`{"username":"admin","password":"sesam"}`).status)
	assert.Equal(t, http.StatusUnauthorized, login(`{"username":"root","password":"sesame"}`).status)
	granted := login(`{"username":"admin","password":"sesame"}`)
	require.Equal(t, http.StatusCreated, granted.status)
	var token fv1.RouterAuthToken
	require.NoError(t, json.Unmarshal([]byte(granted.body), &token))

	for _, path := range []string{"/f", "/_version", "/", "/fission-function/" + namespace + "/f"} {
		assert.Equal(t, http.StatusUnauthorized, r.get(t, path).status, path)
		assert.Equal(t, http.StatusOK, r.get(t, path, "Authorization", token.TokenType+" "+token.AccessToken).status, path)
	}
	assert.Equal(t, http.StatusOK, r.get(t, "/router-healthz").status)
	assert.Equal(t, http.StatusOK, r.signed(t, "/fission-function/"+namespace+"/f").status)

	valid, key := jwt.MapClaims{"exp": time.Now().Add(time.Hour).Unix()}, []byte("signing-key")
	for name, bad := range map[string]struct {
		method jwt.SigningMethod
		claims jwt.MapClaims
		key    any
	}{
		"another key":       {jwt.SigningMethodHS256, valid, []byte("other")},
		"another algorithm": {jwt.SigningMethodHS512, valid, key},
		"unsigned":          {jwt.SigningMethodNone, valid, jwt.UnsafeAllowNoneSignatureType},
		"expired":           {jwt.SigningMethodHS256, jwt.MapClaims{"exp": 1}, key},
		"eternal":           {jwt.SigningMethodHS256, jwt.MapClaims{}, key},
	} {
		signed, err := jwt.NewWithClaims(bad.method, bad.claims).SignedString(bad.key)
		require.NoError(t, err)
		assert.Equal(t, http.StatusUnauthorized, r.get(t, "/f", "Authorization", "Bearer "+signed).status, name)
	}
}
