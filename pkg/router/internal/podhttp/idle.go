package podhttp

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// idleTimeout is below the 5 s after which Node.js closes an idle connection, which a request could run into.
const idleTimeout = 4 * time.Second

// idleConns are a client's open connections that carry no request.
type idleConns struct {
	mu sync.Mutex
	// conns begins with the one that has been idle longest.
	conns []*conn
	// timer runs closeExpired. It is set while there are any connections.
	timer  *time.Timer
	closed atomic.Bool
}

// pop returns the connection that was used last, so that spare ones expire, or nil if there is none.
func (idle *idleConns) pop() *conn {
	idle.mu.Lock()
	defer idle.mu.Unlock()
	last := len(idle.conns) - 1
	if last < 0 {
		return nil
	}
	c := idle.conns[last]
	idle.conns = slices.Delete(idle.conns, last, last+1)
	return c
}

// push adds a connection, or closes it if there are limit many already.
func (idle *idleConns) push(c *conn, limit int) {
	idle.mu.Lock()
	defer idle.mu.Unlock()
	if idle.closed.Load() || len(idle.conns) >= limit {
		c.close()
		return
	}
	c.idleSince = time.Now()
	c.exchange = nil
	idle.conns = append(idle.conns, c)
	if idle.timer == nil {
		idle.timer = time.AfterFunc(idleTimeout, idle.closeExpired)
	}
}

func (idle *idleConns) closeExpired() {
	idle.mu.Lock()
	defer idle.mu.Unlock()
	idle.conns = slices.DeleteFunc(idle.conns, func(c *conn) bool {
		expired := idle.closed.Load() || time.Since(c.idleSince) >= idleTimeout
		if expired {
			c.close()
		}
		return expired
	})
	if idle.timer != nil {
		idle.timer.Stop()
		idle.timer = nil
	}
	if len(idle.conns) > 0 {
		idle.timer = time.AfterFunc(idleTimeout-time.Since(idle.conns[0].idleSince), idle.closeExpired)
	}
}

func (idle *idleConns) close() {
	idle.closed.Store(true)
	idle.closeExpired()
}
