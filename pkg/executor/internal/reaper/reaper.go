// Package reaper plans the end of pods: those that are idle, outdated, dead, stuck, over a limit or without an owner.
// On its way through a function's pods it also has the ones that stay published to the routers.
//
// A pod that may have calls goes in two steps, so that none is cut off. First it loses the label that routers look for.
// Then, once they have all reported it as unused, it is deleted.
package reaper

import (
	"cmp"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

// upstreamFinalizer would make a Function, and its namespace, wait for an executor that no longer runs.
const upstreamFinalizer = "fission.io/function-cleanup"

// Plan decides on the pods of one function.
func Plan(s podstate.FunctionSnapshot, now time.Time) []action.Action {
	r := &reaper{tenant: s.Tenant, now: now}
	if s.Function != nil && slices.Contains(s.Function.Finalizers, upstreamFinalizer) {
		others := slices.DeleteFunc(slices.Clone(s.Function.Finalizers), func(name string) bool { return name == upstreamFinalizer })
		r.plan.Add(action.SetFinalizers{Function: s.Function.Function, Finalizers: others})
	}
	if s.Gone() {
		for _, p := range podstate.Filter(s.Pods, podstate.Pod.Specialized) {
			if !p.Transferring {
				r.plan.DeletePod(p)
			}
		}
		for _, p := range s.SharedPods {
			r.plan.Add(action.UnloadFunction{Pod: p.Ref(), Function: s.Owner})
		}
		r.replicaPods(s.Workloads, nil, 0)
		return r.plan.Actions()
	}

	if s.Revision.Problem.Is(reason.Upgrading) {
		// No event tells when that is over.
		r.plan.Requeue(s.Timings.ReportInterval)
	}
	owners := s.Objects.Owner("Function", s.Function)
	r.specializedPods(s, owners)
	for _, p := range podstate.Filter(s.SharedPods, s.Outdated) {
		r.plan.Add(action.UnloadFunction{Pod: p.Ref(), Function: s.Owner})
	}
	if s.Halted() {
		r.haltedPods(s.Workloads, owners, r.keptWhileHalted(s))
	} else {
		r.replicaPods(s.Workloads, owners, 0)
	}
	return r.plan.Actions()
}

// PlanPool decides on the pods of one pool.
func PlanPool(s podstate.PoolSnapshot, now time.Time) []action.Action {
	r := &reaper{tenant: s.Tenant, now: now}
	switch {
	case s.Environment == nil:
		r.replicaPods(s.Workloads, nil, 0)
	case s.Halted():
		// Of a pool's pods, only the one that functions share can serve.
		r.haltedPods(s.Workloads, s.Objects.Owner("Environment", s.Environment), 1)
	default:
		r.replicaPods(s.Workloads, s.Objects.Owner("Environment", s.Environment), 0)
	}
	return r.plan.Actions()
}

// reaper is one plan in the making.
type reaper struct {
	tenant podstate.Tenant
	now    time.Time
	plan   action.List
}

// beginDrain stops handing the pod out. With unusedSince, it does so only if the pod has not been used since.
func (r *reaper) beginDrain(p podstate.Pod, unusedSince time.Time) {
	if p.Phase != podstate.Draining {
		r.plan.Add(action.DrainPod{Pod: p.Ref(), From: p.Phase, UnusedSince: unusedSince})
	}
}

// continueDrain takes the next step for a pod that is draining, or that this plan drains.
func (r *reaper) continueDrain(p podstate.Pod) {
	if p.Published() {
		r.plan.Add(action.UnpublishPod{Pod: p.Ref()})
		return
	}
	hiddenAt := cmp.Or(p.HiddenAt, r.now)
	// Routers may send it calls until their watches have shown that its label is gone.
	lastCall := hiddenAt.Add(r.tenant.Timings.WatchLag)
	deletion := action.DeletePod{Pod: p.Ref(), From: podstate.Draining, UnusedSince: p.LastUsed}
	if p.Stuck && r.now.After(lastCall.Add(p.CallLimit)) {
		// All that is left on it is WebSockets and streams, which would keep it for good.
		deletion.UnusedSince = time.Time{}
	} else if left := r.untilDrained(p, hiddenAt, lastCall); left > 0 {
		r.plan.Requeue(left)
		return
	}
	r.plan.Add(deletion)
	if !p.LoadedAt.IsZero() {
		r.plan.Add(action.ObserveRunTime{Function: podstate.OwnerOf(p), Duration: p.LastUsed.Sub(p.LoadedAt)})
	}
}

// untilDrained returns when to ask again, or 0 if no call can be left on the pod.
func (r *reaper) untilDrained(p podstate.Pod, hiddenAt, lastCall time.Time) time.Duration {
	unusedAfter := r.tenant.Timings.UnusedAfter
	if left := max(r.tenant.UntilUnused(p.LastUsed, unusedAfter, r.now), r.tenant.UntilUnused(hiddenAt, unusedAfter, r.now)); left > 0 {
		return left
	}
	if p.LastUsed.After(lastCall) {
		lastCall = p.LastUsed
	}
	// While a router is not heard from, only the timeout proves that its calls are over.
	over := r.tenant.Reported(lastCall) || !r.now.Before(lastCall.Add(p.CallLimit))
	if p.Reservations > 0 || !over {
		return r.tenant.Timings.ReportInterval
	}
	return 0
}

// staysUnready reports whether a pod that has been ready has now been unready for that long. If it has not yet, it
// plans to look again.
func (r *reaper) staysUnready(p podstate.Pod, timeout time.Duration) bool {
	since, lost := podstatus.UnreadySince(p.Pod)
	if !lost {
		return false
	}
	left := since.Add(timeout).Sub(r.now)
	r.plan.Requeue(left)
	return left <= 0
}
