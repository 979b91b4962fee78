package reaper

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
)

// haltedPods is [reaper.replicaPods] for a Deployment whose image may not run. Once [action.Halt] has paused it, it makes no
// new ReplicaSet, and all its pods are rescued. Those that serve then go on, and neither Kubernetes nor an autoscaler adds one.
func (r *reaper) haltedPods(owned podstate.Workloads, owners []metav1.OwnerReference, kept int32) {
	attached := podstate.Filter(owned.Pods, func(p podstate.Pod) bool {
		return !p.Specialized() && !p.Detached() && !p.Terminating() && p.Labels[templateHashLabel] != ""
	})
	if len(attached) == 0 || !slices.ContainsFunc(owned.Deployments, func(d *appsv1.Deployment) bool { return d.Spec.Paused }) {
		r.replicaPods(owned, owners, kept)
		return
	}
	for _, p := range attached {
		r.plan.Add(action.RescuePod{Pod: p.Ref(), ReplicaSet: replicaSetOf(p), Owners: owners})
	}
}

// keptWhileHalted is how many pods of a halted function stay: all, until it is idle.
func (r *reaper) keptWhileHalted(s podstate.FunctionSnapshot) int32 {
	f := s.Function
	if left := s.UntilUnused(f.LastActive, s.Timings.IdleTimeout(f.Function), r.now); left > 0 {
		r.plan.Requeue(left)
		return int32(s.PodLimit)
	}
	return objects.MinScale(s.PodLimit.Scale(f.Function))
}
