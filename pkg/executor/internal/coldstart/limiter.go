package coldstart

import (
	"math"
	"sync"
)

// Limiter is a semaphore whose size can change while slots are held. Nobody waits in it: a request that finds it full
// also waits for other things, such as a pod that another request has started. The zero Limiter has no limit.
type Limiter struct {
	mu          sync.Mutex
	limit, held int
}

// SetLimit sets the number of slots, where 0 means any number, and reports whether that is a change.
func (l *Limiter) SetLimit(limit int) (changed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed = limit != l.limit
	l.limit = limit
	return changed
}

// Limit returns the number of slots, or 0.
func (l *Limiter) Limit() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.limit
}

// Free returns how many slots could be acquired now.
func (l *Limiter) Free() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.freeLocked()
}

// TryAcquire takes a slot if there is one.
func (l *Limiter) TryAcquire() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.freeLocked() == 0 {
		return false
	}
	l.held++
	return true
}

// Release gives a slot back. It reports whether none was free before, in which case someone may be waiting for this one.
func (l *Limiter) Release() (wasFull bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasFull = l.freeLocked() == 0
	l.held--
	return wasFull
}

func (l *Limiter) freeLocked() int {
	if l.limit == 0 {
		return math.MaxInt
	}
	return max(l.limit-l.held, 0)
}
