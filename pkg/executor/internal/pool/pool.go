// Package pool plans an Environment's pool: the Deployment of generic pods that cold starts claim, or of the one pod
// that an infinite environment's functions share.
package pool

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// Plan brings the pool in line with its Environment, or deletes that of one that is gone.
func Plan(s podstate.PoolSnapshot, now time.Time) []action.Action {
	var plan action.List
	env := s.Environment
	if env == nil {
		action.DeleteAll(&plan, s.Deployments)
		return plan.Actions()
	}
	if s.Credentials == "" {
		// No pod can be made until the tenant is provisioned, but the policy holds for those that exist.
		plan.EndForbidden(s.Policy, s.Workloads, nil)
		return plan.Actions()
	}
	cleanSharedPods(&plan, s)
	if health := (podstate.PoolHealth{RolledOut: s.RolledOut, Problem: ptr.Deref(s.Problem(), problem.Problem{})}); health != env.Health {
		plan.Add(action.SetPoolHealth{Environment: env.UID, Health: health})
	}

	epoch := env.Validation.Epoch
	wanted, err := s.Objects.Pool(env.Environment, s.Credentials, s.Policy)
	existing := plan.EndForbidden(s.Policy, s.Workloads, err)
	if err != nil {
		plan.Add(action.SetPoolValidation{Environment: env.UID, Result: podstate.Validation{Epoch: epoch, Problem: problem.Invalid(err), BuildError: err}})
		return plan.Actions()
	}
	current := plan.Adopt(existing, wanted)
	s.PodLimit.ResizePool(wanted, env.Environment)
	if plan.Asleep(s.Tenant, current, now) {
		if mayHaveCalls(s, current, now) {
			plan.Requeue(s.Timings.UnusedAfter)
		} else {
			wanted.Spec.Replicas = new(int32(0))
		}
	}
	change := action.Change[*appsv1.Deployment]{Current: current, Wanted: wanted}
	halted := s.Halted()
	podpolicy.RecordHalt(change.Current, change.Wanted, env.ImageVersion(), halted)
	if halted {
		action.Halt(s.Workloads, change)
	}

	// A pool of no pods is checked but not stored, which would cost every idle tenant a Deployment and a ReplicaSet.
	switch {
	case current != nil, objects.PoolSize(env.Environment) > 0:
		plan.Add(action.EnsurePool{Environment: env.UID, Epoch: epoch, Deployment: change})
	case !passedDryRun(env):
		plan.Add(action.DryRunPool{Environment: env.UID, Epoch: epoch, Generation: env.Generation, Deployment: wanted})
	case env.Validation.Problem != nil:
		plan.Add(action.SetPoolValidation{Environment: env.UID, Result: podstate.Validation{Epoch: epoch}})
	}
	return plan.Actions()
}

// cleanSharedPods deletes a shared pod that has lost its functions' code, and unloads the functions that are gone.
func cleanSharedPods(plan *action.List, s podstate.PoolSnapshot) {
	for _, p := range podstate.Filter(s.Pods, podstate.Pod.Published) {
		if podstatus.RuntimeRestarted(p.Pod) {
			plan.DeletePod(p)
			continue
		}
		for _, function := range s.DeletedFunctions {
			if p.Holds(function) {
				plan.Add(action.UnloadFunction{Pod: p.Ref(), Function: function})
			}
		}
	}
}

// mayHaveCalls reports whether a shared pod may only look unused, because a router's reports are missing. Its grace
// period need not cover its functions' calls, so scaling it down could cut one off.
func mayHaveCalls(s podstate.PoolSnapshot, current *appsv1.Deployment, now time.Time) bool {
	running := current != nil && *current.Spec.Replicas > 0
	return running && slices.ContainsFunc(s.Pods, podstate.Pod.DrainsTooBriefly) && !s.Reported(now.Add(-s.Timings.UnusedAfter))
}

// passedDryRun reports whether the API server has accepted the present spec. A true Ready condition shows that it did
// so for an earlier leader, which spares a restart one request for every idle tenant.
func passedDryRun(env *podstate.Environment) bool {
	ready := meta.FindStatusCondition(env.Status.Conditions, objects.ReadyCondition)
	return env.DryRunGeneration == env.Generation ||
		ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == env.Generation
}
