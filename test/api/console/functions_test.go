package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRepliesHaveTheSpecifiedFields(t *testing.T) {
	clock := newTimeline()
	u := startReplica(t, clock.use).user(t)
	for _, resource := range []string{"functions", "environments", "packages", "httptriggers", "timetriggers"} {
		assert.JSONEq(t, "[]", u.do("GET /"+resource, nil).body)
	}
	route := u.prefix() + "/plain"
	assert.Equal(t, object{
		"name": "plain", "package": "plain-pkg", "httptrigger": "plain-route", "route": route, "expires_at": nil,
		"url": u.callURL() + route, "release": 1.0, "state": "live",
	}, u.expect(http.StatusCreated, "POST /functions", with(function("plain"), object{"ttl": nil, "route": "", "timeout": 0})))
	described := u.expect(http.StatusOK, "GET /functions/plain", nil)
	assert.Subset(t, described, object{
		"name": "plain", "namespace": u.namespace, "environment": "python-env", "package": "plain-pkg", "entrypoint": "main.main", "timeout": 60.0,
		"code": hello, "source_type": "code", "archive_filename": "", "route": route, "methods": []any{"GET"}, "updated_at": described["created_at"],
		"access": "private", "url": u.callURL() + route, "cors": nil, "env": object{}, "secrets": []any{}, "release": 1.0, "state": "ready",
	})
	assert.Equal(t, "Function", described["raw"].(object)["kind"])
	_, err := time.Parse(time.RFC3339, described["created_at"].(string))
	assert.NoError(t, err)
	for resource, name := range map[string]string{"functions": "plain", "environments": "python-env", "packages": "plain-pkg", "httptriggers": "plain-route"} {
		assert.Equal(t, []string{name}, u.names(resource))
	}

	longest, chosen := strings.Repeat("n", 57), "/"+u.namespace+"/chosen"
	assert.Subset(t, u.expect(http.StatusCreated, "POST /functions", form{
		"name", longest, "environment", "python-env", "entrypoint", "app.run", "route", chosen, "methods", "post, PUT", "timeout", "7", "ttl", "2d",
	}), object{"name": longest, "namespace": u.namespace, "environment": "python-env", "route": chosen, "source_type": "archive"})
	described = u.expect(http.StatusOK, "GET /functions/"+longest, nil)
	assert.Subset(t, described, object{
		"entrypoint": "app.run", "timeout": 7.0, "code": "", "source_type": "archive", "archive_filename": "code.zip", "methods": []any{"POST", "PUT"},
	})
	expires, err := time.Parse(time.RFC3339, described["expires_at"].(string))
	require.NoError(t, err)
	assert.WithinDuration(t, clock.Now().Add(48*time.Hour), expires, time.Second)

	assert.Equal(t, object{"updated": true, "timeout": 9.0, "url": u.callURL() + chosen, "release": 2.0, "state": "live"},
		u.expect(http.StatusOK, "PUT /functions/"+longest+"/timeout", object{"timeout": 9, "entrypoint": "app.other"}))
	updated := u.expect(http.StatusOK, "PUT /functions/"+longest+"/archive", form{})
	assert.Regexp(t, "^n{52}-pkg-[a-z0-9]{6}$", updated["package"], "shortened to stay valid")

	clock.Step(10 * time.Minute)
	updated = u.expect(http.StatusOK, "PUT /functions/plain/code", object{"code": "new", "timeout": 30})
	assert.Equal(t, true, updated["updated"])
	assert.Regexp(t, "^plain-pkg-[a-z0-9]{6}$", updated["package"])
	described = u.expect(http.StatusOK, "GET /functions/plain", nil)
	assert.EqualValues(t, 30, described["timeout"])
	assert.Greater(t, described["updated_at"], described["created_at"])
	assert.Len(t, u.names("packages"), 2, "kept releases are not listed")

	assert.Equal(t, object{"deleted": true, "name": "plain", "package": updated["package"]}, u.expect(http.StatusOK, "DELETE /functions/plain", nil))
	u.refused(http.StatusNotFound, `no function "plain"`, "DELETE /functions/plain", nil)
}

func TestSchedules(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	u.create("g")
	made := u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "tick", "functionName": "g", "cron": "0 3 * * *"})
	wanted := object{"name": "tick", "namespace": u.namespace, "cron": "0 3 * * *", "method": "POST", "subpath": "/", "function": "g"}
	assert.Subset(t, made, wanted)
	assert.Equal(t, "TimeTrigger", made["raw"].(object)["kind"])
	assert.Regexp(t, `^\[(\S+T03:00:00Z ?){3}\]$`, fmt.Sprint(made["next_runs"]))
	assert.Subset(t, u.expect(http.StatusOK, "GET /timetriggers/tick", nil), wanted)
	assert.Equal(t, []string{"tick"}, u.names("timetriggers"))

	u.expect(http.StatusOK, "PUT /timetriggers/tick", object{"functionName": "f", "method": "put", "subpath": "/x"})
	updated := u.expect(http.StatusOK, "PUT /timetriggers/tick", object{"cron": "@every 1s"})
	assert.Equal(t, true, updated["updated"])
	assert.Subset(t, updated["trigger"], object{"cron": "@every 1s", "method": "PUT", "subpath": "/x", "function": "f"})

	for field, values := range map[string][]string{
		"name": {"", "Bad_Name"}, "functionName": {""}, "cron": {"", "often", "61 * * * *", "0 0 30 2 *"}, "method": {"FETCH"}, "subpath": {"/../other"},
	} {
		for _, value := range values {
			u.refused(http.StatusBadRequest, field, "POST /timetriggers", with(schedule("new", "f"), object{field: value}))
		}
	}
	u.refused(http.StatusNotFound, "function", "POST /timetriggers", schedule("new", "none"))
	u.refused(http.StatusConflict, "taken", "POST /timetriggers", schedule("tick", "f"))
	u.refused(http.StatusBadRequest, "cron", "PUT /timetriggers/tick", object{"cron": "often"})
	u.refused(http.StatusBadRequest, "renamed", "PUT /timetriggers/tick", object{"name": "tock"})

	u.expect(http.StatusCreated, "POST /timetriggers", with(schedule("daily", "g"), object{"method": "GET"}))
	assert.Equal(t, object{"deleted": true, "name": "tick"}, u.expect(http.StatusOK, "DELETE /timetriggers/tick", nil))
	u.refused(http.StatusNotFound, "time trigger", "DELETE /timetriggers/tick", nil)
	u.expect(http.StatusOK, "DELETE /functions/g", nil)
	assert.Empty(t, u.names("timetriggers"), "they go with their function")
}
