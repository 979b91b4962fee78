package console_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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
		{"PUT /functions/f/code", object{"code": "x", "name": "g"}, `name.*renamed`},
		{"PUT /functions/f/code", object{"code": "x", "secret": "A"}, `"secret".* nearest is "secrets"`},
		{"PUT /functions/f/code", object{"code": "x", "cors": object{"origin": "*"}}, `origin.* nearest is "origins"`},
		{"PUT /functions/f/code?traffics=5", object{"code": "x"}, `"traffics".* nearest is "traffic"`},
		{"POST /functions/f/rollback", object{"releases": 1}, `"releases".* nearest is "release"`},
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
	maps.DeleteFunc(document.Paths, func(path string, _ map[string]any) bool { return strings.HasPrefix(path, "/operator/") })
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

	u.expect(http.StatusOK, "PUT /secrets/KEY", object{"value": "v"})
	u.expect(http.StatusOK, "PUT /functions/f/code", object{
		"code": "third", "env": object{"A": "1"}, "secrets": []string{"KEY"}, "memory": "256Mi", "access": "public", "route": "/orders/{id}",
		"cors": object{"origins": []string{"https://app.test"}},
	})
	for _, path := range []string{"/functions/f", "/functions/g"} {
		before := read(path)
		assert.Equal(t, before, u.expect(http.StatusOK, "PUT "+path, before), "nothing changes")
		edited := u.expect(http.StatusOK, "PUT "+path, with(before, object{"timeout": 8}))
		assert.Equal(t, with(before, object{
			"timeout": 8.0, "release": before["release"].(float64) + 1,
			"package": edited["package"], "etag": edited["etag"], "raw": edited["raw"], "updated_at": edited["updated_at"],
		}), edited)
	}

	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "t", "functionName": "f", "cron": "@daily"})
	u.expect(http.StatusOK, "PUT /timetriggers/t", with(read("/timetriggers/t"), object{"function": "g", "cron": "@hourly"}))
	assert.Subset(t, read("/timetriggers/t"), object{"function": "g", "cron": "@hourly"})
	u.expect(http.StatusOK, "PUT /timetriggers/t", with(read("/timetriggers/t"), object{"functionName": "f"}))
	assert.Subset(t, u.expect(http.StatusCreated, "POST /timetriggers", with(read("/timetriggers/t"), object{"name": "copy"})), object{"function": "f", "cron": "@hourly"})
}

