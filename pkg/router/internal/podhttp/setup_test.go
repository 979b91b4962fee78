package podhttp

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	testTimeout = 30 * time.Second
	hello       = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
)

func newRequest(ctx context.Context, t *testing.T, method string, body io.Reader) *http.Request {
	request, err := http.NewRequestWithContext(ctx, method, "http://pod/", body)
	require.NoError(t, err)
	return request
}

// call makes one request, and returns the response's body.
func call(ctx context.Context, t *testing.T, client *Client, method string, body io.Reader) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := client.RoundTrip(newRequest(ctx, t, method, body), &testCaller{uploading: body != nil})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

// testCaller grants all memory, and counts it.
type testCaller struct {
	held              int64
	gaveUp, uploading bool
}

func (c *testCaller) HoldMemory(bytes int64) bool {
	c.held += bytes
	return true
}

func (*testCaller) ReadAhead() {}

func (c *testCaller) IsUploading() bool { return c.uploading }

func (c *testCaller) CanResend() bool { return !c.gaveUp }

func (*testCaller) ContinuesUntil(<-chan Outcome) {}

// noChecks allows no recovery check. Package proxy tests those, with the real supervisor.
type noChecks struct{ Supervisor }

func (noChecks) BeginCheck(bool) (context.Context, func(), bool) { return nil, nil, false }

func (noChecks) CallLimits() (time.Duration, bool) { return testTimeout, false }

// scriptedPod is a client's pod with no goroutine. Each connection is a pair of sockets that holds the reply from the
// start, so what the client finds in the kernel's buffer does not depend on timing.
type scriptedPod struct {
	t      *testing.T
	client *Client
	// These apply to new connections.
	reply            []byte
	pieceSize        int
	closesAfterReply bool

	sockets []*scriptedSocket
}

// scriptedSocket is the client's end of a connection.
type scriptedSocket struct {
	*net.UnixConn
	podsEnd              *net.UnixConn
	pieceSize, bytesRead int
	closed               chan struct{}
	closeOnce            sync.Once
}

func newScriptedPod(t *testing.T, reply []byte) *scriptedPod {
	p := &scriptedPod{t: t, reply: reply}
	p.client = NewClient("pod", &Options{IdleConnections: 1}, noChecks{}, nil)
	p.client.dial = p.dial
	t.Cleanup(p.client.Close)
	return p
}

func (p *scriptedPod) dial(context.Context) (socket, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(p.t, err)
	s := &scriptedSocket{UnixConn: p.adopt(pair[0]), podsEnd: p.adopt(pair[1]), pieceSize: p.pieceSize, closed: make(chan struct{})}
	p.sockets = append(p.sockets, s)
	_, err = s.podsEnd.Write(p.reply)
	require.NoError(p.t, err)
	if p.closesAfterReply {
		require.NoError(p.t, s.podsEnd.CloseWrite())
	}
	return s, nil
}

func (p *scriptedPod) adopt(descriptor int) *net.UnixConn {
	file := os.NewFile(uintptr(descriptor), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(p.t, conn.SetDeadline(time.Now().Add(testTimeout)))
	unix, _ := conn.(*net.UnixConn)
	return unix
}

func (s *scriptedSocket) Read(p []byte) (int, error) {
	if s.pieceSize > 0 {
		p = p[:min(len(p), s.pieceSize)]
	}
	n, err := s.UnixConn.Read(p)
	s.bytesRead += n
	return n, err
}

func (s *scriptedSocket) Close() error {
	s.closeOnce.Do(func() { close(s.closed) })
	return s.UnixConn.Close()
}

func (s *scriptedSocket) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}
