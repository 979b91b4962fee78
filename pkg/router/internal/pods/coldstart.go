package pods

import (
	"context"
	"errors"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// While outdated pods are held back, the executor must show this often and this fast that it is there.
const (
	pingInterval = 250 * time.Millisecond
	pingTimeout  = time.Second
)

// podsNeededLocked is how many pods the requests under way and those that wait would fill.
func (b *Balancer) podsNeededLocked() int {
	waiting := b.queue.len()
	if waiting == 0 || b.spec.deployed {
		return 1
	}
	have := len(b.endpoints.usable) + len(b.endpoints.unresponsivePods())
	more := (waiting-1)/b.spec.slots + 1
	return min(have+more, b.spec.maxPods)
}

// askExecutorLocked calls the executor for pods in the background, if the search says that a call is due.
func (b *Balancer) askExecutorLocked(now time.Time) {
	pods := b.podsNeededLocked()
	if !b.search.isDue(pods, now) {
		return
	}
	request := executorapi.PodRequest{Function: b.spec.Function, Pods: pods}
	request.Have, request.Failed = b.endpoints.describe(now)
	ctx, cancel := context.WithTimeout(b.ctx, b.spec.waitTimeout)
	call := &executorCall{request: request, cancel: cancel}
	b.search.begin(call, now)

	b.tenant.owner.Go(func(context.Context) {
		defer cancel()
		endpoints, err := b.tenant.fleet.executor.Ensure(ctx, request)
		b.handleAnswer(call, endpoints, err)
	})
	if b.endpoints.awaitsExecutor() {
		b.tenant.owner.Go(func(context.Context) { b.pingExecutor(ctx, request.Function.Generation) })
	}
}

// handleAnswer adds the pods that the executor has named, and gives them to the waiting requests.
func (b *Balancer) handleAnswer(call *executorCall, endpoints []podstatus.Endpoint, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	wanted := b.search.end(call)
	if !wanted || b.ctx.Err() != nil {
		return
	}
	now := time.Now()
	for _, known := range endpoints {
		b.endpoints.offer(known, now)
	}
	if call.request.Function.Generation != b.spec.Generation {
		// The function has changed meanwhile, so an error says nothing about it.
		b.refreshLocked(now)
		return
	}
	if err == nil {
		b.endpoints.dropDisowned(endpoints, now)
	}
	b.endpoints.askedGeneration = b.spec.Generation
	b.endpoints.refresh(now)

	refusal, refused := errors.AsType[*executorapi.Error](err)
	switch {
	case refused && len(b.endpoints.usable) == 0:
		b.queue.refuseAll(refusal)
		b.search.allowNext(now)
	case refused && refusal.Reason == executorapi.CapacityExceeded:
		b.search.atCapacity(refusal, now)
	case b.endpoints.hasUsableBesides(call.request.Have):
		b.search.allowNext(now)
	default:
		b.search.backOff(now)
	}
	b.dispatchLocked(now)
}

// pingExecutor lets the outdated pods serve if the requests turn out to wait for an executor that is down, and not for
// a new pod that is starting. It ends with the call for that pod.
func (b *Balancer) pingExecutor(ctx context.Context, generation int64) {
	for sleep(ctx, pingInterval) {
		ping, cancel := context.WithTimeout(ctx, pingTimeout)
		err := b.tenant.fleet.send(ping, executorapi.Activity{})
		cancel()
		if err != nil && ctx.Err() == nil {
			b.change(func(time.Time) { b.endpoints.askedGeneration = max(b.endpoints.askedGeneration, generation) })
			return
		}
	}
}
