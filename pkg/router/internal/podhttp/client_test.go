package podhttp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// wire is a pod on a TCP port that answers each request's head with the same bytes, and reads no body.
type wire struct {
	client         *Client
	t              *testing.T
	options        Options
	opened, closed atomic.Int64
	// latest is the pod's end of the newest connection.
	latest atomic.Pointer[net.TCPConn]
}

func newWire(t *testing.T, answer string) *wire {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	w := &wire{t: t, options: Options{IdleConnections: 4}}
	w.client = NewClient(listener.Addr().String(), &w.options, noChecks{}, nil)
	t.Cleanup(func() {
		w.client.Close()
		_ = listener.Close()
		w.awaitAllClosed()
	})
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			w.opened.Add(1)
			w.latest.Store(conn)
			go func() {
				defer w.closed.Add(1)
				defer conn.Close()
				requests := bufio.NewReader(conn)
				for _, err := http.ReadRequest(requests); err == nil; _, err = http.ReadRequest(requests) {
					_, _ = io.WriteString(conn, answer)
				}
			}()
		}
	}()
	return w
}

func (w *wire) awaitAllClosed() {
	require.Eventually(w.t, func() bool { return w.closed.Load() == w.opened.Load() }, testTimeout, time.Millisecond)
}

func (w *wire) call(ctx context.Context, method string, body io.Reader) (string, error) {
	return call(ctx, w.t, w.client, method, body)
}

func TestAConnectionIsUsedAgainOnlyIfItIsClean(t *testing.T) {
	for name, row := range map[string]struct {
		answer, want string
		connections  int
		noKeepAlive  bool
	}{
		"with a length":          {answer: hello, want: "hello", connections: 1},
		"in chunks":              {answer: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nA: b\r\n\r\n", want: "hi", connections: 1},
		"without a body":         {answer: "HTTP/1.1 204 No Content\r\n\r\n", connections: 1},
		"with Connection: close": {answer: "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi", want: "hi", connections: 3},
		"with one too many":      {answer: hello + "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret", want: "hello", connections: 3},
		"without keep-alive":     {answer: hello, want: "hello", connections: 3, noKeepAlive: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWire(t, row.answer)
			w.options.DisableKeepAlive = row.noKeepAlive
			for range 3 {
				text, err := w.call(t.Context(), http.MethodGet, nil)
				require.NoError(t, err)
				assert.Equal(t, row.want, text)
			}
			assert.EqualValues(t, row.connections, w.opened.Load())
		})
	}
}

func TestWhatIsNoResponseIsRefusedAndItsConnectionClosed(t *testing.T) {
	for answer, want := range map[string]string{
		"nonsense\r\n\r\n":                                                 "malformed",
		"HTTP/1.1 099 Early\r\n\r\n":                                       "does not exist",
		"HTTP/1.1 101 Switching Protocols\r\n\r\n":                         "no protocol",
		"HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", 1<<20) + "\r\n\r\n": "limited to",
		strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 100_000):         "limited to|malformed",
	} {
		w := newWire(t, answer)
		_, err := w.call(t.Context(), http.MethodGet, nil)
		assert.Regexp(t, want, err)
		w.awaitAllClosed()
	}
}

func TestEarlyHintsArePassedOn(t *testing.T) {
	var hints []string
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		hints = append(hints, header.Get("Link"))
		return nil
	}})
	text, err := newWire(t, "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"+hello).call(ctx, http.MethodGet, nil)
	require.NoError(t, err)
	assert.Equal(t, "hello", text)
	assert.Equal(t, []string{"</a>"}, hints)
}

func TestAConnectionWithAnUnfinishedUploadCarriesNoOtherRequest(t *testing.T) {
	w := newWire(t, hello)
	body, sender := io.Pipe()
	defer sender.Close()
	text, err := w.call(t.Context(), http.MethodPost, body)
	require.NoError(t, err)
	assert.Equal(t, "hello", text)
	w.awaitAllClosed()
}

