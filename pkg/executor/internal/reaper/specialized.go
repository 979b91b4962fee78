package reaper

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// specializedPods decides on a poolmgr function's own pods. It takes the most recently used first, so that those are
// the ones to stay when there are more than retainPods or the profile's limit.
func (r *reaper) specializedPods(s podstate.FunctionSnapshot, owners []metav1.OwnerReference) {
	pods := podstate.Filter(s.Pods, podstate.Pod.Specialized)
	if len(pods) == 0 {
		return
	}
	slices.SortStableFunc(pods, func(a, b podstate.Pod) int { return b.LastUsed.Compare(a.LastUsed) })
	retain, idleTimeout := r.retention(s)
	room := int(s.PodLimit)

	for _, p := range pods {
		claim := podstate.ClaimLabels(p.Pod)
		switch {
		case p.HandingOver, p.Transferring, p.Terminating():
		case claim != nil && p.Phase != podstate.Deleting:
			// The cold start's own hand-over failed, or its leader died.
			r.plan.Add(action.HandOverPod{Pod: p.Ref(), Labels: claim, Owners: owners})
		case p.Phase == podstate.Claimed:
		case p.Phase == podstate.Deleting, podstatus.Ended(p.Pod), podstatus.RuntimeRestarted(p.Pod), forbidden(s, p):
			r.plan.DeletePod(p)
		case p.Phase == podstate.Draining, s.Outdated(p), room <= 0, r.staysUnready(p, s.Timings.ServingUnready):
			r.beginDrain(p, time.Time{})
			r.continueDrain(p)
		case retain > 0 && p.Serves():
			retain--
			room--
			r.publish(s, p)
		case r.idle(p, idleTimeout):
			r.beginDrain(p, p.LastUsed)
			r.continueDrain(p)
		default:
			room--
			r.publish(s, p)
		}
	}
}

// retention returns how many pods stay however idle they are, and how long the others may be.
func (r *reaper) retention(s podstate.FunctionSnapshot) (retain int, idleTimeout time.Duration) {
	retain = s.Function.Spec.RetainPods
	idleTimeout = s.Timings.IdleTimeout(s.Function.Function)
	// The pods of an earlier Environment stay for as long as the present one has given none that works.
	replaceable := s.Pool == nil || s.Pool.RolledOut
	if replaceable && r.plan.Asleep(s.Tenant, nil, r.now) {
		retain = 0
		idleTimeout = s.Timings.UnusedAfter
	}
	if s.Revision.Problem != nil {
		// No other pod could take the last one's place.
		retain = max(retain, 1)
	}
	return retain, idleTimeout
}

// idle reports whether the pod has been unused for that long. If it has not yet, it plans to look again. The end of a
// reservation asks for a plan by itself.
func (r *reaper) idle(p podstate.Pod, timeout time.Duration) bool {
	left := r.tenant.UntilUnused(p.LastUsed, timeout, r.now)
	r.plan.Requeue(left)
	return left <= 0 && p.Reservations == 0
}

// publish shows a pod that stays to the routers, and annotates one that stock Fission made. A onceOnly function's pods are
// never shown, since each is for the one request that reserves it.
func (r *reaper) publish(s podstate.FunctionSnapshot, p podstate.Pod) {
	_, annotated := p.Annotations[objects.EnvironmentAnnotation]
	switch {
	case !p.Published() && !s.Function.Spec.OnceOnly:
		r.plan.Add(action.PublishPod{Pod: p.Ref()})
	case !annotated && s.Revision.Problem == nil:
		r.plan.Add(action.AnnotatePod{Pod: p.Ref(), Revision: s.Revision.ID, EnvironmentHash: s.Pool.Environment.Hash, Credentials: s.Credentials})
	}
}

// forbidden reports whether the tenant's policy ends the pod.
func forbidden(s podstate.FunctionSnapshot, p podstate.Pod) bool {
	return s.Policy.Forbids(p.Annotations, s.Environments[types.UID(p.Labels[fv1.ENVIRONMENT_UID])].BuildError)
}
