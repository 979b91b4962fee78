// Package connlimit bounds the memory and the descriptors that a role's clients take before anyone knows who they are.
//
// A connection is in one of three states:
//
//   - Pending: it is new, or has begun a request that no handler has called [Accept] for. It costs a fixed amount, and
//     more for what it has sent.
//   - Accepted: its request belongs to a tenant or a role, and counts against their limits instead.
//   - Idle: it is kept alive between two requests.
//
// Pending and idle connections have a budget each. When one is used up, the limiter does not turn newcomers
// away, since whoever came first could then shut everyone out. Of the address that holds the most, it closes the
// connection whose client has kept it waiting longest. An honest client keeps it waiting for a moment only.
package connlimit

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

const (
	// connectionCost is about what net/http's goroutine and buffers take.
	connectionCost = 16 << 10
	// lingerTimeout is how long a refused client may go on sending. Closing at once would reset the connection,
	// and the client might never see the reply.
	lingerTimeout = time.Second
)

// Limiter holds the budgets that all listeners of a process share.
type Limiter struct {
	mu            sync.Mutex
	pending, idle budget
}

// New returns a limiter with those budgets, in bytes.
func New(pending, idle int64) *Limiter {
	return &Limiter{pending: newBudget(pending), idle: newBudget(idle)}
}

// Options describe one listener.
type Options struct {
	// BufferedBody is how much of a body the handlers hold in memory before they call [Accept].
	BufferedBody int64
	// LargestFirst closes an address's costliest connection in place of its oldest. It suits a listener to which one
	// client relays everyone's requests, and keeps spare connections.
	LargestFirst bool
	// TLS, if set, is the server's configuration. It must not offer HTTP/2, whose requests share a connection.
	TLS *tls.Config
}

// Guard puts the server under the limiter, and returns the listener that it must serve.
func (l *Limiter) Guard(server *http.Server, inner net.Listener, options Options) net.Listener {
	// Our own refusal names the limit, so it must come first wherever it can be written.
	server.MaxHeaderBytes = MaxHeaderBytes + readSize
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, unwrap(c))
	}
	server.ConnState = func(c net.Conn, state http.ConnState) { unwrap(c).follow(state) }
	server.Handler = guarded(server.Handler)
	var guard net.Listener = &listener{Listener: inner, limiter: l, options: options}
	if options.TLS != nil {
		guard = tls.NewListener(guard, options.TLS)
	}
	return guard
}

// Accept says that the request of this context now counts against a limit of the caller's own. Its connection is then
// safe from the limiter until the handler returns.
func Accept(ctx context.Context) {
	if c, ok := ctx.Value(connKey{}).(*conn); ok {
		c.move(nil)
	}
}

type connKey struct{}

func unwrap(c net.Conn) *conn {
	if encrypted, ok := c.(*tls.Conn); ok {
		c = encrypted.NetConn()
	}
	ours, _ := c.(*conn)
	return ours
}

func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, _ := r.Context().Value(connKey{}).(*conn)
		defer func() {
			// The server may yet wait for the client, to send the end of the reply or to read the end of the body.
			c.move(&c.limiter.pending)
			if !c.hijacked.Load() && w.Header().Get("Connection") == "close" {
				_ = c.SetReadDeadline(time.Now().Add(lingerTimeout))
			}
		}()
		if size, lines := measure(r); size > MaxHeaderBytes || lines > MaxHeaderLines {
			headerTooLarge.reply(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

type listener struct {
	net.Listener
	limiter *Limiter
	options Options
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, limiter: l.limiter, options: &l.options, peer: peerOf(accepted.RemoteAddr())}
	c.inHeader.Store(true)
	c.move(&l.limiter.pending)
	return c, nil
}

// peerOf takes an IPv4 address for one party, and so an IPv6 address too: a cluster's pods share a /64.
func peerOf(address net.Addr) netip.Addr {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}
