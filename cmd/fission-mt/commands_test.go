package main

import (
	"encoding/json"
	"net/http"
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
