package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestConsoleRunsFiveLanguagesFromCodeAndFromZips(t *testing.T) {
	t.Parallel()
	for language, l := range map[string]struct{ code, file, entrypoint, broken, complaint string }{
		"python": {`def main(event, context): return "%s"`, "app.py", "app.main", "import os\ndef main(:", "SyntaxError"},
		"nodejs": {`module.exports = async function(ctx) { return { status: 200, body: "%s" }; }`, "index.js", "", `require("left-out");`, "Cannot find module 'left-out'"},
		"php":    {`<?php function handler($context) { $context['response']->getBody()->write("%s"); }`, "app.php", "app.php::handler", "<?php\nfunction (", "ParseError: Unclosed '('"},
		"ruby":   {"def handler\n  \"%s\"\nend", "app.rb", "app.handler", "raise 'not today'", "not today"},
		"go": {
			"package main\nimport \"net/http\"\nfunc Handler(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(\"%s\")) }", "app.go", "Handler",
			"package main\nimport \"net/http\"\nfunc Handler(http.ResponseWriter, *http.Request) { nowhere() }", ":3:52: undefined: nowhere",
		},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			origins := replicas(t)
			u := newUser(t).at(origins[0])
			other := u.at(origins[1])
			says := func(word string) string { return fmt.Sprintf(l.code, word) }

			u.create("code", language, says("hello world"))
			u.expect(http.StatusCreated, "POST /functions", form{
				"name": "zip", "language": language, "entrypoint": l.entrypoint, "archive": zipped(t, l.file, says("zipped"), "README", "hi"),
			})
			assert.Equal(t, "hello world", other.invoke("code"))
			confined := u.operator().podOf("code").Spec.Containers[0].SecurityContext
			assert.Equal(t, "ALL RuntimeDefault", fmt.Sprint(confined.Capabilities.Drop[0], " ", confined.SeccompProfile.Type))
			u.expect(http.StatusOK, "PUT /functions/code/code", object{"code": says("second")})
			assert.Equal(t, "second", other.invoke("code"), "the very next call, at another replica")

			direct := "GET /fn" + u.prefix() + "/zip"
			assert.Equal(t, reply{http.StatusOK, "zipped"}, other.do(direct, nil).reply)
			u.expect(http.StatusOK, "PUT /functions/zip/archive", form{"archive": zipped(t, l.file, says("again"))})
			assert.Equal(t, reply{http.StatusOK, "again"}, other.do(direct, nil).reply)

			u.expect(http.StatusOK, "PUT /functions/code/code", object{"code": l.broken})
			outcome := other.expect(http.StatusOK, "POST /functions/code/invoke", nil)
			assert.EqualValues(t, http.StatusInternalServerError, outcome["status"])
			assert.Contains(t, outcome["response_raw"], l.complaint, "neither the old code nor a timeout")
			assert.NotContains(t, outcome["response_raw"], "fetcher")
			other.refused(http.StatusInternalServerError, l.complaint, "GET /fn"+u.prefix()+"/code", nil)
			eventually(t, func(c *assert.CollectT) {
				described := u.expect(http.StatusOK, "GET /functions/code", nil)
				assert.Equal(c, "failed", described["state"])
				assert.Contains(c, described["error"], l.complaint)
			})

			u.expect(http.StatusOK, "DELETE /functions/code", nil)
			assert.Equal(t, []string{language + "-env"}, u.names("environments"), "another function uses it")
			u.expect(http.StatusOK, "DELETE /functions/zip", nil)
			other.refused(http.StatusNotFound, "route", direct, nil)
			assert.Empty(t, u.remains(t))
			u.operator().awaitPods("", 0)
		})
	}
}

