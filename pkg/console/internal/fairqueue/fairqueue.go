// Package fairqueue is a semaphore whose waiters are not served in order of arrival. A free slot goes to the key
// that has had the fewest slots lately, so a key that asks seldom passes any number of keys that ask all the time.
package fairqueue

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/lru"
)

const (
	// halfLife is how fast a key's past use is forgotten.
	halfLife = 2 * time.Second
	// maxKeys bounds the keys whose use is remembered.
	maxKeys = 4096
)

// ErrFull says that too many are waiting already.
var ErrFull = errors.New("too many are waiting")

// Limits bound a queue. For the two on waiting, 0 means no bound.
type Limits struct {
	Slots, Waiting, WaitingPerKey int
}

// Queue is safe for concurrent use.
type Queue struct {
	limits Limits

	mu   sync.Mutex
	free int
	// lines holds the waiters by key, and waiting counts them.
	lines   map[string]*line
	waiting int
	// used holds a *usage by key.
	used *lru.Cache
}

// line is one key's waiters, in order of arrival. Closing a channel hands its waiter a slot.
type line struct {
	usage   *usage
	waiters []chan struct{}
}

// usage is a count of slots that decays.
type usage struct {
	count float64
	at    time.Time
}

func (u *usage) value(now time.Time) float64 {
	return u.count * math.Exp2(-float64(now.Sub(u.at))/float64(halfLife))
}

func (u *usage) add(now time.Time) { u.count, u.at = u.value(now)+1, now }

// New returns a queue whose slots are all free.
func New(limits Limits) *Queue {
	return &Queue{limits: limits, free: limits.Slots, lines: map[string]*line{}, used: lru.New(maxKeys)}
}

// Acquire waits for a slot until ctx ends. Unless it fails, the caller must call [Queue.Release].
func (q *Queue) Acquire(ctx context.Context, key string) error {
	granted, err := q.join(key)
	if granted == nil {
		return err
	}
	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.leaveLocked(key, granted) {
		// The slot came at the last moment.
		q.releaseLocked()
	}
	return ctx.Err()
}

// Release frees a slot.
func (q *Queue) Release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.releaseLocked()
}

// join returns no channel if it has taken a free slot, or fails.
func (q *Queue) join(key string) (granted chan struct{}, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.free > 0 {
		q.free--
		q.usageLocked(key).add(time.Now())
		return nil, nil
	}
	own := q.lines[key]
	if own == nil {
		own = &line{usage: q.usageLocked(key)}
	}
	if reached(q.waiting, q.limits.Waiting) || reached(len(own.waiters), q.limits.WaitingPerKey) {
		return nil, ErrFull
	}
	granted = make(chan struct{})
	own.waiters = append(own.waiters, granted)
	q.lines[key] = own
	q.waiting++
	return granted, nil
}

func reached(count, limit int) bool { return limit > 0 && count >= limit }

func (q *Queue) usageLocked(key string) *usage {
	cached, _ := q.used.Get(key)
	found, known := cached.(*usage)
	if !known {
		found = &usage{at: time.Now()}
		q.used.Add(key, found)
	}
	return found
}

// leaveLocked reports whether the waiter was still in line.
func (q *Queue) leaveLocked(key string, waiter chan struct{}) bool {
	own := q.lines[key]
	if own == nil {
		return false
	}
	i := slices.Index(own.waiters, waiter)
	if i < 0 {
		return false
	}
	own.waiters = slices.Delete(own.waiters, i, i+1)
	q.waiting--
	if len(own.waiters) == 0 {
		delete(q.lines, key)
	}
	return true
}

func (q *Queue) releaseLocked() {
	if q.waiting == 0 {
		q.free++
		return
	}
	now, next, least := time.Now(), "", math.Inf(1)
	for key, candidate := range q.lines {
		if used := candidate.usage.value(now); used < least {
			next, least = key, used
		}
	}
	chosen := q.lines[next]
	chosen.usage.add(now)
	close(chosen.waiters[0])
	q.leaveLocked(next, chosen.waiters[0])
}
