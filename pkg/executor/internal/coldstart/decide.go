package coldstart

import (
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

// maxCreatesAtOnce paces a function without a pool: a burst is often over before its first pod is ready.
const maxCreatesAtOnce = 3

// situation is all that one attempt of a request is decided from. Its methods are pure.
type situation struct {
	podstate.FunctionSnapshot
	usable []podstate.Pod
	// transferable are the pods of another function that this one may take.
	transferable []podstate.Pod
	request      executorapi.PodRequest
	now          time.Time
	waited       time.Duration

	progress progress
	// waitingForFirstPod counts the functions that have no pod at all, and wait for one from the same pool.
	waitingForFirstPod int
	// freeSlots is how many more cold starts the profile allows, of maxStarts.
	freeSlots, maxStarts int
}

// decision is what one attempt does.
type decision struct {
	// offer answers the request, unless it is empty.
	offer []podstate.Pod
	// capacity and lastRequest are the arguments of [podstate.Pods.Reserve].
	capacity    int
	lastRequest bool

	starts []start

	// The rest matters if the request goes on waiting.

	// problem is what is in the way. It is nil if a pod is simply on its way.
	problem *problem.Problem
	// awaitPool is the Environment whose next pod should go to this function, since it has none.
	awaitPool types.UID
	// retryIn, if positive, repeats the attempt even if nothing changes.
	retryIn time.Duration
}

// start is one cold start to begin.
type start struct {
	kind startKind
	// pod is set for claimPod, loadSharedPod and transferPod.
	pod podstate.Pod
}

type startKind int

const (
	claimPod startKind = iota
	createPod
	loadSharedPod
	wakeDeployment
	// transferPod loads nothing, and so takes no slot.
	transferPod
)

func (s situation) decide(reserve bool) decision {
	if reserve {
		return s.reserve()
	}
	return s.ensure()
}

// ensure grows the function to as many pods as the router could keep busy. It answers with all that serve as soon as one
// of them is new to the router, or no other is coming.
func (s situation) ensure() decision {
	limit := int(s.PodLimit)
	wanted := min(max(s.request.Pods, 1), max(s.Function.GetConcurrency(), 1), limit)
	next := s.grow(len(s.usable), wanted)

	offer := podstate.Filter(s.usable, func(p podstate.Pod) bool { return !s.justFailed(p) })
	heldBack := len(offer) < len(s.usable)
	if heldBack {
		next.retryIn = s.Timings.FailedPodDelay - s.waited
	}
	hasNews := slices.ContainsFunc(offer, func(p podstate.Pod) bool { return !slices.Contains(s.request.Have, p.UID) })
	moreComing := len(s.usable) < wanted && next.problem == nil && s.Revision.Pooled() && !s.Revision.Shared()
	switch {
	case hasNews:
		return decision{offer: offer, starts: next.starts}
	case len(offer) == 0, heldBack, moreComing:
		return next
	case s.Revision.Pooled() && s.request.Pods > limit && len(s.usable) >= limit:
		// Routers know the function's own concurrency, but not this limit, and would wait for another pod.
		return decision{problem: s.atCapacity(limit).WithWait(problem.NoWait)}
	default:
		return decision{offer: offer, starts: next.starts}
	}
}

// reserve finds a pod with room for one more request, or grows the function until all waiting requests would have room.
func (s situation) reserve() decision {
	once := s.Function.Spec.OnceOnly && s.Revision.Pooled() && !s.Revision.Shared()
	capacity := max(s.Function.GetRequestPerPod(), 1)
	limit := min(max(s.Function.GetConcurrency(), 1), int(s.PodLimit))
	candidates := s.usable
	if once {
		capacity = 1
		limit = int(s.PodLimit)
		// A published pod may have had requests, from before the function became onceOnly.
		candidates = podstate.Filter(candidates, func(p podstate.Pod) bool { return !p.Published() })
	}
	responsive := podstate.Filter(candidates, func(p podstate.Pod) bool { return !s.unresponsive(p) })
	for _, p := range responsive {
		if p.Reservations < capacity && !s.justFailed(p) {
			return decision{offer: []podstate.Pod{p}, capacity: capacity, lastRequest: once}
		}
	}

	// Pods that cannot take this request still count against the limit.
	occupied := len(candidates) - len(responsive)
	if s.Revision.Shared() && occupied > 0 {
		// The environment has no other pod until this one is replaced.
		return decision{retryIn: s.Timings.UnresponsiveTTL - s.waited}
	}
	if once {
		occupied += len(podstate.Filter(s.Pods, func(p podstate.Pod) bool { return p.Reservations > 0 }))
	}
	retryIn := s.Timings.FailedPodDelay - s.waited
	if len(responsive)+occupied >= limit {
		return decision{problem: s.atCapacity(limit), retryIn: retryIn}
	}
	lacking := (s.progress.reservers-1)/capacity + 1
	next := s.grow(len(responsive), min(len(responsive)+lacking, limit-occupied))
	next.retryIn = retryIn
	if retryIn <= 0 && len(s.request.Unresponsive) > 0 {
		next.retryIn = s.Timings.UnresponsiveTTL - s.waited
	}
	return next
}

// justFailed reports whether the router could not connect to the pod a moment ago.
func (s situation) justFailed(p podstate.Pod) bool {
	return s.waited < s.Timings.FailedPodDelay && slices.Contains(s.request.Failed, p.UID)
}

// unresponsive reports whether the router has seen no sign of life from the pod since it gave up a call.
func (s situation) unresponsive(p podstate.Pod) bool {
	return s.waited < s.Timings.UnresponsiveTTL && slices.Contains(s.request.Unresponsive, p.UID)
}

// grow plans starts until the function has the wanted number of pods, and says what is in the way. It plans only those
// that can begin now. The request comes back for the rest, so that no start is queued for a request that has left.
func (s situation) grow(have, wanted int) decision {
	switch {
	case s.Revision.Problem != nil:
		return decision{problem: s.Revision.Problem}
	case !s.Revision.Pooled():
		return s.wake()
	}
	// Under an unknown profile we can make no pod, but the pool's Deployment goes on making them.
	if err := s.Pool.Environment.Validation.BuildError; err != nil && !errors.Is(err, podpolicy.ErrUnknownProfile) {
		return decision{problem: problem.Invalid(err)}
	}
	if have > 0 && s.Revision.Shared() {
		return decision{}
	}

	starting := s.progress.starts[s.Revision.ID]
	if count := min(wanted-have-starting, len(s.transferable)); count > 0 {
		var next decision
		for _, p := range s.transferable[:count] {
			next.starts = append(next.starts, start{kind: transferPod, pod: p})
		}
		return next
	}
	if failure := s.Function.FailureOf(s.Revision.ID); failure != nil {
		backingOff := s.now.Before(failure.Until)
		switch {
		case backingOff && have > 0 && starting > 0:
			return decision{}
		case backingOff:
			return decision{problem: failure.Problem}
		}
		// One at a time, until one works again.
		wanted = min(wanted, have+1)
	}

	var next decision
	if count := min(wanted-have-starting, s.freeSlots); count > 0 {
		next.starts = s.pickPods(count, have+starting == 0)
	}
	if starting+len(next.starts) > 0 {
		return next
	}
	next.problem = s.Pool.Problem()
	if have == 0 {
		next.awaitPool = s.Pool.Owner
		if next.problem == nil && s.freeSlots == 0 {
			next.problem = s.atStartLimit()
		}
	}
	return next
}

// pickPods chooses where up to count more pods come from. With first, the function has no pod and none on its way.
func (s situation) pickPods(count int, first bool) (starts []start) {
	switch {
	case s.Revision.Shared():
		intact := podstate.Filter(s.Pool.Available(), func(p podstate.Pod) bool { return !p.Published() || !podstatus.RuntimeRestarted(p.Pod) })
		if len(intact) > 0 && len(s.progress.starts) == 0 {
			starts = append(starts, start{kind: loadSharedPod, pod: intact[0]})
		}
	case objects.PoolSize(s.Revision.Environment) == 0, s.poolIsNotAdmitted():
		for range min(count, maxCreatesAtOnce-s.progress.starts[s.Revision.ID]) {
			starts = append(starts, start{kind: createPod})
		}
	default:
		// One pod is held back for each function that has none, so that a burst of one function does not shut out the others.
		pods := s.Pool.Available()
		spare := len(pods) - s.waitingForFirstPod
		if first {
			spare = max(spare, 1)
		}
		for _, p := range pods[:max(0, min(count, spare, len(pods)))] {
			starts = append(starts, start{kind: claimPod, pod: p})
		}
	}
	return starts
}

// poolIsNotAdmitted reports whether the pool is empty because its pods were refused. Its ReplicaSet then waits for up to a
// quarter of an hour, also after a quota has room again, so a cold start makes its own pod.
func (s situation) poolIsNotAdmitted() bool {
	empty := !slices.ContainsFunc(s.Pool.Pods, func(p podstate.Pod) bool { return !podstatus.Ended(p.Pod) })
	return empty && s.Pool.Environment.Validation.Problem == nil && s.Pool.Problem().Is(reason.NotAdmitted)
}

// wake is [situation.grow] for a function with a Deployment, which a request only ever takes from zero to one pod. With a
// MinScale it is at zero only while the tenant sleeps, and comes back with the tenant.
func (s situation) wake() decision {
	next := decision{problem: s.DeploymentProblem()}
	atZero := slices.ContainsFunc(s.Deployments, func(d *appsv1.Deployment) bool { return *d.Spec.Replicas == 0 })
	switch {
	case len(s.usable) > 0, s.progress.waking:
	case s.freeSlots == 0 && next.problem == nil:
		next.problem = s.atStartLimit()
	case s.freeSlots > 0 && atZero && objects.MinScale(s.Function.Function) == 0:
		next.starts = []start{{kind: wakeDeployment}}
	}
	return next
}

// atCapacity says that all of that many pods are busy.
func (s situation) atCapacity(limit int) *problem.Problem {
	message := fmt.Sprintf("all %d pods that the function's concurrency allows are busy", limit)
	if limit == int(s.PodLimit) {
		message = fmt.Sprintf("all pods are busy, and the limit of %d for one function (the profile's functionPods) is reached", limit)
	}
	return &problem.Problem{Reason: reason.AtCapacity, Message: message, Hint: message, Wait: problem.WaitForCapacity}
}

func (s situation) atStartLimit() *problem.Problem {
	message := fmt.Sprintf("the limit of %d cold starts at once (the profile's coldStarts) is reached", s.maxStarts)
	return problem.Pending(reason.AtCapacity, message, message)
}