func TestConsoleRepliesHaveTheSpecifiedFields(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, resource := range []string{"functions", "environments", "packages", "httptriggers", "timetriggers"} {
		assert.JSONEq(t, "[]", u.do("GET /"+resource, nil).body)
	}
	route := u.prefix() + "/plain"
	assert.Equal(t, object{"name": "plain", "package": "plain-pkg", "httptrigger": "plain-route", "route": route, "expires_at": nil},
		u.create("plain", "python", helloPython, object{"ttl": nil, "route": "", "timeout": 0}))
	described := u.expect(http.StatusOK, "GET /functions/plain", nil)
	assert.Subset(t, described, object{
		"name": "plain", "namespace": u.namespace, "environment": "python-env", "package": "plain-pkg", "entrypoint": "main.main", "timeout": 60.0,
		"code": helloPython, "source_type": "code", "archive_filename": "", "route": route, "methods": []any{"GET"}, "updated_at": described["created_at"],
	})
	assert.Equal(t, "Function", described["raw"].(object)["kind"])
	_, err := time.Parse(time.RFC3339, described["created_at"].(string))
	assert.NoError(t, err)
	for resource, name := range map[string]string{"functions": "plain", "environments": "python-env", "packages": "plain-pkg", "httptriggers": "plain-route"} {
		assert.Equal(t, []string{name}, u.names(resource))
	}

	longest, chosen := strings.Repeat("n", 57), "/"+u.namespace+"/chosen"
	assert.Subset(t, u.expect(http.StatusCreated, "POST /functions", form{
		"name": longest, "environment": "python-env", "entrypoint": "app.run", "route": chosen, "methods": "post, PUT", "timeout": "7", "ttl": "2d",
		"archive": zipped(t, "app.py", "def run(): return 'ran'\ndef other(): return 'other'"),
	}), object{"name": longest, "namespace": u.namespace, "environment": "python-env", "route": chosen, "source_type": "archive"})
	described = u.expect(http.StatusOK, "GET /functions/"+longest, nil)
	assert.Subset(t, described, object{
		"entrypoint": "app.run", "timeout": 7.0, "code": "", "source_type": "archive", "archive_filename": "upload.zip", "methods": []any{"POST", "PUT"},
	})
	expires, err := time.Parse(time.RFC3339, described["expires_at"].(string))
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(48*time.Hour), expires, patience)

	assert.Equal(t, object{"updated": true, "timeout": 9.0},
		u.expect(http.StatusOK, "PUT /functions/"+longest+"/timeout", object{"timeout": 9, "entrypoint": "app.other"}))
	assert.Equal(t, "other", u.invoke(longest))
	updated := u.expect(http.StatusOK, "PUT /functions/"+longest+"/archive", form{"archive": zipped(t, "app.py", "")})
	assert.Regexp(t, "^n{52}-pkg-[a-z0-9]{6}$", updated["package"], "shortened to stay valid")

	// Far over the limit of a literal.
	large := "def main(): return 'large'\n#"
	large += strings.Repeat("é", (1<<20-len(large))/2)
	updated = u.expect(http.StatusOK, "PUT /functions/plain/code", object{"code": large, "timeout": 30})
	assert.Equal(t, true, updated["updated"])
	assert.Regexp(t, "^plain-pkg-[a-z0-9]{6}$", updated["package"])
	assert.Equal(t, "large", u.invoke("plain"))
	described = u.expect(http.StatusOK, "GET /functions/plain", nil)
	assert.True(t, described["code"] == large, "the code comes back from storage") //nolint:testifylint // A diff would be megabytes.
	assert.EqualValues(t, 30, described["timeout"])
	assert.Greater(t, described["updated_at"], described["created_at"])
	assert.Len(t, u.names("packages"), 2, "the old ones are gone")

	assert.Equal(t, object{"deleted": true, "name": "plain", "package": updated["package"]}, u.expect(http.StatusOK, "DELETE /functions/plain", nil))
	u.refused(http.StatusNotFound, `no function "plain"`, "DELETE /functions/plain", nil)
}

