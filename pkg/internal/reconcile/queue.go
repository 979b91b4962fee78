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

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	firstRetry   = 10 * time.Millisecond
	longestRetry = 30 * time.Second
	// quietFailures is how often in a row a call may fail as expected before that is logged.
	quietFailures = 5
)

// Func brings the object of that name to its wanted state. It is called again after the duration that it
// returns, if positive, and with back-off after an error or a panic. Its context lasts as long as the tenant.
type Func func(ctx context.Context, name string) (again time.Duration, err error)

// Queue calls a [Func] for each name that is added. Calls for one name never overlap. Each call takes a turn among
// those of all tenants, so one that is about to wait should call [tenancy.EndTurn].
type Queue struct {
	tenant  *tenancy.Tenant
	kind    string
	workers int
	work    Func

	mu      sync.Mutex
	started bool
	running int
	line    []string
	items   map[string]*item
}

type item struct {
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
	for range q.line {
		q.addWorker()
	}
}

// Add asks for a call as soon as possible. It never blocks.
func (q *Queue) Add(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.want(name, q.item(name))
}

// AddAfter asks for a call after the delay, unless an earlier one is planned or comes up meanwhile.
func (q *Queue) AddAfter(name string, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.plan(name, q.item(name), delay)
}

func (q *Queue) item(name string) *item {
	if q.items[name] == nil {
		q.items[name] = &item{}
	}
	return q.items[name]
}

func (q *Queue) want(name string, it *item) {
	it.unplan()
	if !it.wanted && !it.busy {
		q.line = append(q.line, name)
		q.addWorker()
	}
	it.wanted = true
}

func (q *Queue) plan(name string, it *item, delay time.Duration) {
	due := time.Now().Add(delay)
	if it.wanted || it.timer != nil && it.due.Before(due) || q.tenant.Context().Err() != nil {
		return
	}
	it.unplan()
	it.due, it.timer = due, time.AfterFunc(delay, func() { q.Add(name) })
}

func (it *item) unplan() {
	if it.timer != nil {
		it.timer.Stop()
		it.timer = nil
	}
}

func (q *Queue) addWorker() {
	if q.started && q.running < q.workers && q.tenant.Go(q.drain) {
		q.running++
	}
}

func (q *Queue) drain(ctx context.Context) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.line) > 0 && ctx.Err() == nil {
		name := q.line[0]
		q.line = q.line[1:]
		it := q.items[name]
		it.wanted, it.busy = false, true

		q.mu.Unlock()
		again, err := q.call(ctx, name)
		q.mu.Lock()

		it.busy = false
		if err == nil {
			it.failures = 0
		} else if ctx.Err() == nil {
			it.failures++
			again = min(firstRetry<<min(it.failures-1, 16), longestRetry)
			if !expected(err) || it.failures > quietFailures {
				q.tenant.Logger().Error(err, "cannot reconcile; retrying", "kind", q.kind, "name", name, "failures", it.failures)
			}
		}
		switch {
		case it.wanted:
			q.line = append(q.line, name)
		case again > 0:
			q.plan(name, it, again)
		case it.timer == nil:
			delete(q.items, name)
		}
	}
	q.running--
}

// expected reports whether a write lost to another, or a large cluster is still being listed.
func expected(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, tenancy.ErrStillListing)
}

func (q *Queue) call(ctx context.Context, name string) (again time.Duration, err error) {
	ctx, endTurn := q.tenant.TakeTurn(ctx)
	defer endTurn()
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
		it.unplan()
	}
}
