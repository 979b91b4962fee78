package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
)

// errorWriteTimeout is how long a client has to take the reply to a call that timed out.
const errorWriteTimeout = 5 * time.Second

// clock times an attempt. Its lock keeps a late timer from touching a connection that has moved on.
type clock struct {
	mu               sync.Mutex
	limit, idle      *time.Timer
	running, expired bool
}

func (c *call) startClock() {
	c.clock.mu.Lock()
	defer c.clock.mu.Unlock()
	c.clock.running = true
	if c.version.limit > 0 {
		c.clock.limit = time.AfterFunc(c.version.limit, c.reachedLimit)
	}
	if c.version.streaming {
		c.clock.idle = time.AfterFunc(c.idleTimeout(), func() {
			c.expire("stream_idle", "the function sent nothing for %s", c.idleTimeout())
		})
	}
}

func (c *call) idleTimeout() time.Duration {
	return cmp.Or(c.version.idle, c.proxy.options.StreamIdleTimeout)
}

func (c *call) reachedLimit() {
	if c.version.streaming {
		c.expire("stream_max_duration", "the stream reached its limit of %s", c.version.limit)
	} else {
		c.expire("function_timeout", "the function did not answer within its timeout of %s", c.version.limit)
	}
}

func (c *call) expire(reason, format string, limit time.Duration) {
	c.clock.mu.Lock()
	defer c.clock.mu.Unlock()
	if !c.clock.running {
		return
	}
	c.clock.expired = true
	failure := &Failure{Status: http.StatusGatewayTimeout, Component: byTimeout, Reason: reason, Hint: fmt.Sprintf(format, limit)}
	c.cancel(errors.Join(failure, pods.ErrTimedOut))

	// A client that has stopped sending or reading would otherwise keep the pod's slot.
	connection := http.NewResponseController(c.writer)
	_ = connection.SetWriteDeadline(time.Now().Add(errorWriteTimeout))
	if c.upload.pending.Load() {
		_ = connection.SetReadDeadline(time.Now())
	}
}

// relaxClock leaves an upgraded connection with no limit but a stream's longest duration.
func (c *call) relaxClock() {
	if c.version.streaming {
		c.clock.idle.Stop()
	} else {
		c.clock.limit.Stop()
	}
}

func (c *call) stopClock() (expired bool) {
	c.clock.mu.Lock()
	defer c.clock.mu.Unlock()
	c.clock.running = false
	for _, timer := range [...]*time.Timer{c.clock.limit, c.clock.idle} {
		if timer != nil {
			timer.Stop()
		}
	}
	return c.clock.expired
}

func (c *call) heard() { c.clock.idle.Reset(c.idleTimeout()) }

// stream is a response's body, each piece of which restarts the idle timer.
type stream struct {
	io.ReadCloser
	call *call
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if n > 0 {
		s.call.heard()
	}
	return n, err
}
