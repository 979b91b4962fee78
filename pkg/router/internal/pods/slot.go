package pods

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// Slot is one request's place on a pod.
type Slot struct {
	pool     *Pool
	endpoint *endpoint
	endLease func()
	history  history
	lingers  bool
}

// history is what a request has been through.
type history struct {
	// since is when it first had to wait.
	since  time.Time
	failed []types.UID
}

// Acquire returns a slot, which must be released or exchanged. Its errors are an [*executorapi.Error] or
// that of the context.
func (p *Pool) Acquire(ctx context.Context) (Slot, error) { return p.acquire(ctx, history{}) }

// TryAcquire returns a slot if that takes no wait.
func (p *Pool) TryAcquire() (Slot, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.takeFree()
	return Slot{pool: p, endpoint: e}, e != nil
}

func (p *Pool) takeFree() *endpoint {
	if p.spec.leased || p.waiters.Len() > 0 {
		return nil
	}
	e := p.roomy()
	if e != nil {
		p.occupy(e)
		if p.outdated {
			p.askAgain(time.Now())
		}
	}
	return e
}

func (p *Pool) acquire(ctx context.Context, past history) (Slot, error) {
	p.mu.Lock()
	if e := p.takeFree(); e != nil {
		p.mu.Unlock()
		return Slot{pool: p, endpoint: e, history: past}, nil
	}
	if err := p.admit(); err != nil {
		p.mu.Unlock()
		return Slot{}, err
	}
	defer p.tenant.waiting.Add(-1)

	now := time.Now()
	if past.since.IsZero() {
		past.since = now
	}
	if spec := p.spec; spec.leased {
		p.leasing++
		unresponsive := slices.Collect(maps.Keys(p.unresponsive))
		p.mu.Unlock()
		return p.lease(ctx, spec, past, unresponsive)
	}
	w := p.enqueue(past, now)
	p.mu.Unlock()
	e, err := p.await(ctx, w)
	if err != nil {
		return Slot{}, err
	}
	return Slot{pool: p, endpoint: e, history: past}, nil
}

// roomy returns an endpoint for one more request, or nil. Specialized pods are filled in order, so that the
// spare ones fall idle; a Deployment's share the load, as its autoscaler assumes.
func (p *Pool) roomy() (best *endpoint) {
	if len(p.usable) == 0 || p.usable[0].Generation != 0 {
		for _, e := range p.usable {
			if e.busy < p.spec.slots {
				return e
			}
		}
		return nil
	}
	p.turn = (p.turn + 1) % len(p.usable)
	for i := range p.usable {
		if e := p.usable[(p.turn+i)%len(p.usable)]; best == nil || e.load() < best.load() {
			best = e
		}
	}
	return best
}

// lease leaves the choice of a pod, and the counting, to the executor.
func (p *Pool) lease(ctx context.Context, spec spec, past history, unresponsive []types.UID) (Slot, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	impatience := time.AfterFunc(time.Until(past.since.Add(spec.patience)), func() { cancel(tooSlow(spec.patience)) })
	stop := context.AfterFunc(p.life, func() { cancel(gone()) })
	if len(past.failed) > 0 {
		// The executor may well name the same pod again.
		pause(ctx, penalty(len(past.failed)))
	}
	demand := executorapi.PodRequest{Function: spec.Function, Pods: 1, Failed: past.failed, Unresponsive: unresponsive}
	known, release, err := p.tenant.fleet.executor.Reserve(ctx, demand)
	impatience.Stop()
	stop()
	if err == nil && ctx.Err() != nil {
		release()
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.leasing--
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		cancel(nil)
		return Slot{}, err
	}
	e := p.endpoints[known.Pod]
	if e == nil || e.Address != known.Address {
		e = newEndpoint(known, &p.tenant.fleet.options)
	}
	p.occupy(e)
	return Slot{pool: p, endpoint: e, history: past, endLease: func() { release(); cancel(nil) }}, nil
}

// Address is the pod's, or empty for the zero Slot.
func (s Slot) Address() string {
	if s.endpoint == nil {
		return ""
	}
	return s.endpoint.Address
}

// Release gives the slot to the next request. It does nothing for the zero Slot.
func (s Slot) Release() {
	if s.endpoint == nil {
		return
	}
	if s.endLease != nil {
		s.endLease()
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.lingers {
		s.endpoint.lingering--
		s.pool.retireIfLeft(s.endpoint)
		return
	}
	s.endpoint.failures = 0
	s.pool.vacate(s.endpoint)
}

// Linger gives the slot to the next request, but has the pod reported as active until the result is released.
func (s Slot) Linger() Slot {
	s.pool.mu.Lock()
	s.endpoint.lingering++
	s.pool.mu.Unlock()
	s.Release()
	return Slot{pool: s.pool, endpoint: s.endpoint, lingers: true}
}

// Discard releases a slot whose pod took no connection, and keeps requests from that pod for a while.
func (s Slot) Discard() {
	if s.endLease != nil {
		s.endLease()
	}
	p, e, now := s.pool, s.endpoint, time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !now.Before(e.shunnedUntil) {
		e.failures++
		e.shunnedUntil = now.Add(penalty(e.failures))
		p.search.hurry()
		p.review(now)
	}
	p.vacate(e)
}

// Exchange discards the slot and acquires another, ahead of the requests that have not had one yet.
func (s Slot) Exchange(ctx context.Context) (Slot, error) {
	s.Discard()
	s.history.failed = append(s.history.failed, s.endpoint.Pod)
	return s.pool.acquire(ctx, s.history)
}

func (p *Pool) retireIfLeft(e *endpoint) {
	if e.load() == 0 && p.endpoints[e.Pod] != e {
		e.retire()
	}
}

func (p *Pool) vacate(e *endpoint) {
	e.busy--
	p.retireIfLeft(e)
	if p.waiters.Len() > 0 {
		p.serve(time.Now())
	}
}

// pause reports whether it lasted.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
