package pods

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
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const hello = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"

// wire is a pod that answers each request's head with the same bytes, and reads no body.
type wire struct {
	Slot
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
	w.endpoint = newEndpoint(podstatus.Endpoint{Address: listener.Addr().String()}, &w.options)
	t.Cleanup(func() {
		w.endpoint.retire()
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
	require.Eventually(w.t, func() bool { return w.closed.Load() == w.opened.Load() }, 30*time.Second, time.Millisecond)
}

func (w *wire) call(ctx context.Context, method string, body io.Reader) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://pod/", body)
	require.NoError(w.t, err)
	response, err := w.RoundTrip(request, fairshare.New[int](1<<30).Reserve(0))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

func TestAConnectionIsUsedAgainOnlyIfItIsClean(t *testing.T) {
	for name, row := range map[string]struct {
		answer, want string
		connections  int
		noKeepAlive  bool
	}{
		"with a length":      {answer: hello, want: "hello", connections: 1},
		"in chunks":          {answer: "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nA: b\r\n\r\n", want: "hi", connections: 1},
		"without a body":     {answer: "HTTP/1.1 204 No Content\r\n\r\n", connections: 1},
		"with a farewell":    {answer: "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi", want: "hi", connections: 3},
		"with one too many":  {answer: hello + "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nsecret", want: "hello", connections: 3},
		"without keep-alive": {answer: hello, want: "hello", connections: 3, noKeepAlive: true},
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
	_, err := newWire(t, "").call(t.Context(), http.MethodPost, iotest.ErrReader(errors.New("the client left")))
	require.Error(t, err)
	assert.NotErrorIs(t, err, ErrStale)
}

func TestNothingIsWrittenToAConnectionThatThePodHasClosed(t *testing.T) {
	w := newWire(t, hello)
	_, err := w.call(t.Context(), http.MethodDelete, nil)
	require.NoError(t, err)
	require.NoError(t, w.latest.Load().Close())
	require.Eventually(t, w.endpoint.idle[0].hungUp, 30*time.Second, time.Millisecond)
	_, err = w.call(t.Context(), http.MethodDelete, nil)
	assert.NoError(t, err)
}

func TestAnIdleConnectionIsClosedInTheEnd(t *testing.T) {
	t.Parallel()
	w := newWire(t, hello)
	_, err := w.call(t.Context(), http.MethodGet, nil)
	require.NoError(t, err)
	w.awaitAllClosed()
}
