package deployment

import (
	"cmp"
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// replaceDeadPods deletes the pods that will not serve, and notes why. An agent loads its function only once, so
// Kubernetes sees no reason to replace a pod whose runtime has restarted, or hangs while it loads.
func (d *planner) replaceDeadPods() {
	f := d.Function
	timeout := timing.SpecializationTimeout(f.Function)
	for _, p := range d.Pods {
		running := podstatus.AgentStatus(p.Pod).State.Running
		failure := podstatus.AgentFailure(p.Pod)
		lostCode := podstatus.RuntimeRestarted(p.Pod)
		_, turnedUnready := podstatus.UnreadySince(p.Pod)
		switch {
		case p.Pooled(), p.Leaving(), d.plan.Deletes(p), turnedUnready:
			// These are the reaper's.
		case podstatus.Reachable(p.Pod) && lostCode:
			d.plan.DeletePod(p)
		case podstatus.Reachable(p.Pod):
			if f.Failure != nil && d.isCurrent(p) {
				f.Failure = nil
				d.plan.Add(action.ClearFailure{Function: f.UID})
			}
		case failure != nil:
			d.agentFailed(p, failure, timeout)
		case running == nil, p.WasReachable && !lostCode:
		case d.overdue(running.StartedAt.Time, timeout):
			d.plan.DeletePod(p)
			d.recordFailure(cmp.Or(problem.OfPod(p.Pod), problem.StartFailed(fmt.Errorf("no pod loaded the function within %s", timeout))))
		}
	}
}

// agentFailed deals with a pod whose agent has exited. The kubelet starts that again, but after ever longer delays. So the
// pod is replaced when its time is up, and at once if a request waits and the cause may have passed.
func (d *planner) agentFailed(p podstate.Pod, failure *agentapi.Error, timeout time.Duration) {
	if failure.Code == agentapi.Unauthenticated {
		// This halts the whole Deployment.
		return
	}
	cause := problem.StartFailed(failure)
	mayPass := failure.Code == agentapi.Unavailable
	if mayPass {
		cause = cause.WithWait(problem.WaitUntilTimeout)
	}
	known := d.Function.FailureOf(d.Revision.ID)
	if d.isCurrent(p) && (known == nil || known.Problem.Reason != cause.Reason || known.Problem.Wait != cause.Wait) {
		d.recordFailure(cause)
	}
	backingOff := podstatus.AgentStatus(p.Pod).State.Running == nil
	if backingOff && (mayPass && d.Function.Waiters > 0 || d.overdue(p.CreationTimestamp.Time, timeout)) {
		d.plan.DeletePod(p)
	}
}

func (d *planner) isCurrent(p podstate.Pod) bool {
	return p.Annotations[objects.RevisionAnnotation] == d.Function.Template
}

// overdue reports whether the timeout has passed since then. If it has not, it plans to look again.
func (d *planner) overdue(since time.Time, timeout time.Duration) bool {
	left := since.Add(timeout).Sub(d.now)
	d.plan.Requeue(left)
	return left <= 0
}

func (d *planner) recordFailure(cause *problem.Problem) {
	d.Function.Failure = &podstate.Failure{Problem: cause, Revision: d.Revision.ID}
	d.plan.Add(action.RecordFailure{Function: d.Function.UID, Revision: d.Revision.ID, Problem: cause})
}

// publishStockPods lets the pods of stock Fission's Deployment serve until the rollout has replaced them. They lack the
// label that routers look for.
func (d *planner) publishStockPods() {
	for _, p := range d.Pods {
		if p.Pooled() || p.Phase != podstate.Generic || p.Leaving() || d.plan.Deletes(p) {
			continue
		}
		publish := action.PublishPod{Pod: p.Ref()}
		if p.Labels[fv1.EXECUTOR_TYPE] == string(fv1.ExecutorTypeContainer) {
			main, err := objects.MainContainer(d.Function.Name, d.Function.Spec.PodSpec)
			if err != nil {
				continue
			}
			publish.Port = main.Ports[0].ContainerPort
		}
		d.plan.Add(publish)
	}
}
