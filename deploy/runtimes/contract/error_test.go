package contract

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ourFrames matches a path that means nothing to the function's author.
var ourFrames = regexp.MustCompile(`deployarchive|deploy/runtimes|\.\./(nodejs|python|php|ruby)|fission_|fissionserve|site-packages|node:internal|net/http|/tmp/`)

// place is a pattern for a line of a file: main.py:3, or "main.py", line 3.
func place(file string, line int) string {
	return fmt.Sprintf(`%s(:|"?,? line )%d\b`, regexp.QuoteMeta(file), line)
}

// failedLoad returns the message of a load that must fail.
func (p pod) failedLoad(l load) string {
	p.Helper()
	answer := p.specialize(l)
	answer.hasStatus(http.StatusInternalServerError)
	assert.NotRegexp(p, ourFrames, answer.body)
	return answer.body
}

var errorRows = []row{
	{"an exception is a plain 500, and the log has the user's frames first", func(p pod) {
		answer := p.send(request{probe: "throw", headers: []string{requestID + "thrown"}})
		answer.is(http.StatusInternalServerError, "Internal Server Error\n")
		assert.Equal(p, "text/plain; charset=utf-8", answer.header.Get("Content-Type"))

		p.logged(`^\[thrown\] .*secret`)
		p.logged(`^\[thrown\] (.*[^/\w])?` + place(p.mainFile, p.throwingLine()))
		trace := strings.Join(regexp.MustCompile(`(?m)^\[thrown\] .*`).FindAllString(p.log(), -1), "\n")
		assert.GreaterOrEqual(p, strings.Count(trace, p.mainFile), 2, "the frames of fail and of its caller:\n%s", trace)
		assert.NotRegexp(p, ourFrames, trace[:strings.LastIndex(trace, p.mainFile)])
		p.send(request{probe: "text"}).is(http.StatusOK, "é✓")
	}},
	{"an exception cuts off a reply that has begun", func(p pod) {
		g := p.newGate()
		body := p.beginStream("cut", g)
		g.open()
		_, err := io.ReadAll(body)
		require.Error(p, err)
		p.logged(`^\[cut\] .*secret`)
		p.send(request{probe: "text"}).is(http.StatusOK, "é✓")
	}},
	{"a failed load begins with the user's file and line, and another may follow", func(p pod) {
		p = p.start()
		throw := map[string]string{"PROBE_LOAD": "throw"}
		message := p.failedLoad(load{Filepath: p.asPackage(p.T), Credential: &credential, Variables: throw})
		assert.Regexp(p, "(?s)^"+place(p.mainFile, p.throwingLine())+".*secret.*\n.*"+p.mainFile, message)

		message = p.failedLoad(load{Filepath: p.asLoneFile(p.T, p.TempDir()+"/deployarchive"), Credential: &credential, Variables: throw})
		assert.Regexp(p, "(?s)^"+place(p.loneFileName(), p.throwingLine())+".*secret", message)

		message = p.failedLoad(load{Filepath: p.asPackage(p.T), Credential: &credential, Variables: map[string]string{"PROBE_LOAD": "exit"}})
		assert.Regexp(p, "(?i)exit", message)

		none := map[string]string{"PROBE_LOAD": ""}
		assert.Contains(p, p.failedLoad(load{Filepath: p.asPackage(p.T), FunctionName: "main.absent", Credential: &credential, Variables: none}), "absent")
		p.send(request{}).hasStatus(http.StatusServiceUnavailable)

		p.specialize(load{Filepath: p.asPackage(p.T), Credential: &credential, Variables: none}).is(http.StatusAccepted, "")
		p.send(request{probe: "text"}).is(http.StatusOK, "é✓")
		p.send(request{stranger: true}).isUnauthorized()
	}},
	{"a syntax error names the user's file and line", func(p pod) {
		want := place(p.mainFile, strings.Count(p.source, "\n")+1)
		folder, err := p.build(p.T, p.source+")(\n")
		if p.builder != "" {
			require.Error(p, err)
			assert.Regexp(p, want, err.Error())
		} else {
			assert.Regexp(p, "^"+want, p.start().failedLoad(load{Filepath: unpack(p.T, folder, "deployarchive")}))
		}
	}},
}
