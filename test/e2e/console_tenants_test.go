package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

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
	assert.Equal(t, map[string]string{"fission.io/profile": "console", "fission.io/route-prefixes": u.prefix(), "fission-console/stand": "demo"}, namespace.Annotations)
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
	owner.create("secret", "nodejs", says("mine"))
	owner.create("shop", "nodejs", says("shop"), object{"route": chosen})
	owner.expect(http.StatusCreated, "POST /timetriggers", object{"name": "secret", "functionName": "secret", "cron": "@yearly"})
	assert.Equal(t, "mine", owner.invoke("secret"))
	before := owner.remains(t)

	// By the document, so that no route is left out.
	var document struct{ Paths map[string]map[string]any }
	require.NoError(t, json.Unmarshal([]byte(stranger.do("GET /openapi.json", nil, "X-Auth-Token", "").body), &document))
	var tried int
	for path, methods := range document.Paths {
		for method := range methods {
			request := strings.ToUpper(method) + " " + strings.Replace(path, "{name}", "secret", 1)
			body := map[string]any{
				"PUT /functions/secret/code":    object{"code": "x"},
				"PUT /functions/secret/archive": form{"archive": zipped(t, "index.js", "")},
				"PUT /functions/secret/timeout": object{"timeout": 5},
				"PUT /timetriggers/secret":      object{"cron": "@daily"},
			}[request]
			if path != "/auth" && path != "/info" && path != "/openapi.json" {
				stranger.refused(http.StatusUnauthorized, "no token", request, body, "X-Auth-Token", "")
			}
			if strings.Contains(path, "{name}") {
				stranger.refused(http.StatusNotFound, `"secret"`, request, body)
				tried++
			}
		}
	}
	assert.Equal(t, 11, tried)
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
	assert.Equal(t, before, owner.remains(t))

	assert.Equal(t, stranger.prefix()+"/secret", stranger.create("secret", "nodejs", says("theirs"))["route"])
	assert.Equal(t, "theirs", stranger.invoke("secret"))
	assert.Equal(t, "mine", owner.invoke("secret"))
	owner.expect(http.StatusOK, "DELETE /functions/shop", nil)
	stranger.create("shop", "nodejs", says("next"), object{"route": chosen})
}
