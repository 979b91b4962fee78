package tenancy

import (
	"context"
	"errors"
	"sync"
	"time"
)

// countdown is a timer that can be paused. A nil countdown does nothing.
type countdown struct {
	mu sync.Mutex
	// expire is nil once it has been called.
	expire  func()
	timer   *time.Timer
	left    time.Duration
	resumed time.Time
	pauses  int
}

// startCountdown calls expire once: when the time has run out, or at [countdown.finish].
func startCountdown(length time.Duration, expire func()) *countdown {
	c := &countdown{expire: expire, left: length, resumed: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(length, c.finish)
	return c
}

func (c *countdown) finish() {
	if c == nil {
		return
	}
	c.mu.Lock()
	expire := c.expire
	c.expire = nil
	c.timer.Stop()
	c.mu.Unlock()
	if expire != nil {
		expire()
	}
}

// pause stops the clock until each pause has had its resume.
func (c *countdown) pause() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.resumed)
	}
}

func (c *countdown) resume() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses--
	if c.pauses == 0 && c.expire != nil {
		c.resumed = time.Now()
		c.timer.Reset(c.left)
	}
}

// clocks are those of one piece of work. They travel in its context, so that [Throttled] can pause them.
type clocks struct {
	turn, timeout *countdown
}

type clocksKey struct{}

func clocksOf(ctx context.Context) clocks {
	found, _ := ctx.Value(clocksKey{}).(clocks)
	return found
}

func withClocks(ctx context.Context, c clocks) context.Context {
	return context.WithValue(ctx, clocksKey{}, c)
}

// withCallTimeout is context.WithTimeout for callTimeout, less the time spent in [Throttled]. The context tells no
// deadline, since that moves; a rate limiter would otherwise refuse at once to wait past it.
func withCallTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := clocksOf(ctx)
	c.timeout = startCountdown(callTimeout, func() { cancel(context.DeadlineExceeded) })
	return timeoutContext{withClocks(ctx, c)}, func() {
		cancel(context.Canceled)
		c.timeout.finish()
	}
}

// timeoutContext ends with the same error as a context with a deadline.
type timeoutContext struct{ context.Context }

func (c timeoutContext) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}