func TestBadInputIsRefusedWithItsCauseAndLeavesNothing(t *testing.T) {
	u := startReplica(t).user(t)
	for field, values := range map[string][]any{
		"name":     {nil, "", "Upper", "under_score", "-edge", "edge-", "a.b", "ok\n", strings.Repeat("n", 58), 7},
		"language": {nil, "cobol"},
		"code":     {nil, "", " \n\t", "\uFEFF", "PK\x03\x04", "pass" + "PK\x05\x06"},
		"ttl":      {"0d", "-1h", "99z", "abc", "5", "99999999999999999999d", 5},
		"timeout":  {-1, "soon", 1.5, 3601},
		"methods":  {[]string{"FETCH"}, "GET", make([]object, 1<<20)},
		"route":    {"/", "/a b", "/a/../b", "/a//b", "/a?b", "/{id}/{id}", "/*/a", "/a{id}"},
		"access":   {"open", true},
		"memory":   {"256", "lots", "-1Mi", "1Mi", 256},
		"env":      {"A=1", object{"A": 1}, object{"1A": ""}, object{"A": "\x00"}, object{"PATH": ""}, object{"FISSION_X": ""}, object{"LD_PRELOAD": ""}},
		"secrets":  {"A", []string{"a-b"}, []string{"PORT"}, []string{"UNSET"}},
		"cors": {
			true, object{"credentials": true}, object{"origins": []string{"app.test"}}, object{"origins": []string{"https://app.test/a"}},
			object{"origins": []string{"*"}, "credentials": true}, object{"origins": []string{"*"}, "headers": []string{"A, B"}},
		},
		"entrypoint": {"a b", strings.Repeat("e", 257)},
	} {
		for _, value := range values {
			u.refused(http.StatusBadRequest, field, "POST /functions", with(function("f"), object{field: value}))
		}
	}
	for body, cause := range map[string]string{"": "JSON object", "{": "JSON object", "[]": "JSON object", "{\"name\": \"\xff\"}": "UTF-8", strings.Repeat("[", 1<<20): "JSON object"} {
		u.refused(http.StatusBadRequest, cause, "POST /functions", body)
	}
	u.refused(http.StatusBadRequest, "archive", "POST /functions", upload{fields: form{"name", "f", "language", "python"}})
	u.refused(http.StatusBadRequest, "language", "POST /functions", form{"name", "f"})
	u.refused(http.StatusBadRequest, "environment", "POST /functions", form{"name", "f", "environment", "nowhere"})
	u.refused(http.StatusBadRequest, "timeout", "POST /functions", form{"name", "f", "language", "python", "timeout", "soon"})
	u.refused(http.StatusBadRequest, `write \{id\} in place of :id`, "POST /functions", with(function("f"), object{"route": "/orders/:id"}))
	u.refused(http.StatusRequestEntityTooLarge, "env", "POST /functions", with(function("f"), object{"env": object{"A": strings.Repeat("x", 16<<10)}}))
	u.refused(http.StatusBadRequest, "traffic", "POST /functions?traffic=10", function("f"))
	u.refused(http.StatusBadRequest, "code", "PUT /functions/f", object{"language": "python"})
	u.refused(http.StatusBadRequest, "name", "PUT /functions/Upper", object{"language": "python", "code": hello})
	u.with("If-Match", "").refused(http.StatusBadRequest, "If-Match", "PUT /functions/f", function("f"))
	u.with("If-None-Match", `"a"`).refused(http.StatusBadRequest, "If-None-Match", "PUT /functions/f", function("f"))
	// The API server refuses this one, after the release was loaded.
	u.refused(http.StatusBadRequest, "router keeps", "POST /functions", with(function("f"), object{"route": "/readyz"}))
	for _, size := range []int{1<<20 + 1, 7 << 20} {
		u.refused(http.StatusRequestEntityTooLarge, "1048576", "POST /functions", with(function("f"), object{"code": strings.Repeat("#", size)}))
	}
	assert.Empty(t, u.stored(t))

	// As Windows tools save it.
	content, _ := encode(t, function("f"))
	u.expect(http.StatusCreated, "POST /functions", "\uFEFF"+string(content)+"\r\n")
	u.refused(http.StatusConflict, "taken", "POST /functions", with(function("f"), object{"language": "nodejs"}))
	u.refused(http.StatusConflict, "route", "POST /functions", with(function("g"), object{"language": "nodejs", "route": u.prefix() + "/f"}))
	u.refused(http.StatusBadRequest, "code", "PUT /functions/f/code", object{"code": " "})
	u.refused(http.StatusRequestEntityTooLarge, "1048576", "PUT /functions/f/code", object{"code": strings.Repeat("#", 1<<20+1)})
	u.refused(http.StatusBadRequest, "archive", "PUT /functions/f/archive", object{})
	u.refused(http.StatusBadRequest, "timeout", "PUT /functions/f/timeout", object{"timeout": 0})
	u.refused(http.StatusBadRequest, "traffic", "PUT /functions/f/code?traffic=101", object{"code": "new"})
	for _, split := range []object{{"release": 1}, {"release": 1, "percent": nil}, {"release": 1, "percent": 101}} {
		u.refused(http.StatusBadRequest, "percent", "PUT /functions/f/traffic", split)
	}
	u.refused(http.StatusNotFound, "release", "GET /functions/f/releases/first", nil)
	u.refused(http.StatusBadRequest, "tail", "GET /functions/f/logs?tail=many", nil)
	u.refused(http.StatusNotFound, "no such route", "GET /nowhere", nil)
	u.refused(http.StatusNotFound, `\.\.`, "GET /functions/..%2Ff", nil)
	u.refused(http.StatusMethodNotAllowed, "DELETE, GET", "PATCH /functions/f", nil)
	_, header := u.send("GET /auth", nil)
	assert.Equal(t, "POST", header.Get("Allow"))
	assert.Equal(t, hello, u.expect(http.StatusOK, "GET /functions/f", nil)["code"])
	assert.Equal(t, []string{"functions/f runs f-pkg", "environments/python-env", "packages/f-pkg of f", "httptriggers/f-route of f"}, u.stored(t))
}

func TestHarmfulArchivesAreRefused(t *testing.T) {
	u := startReplica(t, func(r *replica) { r.cfg.MaxArchiveSize, r.cfg.MaxUnpackedSize = "100Ki", "100Ki" }).user(t)
	u.create("f")
	before := u.stored(t)

	var linked bytes.Buffer
	writer := zip.NewWriter(&linked)
	header := &zip.FileHeader{Name: "main.py"}
	header.SetMode(fs.ModeSymlink | 0o777)
	_, err := writer.CreateHeader(header)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	noise := make([]byte, 110<<10)
	_, _ = rand.Read(noise)

	for _, bad := range []struct {
		status  int
		cause   string
		archive []byte
	}{
		{http.StatusRequestEntityTooLarge, "unpack", zipped(t, "main.py", strings.Repeat("#", 50<<20))},
		{http.StatusRequestEntityTooLarge, "unpack", zipped(t, "main.py", strings.Repeat("#", 100<<10+1))},
		{http.StatusRequestEntityTooLarge, "limit", zipped(t, "main.py", string(noise))},
		{http.StatusRequestEntityTooLarge, "102400", make([]byte, 3<<20)},
		{http.StatusBadRequest, `\.\./main\.py`, zipped(t, "../main.py", "")},
		{http.StatusBadRequest, `/tmp/main\.py`, zipped(t, "/tmp/main.py", "")},
		{http.StatusBadRequest, "link", linked.Bytes()},
		{http.StatusBadRequest, "zip", []byte(hello)},
	} {
		u.refused(bad.status, bad.cause, "POST /functions", upload{form{"name", "g", "language", "python"}, bad.archive})
		u.refused(bad.status, bad.cause, "PUT /functions/f/archive", upload{form{"language", "python"}, bad.archive})
		u.refused(bad.status, bad.cause, "POST /ai/lint-archive", upload{form{"language", "python"}, bad.archive})
	}
	assert.Equal(t, before, u.stored(t))
}
