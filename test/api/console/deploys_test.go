package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestEachDeployRouteSaysHowItsReleaseEnded(t *testing.T) {
	u := startReplica(t).user(t)
	code := func(text string) any { return object{"code": text, "language": "python"} }
	zip := func(text string) any { return upload{form{"language", "python"}, zipped(t, "main.py", text)} }

	for name, request := range map[string]string{"f": "POST /functions", "g": "PUT /functions/g"} {
		u.hold(name, 1).refuse("SyntaxError")
		before := u.stored(t)
		u.refused(http.StatusUnprocessableEntity, "^the code failed to load, so nothing has changed:\nSyntaxError$", request, function(name))
		assert.Equal(t, before, u.stored(t))
		u.hold(name, 1).accept()
		u.with("If-None-Match", "*").expect(http.StatusCreated, request, function(name))
	}
	u.with("If-None-Match", "*").refused(http.StatusPreconditionFailed, "already", "PUT /functions/g", function("g"))
	u.refused(http.StatusNotFound, "no function", "PUT /functions/h/code", code("a"))

	release := 1
	for _, route := range []struct {
		path string
		body func(variant string) any
	}{
		{"", code},
		{"", zip},
		{"/code", code},
		{"/archive", zip},
		{"/files", func(text string) any { return object{"files": object{"more.py": text}} }},
		{"/timeout", func(text string) any { return object{"timeout": len(text)} }},
	} {
		request, before := "PUT /functions/f"+route.path, u.read("f")
		release++
		u.with("If-Match", `"stale"`).refused(http.StatusPreconditionFailed, "read it again", request, route.body("a"))
		u.hold("f", release).refuse("SyntaxError")
		u.refused(http.StatusUnprocessableEntity, "SyntaxError", request, route.body("a"))
		assert.Equal(t, before, u.read("f"), request)

		load := u.hold("f", release)
		got, header := u.with("If-Match", before["etag"].(string)).send(request+"?wait=false", route.body("ab"))
		require.Equal(t, http.StatusAccepted, got.status, got.body)
		assert.Contains(t, got.body, fmt.Sprintf(`"release":%d`, release), request)
		assert.NotContains(t, got.body, `"updated":true`, request)
		assert.Empty(t, header.Get("ETag"), request)
		assert.Equal(t, before, u.read("f"), request)
		load.accept()
		harness.Eventually(t, func(c *assert.CollectT) { assert.Regexp(c, fmt.Sprintf("^%d live", release), u.releases("f")) })

		// The same content makes no release.
		for _, query := range []string{"", "?wait=false"} {
			got, header = u.send(request+query, route.body("ab"))
			require.Equal(t, http.StatusOK, got.status, "%s: %s", request, got.body)
			assert.Contains(t, got.body, fmt.Sprintf(`"release":%d`, release), request)
			assert.Equal(t, u.read("f")["etag"], header.Get("ETag"), request)
		}
	}
}

func TestAPutOfTheWholeBringsBackTheDefaults(t *testing.T) {
	u := startReplica(t).user(t)
	u.expect(http.StatusOK, "PUT /secrets/KEY", object{"value": "v"})
	u.expect(http.StatusCreated, "PUT /functions/f", form{
		"language", "python", "entrypoint", "a.b", "timeout", "5", "memory", "128Mi", "env", `{"A": "1"}`, "secrets", "KEY",
		"route", "/orders/{id}", "methods", "PUT,POST", "access", "public", "cors", `{"origins": ["HTTPS://App.test:443/"]}`, "ttl", "1h",
	})
	chosen := object{
		"entrypoint": "a.b", "timeout": 5.0, "memory": "128Mi", "env": object{"A": "1"}, "secrets": []any{"KEY"}, "route": "/orders/{id}",
		"methods": []any{"PUT", "POST"}, "access": "public", "expires_at": u.read("f")["expires_at"],
		"cors": object{"origins": []any{"https://app.test"}, "headers": []any{"Authorization", "Content-Type"}},
	}
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": hello})
	assert.Subset(t, u.read("f"), chosen, "what an update leaves out stays")

	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": hello, "env": object{}, "secrets": []string{}, "cors": object{}})
	assert.Subset(t, u.read("f"), with(chosen, object{"env": object{}, "secrets": []any{}, "cors": nil}))

	assert.Subset(t, u.expect(http.StatusOK, "PUT /functions/f", object{"language": "python"}), object{
		"code": hello, "language": "python", "entrypoint": "main.main", "timeout": 60.0, "memory": "",
		"route": u.prefix() + "/f", "methods": []any{"GET"}, "access": "private", "expires_at": nil,
	})
}

