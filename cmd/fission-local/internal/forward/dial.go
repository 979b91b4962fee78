package forward

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"
)

const (
	addressLifetime = time.Second
	attemptTimeout  = 2 * time.Second
	attempts        = 5
)

// Lookup finds a target's current address.
type Lookup func(context.Context) (netip.Addr, error)

// Fixed is the Lookup of an address that never changes.
func Fixed(addr netip.Addr) Lookup {
	return func(context.Context) (netip.Addr, error) { return addr, nil }
}

// DNS is the Lookup of a fully qualified name at one name server.
func DNS(server netip.AddrPort, name string) Lookup {
	resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.String())
	}}
	return func(ctx context.Context) (netip.Addr, error) {
		addrs, err := resolver.LookupNetIP(ctx, "ip4", name)
		if err != nil {
			return netip.Addr{}, err
		}
		return addrs[0].Unmap(), nil
	}
}

// To dials a port of whatever address lookup gives, and follows it when that changes.
func To(lookup Lookup, port uint16) Dialer {
	return (&target{lookup: lookup, port: port}).dial
}

type target struct {
	lookup Lookup
	port   uint16

	mu      sync.Mutex
	addr    netip.Addr
	expires time.Time
}

func (t *target) dial(ctx context.Context) (conn *net.TCPConn, err error) {
	dialer := net.Dialer{Timeout: attemptTimeout}
	var refused netip.Addr
	for attempt := range attempts {
		addr, lookupErr := t.address(ctx, attempt > 0)
		if lookupErr != nil {
			return nil, lookupErr
		}
		// A refusal by the current address is an outage, which the client should see. Silence is a deleted Service or a full backlog.
		if addr == refused {
			break
		}
		if conn, err = dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(addr, t.port)); err == nil {
			break
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			refused = addr
		}
	}
	return conn, err
}

func (t *target) address(ctx context.Context, fresh bool) (netip.Addr, error) {
	t.mu.Lock()
	addr, expires := t.addr, t.expires
	t.mu.Unlock()
	if !fresh && time.Now().Before(expires) {
		return addr, nil
	}
	addr, err := t.lookup(ctx)
	if err != nil {
		return netip.Addr{}, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addr = addr
	t.expires = time.Now().Add(addressLifetime)
	return addr, nil
}
