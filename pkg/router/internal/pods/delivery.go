package pods

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
)

// maxSends allows one repeat of an idempotent request, which may have crossed a runtime's closing of an idle
// connection. Left alone, net/http would repeat it on every connection that it keeps.
const maxSends = 2

// ErrStale means that a kept-alive connection broke before any of the request was written to it.
var ErrStale = errors.New("the pod had closed the connection")

// RoundTrip sends the request to the slot's pod, whatever host it names. Its error is a [*DialError] or
// [ErrStale] only if no byte of the request has left.
func (s Slot) RoundTrip(r *http.Request) (*http.Response, error) {
	d := &delivery{}
	d.trace.GotConn = d.use
	response, err := s.endpoint.transport.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), &d.trace)))
	if err == nil {
		return response, nil
	}
	d.settle()
	_, undialled := errors.AsType[*DialError](err)
	switch {
	case d.sends > 0 && undialled:
		return nil, errors.New("the pod took the request, and then no connection: " + err.Error())
	case d.sends == 0 && !undialled && d.reused:
		return nil, fmt.Errorf("%w: %w", ErrStale, err)
	default:
		return nil, err
	}
}

// delivery follows a request over the connections that net/http tries for it. It goes by the bytes written,
// since httptrace's WroteHeaders fires while they are still in a buffer.
type delivery struct {
	trace  httptrace.ClientTrace
	conn   *connection
	before int64
	reused bool
	sends  int
}

func (d *delivery) use(got httptrace.GotConnInfo) {
	d.settle()
	d.conn, _ = got.Conn.(*connection)
	d.before, d.reused = d.conn.written.Load(), got.Reused
	if d.sends >= maxSends || got.Reused && d.conn.hungUp() {
		_ = d.conn.Close()
	}
}

func (d *delivery) settle() {
	if d.conn != nil && d.conn.written.Load() > d.before {
		d.sends++
	}
	d.conn = nil
}

// connection counts what is written to a pod.
type connection struct {
	*net.TCPConn
	written atomic.Int64
}

func (c *connection) Write(p []byte) (int, error) {
	n, err := c.TCPConn.Write(p)
	c.written.Add(int64(n))
	return n, err
}

// hungUp asks the kernel, which knows of the pod's leaving before the transport's reader has had its turn.
func (c *connection) hungUp() (gone bool) {
	raw, err := c.SyscallConn()
	if err != nil {
		return true
	}
	err = raw.Control(func(fd uintptr) {
		var next [1]byte
		_, _, peeked := syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		// On an idle connection even data is a farewell, such as a 408.
		gone = !errors.Is(peeked, syscall.EAGAIN) && !errors.Is(peeked, syscall.EINTR)
	})
	return gone || err != nil
}
