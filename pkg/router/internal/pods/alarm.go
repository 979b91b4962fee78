package pods

import (
	"context"
	"time"
)

// alarm is the one timer that all of a balancer's deadlines share. When it rings, the balancer looks at all of them
// again, and sets it for those that are still ahead.
type alarm struct {
	// ctx is the balancer's. Once it has ended, the alarm is not set again.
	ctx  context.Context
	ring func()

	timer *time.Timer
	// at is zero unless the alarm is set.
	at time.Time
}

// setBy makes the alarm ring no later than at.
func (a *alarm) setBy(at time.Time) {
	ringsInTime := !a.at.IsZero() && !at.Before(a.at)
	if ringsInTime || a.ctx.Err() != nil {
		return
	}
	a.at = at
	if a.timer == nil {
		a.timer = time.AfterFunc(time.Until(at), a.ring)
	} else {
		a.timer.Reset(time.Until(at))
	}
}

func (a *alarm) stop() {
	a.at = time.Time{}
	if a.timer != nil {
		a.timer.Stop()
	}
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}
