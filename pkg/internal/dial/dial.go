// Package dial connects one role to another on behalf of tenants.
//
// Whoever is first to close a TCP connection in the usual way cannot use its port for a minute (TIME_WAIT), and a pod
// has about 28,000 ports for each address that it calls. So 500 closed connections a second, which one tenant can
// cause, would leave no port for anyone. The connections of this package end with a reset, which frees the port at once.
package dial

import (
	"context"
	"net"
	"time"
)

// lastWords is how long the other end may go on sending, and take what was sent to it, once this end has finished.
const lastWords = time.Second

// Resetting returns a DialContext for an HTTP transport. Closing one of its connections discards what is not yet sent,
// which a transport does only when it has the whole reply, or no longer wants it.
func Resetting(dialer *net.Dialer) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if tcp, ok := dialled.(*net.TCPConn); ok {
			// It fails only for a connection that is closed already.
			_ = tcp.SetLinger(0)
		}
		return conn{dialled}, nil
	}
}

type conn struct{ net.Conn }

// CloseWrite is how a reverse proxy passes on that a WebSocket's client has hung up. Saying so in TCP would make this end
// the first to close, so it only limits how long the proxy waits for the other end.
func (c conn) CloseWrite() error { return c.SetReadDeadline(time.Now().Add(lastWords)) }