func TestDeploysTakeEffectInOrderOfArrival(t *testing.T) {
	replicas := []*replica{startReplica(t), startReplica(t)}
	u := replicas[0].user(t)
	other := u.at(replicas[1])
	other.await(http.StatusOK, "GET /functions")
	u.create("f")

	second, fourth := u.hold("f", 2), u.hold("f", 4)
	u.expect(http.StatusAccepted, "PUT /functions/f/code?wait=false", object{"code": "second", "entrypoint": "main.second"})
	assert.Equal(t, "queued", other.expect(http.StatusAccepted, "PUT /functions/f/code?wait=false", object{"code": "third"})["state"])
	u.expect(http.StatusAccepted, "PUT /functions/f/code?wait=false", object{"code": "broken", "entrypoint": "main.broken"})
	timeout := other.later("PUT /functions/f/timeout", object{"timeout": 7})
	second.await(2)
	assert.Equal(t, "4 queued, 3 queued, 2 loading, 1 live 100", u.releases("f"))
	second.accept()
	u.awaitReleases("f", "4 loading, 3 live 100, 2 ready, 1 ready")
	fourth.refuse("SyntaxError")
	got := <-timeout
	require.Equal(t, http.StatusOK, got.status, got.body)
	assert.Equal(t, "5 live 100, 4 failed, 3 ready, 2 ready, 1 ready", u.releases("f"))
	assert.Subset(t, u.read("f"), object{"code": "third", "entrypoint": "main.second", "timeout": 7.0})

	// Two tabs have read one version, and both get as far as a release.
	etag, load := u.read("f")["etag"].(string), u.hold("f", 6)
	first := u.with("If-Match", etag).later("PUT /functions/f/code", object{"code": "first tab"})
	load.await(1)
	late := other.with("If-Match", "W/"+etag).later("PUT /functions/f/code", object{"code": "second tab"})
	load.await(2)
	load.accept()
	assert.Equal(t, http.StatusOK, (<-first).status)
	assert.Equal(t, http.StatusPreconditionFailed, (<-late).status)
	assert.Equal(t, "first tab", u.read("f")["code"])
}

func TestEveryWriteHonoursIfMatch(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	staleFunction := u.with("If-Match", u.read("f")["etag"].(string))
	staleTrigger := u.with("If-Match", u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))["etag"].(string))
	staleFunction.expect(http.StatusOK, "PUT /functions/f/code", object{"code": hello, "access": "public"})
	_, header := staleTrigger.send("PUT /timetriggers/t", object{"cron": "@hourly"})

	for request, body := range map[string]any{
		"POST /functions/f/rollback": nil, "PUT /functions/f/traffic": object{"release": 1, "percent": 100}, "DELETE /functions/f": nil,
	} {
		staleFunction.refused(http.StatusPreconditionFailed, `function "f"`, request, body)
	}
	staleTrigger.refused(http.StatusPreconditionFailed, "time trigger", "PUT /timetriggers/t", object{"cron": "@weekly"})
	staleTrigger.refused(http.StatusPreconditionFailed, "time trigger", "DELETE /timetriggers/t", nil)
	u.with("If-Match", header.Get("ETag")).expect(http.StatusOK, "DELETE /timetriggers/t", nil)
	_, header = u.send("GET /functions/f", nil)
	u.with("If-Match", strings.Trim(header.Get("ETag"), `"`)).expect(http.StatusOK, "DELETE /functions/f", nil)
}

func TestASlowDeployIsAnsweredAfterAMinuteAndGoesOn(t *testing.T) {
	clock := newTimeline()
	u := startReplica(t, clock.use).user(t)
	load := u.hold("f", 1)
	creating := u.later("POST /functions", function("f"))
	load.await(1)
	clock.Step(time.Minute)
	got := <-creating
	assert.Equal(t, http.StatusAccepted, got.status)
	assert.Contains(t, got.body, `"release":1,"state":"loading"`)
	assert.Subset(t, u.read("f"), object{"state": "building", "release": 0.0, "etag": "", "code": hello})
	assert.Subset(t, u.list("GET /function-summaries")[0], object{"name": "f", "state": "building"})
	u.refused(http.StatusNotFound, "route", "GET /fn"+u.prefix()+"/f", nil)
	u.refused(http.StatusConflict, "taken", "POST /functions", function("f"))

	settings := u.later("PUT /functions/f/timeout", object{"timeout": 5})
	harness.Eventually(t, func(c *assert.CollectT) {
		clock.Step(5 * time.Second)
		assert.NotEmpty(c, settings)
	})
	got = <-settings
	assert.Equal(t, http.StatusConflict, got.status)
	assert.Contains(t, got.body, "DELETE /functions/f/releases/1")

	load.refuse("SyntaxError")
	u.awaitReleases("f", "1 failed")
	assert.Contains(t, u.expect(http.StatusOK, "GET /functions/f/releases/1", nil)["error"], "SyntaxError")
	u.refused(http.StatusNotFound, "no function", "GET /functions/f", nil)
	clock.runUntil(t, func(c *assert.CollectT) { assert.Empty(c, u.stored(c)) })
}

