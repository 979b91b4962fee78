package main

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	previewRoute  = "POST /functions/api/preview"
	putRoute      = "PUT /functions/api"
	releasesRoute = "GET /functions/api/releases"
	toUpdate      = `{"action": "update", "needs_code": true, "etag": "\"1\"", "project": "shop"}`
)

// newDeveloper has a project with the function api.
func newDeveloper(t *testing.T) *user {
	u := newUser(t)
	u.write("fission.yaml", "project: shop\nfunctions:\n  api:\n    language: python\n    path: src/api\n    secrets: [KEY]\n")
	u.write("src/api/lib/db.py", "pass")
	u.write("src/api/main.py", "pass")
	u.answer("GET /info", ok(consoleInfo))
	u.answer("GET /me", echoToken)
	u.answer("GET /function-summaries", ok("[]"))
	return u
}

func TestARefusedSettingIsShownWithItsLine(t *testing.T) {
	u := newDeveloper(t)
	u.answer(previewRoute, refusal(http.StatusBadRequest, "secrets: you have no secret KEY; set it first, with PUT /secrets/KEY"))
	assert.Equal(t, errorReport{
		Message: "fission.yaml:6: api: secrets: you have no secret KEY; set it first, with fission-mt secrets set KEY",
		Kind:    "invalid", ExitCode: 2, Status: http.StatusBadRequest, File: "fission.yaml", Line: 6,
	}, u.run("deploy -o json").report(t))
}

func TestAnotherProjectsFunctionTakesForce(t *testing.T) {
	u := newDeveloper(t)
	u.answer(previewRoute, ok(`{"action": "update", "project": "blog"}`))
	u.run("deploy").expect(t, 1, "fission.yaml:3: the function api belongs to the project blog")
	assert.Equal(t, "~ api: update\n", u.run("deploy --force --dry-run").expect(t, 0, "").stdout)
}

func TestALongBuildIsFollowedToItsFailure(t *testing.T) {
	u := newDeveloper(t)
	u.answer(previewRoute, ok(toUpdate))
	u.answer(releasesRoute, ok("[]"))
	u.answer(putRoute, reply(http.StatusAccepted, `{"state": "building", "release": 2}`))
	u.answer(releasesRoute+"/2",
		ok(`{"state": "building", "build_log": "one\ntw"}`),
		ok(`{"state": "failed", "build_log": "one\ntwo\n", "error": "./lib/db.py:12: boom\n  File \"main.py\", line 1\n  flask/app.py:3"}`))
	t.Chdir("src")
	got := u.run("deploy -o json").expect(t, 4, "  | one\n  | two\nerror: api: api/lib/db.py:12: boom\n  File \"api/main.py\", line 1\n  flask/app.py:3\n")
	assert.Equal(t, "api/lib/db.py", got.report(t).File)
	assert.Equal(t, 12, got.report(t).Line)
}

func hangUp(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	panic(http.ErrAbortHandler)
}

func TestADeployWhoseReplyWasLostIsNoConflict(t *testing.T) {
	u := newDeveloper(t)
	u.answer(previewRoute, ok(toUpdate), ok(`{"action": "none", "release": 2}`))
	u.answer(releasesRoute, ok("[]"))
	u.answer(putRoute, hangUp, refusal(http.StatusPreconditionFailed, "stale"))
	assert.Contains(t, u.run("deploy").expect(t, 0, "").stdout, "api: release 2 is live")
}

func TestSomeoneElsesDeployIsNotOverwritten(t *testing.T) {
	u := newDeveloper(t)
	u.answer(previewRoute, ok(toUpdate))
	u.answer(releasesRoute, ok("[]"))
	u.handle(putRoute, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, `"1"`, r.Header.Get("If-Match"))
		refusal(http.StatusPreconditionFailed, "stale")(w, r)
	})
	u.run("deploy").expect(t, 1, "someone else has changed it")
}

func TestCtrlCSaysWhatGoesOnAndTheNextDeployWaitsForIt(t *testing.T) {
	u := newDeveloper(t)
	ctx, interrupt := context.WithCancel(t.Context())
	u.answer(previewRoute, ok(toUpdate), ok(toUpdate), ok(`{"action": "none", "release": 2}`))
	u.answer(releasesRoute, ok("[]"), ok(`[{"number": 2, "state": "loading"}]`))
	u.answer(releasesRoute+"/2", ok(`{"state": "live"}`))
	u.handle(putRoute, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		interrupt()
		<-r.Context().Done()
	})
	u.runWith(ctx, "", "deploy").expect(t, 130, "the deploy of api may go on in the console")
	assert.Contains(t, u.run("deploy").expect(t, 0, "waiting for release 2").stdout, "api: release 2 is live")
}
