// Package dial connects one role to another on behalf of tenants.
//
// Whoever is first to close a TCP connection in the usual way cannot use its port for a minute (TIME_WAIT), and a pod
// has about 28,000 ports for each address that it calls. So 500 closed connections a second, which one tenant can
// cause, would leave no port for anyone. The connections of this package end with a reset, which frees the port at once.
package dial

import (
	"context"
	"net"
)

// Resetting returns a DialContext for an HTTP transport. Closing one of its connections discards what is not yet sent.
// A transport does that only when it has the whole reply or no longer wants it, and a tunnel calls CloseWrite first.
func Resetting(dialer *net.Dialer) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		dialled, err := dialer.DialContext(ctx, network, address)
		tcp, ok := dialled.(*net.TCPConn)
		if !ok {
			return dialled, err
		}
		// It fails only for a connection that is closed already.
		_ = tcp.SetLinger(0)
		return conn{tcp}, nil
	}
}

type conn struct{ *net.TCPConn }
