package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachRefusalHasItsExitCode(t *testing.T) {
	for status, want := range map[int]errorReport{
		http.StatusNotFound:            {Kind: "other", ExitCode: 1},
		http.StatusConflict:            {Kind: "other", ExitCode: 1},
		http.StatusBadRequest:          {Kind: "invalid", ExitCode: 2},
		http.StatusForbidden:           {Kind: "denied", ExitCode: 3},
		http.StatusUnprocessableEntity: {Kind: "broken_code", ExitCode: 4},
		http.StatusBadGateway:          {Kind: "unavailable", ExitCode: 6},
	} {
		u := newUser(t)
		u.answer("POST /functions/f/rollback", refusal(status, "the cause"))
		want.Message, want.Status = "the cause", status
		assert.Equal(t, want, u.run("rollback f -o json").expect(t, want.ExitCode, "error: the cause\n").report(t))
		assert.Empty(t, u.run("rollback f").stdout)
	}
}

func TestAWrongCommandLineExitsWith2(t *testing.T) {
	u := newUser(t)
	for line, cause := range map[string]string{
		"deplyo":                     "Did you mean this?\n\tdeploy",
		"secrets lsit":               `unknown command "lsit"`,
		"deploy --dryrun":            "unknown flag: --dryrun",
		"deploy":                     "there is no fission.yaml",
		"deploy --prune f":           "name no function",
		"logs":                       "name a function",
		"logs f --since yesterday":   "write a duration",
		"logs f --tail 0":            "--tail takes a number",
		"rollback f --to 0":          "--to takes the number of a release",
		"init":                       "choose a --language",
		"delete":                     "wrong number of arguments",
		"invoke f -H broken":         "'Name: value'",
		"secrets set KEY":            "the value is empty",
		"secrets set KEY the-secret": "give only the name",
		"secrets set KEY=the-secret": "give only the name",
	} {
		got := u.run(line+" -o json").expect(t, 2, cause)
		assert.Equal(t, "invalid", got.report(t).Kind)
		assert.NotContains(t, got.stdout+got.stderr, "the-secret")
	}
	u.run("list -o yaml").expect(t, 2, "--output takes text or json")
}

func TestAFailedCallExitsWith5AndStillPrintsTheReply(t *testing.T) {
	u := newUser(t)
	u.answer("GET /functions/f", ok(`{"route": "/f", "methods": ["GET"]}`))
	u.routes.HandleFunc("/fn/f", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Fission-Request-Id", "id-1")
		if r.URL.Query().Has("slow") {
			refusal(http.StatusBadGateway, "the function timed out")(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", "sandbox")
		reply(http.StatusNotFound, "\xff\x1b[0m")(w, r)
	})
	assert.Equal(t, "\xff\x1b[0m", u.run("invoke f").expect(t, 5, "f answered 404 Not Found").stdout)
	assert.Contains(t, u.run("invoke f -o json").expect(t, 5, "").stdout, `"body_base64":"/xtbMG0="`)
	u.run("invoke f -q slow").expect(t, 5, "timed out\nWhat it printed: fission-mt logs f --invocation id-1")
}

func TestASecretFromAPipeLosesOneLineBreak(t *testing.T) {
	u := newUser(t)
	values := make(chan string, 1)
	u.handle("PUT /secrets/KEY", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Value string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		values <- body.Value
		ok("{}")(w, r)
	})
	u.write("key.pem", "from a file\n")
	for _, c := range []struct{ piped, flags, want string }{
		{" a \n\n", "", " a \n"}, {"\uFEFFa\r\n", "", "a"}, {"a\n", "--exact", "a\n"}, {"", "--from-file key.pem", "from a file\n"},
	} {
		u.runWith(t.Context(), c.piped, "secrets set KEY "+c.flags).expect(t, 0, "")
		assert.Equal(t, c.want, <-values)
	}
	u.runWith(t.Context(), "\xc3\x28", "secrets set KEY").expect(t, 2, "Base64")
}

