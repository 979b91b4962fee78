package pods

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const (
	// gather lets the requests of a burst share one raised demand.
	gather = 5 * time.Millisecond
	// An answer with nothing new is followed by a rest, which doubles between these.
	firstRest   = 20 * time.Millisecond
	longestRest = time.Second
	// retryNewest is how often, under traffic, a version that could not start is asked for again.
	retryNewest = 10 * time.Second

	// While old pods are held back, the executor must show this often and this fast that it is there.
	pingEvery   = 250 * time.Millisecond
	pingTimeout = time.Second
)

// search is the state of a pool's calls to the executor. The calls belong to the pool, not to a request.
type search struct {
	// calls holds the first that is under way and, at most, the latest that raised its demand.
	calls     []*call
	last      time.Time
	notBefore time.Time
	rest      time.Duration
	// news is set when the executor must hear of something other than a higher demand.
	news bool
	// refusal is set from the executor's saying that it has no capacity until it is asked again.
	refusal error
}

type call struct {
	podRequest executorapi.PodRequest
	cancel     context.CancelFunc
}

// hurry ends a rest, since the last answer no longer holds.
func (s *search) hurry() {
	s.notBefore, s.rest, s.news = time.Time{}, 0, true
}

// needed is how many pods the requests under way and those that wait would fill.
func (p *Balancer) needed() int {
	if waiting := p.waiters.Len(); waiting > 0 && !p.spec.deployed {
		return min(len(p.usable)+len(p.unresponsivePods())+(waiting-1)/p.spec.slots+1, p.spec.maxPods)
	}
	return 1
}

// withdraw takes back a raised demand whose callers have left. A client that times out and tries again is
// counted twice for a moment, which would cost a pod that no request uses.
func (p *Balancer) withdraw() {
	s := &p.search
	if len(s.calls) < 2 {
		return
	}
	first, raised := s.calls[0].podRequest, s.calls[1].podRequest
	onlyRaised := raised.Pods > first.Pods && raised.Function == first.Function && len(raised.Failed) == 0
	if onlyRaised && p.needed() <= first.Pods {
		s.calls[1].cancel()
		s.calls = s.calls[:1]
	}
}

// ask calls the executor, unless a call under way asks for enough.
func (p *Balancer) ask(now time.Time) {
	s, pods := &p.search, p.needed()
	if n := len(s.calls); n > 0 && !s.news && pods <= s.calls[n-1].podRequest.Pods {
		return
	}
	if now.Before(s.notBefore) {
		p.wakeAt(s.notBefore)
		return
	}

	podRequest := executorapi.PodRequest{Function: p.spec.Function, Pods: pods, Have: p.unresponsivePods()}
	for _, e := range p.usable {
		podRequest.Have = append(podRequest.Have, e.Pod)
	}
	for _, e := range p.endpoints {
		if now.Before(e.ejectedUntil) {
			podRequest.Failed = append(podRequest.Failed, e.Pod)
		}
	}
	if len(s.calls) == 2 {
		s.calls[1].cancel()
		s.calls = s.calls[:1]
	}
	ctx, cancel := context.WithTimeout(p.life, p.spec.waitTimeout)
	c := &call{podRequest: podRequest, cancel: cancel}
	s.calls = append(s.calls, c)
	s.last, s.notBefore, s.news, s.refusal = now, now.Add(gather), false, nil

	p.tenant.owner.Go(func(context.Context) {
		defer cancel()
		endpoints, err := p.tenant.fleet.executor.Ensure(ctx, podRequest)
		p.receive(c, endpoints, err)
	})
	if p.vetting() {
		p.tenant.owner.Go(func(context.Context) { p.vetIfUnreachable(ctx, podRequest.Function.Generation) })
	}
}

// askAgain looks for the newest version while the pods of an older one serve.
func (p *Balancer) askAgain(now time.Time) {
	if len(p.search.calls) == 0 && now.Sub(p.search.last) >= retryNewest {
		p.ask(now)
	}
}

func (p *Balancer) receive(c *call, endpoints []podstatus.Endpoint, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, now := &p.search, time.Now()
	at := slices.Index(s.calls, c)
	if at < 0 || p.life.Err() != nil {
		return
	}
	s.calls = slices.Delete(s.calls, at, at+1)

	for _, known := range endpoints {
		p.offer(known, now)
	}
	if c.podRequest.Function.Generation != p.spec.Generation {
		p.review(now)
		return
	}
	p.vetted = p.spec.Generation
	p.survey(now)

	rest := time.Duration(0)
	refusal, refused := errors.AsType[*executorapi.Error](err)
	switch {
	case refused && len(p.usable) == 0:
		p.refuseAll(refusal)
	case refused && refusal.Reason == executorapi.CapacityExceeded:
		s.refusal, rest = refusal, longestRest
	case !slices.ContainsFunc(p.usable, func(e *endpoint) bool { return !slices.Contains(c.podRequest.Have, e.Pod) }):
		rest = min(max(2*s.rest, firstRest), longestRest)
	}
	s.rest, s.notBefore = rest, now.Add(max(rest, gather))
	p.serve(now)
}

// vetIfUnreachable lets the old pods serve if the wait is for the executor rather than for a new pod.
func (p *Balancer) vetIfUnreachable(ctx context.Context, generation int64) {
	for pause(ctx, pingEvery) {
		ping, cancel := context.WithTimeout(ctx, pingTimeout)
		err := p.tenant.fleet.executor.Report(ping, executorapi.Activity{})
		cancel()
		if err != nil && ctx.Err() == nil {
			p.mu.Lock()
			p.vetted = max(p.vetted, generation)
			p.review(time.Now())
			p.mu.Unlock()
			return
		}
	}
}