func TestConsoleNamesTheCauseOfBadInputAndKeepsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for field, values := range map[string][]any{
		"name":       {nil, "", "Upper", "under_score", "-edge", "edge-", "a.b", "ok\n", strings.Repeat("n", 58), 7},
		"language":   {nil, "cobol"},
		"code":       {nil, "", " \n\t", "\uFEFF", "PK\x03\x04", "pass" + "PK\x05\x06"},
		"ttl":        {"0d", "-1h", "99z", "abc", "5", "99999999999999999999d", 5},
		"timeout":    {-1, "soon", 1.5, 3601},
		"methods":    {[]string{"FETCH"}, "GET", make([]object, 1<<20)},
		"route":      {"/", "/a b", "/a/../b", "/a//b", "/{id}", "/a?b"},
		"entrypoint": {"a b", strings.Repeat("e", 257)},
	} {
		for _, value := range values {
			u.refused(http.StatusBadRequest, field, "POST /functions", function("f", "python", helloPython, object{field: value}))
		}
	}
	for body, cause := range map[string]string{"": "JSON object", "{": "JSON object", "[]": "JSON object", "{\"name\": \"\xff\"}": "UTF-8", strings.Repeat("[", 1<<20): "JSON object"} {
		u.refused(http.StatusBadRequest, cause, "POST /functions", body)
	}
	archive := zipped(t, "main.py", helloPython)
	u.refused(http.StatusBadRequest, "archive", "POST /functions", form{"name": "f", "language": "python"})
	u.refused(http.StatusBadRequest, "language", "POST /functions", form{"name": "f", "archive": archive})
	u.refused(http.StatusBadRequest, "environment", "POST /functions", form{"name": "f", "environment": "nowhere", "archive": archive})
	u.refused(http.StatusBadRequest, "timeout", "POST /functions", form{"name": "f", "language": "python", "timeout": "soon", "archive": archive})
	// The API server refuses this one, after the Environment and the Package were made.
	u.refused(http.StatusBadRequest, "relativeurl", "POST /functions", function("f", "python", helloPython, object{"route": "/readyz"}))
	u.refused(http.StatusRequestEntityTooLarge, "1048576", "POST /functions", function("f", "python", strings.Repeat("#", 1<<20+1)))
	u.refused(http.StatusRequestEntityTooLarge, "1048576", "POST /functions", function("f", "python", strings.Repeat("#", 7<<20)))
	assert.Empty(t, u.remains(t))

	// As Windows tools save it.
	content, _ := encode(t, function("f", "python", helloPython))
	u.expect(http.StatusCreated, "POST /functions", "\uFEFF"+string(content)+"\r\n")
	u.refused(http.StatusConflict, "taken", "POST /functions", function("f", "nodejs", echo))
	u.refused(http.StatusConflict, "route", "POST /functions", function("g", "nodejs", echo, object{"route": u.prefix() + "/f"}))
	u.refused(http.StatusBadRequest, "code", "PUT /functions/f/code", object{"code": " "})
	u.refused(http.StatusRequestEntityTooLarge, "1048576", "PUT /functions/f/code", object{"code": strings.Repeat("#", 1<<20+1)})
	u.refused(http.StatusBadRequest, "archive", "PUT /functions/f/archive", object{})
	u.refused(http.StatusBadRequest, "timeout", "PUT /functions/f/timeout", object{"timeout": 0})
	u.refused(http.StatusBadRequest, "tail", "GET /functions/f/logs?tail=many", nil)
	u.refused(http.StatusNotFound, "no such route", "GET /nowhere", nil)
	u.refused(http.StatusNotFound, "..", "GET /functions/..%2Ff", nil)
	u.refused(http.StatusMethodNotAllowed, "DELETE, GET", "PATCH /functions/f", nil)
	assert.Equal(t, "POST", u.do("GET /auth", nil).header.Get("Allow"))
	assert.Equal(t, helloPython, u.expect(http.StatusOK, "GET /functions/f", nil)["code"])
	assert.ElementsMatch(t, []string{"functions/f", "packages/f-pkg", "httptriggers/f-route", "environments/python-env"}, u.remains(t))
}

type echoed struct {
	Method, URL string
	Headers     map[string]string
	Body        any
}

