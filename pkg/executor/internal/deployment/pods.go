package deployment

import (
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// replaceDeadPods deletes the pods that will never serve. A fetcher loads its function only once, at its start, and
// stays up if that fails. So Kubernetes sees no reason to replace a pod whose load failed, or whose runtime restarted.
func (d *planner) replaceDeadPods() {
	f := d.Function
	timeout := timing.SpecializationTimeout(f.Function)
	for _, p := range d.Pods {
		began := fetcherStart(p)
		lostCode := podstatus.RuntimeRestarted(p.Pod)
		_, turnedUnready := podstatus.UnreadySince(p.Pod)
		switch {
		case p.Pooled(), p.Leaving(), d.plan.Deletes(p), turnedUnready:
			// These are the reaper's.
		case podstatus.Reachable(p.Pod) && lostCode:
			d.plan.DeletePod(p)
		case podstatus.Reachable(p.Pod):
			if f.Failure != nil && p.Annotations[objects.RevisionAnnotation] == f.Template {
				f.Failure = nil
				d.plan.Add(action.ClearFailure{Function: f.UID})
			}
		case began.IsZero(), p.WasReachable && !lostCode:
		case d.now.Sub(began) < timeout:
			d.plan.Requeue(timeout - d.now.Sub(began))
		default:
			cause := problem.OfPod(p.Pod)
			if cause == nil {
				cause = problem.StartFailed(fmt.Errorf("no pod loaded the function within %s; the log of a pod's container %s says why",
					timeout, wellknown.FetcherContainer))
			}
			f.Failure = &podstate.Failure{Problem: cause, Revision: d.Revision.ID}
			d.plan.DeletePod(p)
			d.plan.Add(action.RecordFailure{Function: f.UID, Revision: d.Revision.ID, Problem: cause})
		}
	}
}

// fetcherStart is zero unless the pod has a fetcher that runs.
func fetcherStart(p podstate.Pod) time.Time {
	for _, container := range p.Status.ContainerStatuses {
		if container.Name == wellknown.FetcherContainer && container.State.Running != nil {
			return container.State.Running.StartedAt.Time
		}
	}
	return time.Time{}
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
