package console_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func with(fields object, changes object) object {
	edited := maps.Clone(fields)
	maps.Copy(edited, changes)
	return edited
}

func TestAFieldIsHonouredOrRefusedByName(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "t", "functionName": "f", "cron": "@daily"})
	before := u.expect(http.StatusOK, "GET /functions/f", nil)

	draft := object{"name": "g", "language": "python", "code": hello}
	for _, bad := range []struct {
		request string
		body    any
		pattern string
	}{
		{"POST /functions", with(draft, object{"public": true}), `"public".* nearest`},
		{"POST /functions", with(draft, object{"method": "POST"}), `"method".* nearest is "methods"`},
		{"POST /functions", with(draft, object{"TTL": "1h"}), `"TTL".* nearest is "ttl"`},
		{"POST /functions", with(draft, object{"entry_point": nil}), `"entry_point".* nearest is "entrypoint"`},
		{"POST /functions", with(draft, object{"environment": "nodejs-env"}), `environment.*language`},
		{"POST /functions", with(draft, object{"expires_at": "2001-01-01T00:00:00Z"}), `expires_at.*past`},
		{"POST /functions", `{"name": "g", "name": "h", "language": "python", "code": "x"}`, `name.*twice`},
		{"POST /functions", `{"name": "g", "language": "python", "code": "x", "timeout": 1e999}`, `timeout`},
		{"POST /functions?ttl=1h", draft, `query.*"ttl"`},
		{"POST /functions", form{"name", "g", "language", "python", "method", "POST"}, `"method".* nearest is "methods"`},
		{"POST /functions", form{"name", "g", "language", "python", "code", hello}, `code`},
		{"POST /functions", form{"name", "g", "language", "nodejs", "environment", "python-env"}, `environment.*language`},
		{"PUT /functions/f/code", object{"code": "x", "methods": []string{"POST"}}, `methods.*cannot change`},
		{"PUT /functions/f/code", object{"code": "x", "route": "/elsewhere"}, `route.*cannot change`},
		{"PUT /functions/f/code", object{"code": "x", "ttl": "1h"}, `"ttl"`},
		{"PUT /functions/f/code", object{"code": "x", "expires_at": "2100-01-01T00:00:00Z"}, `expires_at.*cannot change`},
		{"PUT /functions/f/archive", form{"language", "nodejs"}, `language.*cannot change`},
		{"PUT /functions/f/timeout", object{"timeout": 5, "code": "x"}, `code.*cannot change`},
		{"PUT /timetriggers/t", object{"corn": "@hourly"}, `"corn".* nearest is "cron"`},
		{"POST /timetriggers", object{"name": "u", "functionName": "f", "function": "g", "cron": "@daily"}, `function.*functionName`},
		{"POST /ai/lint-archive", form{"lang", "python"}, `"lang".* nearest is "language"`},
		{"POST /auth", object{"token": u.token, "envs": "dev"}, `"envs".* nearest is "env"`},
		{"GET /functions/f/logs?tails=5", nil, `"tails".* nearest is "tail"`},
		{"GET /functions/f/logs?tail=5&tail=6", nil, `tail.*twice`},
		{"GET /functions/f/logs?tail=5;after=x", nil, `query is malformed`},
		{"DELETE /functions/f", object{"dry_run": true}, `"dry_run"`},
	} {
		u.refused(http.StatusBadRequest, bad.pattern, bad.request, bad.body)
	}

	// By the document, so that no route is left out. A function's own query is not the console's.
	var document struct{ Paths map[string]map[string]any }
	require.NoError(t, json.Unmarshal([]byte(u.do("GET /openapi.json", nil).body), &document))
	delete(document.Paths, "/functions/{name}/invoke")
	delete(document.Paths, "/operator/tenants")
	delete(document.Paths, "/ns")
	for path, methods := range document.Paths {
		for method := range methods {
			u.refused(http.StatusBadRequest, `"dry_run"`, strings.ToUpper(method)+" "+strings.Replace(path, "{name}", "f", 1)+"?dry_run=1", nil)
		}
	}
	u.expect(http.StatusOK, "POST /functions/f/invoke?dry_run=1", object{"any": "thing"})
	assert.Equal(t, before, u.expect(http.StatusOK, "GET /functions/f", nil))
	u.refused(http.StatusBadRequest, `"dry_run"`, "DELETE /ns?dry_run=1", nil)
}

func TestWhatAGetReturnsCanBeEditedAndSentBack(t *testing.T) {
	u := startReplica(t).user(t)
	u.expect(http.StatusCreated, "POST /functions", object{"name": "f", "language": "python", "code": hello, "methods": []string{"PUT", "GET"}, "ttl": "1h"})
	read := func(path string) object { return u.expect(http.StatusOK, "GET "+path, nil) }

	u.expect(http.StatusOK, "PUT /functions/f/code", with(read("/functions/f"), object{"code": "second", "timeout": 7}))
	u.expect(http.StatusOK, "PUT /functions/f/timeout", with(read("/functions/f"), object{"entrypoint": "main.other"}))
	f := read("/functions/f")
	assert.Subset(t, f, object{"code": "second", "timeout": 7.0, "entrypoint": "main.other"})

	u.expect(http.StatusCreated, "POST /functions", with(f, object{"name": "g", "route": ""}))
	g := read("/functions/g")
	for _, field := range []string{"code", "timeout", "entrypoint", "methods", "environment", "expires_at"} {
		assert.Equal(t, f[field], g[field], field)
	}
	u.expect(http.StatusOK, "PUT /functions/g/archive", form{"name", "g", "language", "python", "methods", "get,put", "state", "ready"})
	u.expect(http.StatusOK, "PUT /functions/g/timeout", read("/functions/g"))

	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "t", "functionName": "f", "cron": "@daily"})
	u.expect(http.StatusOK, "PUT /timetriggers/t", with(read("/timetriggers/t"), object{"function": "g", "cron": "@hourly"}))
	assert.Subset(t, read("/timetriggers/t"), object{"function": "g", "cron": "@hourly"})
	u.expect(http.StatusOK, "PUT /timetriggers/t", with(read("/timetriggers/t"), object{"functionName": "f"}))
	assert.Subset(t, u.expect(http.StatusCreated, "POST /timetriggers", with(read("/timetriggers/t"), object{"name": "copy"})), object{"function": "f", "cron": "@hourly"})
}
