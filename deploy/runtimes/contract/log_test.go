package contract

import (
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"
)

// print has the probe print the text in a call with that ID, or with none.
func (p pod) print(id, to, text string) {
	p.Helper()
	headers := []string{textType, "X-Probe-To: " + to}
	if id != "" {
		headers = append(headers, requestID+id)
	}
	p.send(request{method: "POST", probe: "print", headers: headers, body: text}).hasStatus(http.StatusOK)
}

var logRows = []row{
	{"each line has its call's ID, and the last is ended", func(p pod) {
		for _, to := range []string{"stdout", "stderr", "elsewhere"} {
			p.print(to, to, "é one\n\n  three")
			prefix := "[" + to + "] "
			p.loggedLines(prefix+"é one", prefix, prefix+"  three")
		}
	}},
	{"the usual logger's lines have it, once", func(p pod) {
		p.print("logger", "logger", "through the logger")
		p.logged(`^\[logger\] .*through the logger`)
		assert.Equal(p, 1, strings.Count(p.log(), "[logger]"))
		assert.Equal(p, 1, strings.Count(p.log(), "through the logger"))
	}},
	{"a JSON object gets the ID as its first member", func(p pod) {
		p.print(`a"b\c`, "stdout", `{"n": 1.10, "in": {"requestId": 1}}`+"\n{}\n"+`{"n":2,"requestId":"mine"}`+"\n{not JSON}\n[1]\n{} {}\n")
		p.loggedLines(
			`{"requestId":"a\"b\\c","n": 1.10, "in": {"requestId": 1}}`,
			`{"requestId":"a\"b\\c"}`,
			`{"n":2,"requestId":"mine"}`,
			`[a%22b%5Cc] {not JSON}`,
			`[a%22b%5Cc] [1]`,
			`[a%22b%5Cc] {} {}`,
		)
	}},
	{"an ID cannot pass for another", func(p pod) {
		p.print("a] [b%s $& Z9._:/+=@-", "stdout", "odd\n")
		p.loggedLines("[a%5D%20%5Bb%25s%20%24%26%20Z9._:/+=@-] odd")
	}},
	{"lines outside a call, or of one without an ID, are left alone", func(p pod) {
		p.loggedLines("probe loaded")
		p.print("", "stdout", "no ID\n{\"id\": null}\n")
		p.loggedLines("no ID", `{"id": null}`)
	}},
	{"what a call leaves running has neither its ID nor a later call's", func(p pod) {
		running := p.newGate()
		running.open()
		p.send(request{probe: "linger", headers: []string{running.header(), requestID + "starter"}}).hasStatus(http.StatusOK)
		p.loggedLines("lingering")

		before := len(p.log())
		later, g := p.hold("later", "")
		held := len(p.log())
		p.await("it prints during the later call", func() bool { return strings.Count(p.log()[held:], "lingering\n") >= 2 })
		g.open()
		later.read().is(http.StatusOK, "held")
		assert.NotContains(p, p.log()[before:], "] lingering")
	}},
	{"lines of calls that overlap do not mix", func(p pod) {
		first, firstGate := p.hold("first", "1")
		second, secondGate := p.hold("second", "2")
		p.print("third", "stdout", "3")
		firstGate.open()
		first.read().is(http.StatusOK, "held")
		secondGate.open()
		second.read().is(http.StatusOK, "held")
		for _, line := range []string{"[first] 11", "[second] 22", "[third] 3"} {
			p.loggedLines(line)
		}
	}},
}