func TestConsoleCallsReachTheFunctionAsSentButWithoutTheToken(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	route := "/fn" + u.create("echo", "nodejs", echo, object{"methods": []string{"GET", "PATCH"}, "timeout": 3})["route"].(string)

	outcome := u.expect(http.StatusOK, "POST /functions/echo/invoke?status=418", `{"a": 1}`)
	assert.EqualValues(t, http.StatusTeapot, outcome["status"], "whatever its own status or methods")
	assert.Positive(t, outcome["latency_ms"])
	var seen echoed
	require.NoError(t, json.Unmarshal([]byte(outcome["response_raw"].(string)), &seen))
	assert.Equal(t, echoed{"POST", "/?status=418", seen.Headers, object{"a": 1.0}}, seen)
	assert.NotContains(t, outcome["response_raw"], u.token)

	got := u.do("PATCH "+route+"?status=503&x=%2F", object{"b": 2}, "Authorization", "Bearer "+u.token, "X_Auth_Token", u.token, "X-Yours", "passed",
		"X-Fission-Function-Name", "forged")
	assert.Equal(t, http.StatusServiceUnavailable, got.status)
	assert.Equal(t, "kept", got.header.Get("X-Mine"))
	assert.Contains(t, got.header.Get("Content-Security-Policy"), "sandbox")
	require.NoError(t, json.Unmarshal([]byte(got.body), &seen))
	assert.Equal(t, echoed{"PATCH", "/?status=503&x=%2F", seen.Headers, object{"b": 2.0}}, seen)
	assert.Subset(t, seen.Headers, map[string]string{"x-yours": "passed", "x-fission-function-name": "echo"})
	assert.NotContains(t, got.body, u.token)

	assert.Equal(t, http.StatusOK, u.do("GET "+route, nil, "X-Auth-Token", "", "Authorization", "bearer "+u.token).status)
	u.refused(http.StatusUnauthorized, "no token", "GET "+route, nil, "X-Auth-Token", "")
	u.refused(http.StatusMethodNotAllowed, "GET, PATCH", "DELETE "+route, nil)
	u.refused(http.StatusNotFound, "route", "GET "+route+"/below", nil)
	u.refused(http.StatusRequestEntityTooLarge, "limit", "PATCH "+route, strings.Repeat("x", 6<<20+1))
	u.refused(http.StatusBadGateway, "timed out after 3 s", "POST /functions/echo/invoke?wait=9000", nil)

	var last object
	eventually(t, func(c *assert.CollectT) {
		lines := u.expect(http.StatusOK, "GET /functions/echo/logs?tail=3", nil)["lines"].([]any)
		require.Len(c, lines, 3)
		assert.Equal(c, "called with PATCH", lines[0].(object)["text"])
		last = lines[2].(object)
	})
	assert.Equal(t, u.operator().pods(t, "functionName=echo")[0].Name, last["pod"])
	assert.Empty(t, u.expect(http.StatusOK, "GET /functions/echo/logs?after="+last["time"].(string), nil)["lines"])

	u.operator().patch("function/echo", `{"spec": {"requestsPerPod": 1, "functionTimeout": 60}}`)
	eventually(t, func(c *assert.CollectT) {
		var callers sync.WaitGroup
		for range 2 {
			callers.Go(func() { _, _ = u.try("GET "+route+"?wait=2000", nil) })
		}
		callers.Wait()
		pods := map[any]bool{}
		for _, line := range u.expect(http.StatusOK, "GET /functions/echo/logs?after="+last["time"].(string), nil)["lines"].([]any) {
			pods[line.(object)["pod"]] = true
		}
		assert.Greater(c, len(pods), 1, "the logs of all its pods")
	})

	cutOff := u.at(newSpare(t, "ROUTER_INTERNAL_URL=http://"+harness.FreeAddress(t)).origin)
	cutOff.refused(http.StatusBadGateway, "the router cannot be reached", "POST /functions/echo/invoke", nil)
	cutOff.refused(http.StatusBadGateway, "parser", "POST /ai/lint-archive", form{"archive": zipped(t, "a.py", "")})
}

func TestConsoleSchedulesCalls(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.create("f", "nodejs", recorder)
	u.create("g", "nodejs", says("g"))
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
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, u.do("GET /fn"+u.prefix()+"/f?report=1", nil).body, "tick")
	})

	for field, values := range map[string][]string{
		"name": {"", "Bad_Name"}, "functionName": {""}, "cron": {"", "often", "61 * * * *", "0 0 30 2 *"}, "method": {"FETCH"}, "subpath": {"/../other"},
	} {
		for _, value := range values {
			fields := object{"name": "new", "functionName": "f", "cron": "@daily"}
			fields[field] = value
			u.refused(http.StatusBadRequest, field, "POST /timetriggers", fields)
		}
	}
	u.refused(http.StatusNotFound, "function", "POST /timetriggers", object{"name": "new", "functionName": "none", "cron": "@daily"})
	u.refused(http.StatusConflict, "taken", "POST /timetriggers", object{"name": "tick", "functionName": "f", "cron": "@daily"})
	u.refused(http.StatusBadRequest, "cron", "PUT /timetriggers/tick", object{"cron": "often"})
	u.refused(http.StatusBadRequest, "renamed", "PUT /timetriggers/tick", object{"name": "tock"})

	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "daily", "functionName": "g", "cron": "@daily", "method": "GET"})
	assert.Equal(t, object{"deleted": true, "name": "tick"}, u.expect(http.StatusOK, "DELETE /timetriggers/tick", nil))
	u.refused(http.StatusNotFound, "time trigger", "DELETE /timetriggers/tick", nil)
	u.expect(http.StatusOK, "DELETE /functions/g", nil)
	assert.Empty(t, u.names("timetriggers"), "they go with their function")
}
