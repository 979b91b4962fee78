package pods

import (
	"container/list"
	"context"
	"fmt"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// slotTimeout is how long a request waits for a slot when no further pod may be started.
const slotTimeout = 100 * time.Millisecond

// waiter is a request in a pool's queue. Its outcome is set before done is closed.
type waiter struct {
	since    time.Time
	place    *list.Element
	done     chan struct{}
	endpoint *endpoint
	err      error
}

// admit counts one more waiting request for the tenant, or refuses it.
func (p *Balancer) admit() error {
	options := p.tenant.fleet.options
	if p.life.Err() != nil {
		return gone()
	}
	if p.waiters.Len()+p.leasing >= options.FunctionQueue {
		return overloaded("%d requests are waiting for this function, which is the limit", options.FunctionQueue)
	}
	if p.tenant.waiting.Add(1) > int64(options.TenantQueue) {
		p.tenant.waiting.Add(-1)
		return overloaded("%d requests are waiting for this tenant's functions, which is the limit", options.TenantQueue)
	}
	return nil
}

func (p *Balancer) enqueue(past history, now time.Time) *waiter {
	w := &waiter{since: past.since, done: make(chan struct{})}
	if len(past.failed) > 0 {
		w.place = p.waiters.PushFront(w)
	} else {
		w.place = p.waiters.PushBack(w)
	}
	p.serve(now)
	return w
}

func (p *Balancer) await(ctx context.Context, w *waiter) (*endpoint, error) {
	var err error
	select {
	case <-w.done:
		return w.endpoint, w.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-p.life.Done():
		err = gone()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters.Remove(w.place)
	if w.endpoint != nil {
		p.vacate(w.endpoint)
	}
	p.withdraw()
	return nil, err
}

func (p *Balancer) first() *waiter {
	if front := p.waiters.Front(); front != nil {
		w, _ := front.Value.(*waiter)
		return w
	}
	return nil
}

func (p *Balancer) answer(w *waiter, e *endpoint, err error) {
	p.waiters.Remove(w.place)
	w.endpoint, w.err = e, err
	close(w.done)
}

func (p *Balancer) refuseAll(err error) {
	for w := p.first(); w != nil; w = p.first() {
		p.answer(w, nil, err)
	}
}

// serve hands out the free slots, asks for pods for those who still wait, and refuses whoever is out of time.
func (p *Balancer) serve(now time.Time) {
	for w := p.first(); w != nil; w = p.first() {
		e := p.pickEndpoint()
		if e == nil {
			break
		}
		p.occupy(e)
		p.answer(w, e, nil)
	}

	atLimit := len(p.usable) >= p.spec.maxPods
	if w := p.first(); w != nil && !atLimit {
		// A healthy pod that is being checked is back in a moment.
		if due := w.since.Add(signOfLifeTimeout); len(p.unresponsive) > 0 && now.Before(due) {
			p.wakeAt(due)
		} else {
			p.ask(now)
		}
	}
	if full := atLimit || len(p.usable) > 0 && p.search.refusal != nil; !full {
		p.fullSince = time.Time{}
	} else if p.fullSince.IsZero() {
		p.fullSince = now
	}

	for w := p.first(); w != nil; w = p.first() {
		if deadline := p.deadline(w); now.Before(deadline) {
			p.wakeAt(deadline)
			return
		}
		p.answer(w, nil, p.excuse())
	}
}

func (p *Balancer) deadline(w *waiter) time.Time {
	switch {
	case p.fullSince.IsZero():
		return w.since.Add(p.spec.waitTimeout)
	case p.fullSince.After(w.since):
		return p.fullSince.Add(slotTimeout)
	default:
		return w.since.Add(slotTimeout)
	}
}

// excuse says why a request is out of time.
func (p *Balancer) excuse() error {
	switch {
	case len(p.usable) == 0:
		return tooSlow(p.spec.waitTimeout)
	case len(p.usable) >= p.spec.maxPods:
		return overloaded("all pods are busy, and the function's concurrency of %d allows no more", p.spec.maxPods)
	case p.search.refusal != nil:
		return p.search.refusal
	default:
		return overloaded("all pods stayed busy for %s, and no more could be started", p.spec.waitTimeout)
	}
}

func refusal(reason executorapi.Reason, message string) error {
	return &executorapi.Error{Reason: reason, Message: message, Hint: message}
}

func overloaded(format string, limit any) error {
	return refusal(executorapi.CapacityExceeded, fmt.Sprintf(format, limit))
}

func tooSlow(waitTimeout time.Duration) error {
	return refusal(executorapi.SpecializationFailed, fmt.Sprintf("no pod became ready within %s", waitTimeout))
}

func gone() error { return refusal(executorapi.NotFound, "the function is no longer served") }
