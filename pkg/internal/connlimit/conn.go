package connlimit

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"
)

// tunnelBuffer replaces io.Copy's 32 KiB in each direction of a WebSocket, which would be most of its memory.
const tunnelBuffer = 4 << 10

// conn is a client's connection, which tells the limiter what it costs.
type conn struct {
	net.Conn
	limiter *Limiter
	options *Options
	peer    netip.Addr

	// inHeader is set while net/http waits for a request's line and headers, or reads them.
	inHeader atomic.Bool
	// behind is set from when the client has sent something until the server asks for more.
	behind atomic.Bool
	// Only the goroutine that reads the header uses headerBytes and headerLines.
	headerBytes, headerLines int
	// uncharged is how much of the body may yet be held in memory.
	uncharged atomic.Int64
	hijacked  atomic.Bool
	// refused is set once we have answered in net/http's place.
	refused atomic.Bool

	// The limiter's mutex guards these.
	entry  entry
	closed bool
}

// follow takes net/http's view of the connection.
func (c *conn) follow(state http.ConnState) {
	switch state {
	case http.StateActive:
		c.inHeader.Store(false)
		c.uncharged.Store(c.options.BufferedBody)
		// A pipelined request may have been read together with the one before.
		c.charge(0)
	case http.StateIdle:
		c.headerBytes, c.headerLines = 0, 0
		c.inHeader.Store(true)
		c.move(&c.limiter.idle)
	case http.StateHijacked:
		c.hijacked.Store(true)
	}
}

// waitsForUsLocked reports whether the client has sent something that the server has yet to read or to act on.
func (c *conn) waitsForUsLocked() bool {
	if c.behind.Load() {
		return true
	}
	unread := hasUnread(c.Conn)
	// Keeping the finding saves system calls. A header's reader needs our mutex before it can ask for more.
	if unread && c.inHeader.Load() {
		c.behind.Store(true)
	}
	return unread
}

// hasUnread is false for a client that has only closed the connection, since that is no reason to spare it.
func hasUnread(c net.Conn) bool {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	return err == nil && Peek(raw) == HasData
}

func (c *conn) Read(p []byte) (int, error) {
	if !c.inHeader.Load() {
		n, err := c.awaitClient(p)
		if held := min(int64(n), c.uncharged.Load()); held > 0 {
			c.uncharged.Add(-held)
			c.charge(held)
		}
		return n, err
	}

	// net/http asks for more, so all that it has read so far was header. Of encrypted bytes we can tell nothing.
	plain := c.options.TLS == nil
	if plain && (c.headerBytes > MaxHeaderBytes || c.headerLines > MaxHeaderLines+1) {
		c.refuse(headerTooLarge)
		return 0, io.EOF
	}
	n, err := c.awaitClient(p[:min(len(p), readSize)])
	if n > 0 {
		lines := bytes.Count(p[:n], []byte{'\n'})
		c.headerBytes += n
		c.headerLines += lines
		// A long line is held twice while it is put together.
		c.charge(int64(2*n + lines*lineCost))
	}
	return n, err
}

func (c *conn) awaitClient(p []byte) (int, error) {
	// While a handler works, net/http reads a single byte to learn whether the client has left. Nothing waits for that.
	if len(p) > 1 {
		c.behind.Store(false)
		defer c.behind.Store(true)
	}
	return c.Conn.Read(p)
}

// move puts the connection into a budget unless it is there already, or with nil into none.
func (c *conn) move(to *budget) {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	c.moveLocked(to)
	if to != nil {
		to.evictLocked()
	}
}

func (c *conn) moveLocked(to *budget) {
	if c.closed || c.entry.budget == to {
		return
	}
	if from := c.entry.budget; from != nil {
		from.remove(c)
	}
	if to != nil {
		to.add(c)
	}
}

// charge makes the connection pending, and adds to its cost. It leaves an accepted one alone.
func (c *conn) charge(cost int64) {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	if c.entry.budget == nil {
		return
	}
	pending := &c.limiter.pending
	c.moveLocked(pending)
	pending.charge(c, cost)
	pending.evictLocked()
}

// evictLocked closes connections until the budget holds.
func (b *budget) evictLocked() {
	for c := b.victim(); c != nil; c = b.victim() {
		// An idle connection is closed with no reply, as after its timeout.
		awaitsReply := b == &c.limiter.pending && c.inHeader.Load() && c.options.TLS == nil
		b.remove(c)
		c.closed = true
		go func() {
			if awaitsReply {
				c.refuse(tooManyPending)
			}
			_ = c.Conn.Close()
		}()
	}
}

// refuse answers once, and keeps net/http from adding a reply of its own.
func (c *conn) refuse(why refusal) {
	if c.refused.Swap(true) {
		return
	}
	_ = c.SetWriteDeadline(time.Now().Add(lingerTimeout))
	_, _ = c.Write(why.wire)
	_ = c.CloseWrite()
}

func (c *conn) Close() error {
	if c.refused.Load() {
		_ = c.SetReadDeadline(time.Now().Add(lingerTimeout))
		_, _ = io.Copy(io.Discard, c.Conn)
	}
	c.limiter.mu.Lock()
	c.moveLocked(nil)
	c.closed = true
	c.limiter.mu.Unlock()
	return c.Conn.Close()
}

// CloseWrite is used by net/http, and by a proxy whose other side has finished.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// ReadFrom lets a file be sent by the kernel, and gives a tunnel a small buffer.
func (c *conn) ReadFrom(source io.Reader) (int64, error) {
	if c.hijacked.Load() {
		return tunnel(c.Conn, source)
	}
	return io.Copy(c.Conn, source)
}

// WriteTo is the other direction of a tunnel.
func (c *conn) WriteTo(sink io.Writer) (int64, error) { return tunnel(sink, c.Conn) }

func tunnel(sink io.Writer, source io.Reader) (int64, error) {
	// The wrappers hide the methods with which either end would bring its own buffer.
	return io.CopyBuffer(struct{ io.Writer }{sink}, struct{ io.Reader }{source}, make([]byte, tunnelBuffer))
}