func TestACallerGivesANameOrAPath(t *testing.T) {
	u := newUser(t)
	u.answer("GET /functions/{name}", refusal(http.StatusForbidden, "this takes the role viewer, and yours is caller; ask an owner"))
	u.answer("POST /functions/greet/invoke", ok(`{"status": 200, "response_raw": "by name"}`))
	u.routes.HandleFunc("POST /fn/x/greet", ok("by path"))
	assert.Equal(t, "by name", u.run("invoke greet").expect(t, 0, "").stdout)
	assert.Equal(t, "by path", u.run("invoke --path /x/greet -X POST").expect(t, 0, "").stdout)
	assert.Empty(t, u.run("invoke nosuch --path /x/greet -X POST").expect(t, 2, "leave out the name").stdout)
	u.run("invoke greet -X POST").expect(t, 2, "give the route of greet as --path")
}

func TestAHandMadeFunctionIsShownAndDeletedWithItsTriggersNamed(t *testing.T) {
	const function = `{"name": "f", "access": "public", "release": 0}`
	u := newUser(t)
	u.answer("GET /function-summaries", ok("["+function+"]"))
	u.answer("GET /functions/f", ok(function))
	u.answer("DELETE /functions/f", ok("{}"))
	u.answer("GET /httptriggers", ok(`[
		{"metadata": {"name": "consoles", "labels": {"managed-by": "fission-console"}}, "spec": {"relativeurl": "/a", "functionref": {"name": "f"}}},
		{"metadata": {"name": "others"}, "spec": {"relativeurl": "/b", "functionref": {"name": "g"}}},
		{"metadata": {"name": "door"}, "spec": {"host": "example.com", "relativeurl": "/c", "functionref": {"functionweights": {"f": 1, "g": 99}}}}]`))
	u.answer("GET /timetriggers", ok(`[{"metadata": {"name": "tick"}, "spec": {"functionref": {"name": "f"}}}]`))
	for _, command := range []string{"list", "status f"} {
		assert.Regexp(t, `(?s) none\s.* example.com/c \(on the router, by the HTTPTrigger door\)`, u.run(command).expect(t, 0, "").stdout)
	}
	got := u.run("delete f -y -o json").expect(t, 0, "kubectl delete httptrigger door\n").expect(t, 0, "kubectl delete timetrigger tick\n")
	assert.JSONEq(t, `{"name": "f", "deleted": true, "left_triggers": [
		{"kind": "HTTPTrigger", "name": "door", "public_at": "example.com/c"}, {"kind": "TimeTrigger", "name": "tick"}]}`, got.stdout)
}

func TestLogsGoBackPageByPage(t *testing.T) {
	u := newUser(t)
	following, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	u.answer("GET /info", ok(consoleInfo))
	u.handle("GET /functions/f/logs", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("follow") {
			assert.Equal(t, "now", r.URL.Query().Get("cursor"))
			interrupt()
			return
		}
		ok(map[string]string{
			"":  `{"lines": [{"text": "c"}, {"text": "d"}], "earlier": "2", "newer": "now"}`,
			"2": `{"lines": [], "earlier": "1", "newer": "later"}`,
			"1": `{"lines": [{"text": "a"}, {"text": "b"}], "newer": "later"}`,
		}[r.URL.Query().Get("cursor")])(w, r)
	})
	texts := func(got outcome) (all string) {
		for line := range strings.Lines(got.stdout) {
			var fields map[string]any
			assert.NoError(t, json.Unmarshal([]byte(line), &fields))
			all += fmt.Sprint(fields["text"])
		}
		return all
	}
	assert.Equal(t, "abcd", texts(u.run("logs f -o json --since 2h").expect(t, 0, "")))
	assert.Equal(t, "bcd", texts(u.run("logs f -o json --since 2h --tail 3").expect(t, 0, "")))
	assert.Equal(t, "abcd", texts(u.runWith(following, "", "logs f -o json --since 2h -f").expect(t, 130, "")), "Ctrl-C adds no line")
}
