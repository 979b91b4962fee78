package podhttp

import (
	"bufio"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
)

// socket is the part of a [*net.TCPConn] that the client uses.
type socket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
	File() (*os.File, error)
}

// conn is a connection to a pod. It sits between the socket and its buffers, and tells the current exchange what passes.
type conn struct {
	socket socket
	raw    syscall.RawConn
	reader *bufio.Reader
	writer *bufio.Writer
	// idleSince is zero until the connection has carried a request.
	idleSince time.Time
	// exchange is nil while the connection is idle.
	exchange *exchange
}

func newConn(s socket) *conn {
	c := &conn{socket: s}
	c.reader = bufio.NewReader(c)
	c.writer = bufio.NewWriter(c)
	// It fails only for a connection that was never made.
	c.raw, _ = s.SyscallConn()
	return c
}

func (c *conn) close() { _ = c.socket.Close() }

// isSilent reports whether the pod has neither closed an idle connection nor sent anything on it, such as a 408.
// Nothing reads from an idle connection, so it asks the kernel.
func (c *conn) isSilent() bool { return connlimit.Peek(c.raw) == connlimit.NoData }

// Read applies the limits on a response's head while that is being read.
func (c *conn) Read(p []byte) (int, error) {
	x := c.exchange
	if x.hasHead {
		return c.socket.Read(p)
	}
	// The parser asks for more, so all that it has had so far was head.
	if err := x.head.check(); err != nil {
		return 0, err
	}
	n, err := c.socket.Read(p)
	x.head.add(p[:n])
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	n, err := c.socket.Write(p)
	c.exchange.writeFailed = err != nil
	c.exchange.noteFirstWrite(n > 0)
	return n, err
}

// ReadFrom lets an upload bypass the writer's small buffer.
func (c *conn) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{c}, r) }
