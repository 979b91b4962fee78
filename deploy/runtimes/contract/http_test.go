package contract

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	jsonType  = "Content-Type: application/json"
	textType  = "Content-Type: text/plain; charset=utf-8"
	formType  = "Content-Type: application/x-www-form-urlencoded"
	requestID = "X-Fission-Request-Id: "
)

// request is sent byte for byte: Go's client would mend much of what the rows are about.
type request struct {
	// method, target and host default to GET, / and fn.example.
	method, target, host string
	// probe is the value of X-Probe.
	probe string
	// headers are whole lines.
	headers []string
	body    string
	chunked bool
	// stranger leaves the token out.
	stranger bool
}

func (r request) String() string {
	lines := []string{cmp.Or(r.method, "GET") + " " + cmp.Or(r.target, "/") + " HTTP/1.1", "Host: " + cmp.Or(r.host, "fn.example")}
	if !r.stranger {
		lines = append(lines, agentapi.TokenHeader+": "+credential.Token)
	}
	if r.probe != "" {
		lines = append(lines, "X-Probe: "+r.probe)
	}
	lines = append(lines, r.headers...)
	body := r.body
	if r.chunked {
		lines = append(lines, "Transfer-Encoding: chunked")
		var chunks strings.Builder
		for chunk := range slices.Chunk([]byte(r.body), len(r.body)/3+1) {
			fmt.Fprintf(&chunks, "%x\r\n%s\r\n", len(chunk), chunk)
		}
		body = chunks.String() + "0\r\n\r\n"
	} else if body != "" {
		lines = append(lines, fmt.Sprint("Content-Length: ", len(body)))
	}
	return strings.Join(lines, "\r\n") + "\r\n\r\n" + body
}

type connection struct {
	*net.TCPConn
	t      *testing.T
	reader *bufio.Reader
	// method is that of the last request, on which the form of the reply depends.
	method string
}

// dial connects from an address of the loopback interface.
func (p pod) dial(from string) *connection {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	conn, err := dialer.Dial("tcp", p.address)
	require.NoError(p, err)
	p.Cleanup(func() { _ = conn.Close() })
	require.NoError(p, conn.SetDeadline(time.Now().Add(timeout)))
	return &connection{TCPConn: conn.(*net.TCPConn), t: p.T, reader: bufio.NewReader(conn)}
}

func (c *connection) write(r request) {
	c.method = r.method
	_, err := io.WriteString(c, r.String())
	require.NoError(c.t, err)
}

// begin reads a reply up to its body.
func (c *connection) begin() *http.Response {
	c.t.Helper()
	response, err := http.ReadResponse(c.reader, &http.Request{Method: c.method})
	require.NoError(c.t, err)
	return response
}

func (c *connection) read() reply {
	c.t.Helper()
	response := c.begin()
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return reply{c.t, response.StatusCode, response.Header, string(body)}
}

func (c *connection) send(r request) reply {
	c.t.Helper()
	c.write(r)
	return c.read()
}

// send uses a connection of its own.
func (p pod) send(r request) reply {
	p.Helper()
	c := p.dial("127.0.0.1")
	defer func() { _ = c.Close() }()
	return c.send(r)
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (r reply) is(status int, body string) {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.body)
	assertSameBytes(r.t, body, r.body)
}

func (r reply) hasStatus(status int) {
	r.t.Helper()
	assert.Equal(r.t, status, r.status, "%.2000s", r.body)
}

func (r reply) decode(into any) {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, r.status, r.body)
	require.NoError(r.t, json.Unmarshal([]byte(r.body), into), "%.2000s", r.body)
}

// assertSameBytes keeps a large body out of the test's output.
func assertSameBytes(t *testing.T, want, got string) {
	t.Helper()
	if got != want {
		t.Errorf("got %d bytes, %.200q; want %d, %.200q", len(got), got, len(want), want)
	}
}

// echo is what the probe saw of a request.
type echo struct {
	Method, Target, Path, Scheme, Host string
	Link                               string
	Headers, Params                    map[string]string
	Lookup, Proxy, Everything          string
	Body                               []byte
}

func (p pod) echo(r request) (seen echo) {
	p.Helper()
	p.send(r).decode(&seen)
	return seen
}

// state is what the probe sees of its process.
type state struct {
	VariablesAtLoad, Variables map[string]string
	Child                      string
	DataAtLoad, Data           string
}

func (p pod) state() (seen state) {
	p.Helper()
	p.send(request{probe: "state"}).decode(&seen)
	return seen
}
