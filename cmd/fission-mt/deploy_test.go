package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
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

func TestAHandMadeFunctionTakesForce(t *testing.T) {
	u := newDeveloper(t)
	u.answer(previewRoute, ok(`{"action": "update", "foreign": true}`))
	got := u.run("deploy").expect(t, 1, "fission.yaml:3: the function api was made with kubectl")
	forced := u.run("deploy --force --dry-run").expect(t, 0, "")
	for _, effect := range []string{"Environment", "calls a pod takes at once", "no release to roll back to", "old Package stays"} {
		assert.Contains(t, got.stderr, effect)
		assert.Contains(t, forced.stdout, effect)
	}
}

func TestAFailedBuildsLogIsShownOnce(t *testing.T) {
	u := newDeveloper(t)
	u.answer(previewRoute, ok(toUpdate))
	u.answer(releasesRoute, ok("[]"))
	u.answer(putRoute, reply(http.StatusAccepted, `{"state": "building", "release": 2}`))
	u.answer(releasesRoute+"/2", ok(`{"state": "failed", "build_log": "one\nmain.py:3: boom\nlast", "error": "the code failed to build:\none\nmain.py:3: boom\nlast"}`))
	got := u.run("deploy -o json").expect(t, 4, "  | one\n  | main.py:3: boom\nerror: api: the code failed to build:\nlast\nSee the build's log above, and src/api/main.py:3\n")
	assert.Contains(t, got.report(t).Message, "one\nsrc/api/main.py:3: boom")
}

func TestVerboseListsWhatIsLeftOut(t *testing.T) {
	u := newDeveloper(t)
	u.write(".gitignore", "\nlib/")
	u.answer(previewRoute, ok(toUpdate))
	assert.Contains(t, u.run("deploy --dry-run -v").expect(t, 0, "").stdout, "4 B  main.py\n     left out  lib/ (.gitignore:2: lib/)\n")
}

func TestNoRuntimeIsLeftToGuessAtAnotherFunctionsCode(t *testing.T) {
	const admin = "admin: {language: python, entrypoint: admin.main}"
	for _, c := range []struct{ pub, other, files, refusal, sent string }{
		{"language: python, entrypoint: main.main", admin, "admin.py", "names main.py, which is missing or ignored", ""},
		{"environment: ml, entrypoint: main.main", admin, "admin.py", "names main.py, which is missing or ignored", ""},
		{"language: python, entrypoint: main.main", admin, "admin.py main.py", "", "main"},
		{"language: nodejs, entrypoint: main.main", admin, "admin.py main.js", "", "main.main"},
		{"language: nodejs", admin, "admin.py index.js", "", ""},
		{"language: python", admin, "admin.py main.py", "has the code of admin too", ""},
		{"environment: ml", admin, "admin.py main.py", "has the code of admin too", ""},
		{"language: python", "admin: {language: python, path: src}", "README src/main.py", "has the code of admin too", ""},
		{"language: python, path: src", admin, "admin.py src/main.py", "", ""},
		{"language: ruby, entrypoint: app.rb", "admin: {language: ruby, entrypoint: app.admin}", "app.rb", "must name the method", ""},
		{"language: php, entrypoint: pub", "admin: {language: php, entrypoint: admin.php}", "admin.php", "must name the file", ""},
		{"language: python, entrypoint: src/main.main", "", "src/main.py .python-version", "write path: src,", ""},
		{"language: go, path: a", "", "a/b/c/main.go a/b/c/d/e.go", "write path: a/b/c,", ""},
		{"language: python, entrypoint: src/main.main", "", "src/main.py README", "write src.main.main", ""},
	} {
		t.Run(c.pub, func(t *testing.T) {
			u := newProject(t, "pub: {"+c.pub+"}", c.other)
			for name := range strings.FieldsSeq(c.files) {
				u.write(name, "")
			}
			u.answer("GET /function-summaries", ok("[]"))
			u.handle("POST /functions/pub/preview", func(w http.ResponseWriter, r *http.Request) {
				var sent api.Settings
				assert.NoError(t, json.NewDecoder(r.Body).Decode(&sent))
				assert.Equal(t, c.sent, sent.Entrypoint)
				ok(toUpdate)(w, r)
			})
			if got := u.run("deploy pub --dry-run"); c.refusal == "" {
				got.expect(t, 0, "")
			} else {
				got.expect(t, 2, c.refusal)
			}
		})
	}
}

// newProject has the project shop, with a line for each function, and no code yet.
func newProject(t *testing.T, functions ...string) *user {
	u := newUser(t)
	u.write("fission.yaml", "project: shop\nfunctions:\n  "+strings.Join(functions, "\n  ")+"\n")
	u.answer("GET /info", ok(consoleInfo))
	u.answer("GET /me", echoToken)
	return u
}
