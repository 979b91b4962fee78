package console_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// holding is a router that takes WebSockets, and holds them and the calls with ?slow until their callers leave.
func holding(r *replica) {
	r.router = func(w http.ResponseWriter, r *http.Request) {
		connection := http.NewResponseController(w)
		switch {
		case r.Header.Get("Upgrade") != "":
			if socket, _, err := connection.Hijack(); err == nil {
				_, _ = io.WriteString(socket, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
				_, _ = io.Copy(socket, socket)
				_ = socket.Close()
			}
		case r.URL.Query().Has("slow"):
			_ = connection.Flush()
			<-r.Context().Done()
		}
	}
}

// begin sends the head of a request. The connection stays open until it is closed or the test ends.
func (u *user) begin(request string, headers ...string) net.Conn {
	connection, err := net.Dial("tcp", u.replica.cfg.Addr)
	require.NoError(u.t, err)
	u.t.Cleanup(func() { _ = connection.Close() })
	require.NoError(u.t, connection.SetDeadline(time.Now().Add(harness.Timeout)))
	lines := append([]string{request + " HTTP/1.1", "Host: console", "X-Auth-Token: " + u.token}, headers...)
	_, err = io.WriteString(connection, strings.Join(lines, "\r\n")+"\r\n\r\n")
	require.NoError(u.t, err)
	return connection
}

// open begins a request, and returns the first answer to it.
func (u *user) open(request string, headers ...string) (answer, net.Conn) {
	connection := u.begin(request, headers...)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil) //nolint:bodyclose // That would wait for its end.
	require.NoError(u.t, err)
	if response.StatusCode < http.StatusBadRequest {
		return answer{status: response.StatusCode}, connection
	}
	body, err := io.ReadAll(response.Body)
	require.NoError(u.t, err)
	return answer{response.StatusCode, string(body)}, connection
}

func TestCallsCountAgainstTheProfilesOpenRequests(t *testing.T) {
	r := startReplica(t, holding, func(r *replica) { r.profile = `{"openRequests": 200}` })
	u, bystander := r.user(t), r.user(t)
	call, other := u.create("f"), bystander.create("f")
	var last net.Conn
	for i := range 100 {
		got, _ := u.open(call + "?slow")
		require.Equal(t, answer{status: http.StatusOK}, got, i)
		got, last = u.open(call, "Connection: Upgrade", "Upgrade: websocket")
		require.Equal(t, answer{status: http.StatusSwitchingProtocols}, got, i)
	}
	u.refused(http.StatusTooManyRequests, "200 .*openRequests", call, nil)
	u.refused(http.StatusTooManyRequests, "200 .*openRequests", "POST /functions/f/invoke", nil)
	assert.Equal(t, http.StatusOK, bystander.do(other, nil).status)
	u.expect(http.StatusOK, "GET /functions/f", nil)

	require.NoError(t, last.Close())
	u.await(http.StatusOK, call)
}

func TestUnfinishedBodiesAreBoundedInSum(t *testing.T) {
	const size = 1 << 20
	r := startReplica(t, func(r *replica) { r.Config.MemoryLimit = 128 << 20 })
	bystander := r.user(t)
	call := bystander.create("f")
	const tenants, each, mayStay = 4, 12, 20
	statuses := make(chan string, tenants*each)
	for range tenants {
		u := r.user(t)
		for range each {
			connection := u.begin("POST /fn/f", fmt.Sprint("Content-Length: ", size))
			// A refusal may cut this short.
			_, _ = connection.Write(make([]byte, size-1))
			go func() {
				status, _ := bufio.NewReader(connection).ReadString('\n')
				statuses <- status
			}()
		}
	}
	for range tenants*each - mayStay {
		require.Contains(t, <-statuses, "429")
	}
	assert.Equal(t, http.StatusOK, bystander.do(call, strings.Repeat("x", 10<<10)).status)
	bystander.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "new"})
}

func TestABodyTakesOnlyWhatHasArrived(t *testing.T) {
	u := startReplica(t).user(t)
	for _, length := range []string{"Transfer-Encoding: chunked", "Content-Length: 6000000"} {
		for i := range 40 {
			// The console says "continue" once it begins to read.
			got, _ := u.open("POST /fn/f", length, "Expect: 100-continue")
			require.Equal(t, answer{status: http.StatusContinue}, got, "%s: %d", length, i)
		}
	}
}