func TestEachSenderOfARepeatedDeployLearnsWhyItFailed(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	load := u.hold("f", 2)
	waiting := u.later("PUT /functions/f/code", object{"code": "broken"})
	load.await(1)
	assert.EqualValues(t, 2, u.expect(http.StatusAccepted, "PUT /functions/f/code?wait=false", object{"code": "broken"})["release"])
	load.refuse("SyntaxError")
	assert.Equal(t, http.StatusUnprocessableEntity, (<-waiting).status)
	assert.Equal(t, "2 failed, 1 live 100", u.releases("f"))
}

func TestACancelledDeployHoldsUpNoOther(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	endless := u.hold("f", 2)
	waiting := u.later("PUT /functions/f/code", object{"code": "while True: pass"})
	endless.await(1)
	u.expect(http.StatusAccepted, "PUT /functions/f/code?wait=false", object{"code": "mended"})
	u.expect(http.StatusOK, "DELETE /functions/f/releases/2", nil)
	got := <-waiting
	assert.Equal(t, http.StatusConflict, got.status)
	assert.Contains(t, got.body, "cancelled")
	u.awaitReleases("f", "3 live 100, 1 ready")

	endless = u.hold("f", 4)
	waiting = u.later("PUT /functions/f/code", object{"code": "while True: pass"})
	endless.await(1)
	u.expect(http.StatusOK, "POST /functions/f/rollback", nil)
	assert.Contains(t, (<-waiting).body, "cancelled by a rollback")
	assert.Equal(t, "3 ready, 1 live 100", u.releases("f"))
}

func TestAReleaseShowsItsBuildAsItRuns(t *testing.T) {
	u := startReplica(t, func(r *replica) { r.cfg.Languages = `{"python": {"image": "python", "builderImage": "pip"}}` }).user(t)
	u.expect(http.StatusCreated, "POST /functions", form{"name", "f", "language", "python"})
	assert.Equal(t, []string{"python-env"}, u.names("environments"), "a zip without dependencies needs no builder")
	needsBuild := upload{archive: zipped(t, "requirements.txt", "left-pad")}

	waiting := u.later("PUT /functions/f/archive", needsBuild)
	u.reportBuild("f", fv1.BuildStatusFailed, strings.Repeat("Collecting\n", 2000)+"No matching distribution\n")
	got := <-waiting
	assert.Equal(t, http.StatusUnprocessableEntity, got.status)
	assert.Regexp(t, `failed to build.*No matching distribution"`, got.body)
	assert.Equal(t, "1 live 100", u.releases("f"))

	load := u.hold("f", 2)
	assert.Equal(t, "building", u.expect(http.StatusAccepted, "PUT /functions/f/archive?wait=false", needsBuild)["state"])
	for _, log := range []string{"Collecting\n", "Collecting\nInstalling\n"} {
		u.reportBuild("f", fv1.BuildStatusRunning, log)
		assert.Subset(t, u.expect(http.StatusOK, "GET /functions/f/releases/2", nil), object{"state": "building", "build_log": log})
	}
	assert.Zero(t, load.asked.Load())
	u.reportBuild("f", fv1.BuildStatusSucceeded, "Installed\n")
	assert.Equal(t, "2 loading, 1 live 100", u.releases("f"))
	load.accept()
	u.awaitReleases("f", "2 live 100, 1 ready")
}

func TestMemoryIsBoundedByTheProfile(t *testing.T) {
	u := startReplica(t, func(r *replica) {
		r.cfg.Languages = `{"python": {"image": "python", "resources": {"limits": {"memory": "128Mi"}}}}`
		r.profile = `{"containers": {"max": {"memory": "1Gi"}}}`
	}).user(t)
	u.expect(http.StatusCreated, "POST /functions", with(function("f"), object{"memory": "0.125Gi"}))
	assert.Equal(t, []string{"python-env"}, u.names("environments"), "that is the default")
	u.refused(http.StatusBadRequest, "memory.*1Gi", "PUT /functions/f/settings", object{"memory": "2Gi"})
	sized := u.expect(http.StatusOK, "PUT /functions/f", object{"language": "python", "memory": "0.25Gi"})
	assert.Subset(t, sized, object{"memory": "256Mi", "environment": "python-env", "release": 2.0})
	assert.Contains(t, u.names("environments"), "python-env-256mi")
}