func TestABrokenUploadEndsTheWaitForAnAnswer(t *testing.T) {
	w := newWire(t, "")
	_, err := w.call(t.Context(), http.MethodPost, iotest.ErrReader(errors.New("the client left")))
	require.Error(t, err)
	assert.NotErrorAs(t, err, new(*DialError), "it must not be sent to another pod")
	assert.LessOrEqual(t, w.opened.Load(), int64(1), "nor on another connection")
}

func TestNothingIsWrittenToAConnectionThatThePodHasClosed(t *testing.T) {
	w := newWire(t, hello)
	_, err := w.call(t.Context(), http.MethodDelete, nil)
	require.NoError(t, err)
	require.NoError(t, w.latest.Load().Close())
	require.Eventually(t, func() bool { return !w.client.idle.conns[0].isSilent() }, testTimeout, time.Millisecond)
	_, err = w.call(t.Context(), http.MethodDelete, nil)
	assert.NoError(t, err)
}

func TestAnIdleConnectionIsClosedAfterItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pod := newScriptedPod(t, []byte(hello))
		_, err := call(t.Context(), t, pod.client, http.MethodGet, nil)
		require.NoError(t, err)
		time.Sleep(idleTimeout - time.Millisecond)
		assert.False(t, pod.sockets[0].isClosed())
		time.Sleep(time.Millisecond)
		synctest.Wait()
		assert.True(t, pod.sockets[0].isClosed())
	})
}

func TestWhatIsSentAgainAfterAReusedConnectionBreaks(t *testing.T) {
	beforeTheRequest := func(s *scriptedSocket) { _ = s.podsEnd.Close() }
	afterTheRequest := func(s *scriptedSocket) { _ = s.podsEnd.CloseWrite() }
	inTheReply := func(s *scriptedSocket) {
		_, _ = io.WriteString(s.podsEnd, "HTTP/1.1 2")
		_ = s.podsEnd.CloseWrite()
	}
	for name, row := range map[string]struct {
		method, key    string
		breaks         func(*scriptedSocket)
		gaveUp, resent bool
	}{
		"a request that has not left":        {method: http.MethodDelete, breaks: beforeTheRequest, resent: true},
		"not if its caller has given up":     {method: http.MethodDelete, breaks: beforeTheRequest, gaveUp: true},
		"a GET that has left":                {method: http.MethodGet, breaks: afterTheRequest, resent: true},
		"a DELETE with an idempotency key":   {method: http.MethodDelete, key: "k", breaks: afterTheRequest, resent: true},
		"not a DELETE without one":           {method: http.MethodDelete, breaks: afterTheRequest},
		"not a GET whose response has begun": {method: http.MethodGet, breaks: inTheReply},
	} {
		t.Run(name, func(t *testing.T) {
			pod := newScriptedPod(t, []byte("HTTP/1.1 204 No Content\r\n\r\n"))
			_, err := call(t.Context(), t, pod.client, http.MethodGet, nil)
			require.NoError(t, err)

			request := newRequest(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
				if got.Reused {
					row.breaks(pod.sockets[0])
				}
			}}), t, row.method, nil)
			if row.key != "" {
				request.Header.Set("Idempotency-Key", row.key)
			}
			_, err = pod.client.RoundTrip(request, &testCaller{gaveUp: row.gaveUp}) //nolint:bodyclose // A 204 has none.
			assert.Equal(t, row.resent, err == nil, err)
			assert.Equal(t, row.resent, len(pod.sockets) == 2)
			assert.NotErrorAs(t, err, new(*DialError))
		})
	}
}

func TestAClosedClientDialsNoMore(t *testing.T) {
	pod := newScriptedPod(t, []byte(hello))
	_, err := call(t.Context(), t, pod.client, http.MethodGet, nil)
	require.NoError(t, err)
	pod.client.Close()
	assert.True(t, pod.sockets[0].isClosed())
	_, err = call(t.Context(), t, pod.client, http.MethodGet, nil)
	require.ErrorAs(t, err, new(*DialError))
	assert.Len(t, pod.sockets, 1)
}
