package pods

import (
	"container/list"
	"time"
)

// slotTimeout is how long a request waits for a slot when no further pod may be started.
const slotTimeout = 100 * time.Millisecond

// waiter is a request in a queue. Its endpoint or its error is set before done is closed.
type waiter struct {
	since    time.Time
	element  *list.Element
	done     chan struct{}
	endpoint *endpoint
	err      error
}

// waitQueue holds the requests that wait for a slot on a function's pods, in the order in which they get one.
type waitQueue struct {
	waiters list.List
	// fullSince is when it became clear that no further pod is coming. It is zero while one may.
	fullSince time.Time
}

func (q *waitQueue) len() int { return q.waiters.Len() }

// add puts a request at the end of the queue, or at its front if it has had a slot on a pod that took no connection.
func (q *waitQueue) add(retry retryState) *waiter {
	w := &waiter{since: retry.since, done: make(chan struct{})}
	if len(retry.failed) > 0 {
		w.element = q.waiters.PushFront(w)
	} else {
		w.element = q.waiters.PushBack(w)
	}
	return w
}

// first returns nil if the queue is empty.
func (q *waitQueue) first() *waiter {
	front := q.waiters.Front()
	if front == nil {
		return nil
	}
	w, _ := front.Value.(*waiter)
	return w
}

// remove does nothing if the waiter has been answered.
func (q *waitQueue) remove(w *waiter) { q.waiters.Remove(w.element) }

// answer ends a request's wait, with an endpoint or with an error.
func (q *waitQueue) answer(w *waiter, e *endpoint, err error) {
	q.remove(w)
	w.endpoint, w.err = e, err
	close(w.done)
}

func (q *waitQueue) refuseAll(err error) {
	for w := q.first(); w != nil; w = q.first() {
		q.answer(w, nil, err)
	}
}

// setFull says whether the function has all the pods that it will get.
func (q *waitQueue) setFull(full bool, now time.Time) {
	if !full {
		q.fullSince = time.Time{}
	} else if q.fullSince.IsZero() {
		q.fullSince = now
	}
}

// deadline is when the request is refused. While a pod may still come, it waits as long as a start may take. Once none
// will, it waits only briefly for a slot, counted from then if it has been waiting for a start.
func (q *waitQueue) deadline(w *waiter, waitTimeout time.Duration) time.Time {
	switch {
	case q.fullSince.IsZero():
		return w.since.Add(waitTimeout)
	case q.fullSince.After(w.since):
		return q.fullSince.Add(slotTimeout)
	default:
		return w.since.Add(slotTimeout)
	}
}
