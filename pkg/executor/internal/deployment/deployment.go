// Package deployment plans the Deployment, the Service and the autoscaler of a newdeploy or container function.
package deployment

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
)

// Plan brings the function's objects in line with its revision. It deletes those of a function that is gone, or that
// has changed to poolmgr.
func Plan(s podstate.FunctionSnapshot, now time.Time) []action.Action {
	d := &planner{FunctionSnapshot: s, now: now}
	switch {
	case s.Gone(), s.Revision.Pooled():
		d.deleteAll()
		return d.plan.Actions()
	case s.Revision.Problem != nil:
		// What runs goes on running, unless the policy ends it or its environment is gone.
		if slices.ContainsFunc(d.plan.EndForbidden(s.Policy, s.Workloads, nil), d.lostItsEnvironment) {
			d.deleteAll()
		}
	default:
		d.Function = new(*s.Function)
		d.ensure()
	}
	d.publishStockPods()
	return d.plan.Actions()
}

// planner is one plan in the making. Its Function is a copy, in which it notes what the plan records, so that later
// steps see that.
type planner struct {
	podstate.FunctionSnapshot
	now  time.Time
	plan action.List
}

func (d *planner) deleteAll() {
	action.DeleteAll(&d.plan, d.Autoscalers)
	action.DeleteAll(&d.plan, d.Services)
	action.DeleteAll(&d.plan, d.Deployments)
}

func (d *planner) lostItsEnvironment(deployment *appsv1.Deployment) bool {
	uid, hasOne := deployment.Labels[fv1.ENVIRONMENT_UID]
	_, exists := d.Environments[types.UID(uid)]
	return hasOne && !exists
}

func (d *planner) ensure() {
	f := d.Function
	wanted, err := d.build()
	existing := d.plan.EndForbidden(d.Policy, d.Workloads, err)
	if err != nil {
		result := podstate.Validation{Epoch: f.Validation.Epoch, Problem: problem.Invalid(err), BuildError: err}
		d.plan.Add(action.SetFunctionValidation{Function: f.UID, Result: result})
		return
	}
	if template := wanted.Spec.Template.Annotations[objects.RevisionAnnotation]; template != f.Template {
		if f.Failure != nil && f.Template != "" {
			// The pods of another template, as of a mended Environment, get a chance of their own.
			f.Failure = nil
			d.plan.Add(action.ClearFailure{Function: f.UID})
		}
		f.Template = template
		d.plan.Add(action.SetTemplate{Function: f.UID, Template: template})
	}
	d.replaceDeadPods()

	current := d.plan.Adopt(existing, wanted)
	wanted.Spec.Replicas = d.replicas(current)
	change := action.Change[*appsv1.Deployment]{Current: current, Wanted: wanted}
	halted := d.Halted()
	if d.Pool != nil {
		podpolicy.RecordHalt(current, wanted, d.Pool.Environment.ImageVersion(), halted)
	}
	if halted {
		action.Halt(d.Workloads, change)
	}
	// A rollout must not delete a pod before the reaper has rescued it, which waits for the pod's successor. Under a full
	// quota that would never come.
	quotaIsFull := podstate.Workloads{Deployments: existing}.Diagnose().Is(reason.NotAdmitted)
	needsRescue := func(p podstate.Pod) bool { return !p.Specialized() && !d.plan.Deletes(p) && p.DrainsTooBriefly() }
	if slices.ContainsFunc(d.Pods, needsRescue) && !quotaIsFull {
		wanted.Spec.Strategy.RollingUpdate.MaxUnavailable = new(intstr.FromInt32(0))
	}

	service := adoptByName(&d.plan, d.Services, objects.Service(wanted))
	autoscaler := adoptByName(&d.plan, d.Autoscalers, objects.Autoscaler(d.PodLimit.Scale(f.Function), wanted))
	d.plan.Add(action.EnsureDeployment{
		Function:   f.UID,
		Epoch:      f.Validation.Epoch,
		Deployment: change,
		Service:    service,
		Autoscaler: autoscaler,
		ColdStart:  current != nil && *current.Spec.Replicas == 0 && ptr.Deref(wanted.Spec.Replicas, 0) > 0 && f.Waiters > 0,
	})
}

func (d *planner) build() (*appsv1.Deployment, error) {
	r := d.Revision
	if r.Environment == nil {
		return d.Objects.Container(r.Function, r.Inputs, r.Content, r.Policy)
	}
	return d.Objects.NewDeploy(r.Function, r.Environment, r.Inputs, r.Credentials, r.Content, r.Policy)
}

// replicas returns the replica count to write, or nil to leave it to the autoscaler.
func (d *planner) replicas(current *appsv1.Deployment) *int32 {
	f := d.Function
	// Kubernetes would wake only the newest version, so the pods of one that works stay while that does not.
	lastWorking := d.IdleTime > 0 && len(d.Usable()) > 0 && d.DeploymentProblem() != nil
	if !lastWorking && d.plan.Asleep(d.Tenant, current, d.now) {
		return new(int32(0))
	}
	minScale := objects.MinScale(d.PodLimit.Scale(f.Function))
	if current == nil {
		// Even a function that may scale to zero starts once, so that its first caller finds a pod.
		d.plan.Add(action.ResetIdleTime{Function: f.UID})
		return new(max(minScale, 1))
	}

	replicas := *current.Spec.Replicas
	untilIdle := d.UntilUnused(f.LastActive, d.Timings.IdleTimeout(f.Function), d.now)
	switch {
	case replicas < minScale, replicas == 0 && f.Waking:
		return new(max(minScale, 1))
	case int(replicas) > int(d.PodLimit):
		return new(int32(d.PodLimit))
	case f.Waiters > 0:
		// The last waiter to leave asks for a plan.
	case untilIdle > 0:
		d.plan.Requeue(untilIdle)
	case replicas <= minScale && !f.Rested:
		d.plan.Add(action.MarkRested{Function: f.UID, LastActive: f.LastActive})
	case replicas > minScale && (!f.Rested || minScale == 0):
		// Only once in each idle time, or we would fight an autoscaler that follows something other than requests.
		return &minScale
	}
	return nil
}

// adoptByName finds the object with the wanted name, and deletes the others.
func adoptByName[T metav1.Object](plan *action.List, existing []T, wanted T) action.Change[T] {
	change := action.Change[T]{Wanted: wanted}
	var others []T
	for _, object := range existing {
		if object.GetName() == wanted.GetName() {
			change.Current = object
		} else {
			others = append(others, object)
		}
	}
	action.DeleteAll(plan, others)
	return change
}
