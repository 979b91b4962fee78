// Package reconcile is a work queue for one tenant's objects. Unlike client-go's, it has no goroutine and
// no ticker while there is nothing to do, which matters with one queue per kind in every tenant.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// quietFailures is how often in a row a call may fail as expected before that is logged.
const quietFailures = 5

var retryBackoff = backoff.Exponential{Initial: 10 * time.Millisecond, Max: 30 * time.Second}

// Func brings the object of that name to its wanted state. It is called again after the duration that it
// returns, if positive, and with back-off after an error or a panic. Its context lasts as long as the tenant.
type Func func(ctx context.Context, name string) (again time.Duration, err error)

// Queue calls a [Func] for each name that is added. Calls for one name never overlap. Each call holds a slot that all
// tenants share, so one that is about to wait should call [tenancy.EndTurn].
type Queue struct {
	tenant  *tenancy.Tenant
	kind    string
	workers int
	work    Func

	mu      sync.Mutex
	started bool
	running int
	// ready holds the names that wait for a worker, in order.
	ready []string
	items map[string]*item
}

type item struct {
	// wanted says that a call is due, and busy that one is under way. With both, the next follows at once.
	wanted, busy bool
	failures     int
	timer        *time.Timer
	due          time.Time
}

// NewQueue returns a queue that collects names until [Queue.Start], and ends with the tenant. At most
// workers calls run at once. The kind names the objects in logs.
func NewQueue(t *tenancy.Tenant, kind string, workers int, work Func) *Queue {
	q := &Queue{tenant: t, kind: kind, workers: workers, work: work, items: map[string]*item{}}
	t.Defer(q.stopTimers)
	return q
}

// Start begins the calls. Do it once the caches that they read are filled.
func (q *Queue) Start() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.started = true
	for range q.ready {
		q.addWorkerLocked()
	}
}

// Add asks for a call as soon as possible. It never blocks.
func (q *Queue) Add(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.enqueueLocked(name, q.itemLocked(name))
}

// AddAfter asks for a call after the delay, unless an earlier one is planned or comes up meanwhile.
func (q *Queue) AddAfter(name string, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.enqueueAfterLocked(name, q.itemLocked(name), delay)
}

func (q *Queue) itemLocked(name string) *item {
	if q.items[name] == nil {
		q.items[name] = &item{}
	}
	return q.items[name]
}

func (q *Queue) enqueueLocked(name string, it *item) {
	it.stopTimer()
	if !it.wanted && !it.busy {
		q.ready = append(q.ready, name)
		q.addWorkerLocked()
	}
	it.wanted = true
}

func (q *Queue) enqueueAfterLocked(name string, it *item, delay time.Duration) {
	due := time.Now().Add(delay)
	if it.wanted || it.timer != nil && it.due.Before(due) || q.tenant.Context().Err() != nil {
		return
	}
	it.stopTimer()
	it.due = due
	it.timer = time.AfterFunc(delay, func() { q.Add(name) })
}

func (it *item) stopTimer() {
	if it.timer != nil {
		it.timer.Stop()
		it.timer = nil
	}
}

func (q *Queue) addWorkerLocked() {
	if q.started && q.running < q.workers && q.tenant.Go(q.drain) {
		q.running++
	}
}

func (q *Queue) drain(ctx context.Context) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.ready) > 0 && ctx.Err() == nil {
		name := q.ready[0]
		q.ready = q.ready[1:]
		it := q.items[name]
		it.wanted = false
		it.busy = true

		q.mu.Unlock()
		again, err := q.call(ctx, name)
		q.mu.Lock()

		it.busy = false
		if err == nil {
			it.failures = 0
		} else if ctx.Err() == nil {
			it.failures++
			again = retryBackoff.Delay(it.failures)
			if !expected(err) || it.failures > quietFailures {
				q.tenant.Logger().Error(err, "cannot reconcile; retrying", "kind", q.kind, "name", name, "failures", it.failures)
			}
		}
		switch {
		case it.wanted:
			q.ready = append(q.ready, name)
		case again > 0:
			q.enqueueAfterLocked(name, it, again)
		case it.timer == nil:
			delete(q.items, name)
		}
	}
	q.running--
}

// expected reports whether a write lost to another, or a large cluster is still being listed.
func expected(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, informer.ErrStillListing)
}

func (q *Queue) call(ctx context.Context, name string) (again time.Duration, err error) {
	ctx, release := q.tenant.AcquireSlot(ctx)
	defer release()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return q.work(ctx, name)
}

func (q *Queue) stopTimers() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, it := range q.items {
		it.stopTimer()
	}
}
