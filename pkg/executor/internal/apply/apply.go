// Package apply carries out the planners' actions, and writes the status of Functions and Environments.
package apply

import (
	"context"
	"errors"
	"time"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
)

var (
	// ErrStale says that the store has changed since the plan's snapshot in a way that matters. Nothing has been written
	// to the API server, and the caller should plan again.
	ErrStale = errors.New("the plan is out of date")
	// ErrNotValidated says that the API server gave no answer to the dry run of a pool.
	ErrNotValidated = errors.New("the pool could not be checked")
)

// Applier acts for one tenant. It has no state of its own.
type Applier struct {
	Namespace string
	Kube      kubernetes.Interface
	Fission   versioned.Interface
	Store     *podstate.Store
	Metrics   *metrics.Tenant
	Timings   timing.Timings
}

// Apply carries out the plan for a Function or an Environment, and returns when to plan again, or 0.
//
// It first makes all of the plan's changes in the store, which takes no time, so that no cold start gets a pod that a
// slow request is about to delete. If the store refuses one, the plan ends with [ErrStale]. The changes before that one
// stay, and the next plan goes on from them. Only then does it make the writes, each whether or not an earlier one failed.
func (a *Applier) Apply(ctx context.Context, owner types.UID, plan []action.Action) (requeue time.Duration, err error) {
	for _, step := range plan {
		if !a.commit(owner, step, time.Now()) {
			return 0, ErrStale
		}
	}
	for _, step := range plan {
		if again, ok := step.(action.Requeue); ok {
			requeue = again.After
		}
		err = errors.Join(err, a.write(ctx, step))
	}
	return requeue, err
}

// commit makes the action's change in the store, if it has one, and reports whether the store took it.
func (a *Applier) commit(owner types.UID, step action.Action, now time.Time) bool {
	switch step := step.(type) {
	case action.DrainPod:
		return a.Store.Pods.Move(podstate.Transition{Pod: step.Pod.UID, Owner: owner, From: step.From, To: podstate.Draining, UnusedSince: step.UnusedSince}, now)
	case action.DeletePod:
		return a.Store.Pods.Move(podstate.Transition{Pod: step.Pod.UID, Owner: owner, From: step.From, To: podstate.Deleting, UnusedSince: step.UnusedSince}, now)
	case action.Sleep:
		return a.Store.ConfirmAsleep(step.Deployment, now)
	case action.MarkRested:
		return a.Store.Functions.MarkRested(step.Function, step.LastActive)
	case action.ResetIdleTime:
		a.Store.Functions.ResetIdleTime(step.Function, now)
	case action.SetTemplate:
		a.Store.Functions.SetTemplate(step.Function, step.Template)
	case action.RecordFailure:
		a.Store.Functions.RecordFailure(step.Function, step.Revision, step.Problem, now)
		a.Metrics.StartFailed(step.Function)
	case action.ClearFailure:
		a.Store.Functions.ClearFailure(step.Function)
	case action.ObserveRunTime:
		a.Metrics.ObserveRunTime(step.Function, step.Duration)
	case action.SetFunctionValidation:
		a.Store.Functions.SetValidation(step.Function, step.Result)
	case action.SetPoolValidation:
		a.Store.Environments.SetValidation(step.Environment, step.Result)
	case action.SetPoolHealth:
		a.Store.Environments.SetHealth(step.Environment, step.Health)
	}
	return true
}

// write makes the action's requests, if it has any.
func (a *Applier) write(ctx context.Context, step action.Action) error {
	ctx, cancel := context.WithTimeout(ctx, a.Timings.RequestTimeout)
	defer cancel()
	pods := PodWriter{Client: a.Kube.CoreV1().Pods(a.Namespace), Store: a.Store}
	switch step := step.(type) {
	case action.DeletePod:
		return pods.delete(ctx, step.Pod)
	case action.PublishPod:
		return pods.publish(ctx, step)
	case action.UnpublishPod:
		return pods.unpublish(ctx, step)
	case action.AnnotatePod:
		return pods.annotate(ctx, step)
	case action.UnloadFunction:
		return pods.unload(ctx, step)
	case action.HandOverPod:
		return pods.HandOver(ctx, step)
	case action.DetachPod:
		return pods.detach(ctx, step)
	case action.RescuePod:
		return pods.rescue(ctx, a.Kube.AppsV1().ReplicaSets(a.Namespace), step)
	case action.EnsurePool:
		return a.ensurePool(ctx, step)
	case action.DryRunPool:
		return a.dryRunPool(ctx, step)
	case action.EnsureDeployment:
		return a.ensureDeployment(ctx, step)
	case action.DeleteObject:
		return a.deleteObject(ctx, step)
	case action.SetFinalizers:
		return a.setFinalizers(ctx, step)
	default:
		return nil
	}
}
