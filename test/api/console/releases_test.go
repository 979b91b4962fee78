package console_test

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRollbackAndSplitChooseAmongReleases(t *testing.T) {
	clock := newTimeline()
	u := startReplica(t, clock.use).user(t)
	call := u.create("f")
	u.refused(http.StatusConflict, "no release before", "POST /functions/f/rollback", nil)
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "second", "env": object{"A": "1"}, "methods": []string{"GET", "PUT"}})
	assert.Subset(t, u.list("GET /functions/f/releases")[0], object{"number": 2.0, "author": u.namespace, "current": true, "env": object{"A": "1"}})
	u.refused(http.StatusNotFound, "no release 9", "POST /functions/f/rollback", object{"release": 9})

	u.hold("f", 1).refuse("KeyError")
	u.refused(http.StatusUnprocessableEntity, "KeyError", "POST /functions/f/rollback", nil)
	assert.Equal(t, "2 live 100, 1 ready", u.releases("f"))
	u.hold("f", 1).accept()
	assert.Subset(t, u.expect(http.StatusOK, "POST /functions/f/rollback", nil), object{"release": 1.0, "state": "live"})
	assert.Subset(t, u.read("f"), object{"code": hello, "env": object{}, "release": 1.0, "methods": []any{"GET", "PUT"}})
	assert.Equal(t, answer{http.StatusOK, u.version("f")}, u.do(call, nil))

	got, header := u.send("PUT /functions/f/code?traffic=10", object{"code": "third"})
	assert.Contains(t, got.body, `"release":3,"state":"live"`)
	assert.Subset(t, u.read("f"), object{"code": hello, "etag": header.Get("ETag")})
	assert.Equal(t, "3 live 10, 2 ready, 1 live 90", u.releases("f"))
	u.refused(http.StatusConflict, "has calls", "DELETE /functions/f/releases/3", nil)
	u.refused(http.StatusBadRequest, "current", "PUT /functions/f/traffic", object{"release": 1, "percent": 50})

	assert.Len(t, u.expect(http.StatusOK, "PUT /functions/f/traffic", object{"release": 2, "percent": 25})["releases"], 3)
	clock.runUntil(t, func(c *assert.CollectT) { u.assertIdle(c) })
	assert.Equal(t, "3 ready, 2 live 25, 1 live 75", u.releases("f"), "the split outlasts the cleanup")
	u.expect(http.StatusOK, "DELETE /functions/f/releases/3", nil)
	u.expect(http.StatusOK, "PUT /functions/f/traffic", object{"release": 2, "percent": 0})
	assert.Equal(t, "2 ready, 1 live 100", u.releases("f"))
	u.expect(http.StatusOK, "PUT /functions/f/traffic", object{"release": 2, "percent": 100})
	assert.Equal(t, "2 live 100, 1 ready", u.releases("f"))
}

func TestStandInsAndKeptReleasesAreInNoListCountOrRoute(t *testing.T) {
	r := startReplica(t)
	u, other := r.user(t), r.user(t)
	u.setQuota(tenantQuota, "functions", 2)
	u.create("f")
	u.expect(http.StatusOK, "PUT /functions/f/code?traffic=50", object{"code": "second"})
	assert.Equal(t, []string{"f"}, u.names("functions"))
	assert.Equal(t, []string{"f-pkg"}, u.names("packages"))
	assert.Len(t, u.list("GET /function-summaries"), 1)
	assert.Contains(t, u.do("GET /usage", nil).body, `"functions":{"used":"1","limit":"2"}`)
	u.create("g")

	standIns, err := u.resource("functions").List(t.Context(), metav1.ListOptions{LabelSelector: standInLabel + "=f"})
	require.NoError(t, err)
	name := standIns.Items[len(standIns.Items)-1].GetName()
	u.refused(http.StatusNotFound, "no function", "POST /timetriggers", schedule("t", name))
	u.refused(http.StatusConflict, "taken", "PUT /functions/"+name, function(name))
	for request, body := range map[string]any{
		"GET *": nil, "DELETE *": nil, "POST */invoke": nil, "GET */timetriggers": nil, "PUT */code": object{"code": "new"},
		"GET */releases": nil, "GET */releases/2": nil, "DELETE */releases/2": nil, "GET */archive": nil, "GET */files?release=2": nil,
		"POST */rollback": nil, "PUT */traffic": object{"release": 2, "percent": 100},
	} {
		u.refused(http.StatusNotFound, "you have no", strings.Replace(request, "*", "/functions/"+name, 1), body)
		other.refused(http.StatusNotFound, "you have no", strings.Replace(request, "*", "/functions/f", 1), body)
	}
}

