package schedule

import (
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
)

// alarm rings at each tick of a schedule. It has no goroutine between ticks.
type alarm struct {
	schedule cronspec.Schedule
	ring     func()

	mu sync.Mutex
	// last is the latest tick that is done with, or the time that the alarm was first set.
	last  time.Time
	timer *time.Timer
}

// setAlarm calls ring, which must not block, at the ticks that come later than both now and after.
func setAlarm(schedule cronspec.Schedule, after time.Time, ring func()) *alarm {
	a := &alarm{schedule: schedule, ring: ring, last: after}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.arm()
	return a
}

// arm skips the ticks that were missed. A clock that was set back repeats none.
func (a *alarm) arm() {
	// Without its monotonic reading, now compares with ticks as the wall clock does.
	if now := time.Now().Round(0); now.After(a.last) {
		a.last = now
	}
	tick := a.schedule.Next(a.last)
	if tick.IsZero() {
		return
	}
	a.timer = time.AfterFunc(time.Until(tick), func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.timer != nil {
			a.last = tick
			a.ring()
			a.arm()
		}
	})
}

// stop returns the time up to which the ticks are done with. The alarm does not ring afterwards.
func (a *alarm) stop() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
	return a.last
}
