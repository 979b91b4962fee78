package functions

import (
	"context"
	"slices"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const surveysAtOnce = 32

// census counts the pods, Deployments, Services and autoscalers that this term found in place.
type census struct {
	adopted, cleaned int
}

// counting notes the fate of each object in an informer's first list, which the reconcilers then carry out.
func counting[T tenancy.Object](t *tenant, informer *lazy[T], handle tenancy.Handler[T]) tenancy.Handler[T] {
	return func(before, after T) {
		var none T
		if before == none && !informer.started() && ownerOf(after) != "" && after.GetDeletionTimestamp() == nil {
			t.locked(func() {
				owner, labels := ownerOf(after), after.GetLabels()
				halfStarted := labels[fv1.MANAGED] == "false" && labels[fv1.SERVED_LABEL] != fv1.SERVED_VALUE
				if halfStarted || t.functions[owner] == nil && t.environments[owner] == nil {
					t.found.cleaned++
				} else {
					t.found.adopted++
				}
			})
		}
		handle(before, after)
	}
}

// adopt looks for workloads in the background. Otherwise a tenant that needs none would start no informer for them,
// and keep its idle pods and its orphans.
func (t *tenant) adopt() {
	var empty bool
	t.locked(func() { empty = len(t.functions) == 0 && len(t.environments) == 0 })
	if empty && t.handle.Namespace().CreationTimestamp.After(t.began) && !t.Unowned {
		// All that it holds is of this term, and Kubernetes has collected what lost its owner.
		close(t.surveyed)
		return
	}
	queue := reconcile.NewQueue(t.handle, "workloads", 1, func(ctx context.Context, _ string) (time.Duration, error) {
		if err := t.survey(ctx); err != nil {
			return 0, err
		}
		if found := t.census(); found != (census{}) {
			t.handle.Logger().Info("adopted workloads", "adopted", found.adopted, "cleaned", found.cleaned)
		}
		close(t.surveyed)
		return 0, nil
	})
	queue.Add(t.namespace)
	queue.Start()
}

// survey starts the informers of the kinds that the namespace has objects of.
func (t *tenant) survey(ctx context.Context) error {
	defer t.surveys.Acquire(ctx).Release()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, kind := range []struct {
		workloads need
		unwatched func(context.Context) (bool, error)
	}{
		{deployedFunctions, unwatched(t, &t.serviceWatch, t.serviceKind())},
		{deployedFunctions, unwatched(t, &t.autoscalerWatch, t.autoscalerKind())},
		{pools, unwatched(t, &t.deploymentWatch, t.deploymentKind())},
		{pools, unwatched(t, &t.podWatch, t.podKind())},
	} {
		if some, err := kind.unwatched(ctx); err != nil {
			return err
		} else if some {
			return t.watchFor(ctx, nil, kind.workloads)
		}
	}
	return nil
}

// unwatched returns a check for objects whose informer has not started.
func unwatched[T tenancy.Object](t *tenant, informer *lazy[T], kind tenancy.Kind[T]) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		if informer.started() {
			return false, nil
		}
		return tenancy.Exists(ctx, t.handle, kind)
	}
}

// showStockPods lets the pods of stock Fission's Deployment serve until the rollout has replaced them. They lack
// the label that routers look for. It needs the lock.
func (t *tenant) showStockPods(todo *plan, fn *fv1.Function) {
	for _, p := range t.pods.of(fn.UID) {
		if p.pooled() || p.leaving() || p.detached() || p.labelledServed() {
			continue
		}
		var annotations map[string]any
		if p.Labels[fv1.EXECUTOR_TYPE] == string(fv1.ExecutorTypeContainer) {
			main, err := objects.MainContainer(fn.Name, fn.Spec.PodSpec)
			if err != nil {
				continue
			}
			annotations = map[string]any{wellknown.PortAnnotation: strconv.Itoa(int(main.Ports[0].ContainerPort))}
		}
		name, uid := p.Name, p.UID
		todo.do(func(ctx context.Context) error {
			return t.patchPod(ctx, name, uid, map[string]any{fv1.SERVED_LABEL: fv1.SERVED_VALUE}, annotations)
		})
	}
}

func (t *tenant) census() census {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.found
}

// ReportAdoption logs what the term found in the tenants that it began with. Those that it cannot list in
// time count as unfinished, and log their own counts later.
func (e *Executor) ReportAdoption(ctx context.Context, manager *tenancy.Manager, log logr.Logger) {
	select {
	case <-manager.Ready():
	case <-ctx.Done():
		return
	}
	patience, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var total census
	var unfinished int
	tenants := slices.Collect(e.tenants.All)
	for _, t := range tenants {
		select {
		case <-t.surveyed:
		case <-t.handle.Context().Done():
		case <-patience.Done():
		}
		select {
		case <-t.surveyed:
		default:
			unfinished++
		}
		found := t.census()
		total.adopted += found.adopted
		total.cleaned += found.cleaned
	}
	if ctx.Err() == nil {
		log.Info("adoption finished", "tenants", len(tenants), "adopted", total.adopted, "cleaned", total.cleaned, "unfinished", unfinished)
	}
}
