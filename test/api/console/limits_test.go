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

// open sends the head of a request, and returns the first answer to it. The connection stays open until it is closed or the test ends.
func (u *user) open(request string, headers ...string) (answer, net.Conn) {
	connection, err := net.Dial("tcp", u.replica.cfg.Addr)
	require.NoError(u.t, err)
	u.t.Cleanup(func() { _ = connection.Close() })
	require.NoError(u.t, connection.SetDeadline(time.Now().Add(harness.Timeout)))
	lines := append([]string{request + " HTTP/1.1", "Host: console", "X-Auth-Token: " + u.token}, headers...)
	_, err = io.WriteString(connection, strings.Join(lines, "\r\n")+"\r\n\r\n")
	require.NoError(u.t, err)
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
	held := 0
	for range 4 {
		u := r.user(t)
		for {
			// The console says "continue" once it has made room for the body.
			got, _ := u.open("POST /fn/f", fmt.Sprint("Content-Length: ", size), "Expect: 100-continue")
			if got.status != http.StatusContinue {
				assert.Equal(t, http.StatusTooManyRequests, got.status)
				assert.Contains(t, got.body, "MiB")
				break
			}
			held++
		}
	}
	assert.Less(t, held, 32)
	assert.Equal(t, http.StatusOK, bystander.do(call, strings.Repeat("x", 10<<10)).status)
	bystander.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "new"})
}

func TestABodyOfUnknownLengthTakesOnlyWhatHasArrived(t *testing.T) {
	u := startReplica(t).user(t)
	for i := range 20 {
		got, _ := u.open("POST /fn/f", "Transfer-Encoding: chunked", "Expect: 100-continue")
		require.Equal(t, answer{status: http.StatusContinue}, got, i)
	}
}
