package pods

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// dialTimeout outlasts one lost SYN.
	dialTimeout = 2 * time.Second
	// idleTimeout is below the 5 s after which Node.js hangs up, which a request could run into.
	idleTimeout = 4 * time.Second
)

// DialError means that no connection was made, so the request may be sent elsewhere.
type DialError struct {
	Err error
}

func (e *DialError) Error() string { return e.Err.Error() }

func (e *DialError) Unwrap() error { return e.Err }

// connections are one endpoint's own, so none outlives it to be mistaken for one to the next pod at that address.
type connections struct {
	address string
	options *Options

	mu sync.Mutex
	// idle has the longest idle first. sweep runs while there are any.
	idle    []*connection
	sweep   *time.Timer
	retired atomic.Bool
}

type connection struct {
	tcp    *net.TCPConn
	raw    syscall.RawConn
	reader *bufio.Reader
	writer *bufio.Writer
	// idleSince is zero until the connection has carried a request.
	idleSince time.Time
	// carrying is nil while the connection is idle.
	carrying *delivery
}

// get prefers the connection that was used last, so that spare ones run out.
func (cs *connections) get(ctx context.Context) (*connection, error) {
	cs.mu.Lock()
	for len(cs.idle) > 0 {
		last := len(cs.idle) - 1
		c := cs.idle[last]
		cs.idle = slices.Delete(cs.idle, last, last+1)
		cs.mu.Unlock()
		if !c.hungUp() {
			return c, nil
		}
		c.close()
		cs.mu.Lock()
	}
	cs.mu.Unlock()
	if cs.retired.Load() {
		return nil, &DialError{errors.New("the pod has left")}
	}

	dialled, err := (&net.Dialer{Timeout: dialTimeout, KeepAlive: cs.options.KeepAlive}).DialContext(ctx, "tcp", cs.address)
	if err != nil {
		return nil, &DialError{err}
	}
	c := &connection{}
	c.tcp, _ = dialled.(*net.TCPConn)
	c.reader, c.writer = bufio.NewReader(c), bufio.NewWriter(c)
	// It fails only for a connection that was never made.
	c.raw, _ = c.tcp.SyscallConn()
	return c, nil
}

func (cs *connections) put(c *connection) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.retired.Load() || len(cs.idle) >= cs.options.IdleConnections {
		c.close()
		return
	}
	c.idleSince, c.carrying = time.Now(), nil
	cs.idle = append(cs.idle, c)
	if cs.sweep == nil {
		cs.sweep = time.AfterFunc(idleTimeout, cs.closeOverdue)
	}
}

func (cs *connections) closeOverdue() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.idle = slices.DeleteFunc(cs.idle, func(c *connection) bool {
		overdue := cs.retired.Load() || time.Since(c.idleSince) >= idleTimeout
		if overdue {
			c.close()
		}
		return overdue
	})
	if cs.sweep != nil {
		cs.sweep.Stop()
		cs.sweep = nil
	}
	if len(cs.idle) > 0 {
		cs.sweep = time.AfterFunc(idleTimeout-time.Since(cs.idle[0].idleSince), cs.closeOverdue)
	}
}

// retire lets the requests under way finish.
func (cs *connections) retire() {
	cs.retired.Store(true)
	cs.closeOverdue()
}

func (c *connection) close() { _ = c.tcp.Close() }

// hungUp asks the kernel, since nothing reads from an idle connection.
func (c *connection) hungUp() (gone bool) {
	err := c.raw.Control(func(fd uintptr) {
		var next [1]byte
		_, _, peeked := syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		// On an idle connection even data is a farewell, such as a 408.
		gone = !errors.Is(peeked, syscall.EAGAIN) && !errors.Is(peeked, syscall.EINTR)
	})
	return gone || err != nil
}

func (c *connection) Read(p []byte) (int, error) {
	if c.carrying.answered {
		return c.tcp.Read(p)
	}
	// The reader asks for more, so all that it has had so far was the response's head.
	if err := c.carrying.head.check(); err != nil {
		return 0, err
	}
	n, err := c.tcp.Read(p)
	c.carrying.head.add(p[:n])
	return n, err
}

func (c *connection) Write(p []byte) (int, error) {
	n, err := c.tcp.Write(p)
	c.carrying.refused = err != nil
	c.carrying.noteWrite(n > 0)
	return n, err
}

// ReadFrom lets an upload pass the writer's small buffer by.
func (c *connection) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{c}, r) }
