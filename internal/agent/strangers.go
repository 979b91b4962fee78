package agent

import (
	"context"
	"net"
	"slices"
	"sync"
)

// maxStrangers bounds the connections that have not brought a sealed call.
const maxStrangers = 64

// strangers are those connections. When there are too many, newcomers are not turned away, since whoever came first
// could then shut out the kubelet and the control plane. The address that holds the most loses its oldest instead.
type strangers struct {
	mu sync.Mutex
	// conns has the oldest first.
	conns []stranger
}

type stranger struct {
	conn net.Conn
	host string
}

type trustKey struct{}

// admit takes a new connection, and returns the context of its requests.
func (s *strangers) admit(ctx context.Context, conn net.Conn) context.Context {
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns = append(s.conns, stranger{conn, host})
	if len(s.conns) > maxStrangers {
		s.evictLocked()
	}
	return context.WithValue(ctx, trustKey{}, func() { s.forget(conn) })
}

func (s *strangers) evictLocked() {
	held := map[string]int{}
	most := 0
	for _, c := range s.conns {
		held[c.host]++
		most = max(most, held[c.host])
	}
	oldest := slices.IndexFunc(s.conns, func(c stranger) bool { return held[c.host] == most })
	_ = s.conns[oldest].conn.Close()
	s.conns = slices.Delete(s.conns, oldest, oldest+1)
}

// trust says that the request of this context is a sealed call, whose connection is then safe.
func trust(ctx context.Context) {
	if forget, ok := ctx.Value(trustKey{}).(func()); ok {
		forget()
	}
}

func (s *strangers) forget(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns = slices.DeleteFunc(s.conns, func(c stranger) bool { return c.conn == conn })
}

func (s *strangers) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.conns {
		_ = c.conn.Close()
	}
}
