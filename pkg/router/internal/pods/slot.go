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
	balancer       *Balancer
	endpoint       *endpoint
	endReservation func()
	history        history
	detached       bool
}

// history is what a request has been through.
type history struct {
	// since is when it first had to wait.
	since  time.Time
	failed []types.UID
}

// Acquire returns a slot, which must be released or exchanged. Its errors are an [*executorapi.Error] or
// that of the context.
func (p *Balancer) Acquire(ctx context.Context) (Slot, error) { return p.acquire(ctx, history{}) }

// TryAcquire returns a slot if that takes no wait.
func (p *Balancer) TryAcquire() (Slot, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.takeFree()
	return Slot{balancer: p, endpoint: e}, e != nil
}

func (p *Balancer) takeFree() *endpoint {
	if p.spec.needsReservation || p.waiters.Len() > 0 {
		return nil
	}
	e := p.pickEndpoint()
	if e != nil {
		p.occupy(e)
		if p.outdated {
			p.askAgain(time.Now())
		}
	}
	return e
}

func (p *Balancer) acquire(ctx context.Context, past history) (Slot, error) {
	p.mu.Lock()
	if e := p.takeFree(); e != nil {
		p.mu.Unlock()
		return Slot{balancer: p, endpoint: e, history: past}, nil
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
	if spec := p.spec; spec.needsReservation {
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
	return Slot{balancer: p, endpoint: e, history: past}, nil
}

// pickEndpoint returns an endpoint for one more request, or nil. Specialized pods are filled in order, so that the
// spare ones fall idle; a Deployment's share the load, as its autoscaler assumes.
func (p *Balancer) pickEndpoint() (best *endpoint) {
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
func (p *Balancer) lease(ctx context.Context, spec spec, past history, unresponsive []types.UID) (Slot, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	impatience := time.AfterFunc(time.Until(past.since.Add(spec.waitTimeout)), func() { cancel(tooSlow(spec.waitTimeout)) })
	stop := context.AfterFunc(p.life, func() { cancel(gone()) })
	if len(past.failed) > 0 {
		// The executor may well name the same pod again.
		pause(ctx, penalty(len(past.failed)))
	}
	podRequest := executorapi.PodRequest{Function: spec.Function, Pods: 1, Failed: past.failed, Unresponsive: unresponsive}
	known, release, err := p.tenant.fleet.executor.Reserve(ctx, podRequest)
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
	return Slot{balancer: p, endpoint: e, history: past, endReservation: func() { release(); cancel(nil) }}, nil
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
	if s.endReservation != nil {
		s.endReservation()
	}
	s.balancer.mu.Lock()
	defer s.balancer.mu.Unlock()
	if s.detached {
		s.endpoint.detached--
		s.balancer.retireIfLeft(s.endpoint)
		return
	}
	s.endpoint.failures = 0
	s.balancer.vacate(s.endpoint)
}

// Detach gives the slot to the next request, but has the pod reported as active until the result is released.
func (s Slot) Detach() Slot {
	s.balancer.mu.Lock()
	s.endpoint.detached++
	s.balancer.mu.Unlock()
	s.Release()
	return Slot{balancer: s.balancer, endpoint: s.endpoint, detached: true}
}

// Discard releases a slot whose pod took no connection, and keeps requests from that pod for a while.
func (s Slot) Discard() {
	if s.endReservation != nil {
		s.endReservation()
	}
	p, e, now := s.balancer, s.endpoint, time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !now.Before(e.ejectedUntil) {
		e.failures++
		e.ejectedUntil = now.Add(penalty(e.failures))
		p.search.hurry()
		p.review(now)
	}
	p.vacate(e)
}

// Reacquire discards the slot and acquires another, ahead of the requests that have not had one yet.
func (s Slot) Reacquire(ctx context.Context) (Slot, error) {
	s.Discard()
	s.history.failed = append(s.history.failed, s.endpoint.Pod)
	return s.balancer.acquire(ctx, s.history)
}

func (p *Balancer) retireIfLeft(e *endpoint) {
	if e.load() == 0 && p.endpoints[e.Pod] != e {
		e.retire()
	}
}

func (p *Balancer) vacate(e *endpoint) {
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
