package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

// errorWriteTimeout is how long a client has to take the reply to a call that timed out.
const errorWriteTimeout = 5 * time.Second

// timers limit one attempt of a call: its whole length and, for a stream, the time between two pieces.
type timers struct {
	call *call

	// mu keeps a timer that fires late from touching a client's connection that has moved on to its next request.
	mu               sync.Mutex
	total, idle      *time.Timer
	running, expired bool
}

func (t *timers) start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running = true
	if limit := t.call.version.limit; limit > 0 {
		t.total = time.AfterFunc(limit, t.totalExpired)
	}
	if t.call.version.streaming {
		t.idle = time.AfterFunc(t.idleTimeout(), t.idleExpired)
	}
}

func (t *timers) stop() (expired bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running = false
	for _, timer := range [...]*time.Timer{t.total, t.idle} {
		if timer != nil {
			timer.Stop()
		}
	}
	return t.expired
}

// upgraded leaves an upgraded connection with no limit but a stream's maximum duration.
func (t *timers) upgraded() {
	if t.call.version.streaming {
		t.idle.Stop()
	} else {
		t.total.Stop()
	}
}

func (t *timers) resetIdle() { t.idle.Reset(t.idleTimeout()) }

func (t *timers) idleTimeout() time.Duration {
	return cmp.Or(t.call.version.idle, t.call.proxy.options.StreamIdleTimeout)
}

func (t *timers) idleExpired() {
	t.expire(expiry("stream_idle", "the function sent nothing for %s", t.idleTimeout()))
}

func (t *timers) totalExpired() {
	if v := t.call.version; v.streaming {
		t.expire(expiry("stream_max_duration", "the stream reached its limit of %s", v.limit))
	} else {
		t.expire(timedOut(v.limit))
	}
}

func timedOut(limit time.Duration) *Failure {
	return expiry("function_timeout", "the function did not answer within its timeout of %s", limit)
}

func expiry(reason, format string, limit time.Duration) *Failure {
	return &Failure{Status: http.StatusGatewayTimeout, Component: byTimeout, Reason: reason, Hint: fmt.Sprintf(format, limit)}
}

// expire cancels the call, with the reply that it is to get as the cause.
func (t *timers) expire(failure *Failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.running {
		return
	}
	t.expired = true
	c := t.call
	c.cancel(errors.Join(failure, podhttp.ErrTimedOut))

	// A client that has stopped sending or reading would otherwise keep the pod's slot.
	connection := http.NewResponseController(c.writer)
	_ = connection.SetWriteDeadline(time.Now().Add(c.proxy.errorWriteTimeout))
	if c.upload.pending.Load() {
		_ = connection.SetReadDeadline(time.Now())
	}
}

// stream is a response's body, each piece of which restarts the idle timer.
type stream struct {
	io.ReadCloser
	timers *timers
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if n > 0 {
		s.timers.resetIdle()
	}
	return n, err
}
