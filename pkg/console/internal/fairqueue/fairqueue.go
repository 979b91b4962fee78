// Package fairqueue is a semaphore whose waiters are not served in order of arrival. A free slot goes to the key
// that has had the fewest slots lately, so a key that asks seldom passes any number of keys that ask all the time.
//
// Keys come in groups, which are compared first. So whoever can make up keys within a group gains nothing over other groups.
package fairqueue

import (
	"cmp"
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
	// maxKeys bounds the keys and groups whose use is remembered.
	maxKeys = 8192
)

// ErrFull says that too many are waiting already, or that the waiter was evicted for one of a shorter line.
var ErrFull = errors.New("too many are waiting")

// Key says whose a waiter is. Name may be empty.
type Key struct{ Group, Name string }

// Limits bound a queue. For the two on waiting, 0 means no bound.
type Limits struct {
	Slots, Waiting, WaitingPerKey int
}

// Queue is safe for concurrent use.
type Queue struct {
	limits Limits

	mu   sync.Mutex
	free int
	// lines holds the waiters by key. waiting counts them, and groupSizes counts them by group.
	lines      map[Key]*line
	waiting    int
	groupSizes map[string]int
	// used holds a *usage by Key, and by a group's name.
	used *lru.Cache
}

// line is one key's waiters, in order of arrival. Each gets one value: nil with a slot, or ErrFull.
type line struct {
	usage, groupUsage *usage
	waiters           []chan error
}

func (l *line) charge(now time.Time) {
	l.usage.add(now)
	l.groupUsage.add(now)
}

// usage is a count of slots that decays.
type usage struct {
	count float64
	at    time.Time
}

func (u *usage) value(now time.Time) float64 {
	return u.count * math.Exp2(-float64(now.Sub(u.at))/float64(halfLife))
}

func (u *usage) add(now time.Time) {
	u.count = u.value(now) + 1
	u.at = now
}

// New returns a queue whose slots are all free.
func New(limits Limits) *Queue {
	return &Queue{limits: limits, free: limits.Slots, lines: map[Key]*line{}, groupSizes: map[string]int{}, used: lru.New(maxKeys)}
}

// Acquire waits for a slot until ctx ends. Unless it fails, the caller must call [Queue.Release].
func (q *Queue) Acquire(ctx context.Context, key Key) error {
	waiter, err := q.join(key)
	if waiter == nil {
		return err
	}
	select {
	case err := <-waiter:
		return err
	case <-ctx.Done():
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.leaveLocked(key, waiter) && <-waiter == nil {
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
func (q *Queue) join(key Key) (waiter chan error, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	own := q.lines[key]
	if own == nil {
		own = &line{usage: q.usageLocked(key), groupUsage: q.usageLocked(key.Group)}
	}
	if q.free > 0 {
		q.free--
		own.charge(time.Now())
		return nil, nil
	}
	if reached(len(own.waiters), q.limits.WaitingPerKey) {
		return nil, ErrFull
	}
	full := reached(q.waiting, q.limits.Waiting)
	waiter = make(chan error, 1)
	own.waiters = append(own.waiters, waiter)
	q.lines[key] = own
	q.waiting++
	q.groupSizes[key.Group]++
	if full {
		q.evictLocked(key)
	}
	return waiter, nil
}

func reached(count, limit int) bool { return limit > 0 && count >= limit }

// evictLocked refuses the last waiter of the longest line in the largest group, so that a flood which fills the
// queue loses its own places. In a tie that is the newcomer, who has waited least.
func (q *Queue) evictLocked(newcomer Key) {
	longest := newcomer
	for key, candidate := range q.lines {
		if cmp.Or(
			cmp.Compare(q.groupSizes[key.Group], q.groupSizes[longest.Group]),
			cmp.Compare(len(candidate.waiters), len(q.lines[longest].waiters)),
		) > 0 {
			longest = key
		}
	}
	waiters := q.lines[longest].waiters
	last := waiters[len(waiters)-1]
	last <- ErrFull
	q.leaveLocked(longest, last)
}

func (q *Queue) usageLocked(key lru.Key) *usage {
	cached, _ := q.used.Get(key)
	found, known := cached.(*usage)
	if !known {
		found = &usage{at: time.Now()}
		q.used.Add(key, found)
	}
	return found
}

// leaveLocked reports whether the waiter was still in line.
func (q *Queue) leaveLocked(key Key, waiter chan error) bool {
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
	q.groupSizes[key.Group]--
	if q.groupSizes[key.Group] == 0 {
		delete(q.groupSizes, key.Group)
	}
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
	var next Key
	now := time.Now()
	leastOfGroup, least := math.Inf(1), math.Inf(1)
	for key, candidate := range q.lines {
		ofGroup, used := candidate.groupUsage.value(now), candidate.usage.value(now)
		if ofGroup < leastOfGroup || ofGroup == leastOfGroup && used < least {
			next = key
			leastOfGroup, least = ofGroup, used
		}
	}
	chosen := q.lines[next]
	chosen.charge(now)
	chosen.waiters[0] <- nil
	q.leaveLocked(next, chosen.waiters[0])
}
