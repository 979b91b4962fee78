package pods

import (
	"context"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

// Balancer matches the requests for one function with its pods.
type Balancer struct {
	tenant *Tenant
	uid    types.UID
	// ctx ends with the function or its tenant.
	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex
	spec      spec
	endpoints endpointSet
	queue     waitQueue
	search    podSearch
	active    activePods
	alarm     alarm
	// reserving counts the requests that wait for a reservation. They wait in the executor, not in the queue.
	reserving int
}

func newBalancer(t *Tenant, fn *fv1.Function) *Balancer {
	b := &Balancer{tenant: t, uid: fn.UID}
	b.ctx, b.cancel = context.WithCancel(t.owner.Context())
	b.alarm = alarm{ctx: b.ctx, ring: func() {
		// It runs as the tenant's work, so that a panic fails only the tenant.
		t.owner.Go(func(context.Context) { b.change(func(time.Time) { b.alarm.stop() }) })
	}}
	b.search = podSearch{alarm: &b.alarm}
	b.endpoints = endpointSet{
		spec: &b.spec, alarm: &b.alarm, dropped: b.search.reset, byPod: map[types.UID]*endpoint{},
		infos: &t.infos, newClient: b.newClient,
	}
	b.Update(fn)
	return b
}

func (b *Balancer) newClient(pod podstatus.Endpoint, info *podInfo) *podhttp.Client {
	var describe podhttp.DescribeFunc
	if pod.Agent {
		describe = func(ctx context.Context) (*agentapi.Credential, error) { return b.tenant.describe(ctx, info, pod) }
	}
	return podhttp.NewClient(pod.Address, &b.tenant.fleet.options.HTTP, supervisor{balancer: b, pod: pod.Pod}, describe)
}

// Update takes a new version of the function.
func (b *Balancer) Update(fn *fv1.Function) {
	b.change(func(time.Time) {
		if fn.Generation != b.spec.Generation {
			b.search.reset()
		}
		b.spec = specOf(b.tenant.owner, fn)
	})
}

func (b *Balancer) podReady(e podstatus.Endpoint) {
	b.change(func(time.Time) { b.endpoints.confirm(e) })
}

func (b *Balancer) podGone(e podstatus.Endpoint) {
	b.change(func(now time.Time) { b.endpoints.remove(e, now) })
}

func (b *Balancer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cancel()
	b.queue.refuseAll(errFunctionGone())
	b.endpoints.dropAll()
	b.alarm.stop()
}

// change runs apply under the lock, and then acts on what it has changed.
func (b *Balancer) change(apply func(now time.Time)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	apply(now)
	b.refreshLocked(now)
}

// refreshLocked follows any change other than a request's coming or going.
func (b *Balancer) refreshLocked(now time.Time) {
	b.endpoints.refresh(now)
	b.dispatchLocked(now)
}

// dispatchLocked hands the free slots to waiting requests, asks for pods for those that are left, and refuses those
// that are out of time.
func (b *Balancer) dispatchLocked(now time.Time) {
	for w := b.queue.first(); w != nil; w = b.queue.first() {
		e := b.endpoints.pickEndpoint()
		if e == nil {
			break
		}
		b.occupyLocked(e)
		b.queue.answer(w, e, nil)
	}

	usable := len(b.endpoints.usable)
	atLimit := usable >= b.spec.maxPods
	if w := b.queue.first(); w != nil && !atLimit {
		// A healthy pod that is being checked is back in a moment.
		backBy := w.since.Add(podhttp.SignOfLifeTimeout)
		if len(b.endpoints.unresponsive) > 0 && now.Before(backBy) {
			b.alarm.setBy(backBy)
		} else {
			b.askExecutorLocked(now)
		}
	}
	b.queue.setFull(atLimit || usable > 0 && b.search.refusal != nil, now)

	for w := b.queue.first(); w != nil; w = b.queue.first() {
		if deadline := b.queue.deadline(w, b.spec.waitTimeout); now.Before(deadline) {
			b.alarm.setBy(deadline)
			return
		}
		b.queue.answer(w, nil, b.timeoutErrorLocked())
	}
}

// timeoutErrorLocked says why a request has had no slot by its deadline.
func (b *Balancer) timeoutErrorLocked() error {
	switch usable := len(b.endpoints.usable); {
	case usable == 0:
		return errStartTimeout(b.spec.waitTimeout)
	case usable >= b.spec.maxPods:
		return errOverloaded("all pods are busy, and the function's concurrency of %d allows no more", b.spec.maxPods)
	case b.search.refusal != nil:
		return b.search.refusal
	default:
		return errOverloaded("all pods stayed busy for %s, and no more could be started", b.spec.waitTimeout)
	}
}

// occupyLocked takes a slot on the endpoint.
func (b *Balancer) occupyLocked(e *endpoint) {
	e.busy++
	if first := b.active.add(e); first {
		b.tenant.fleet.markActive(b)
	}
}

// vacateLocked gives a slot on the endpoint to the next request.
func (b *Balancer) vacateLocked(e *endpoint) {
	e.busy--
	b.endpoints.closeIfUnused(e)
	if b.queue.len() > 0 {
		b.dispatchLocked(time.Now())
	}
}