func TestAReleasesSourceCanBeReadEditedAndDownloaded(t *testing.T) {
	var s storage
	u := startReplica(t, s.serve).user(t)
	texts := func(query string) object {
		found := object{}
		listed := u.expect(http.StatusOK, "GET /functions/f/files"+query, nil)
		for _, entry := range listed["entries"].([]any) {
			name := entry.(object)["name"].(string)
			found[name] = listed["files"].(object)[name]
		}
		return found
	}
	u.create("f")
	assert.Equal(t, object{"main.py": hello}, texts(""))

	u.expect(http.StatusOK, "PUT /functions/f/archive", upload{archive: zipped(t, "logo.png", "\x89PNG")})
	u.expect(http.StatusOK, "PUT /functions/f/files", object{"files": object{"main.py": hello, "lib/old.py": "old"}})
	u.expect(http.StatusOK, "PUT /functions/f/files", object{"files": object{"lib/old.py": nil, "lib/__init__.py": ""}, "timeout": 5})
	assert.Equal(t, object{"logo.png": nil, "main.py": hello, "lib/__init__.py": ""}, texts(""))
	assert.Equal(t, object{"logo.png": nil, "main.py": hello, "lib/old.py": "old"}, texts("?release=3"))
	u.refused(http.StatusBadRequest, "none.py", "PUT /functions/f/files", object{"files": object{"none.py": nil}})
	u.refused(http.StatusBadRequest, `\.\./a\.py`, "PUT /functions/f/files", object{"files": object{"../a.py": ""}})
	u.refused(http.StatusNotFound, "no release 9", "GET /functions/f/archive?release=9", nil)

	sentBack := u.expect(http.StatusOK, "PUT /functions/f/files", u.expect(http.StatusOK, "GET /functions/f/files", nil))
	assert.EqualValues(t, 4, sentBack["release"])
	download := u.do("GET /functions/f/archive", nil)
	assert.EqualValues(t, 4, u.expect(http.StatusOK, "PUT /functions/f/archive", upload{archive: []byte(download.body)})["release"], "it is the same content")

	u.expect(http.StatusOK, "PUT /functions/f/archive", largeUpload(t, 3<<20))
	u.refused(http.StatusRequestEntityTooLarge, "1048576", "GET /functions/f/files", nil)
	u.refused(http.StatusRequestEntityTooLarge, "1048576", "PUT /functions/f/files", object{"files": object{"a.py": ""}})
	for release, want := range map[string][2]string{"1": {"main.py", hello}, "2": {"logo.png", "\x89PNG"}, "5": {"main.go", "package main"}} {
		got, header := u.send("GET /functions/f/archive?release="+release, nil)
		assert.Contains(t, header.Get("Content-Disposition"), "f-"+release+".zip")
		files, err := zip.NewReader(strings.NewReader(got.body), int64(len(got.body)))
		require.NoError(t, err)
		content, err := fs.ReadFile(files, want[0])
		require.NoError(t, err)
		assert.Equal(t, want[1], string(content))
	}
}

func TestSomeSettingsAreChangedAloneAndNeverResetByASlip(t *testing.T) {
	u := startReplica(t).user(t)
	u.expect(http.StatusCreated, "POST /functions", with(function("f"), object{"env": object{"A": "1"}, "route": u.prefix() + "/own"}))
	for _, slip := range []any{"", object{}, object{"access": "public"}} {
		u.refused(http.StatusBadRequest, "whole function.*/f/settings", "PUT /functions/f", slip)
	}
	u.expect(http.StatusOK, "PUT /functions/f/settings", object{"access": "public"})
	got := u.expect(http.StatusOK, "GET /functions/f", nil)
	assert.Subset(t, got, object{"access": "public", "env": object{"A": "1"}, "route": u.prefix() + "/own", "release": 1.0})

	moved := u.expect(http.StatusOK, "PUT /functions/f", with(got, object{"language": "nodejs", "code": "module.exports = () => 1", "entrypoint": ""}))
	assert.Equal(t, "nodejs-env", moved["environment"])
}

func TestTheSameDeployWithAnotherShareMakesNoRelease(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	shares := func(request string, body any) (traffic []any) {
		u.expect(http.StatusOK, request, body)
		var releases []object
		require.NoError(t, json.Unmarshal([]byte(u.do("GET /functions/f/releases", nil).body), &releases))
		for _, release := range releases {
			traffic = append(traffic, release["traffic"])
		}
		return traffic
	}
	trial := object{"code": hello + "# trial"}
	assert.Equal(t, []any{10.0, 90.0}, shares("PUT /functions/f/code?traffic=10", trial))
	assert.Equal(t, []any{50.0, 50.0}, shares("PUT /functions/f/code?traffic=50", trial))
	assert.Equal(t, []any{0.0, 100.0}, shares("PUT /functions/f/code", object{"code": hello}), "the current code again ends the split")
	assert.Equal(t, []any{100.0, 0.0}, shares("PUT /functions/f/code", trial))
}
