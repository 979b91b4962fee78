package pace

import (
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
