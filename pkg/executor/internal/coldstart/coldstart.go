// Package coldstart answers a router's request for pods, and starts the pods that are lacking.
//
// This file has the two halves of the path. [Starter.getPods] takes a request from its arrival to its answer, and
// [Starter.startPod] takes a pod from its pool until it serves. [Starter.attempt], in starter.go, joins them: it decides
// what is lacking, and runs startPod in a goroutine for each pod. They are apart because a pod is started for the
// function and not for one request: requests share it, and it goes on when they leave. A function that may take
// another's pods gets one by [Starter.transfer] instead, if one fits.
//
// There are two kinds of limit. One on how many requests may wait goes into [Starter.join]. One on how many pods may
// start goes into [situation.grow], which is pure. Both kinds count with a [Limiter].
package coldstart

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// maxPodFaults is how many failed starts in a row are blamed on the pod, and retried on another. The next failure is
// reported as the function's.
const maxPodFaults = 3

// getPods returns pods that serve the function. With reserve it returns one, on which it holds room for the request.
func (s *Starter) getPods(ctx context.Context, request executorapi.PodRequest, reserve bool) ([]podstate.Pod, error) {
	// The request ends with its tenant. Until then, the tenant's work goes ahead of other tenants' background work.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Tenant.Context(), cancel)()
	ctx, done := s.Tenant.Expedite(ctx)
	defer done()

	// From here on, each change that concerns the function leaves a signal, so none is missed between a look and a wait.
	changed, unsubscribe := s.Wakeups.subscribe(request.Function.UID)
	defer unsubscribe()

	// 1. Wait until we know the function as well as the router does.
	fn, err := s.awaitFunction(ctx, request.Function, changed)
	if err != nil {
		return nil, err
	}

	// 2. Take a place among the tenant's waiting requests.
	w, err := s.join(request, reserve)
	if err != nil {
		return nil, err
	}
	defer s.leave(w)

	// 3. Start the informers that the function needs, since an idle tenant has none. Check the pods that the router
	// could not reach.
	if err := s.Watch(ctx, fn); err != nil {
		return nil, unavailable(err.Error())
	}
	s.probe(ctx, request.Failed)

	timeout := timing.SpecializationTimeout(fn)
	for {
		// 4. Look at the function's pods. Hand out those that serve, and run startPod for each that is lacking.
		next, err := s.attempt(w, time.Now())
		switch {
		case errors.Is(err, errOvertaken):
			continue
		case err != nil:
			return nil, err
		case len(next.offer) > 0:
			return next.offer, nil
		case s.Tenant.Context().Err() != nil:
			// The starts that this cut short are no failure of the function's: the next leader will serve it.
			return nil, errStopped
		}

		// 5. Wait for a change, for as long as the problem's Wait allows.
		left := s.maxWait(fn, next.problem, timeout) - time.Since(w.began)
		if left <= 0 {
			return nil, refusal(next.problem, timeout)
		}
		if next.retryIn > 0 {
			left = min(left, next.retryIn)
		}
		select {
		case <-changed:
		case <-time.After(left):
		case <-ctx.Done():
			return nil, errStopped
		}
	}
}

// startPod makes one more pod serve the revision: it claims generic, which the store shows as claimed already, or
// creates a pod if generic is nil. It returns why the function cannot start. If only the pod was at fault it returns nil, and the waiting
// requests try another.
func (s *Starter) startPod(ctx context.Context, r revision.Revision, generic *podstate.Pod) *problem.Problem {
	// 1. Get a pod that belongs to the function, durably, before it gets any code. From a pool that takes one write to
	// the API server, which is the only one that the caller waits for. What the pod will be handed is read meanwhile.
	inputs := s.readInputs(ctx, r)
	defer inputs.release()
	var pod *corev1.Pod
	var failed *problem.Problem
	if generic != nil {
		pod, failed = s.claim(ctx, r, generic.Pod)
	} else {
		pod, failed = s.create(ctx, r)
	}
	if pod == nil {
		return failed
	}

	// 2. Have the pool make another pod, but not just yet: that would compete with this start.
	if generic != nil {
		loading := make(chan struct{})
		defer close(loading)
		s.handOverAfter(loading, r, pod)
	}

	// 3. Have the pod's agent fetch the function and load it into the runtime.
	request, failed := inputs.wait()
	if failed != nil {
		s.Store.Pods.Discard(pod.UID, time.Now())
		return failed
	}
	if err := s.specialize(ctx, pod, request); err != nil {
		// The pod is never tried again: it may hold half of the code.
		s.Store.Pods.Discard(pod.UID, time.Now())
		inARow := s.Store.Functions.RecordPodFault(r.Function.UID)
		if ctx.Err() == nil && isPodFault(err) && inARow <= maxPodFaults {
			return nil
		}
		return problem.StartFailed(err)
	}

	// 4. Let it serve, which wakes the waiting requests. The next reconcile adds the served label, by which the other
	// routers find it (see package reaper).
	s.Store.Functions.ClearFailure(r.Function.UID)
	s.Store.Pods.Loaded(pod.UID, time.Now())
	return nil
}
