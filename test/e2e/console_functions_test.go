package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

			refusal := u.expect(http.StatusUnprocessableEntity, "PUT /functions/code/code", object{"code": l.broken})["error"]
			assert.Contains(t, refusal, l.complaint)
			assert.NotContains(t, refusal, "/userfunc")
			assert.Equal(t, "second", other.invoke("code"))
			assert.Subset(t, u.expect(http.StatusOK, "GET /functions/code", nil), object{"state": "ready", "release": 2.0, "code": says("second")})

			u.expect(http.StatusOK, "DELETE /functions/code", nil)
			assert.Equal(t, []string{language + "-env"}, u.names("environments"), "another function uses it")
			u.expect(http.StatusOK, "DELETE /functions/zip", nil)
			other.refused(http.StatusNotFound, "route", direct, nil)
			assert.Empty(t, u.remains(t))
			u.operator().awaitPods("", 0)
		})
	}
}

func TestAnInvokedFunctionSeesItsCallersURLAndRequestID(t *testing.T) {
	t.Parallel()
	origin := replicas(t)[0]
	u := newUser(t).at(origin)
	u.create("f", "python", "from flask import request\ndef main(): return request.url + ' ' + request.headers['X-Fission-Request-Id']")
	outcome := u.expect(http.StatusOK, "POST /functions/f/invoke?a=1", nil)
	assert.Equal(t, fmt.Sprint(origin, "/console/api/functions/f/invoke?a=1 ", outcome["request_id"]), outcome["response_raw"])
}

func TestConsoleRunsLargeCodeAndANewEntryPoint(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	name := strings.Repeat("n", 57)
	u.expect(http.StatusCreated, "POST /functions", form{
		"name": name, "language": "python", "entrypoint": "app.run", "archive": zipped(t, "app.py", "def run(): return 'ran'\ndef other(): return 'other'"),
	})
	u.expect(http.StatusOK, "PUT /functions/"+name+"/timeout", object{"timeout": 9, "entrypoint": "app.other"})
	assert.Equal(t, "other", u.invoke(name))

	// Far over the limit of a literal.
	large := "def main(): return 'large'\n#"
	large += strings.Repeat("é", (1<<20-len(large))/2)
	u.expect(http.StatusOK, "PUT /functions/"+name+"/code", object{"code": large, "entrypoint": "main.main"})
	assert.Equal(t, "large", u.invoke(name))
	described := u.expect(http.StatusOK, "GET /functions/"+name, nil)
	assert.True(t, described["code"] == large, "the code comes back from storage") //nolint:testifylint // A diff would be megabytes.
}

// The console learns of neither deletion from a request.
func TestAConsoleFunctionsPartsAndPodsGoWithIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.create("f", "python", helloPython)
	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "t", "functionName": "f", "cron": "@daily"})
	assert.Equal(t, "hello world", u.invoke("f"))
	u.operator().kubectl("delete", "function", "f")
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"environments/python-env"}, u.remains(c), "Kubernetes collects all but the shared Environment")
	})

	u.create("g", "python", helloPython, object{"ttl": "0.05m", "route": "/" + u.namespace})
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, u.remains(c), "once the TTL has run out") })
	u.operator().awaitPods("", 0)
}

// Kubernetes' own count lags behind each deletion.
func TestConsoleUsesAllOfAQuotaThatKubernetesEnforces(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.names("functions")
	u.setQuota("count/functions.fission.io=1", "functions", "1")
	for range 2 {
		u.create("f", "python", helloPython)
		u.refused(http.StatusForbidden, "functions is used up: the limit is 1", "POST /functions", function("g", "python", helloPython))
		u.expect(http.StatusOK, "DELETE /functions/f", nil)
	}
}

// setQuota acts as the operator, and waits until the usage shows that limit.
func (u *user) setQuota(quota, line, limit string) {
	u.t.Helper()
	u.operator().kubectl("annotate", "--overwrite", "namespace", u.namespace, "fission.io/quota="+quota)
	eventually(u.t, func(c *assert.CollectT) {
		assert.Equal(c, limit, read[struct{ Quota map[string]object }](c, u, "/usage").Quota[line]["limit"])
	})
}

func TestAConsoleDeployThatGetsNoPodNamesTheQuota(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.names("functions")
	u.setQuota("pods=0", "pods", "0")
	u.refused(http.StatusForbidden, "limited: pods=0", "POST /functions", function("f", "python", helloPython))
	assert.Empty(t, u.names("functions"))
}

func TestAConsoleFunctionsMemoryIsItsPodsLimit(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const allocate = "def main(event): return str(len(b'x' * (int(event['query']['mib']) << 20)) >> 20)"
	route := "GET /fn" + u.create("f", "python", allocate, object{"memory": "256Mi"})["route"].(string)
	assert.Equal(t, reply{http.StatusOK, "180"}, u.do(route+"?mib=180", nil).reply, "more than the default")
	assert.Equal(t, "256Mi", u.operator().podOf("f").Spec.Containers[0].Resources.Limits.Memory().String())
	u.refused(http.StatusBadGateway, "256Mi", route+"?mib=300", nil)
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
		lines := read[object](c, u, "/functions/echo/logs?tail=4")["lines"].([]any)
		require.Len(c, lines, 4)
		assert.Regexp(c, `^\[[0-9a-f-]{36}\] called with PATCH$`, lines[0].(object)["text"])
		assert.Equal(c, u.operator().pods(c, "functionName=echo")[0].Name, lines[0].(object)["pod"])
		last = lines[3].(object)
		assert.Equal(c, "platform", last["source"], "the timeout")
	})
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
}

func TestConsoleSchedulesCalls(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.create("f", "nodejs", recorder)
	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "tick", "functionName": "f", "cron": "0 3 * * *"})
	u.expect(http.StatusOK, "PUT /timetriggers/tick", object{"cron": "@every 1s", "method": "put", "subpath": "/x"})
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, u.do("GET /fn"+u.prefix()+"/f?report=1", nil).body, "tick")
	})
}
