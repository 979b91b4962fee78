package pods

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// TryAcquire returns a slot if that takes no wait. This is the warm path.
func (b *Balancer) TryAcquire() (Slot, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.takeFreeLocked()
	return Slot{balancer: b, endpoint: e}, e != nil
}

// Acquire waits for a slot. Its error is an [*executorapi.Error] or that of the context.
func (b *Balancer) Acquire(ctx context.Context) (Slot, error) { return b.acquire(ctx, retryState{}) }

// takeFreeLocked takes a free slot, unless other requests are waiting for one.
func (b *Balancer) takeFreeLocked() *endpoint {
	if b.spec.needsReservation || b.queue.len() > 0 {
		return nil
	}
	e := b.endpoints.pickEndpoint()
	if e == nil {
		return nil
	}
	b.occupyLocked(e)
	if (b.endpoints.outdated || b.endpoints.overdue) && b.search.isRetryDue(time.Now()) {
		b.askExecutorLocked(time.Now())
	}
	return e
}

func (b *Balancer) acquire(ctx context.Context, retry retryState) (Slot, error) {
	b.mu.Lock()
	if e := b.takeFreeLocked(); e != nil {
		b.mu.Unlock()
		return Slot{balancer: b, endpoint: e, retry: retry}, nil
	}
	if err := b.countWaiterLocked(); err != nil {
		b.mu.Unlock()
		return Slot{}, err
	}
	defer b.tenant.waiting.Add(-1)

	now := time.Now()
	if retry.since.IsZero() {
		retry.since = now
	}
	if b.spec.needsReservation {
		b.reserving++
		request := executorapi.PodRequest{
			Function: b.spec.Function, Pods: 1, Failed: retry.failed, Unresponsive: slices.Collect(maps.Keys(b.endpoints.unresponsive)),
		}
		timeout := b.spec.waitTimeout
		b.mu.Unlock()
		return b.reserve(ctx, request, timeout, retry)
	}
	w := b.queue.add(retry)
	b.dispatchLocked(now)
	b.mu.Unlock()
	e, err := b.await(ctx, w)
	if err != nil {
		return Slot{}, err
	}
	return Slot{balancer: b, endpoint: e, retry: retry}, nil
}

// countWaiterLocked counts one more waiting request for the tenant, or refuses it if a queue is at its limit.
func (b *Balancer) countWaiterLocked() error {
	options := &b.tenant.fleet.options
	if b.ctx.Err() != nil {
		return errFunctionGone()
	}
	if b.queue.len()+b.reserving >= options.FunctionQueue {
		return errOverloaded("%d requests are waiting for this function, which is the limit", options.FunctionQueue)
	}
	waiting := b.tenant.waiting.Add(1)
	if waiting > int64(options.TenantQueue) {
		b.tenant.waiting.Add(-1)
		return errOverloaded("%d requests are waiting for this tenant's functions, which is the limit", options.TenantQueue)
	}
	return nil
}

// await returns the waiter's answer, unless its client leaves or the function goes first.
func (b *Balancer) await(ctx context.Context, w *waiter) (*endpoint, error) {
	var err error
	select {
	case <-w.done:
		return w.endpoint, w.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-b.ctx.Done():
		err = errFunctionGone()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue.remove(w)
	if w.endpoint != nil {
		// It was given a slot in the same moment.
		b.vacateLocked(w.endpoint)
	}
	b.search.withdraw(b.podsNeededLocked())
	return nil, err
}

// reserve leaves the choice of a pod, and the counting of its requests, to the executor. That is for functions whose
// limits must hold across all replicas of the router. The reservation lasts as long as its context, so the timeout and
// the function's end cancel that only during the wait.
func (b *Balancer) reserve(ctx context.Context, request executorapi.PodRequest, timeout time.Duration, retry retryState) (Slot, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(time.Until(retry.since.Add(timeout)), func() { cancel(errStartTimeout(timeout)) })
	stop := context.AfterFunc(b.ctx, func() { cancel(errFunctionGone()) })
	if len(retry.failed) > 0 {
		// The executor may well name the same pod again.
		sleep(ctx, dialBackoff.Delay(len(retry.failed)))
	}
	known, release, err := b.tenant.fleet.executor.Reserve(ctx, request)
	timer.Stop()
	stop()
	if err == nil && ctx.Err() != nil {
		release()
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserving--
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		cancel(nil)
		return Slot{}, err
	}
	e := b.endpoints.forReservation(known, time.Now())
	b.occupyLocked(e)
	endReservation := func() {
		release()
		cancel(nil)
	}
	return Slot{balancer: b, endpoint: e, retry: retry, endReservation: endReservation}, nil
}
