package contract

import (
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// order is a reply that the probe is to give.
type order struct {
	Status  int         `json:"status"`
	Headers http.Header `json:"headers"`
	Body    []byte      `json:"body"`
}

func (p pod) ask(status int, headers http.Header, body string) request {
	return request{method: "POST", probe: "reply", headers: []string{jsonType}, body: p.encode(order{status, headers, append([]byte{}, body...)})}
}

// assertPasses checks that the reply arrives as the handler gave it, and leaves the connection fit for another call.
func (p pod) assertPasses(status int, headers http.Header, body string) {
	p.Helper()
	c := p.dial("127.0.0.1")
	answer := c.send(p.ask(status, headers, body))
	answer.is(status, body)
	for name, values := range headers {
		assert.Equal(p, values, answer.header.Values(name), name)
	}
	for _, name := range []string{"Content-Length", "Content-Type", "Date", "Connection", "Keep-Alive"} {
		answer.header.Del(name)
	}
	for name := range answer.header {
		assert.NotEmpty(p, headers.Values(name), "the header %s is invented", name)
	}
	c.send(request{probe: "text"}).is(http.StatusOK, "é✓")
}

// beginStream returns the rest of a reply whose first part has arrived while the probe waits at the gate.
func (p pod) beginStream(action string, g gate) io.Reader {
	c := p.dial("127.0.0.1")
	c.write(request{probe: action, headers: []string{g.header(), requestID + action}})
	response := c.begin() //nolint:bodyclose // The connection closes with the test.
	require.Equal(p, http.StatusOK, response.StatusCode)
	first := make([]byte, len("first"))
	_, err := io.ReadFull(response.Body, first)
	require.NoError(p, err)
	assert.Equal(p, "first", string(first))
	return response.Body
}

var replyRows = []row{
	{"any status passes", func(p pod) {
		for _, status := range []int{200, 201, 299, 400, 404, 418, 500, 503, 599} {
			p.assertPasses(status, http.Header{}, "body")
		}
		p.assertPasses(http.StatusForbidden, http.Header{"Www-Authenticate": {"Bearer"}}, "")
	}},
	{"bytes pass", func(p pod) {
		p.assertPasses(http.StatusOK, http.Header{"Content-Type": {"image/png"}}, strings.Repeat(binary, 20_000))
		p.assertPasses(http.StatusOK, http.Header{"Content-Type": {"text/plain"}, "Content-Encoding": {"gzip"}}, p.gzip("packed"))
		p.assertPasses(http.StatusOK, http.Header{}, "\ufeff\n")
	}},
	{"text is UTF-8, and says so", func(p pod) {
		answer := p.send(request{probe: "text"})
		answer.is(http.StatusOK, "é✓")
		assert.Regexp(p, `(?i)^text/\w+; ?charset=utf-8$`, answer.header.Get("Content-Type"))
	}},
	{"the handler's content type stays as it is", func(p pod) {
		for _, contentType := range []string{"text/plain", "text/html", "text/csv; charset=ISO-8859-1", "application/json", "application/xml"} {
			p.assertPasses(http.StatusOK, http.Header{"Content-Type": {contentType}}, "caf\xe9")
		}
	}},
	{"headers pass, repeated ones too", func(p pod) {
		p.assertPasses(http.StatusOK, http.Header{
			"Set-Cookie": {"a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT", "b=2"},
			"Link":       {"</a>", "</b>"},
			"Status":     {"shipped"},
			"X_name":     {"1"},
			"X-Empty":    {""},
			"Server":     {"mine"},
		}, "body")
	}},
	{"a Location stays relative, and changes no status", func(p pod) {
		for _, status := range []int{200, 201, 202, 302, 308} {
			p.assertPasses(status, http.Header{"Location": {"../next?a=%2F|"}}, "")
		}
	}},
	{"204 and 304 have no body", func(p pod) {
		for _, status := range []int{204, 304} {
			p.assertPasses(status, http.Header{"Etag": {`"1"`}}, "")
			c := p.dial("127.0.0.1")
			c.send(p.ask(status, http.Header{}, "a mistake")).is(status, "")
			c.send(request{probe: "text"}).is(http.StatusOK, "é✓")
		}
	}},
	{"HEAD gets the headers only", func(p pod) {
		c := p.dial("127.0.0.1")
		head := p.ask(http.StatusCreated, http.Header{"Content-Type": {"image/png"}, "Content-Length": {"4"}}, "body")
		head.method = "HEAD"
		answer := c.send(head)
		answer.is(http.StatusCreated, "")
		assert.Equal(p, "image/png 4", answer.header.Get("Content-Type")+" "+answer.header.Get("Content-Length"))
		c.send(request{probe: "text"}).is(http.StatusOK, "é✓")
	}},
	{"a stream's parts arrive as they are sent", func(p pod) {
		g := p.newGate()
		body := p.beginStream("stream", g)
		g.open()
		rest, err := io.ReadAll(body)
		require.NoError(p, err)
		assert.Equal(p, "last", string(rest))
	}},
}
