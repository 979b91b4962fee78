package tenant

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// maxListsAtOnce is how many tenants a new leader searches for workloads at once.
const maxListsAtOnce = 32

// adoptionCounts counts the pods, Deployments, Services and autoscalers that this term found in place, for the log.
type adoptionCounts struct {
	adopted, cleaned atomic.Int64
}

// count notes what the planners will make of an object in an informer's first list.
func (c *adoptionCounts) count(object metav1.Object, store *podstate.Store) {
	owner, labels := podstate.OwnerOf(object), object.GetLabels()
	halfStarted := labels[fv1.MANAGED] == "false" && labels[fv1.SERVED_LABEL] != fv1.SERVED_VALUE
	switch {
	case owner == "", object.GetDeletionTimestamp() != nil:
	case halfStarted, !store.HasOwner(owner):
		c.cleaned.Add(1)
	default:
		c.adopted.Add(1)
	}
}

// adopt looks for the tenant's workloads in the background. Otherwise a tenant that needs none would start no informer
// for them, and keep its idle pods and its orphans.
func (e *Executor) adopt(t *tenant) {
	counts := t.store.Counts()
	empty := counts.Functions == 0 && counts.Environments == 0
	if empty && t.handle.Namespace().CreationTimestamp.After(e.began) && !e.Unowned {
		// All that it holds is of this term, and Kubernetes has collected what lost its owner.
		close(t.listed)
		return
	}
	queue := reconcile.NewQueue(t.handle, "workloads", 1, func(ctx context.Context, _ string) (time.Duration, error) {
		if err := e.listWorkloads(ctx, t.informers); err != nil {
			return 0, err
		}
		if adopted, cleaned := t.informers.found.adopted.Load(), t.informers.found.cleaned.Load(); adopted+cleaned > 0 {
			t.handle.Logger().Info("adopted workloads", "adopted", adopted, "cleaned", cleaned)
		}
		close(t.listed)
		return 0, nil
	})
	queue.Add(t.handle.Name())
	queue.Start()
}

// listWorkloads starts the informers of the kinds that the namespace has objects of.
func (e *Executor) listWorkloads(ctx context.Context, in *informers) error {
	defer e.listSlots.Acquire(ctx).Release()
	ctx, cancel := context.WithTimeout(ctx, e.Timings.RequestTimeout)
	defer cancel()
	for _, kind := range []struct {
		workloads workloadKinds
		unwatched func(context.Context) (bool, error)
	}{
		{deployedFunctions, unwatched(in.handle, &in.services, e.serviceKind())},
		{deployedFunctions, unwatched(in.handle, &in.autoscalers, e.autoscalerKind())},
		{pools, unwatched(in.handle, &in.deployments, e.deploymentKind())},
		{pools, unwatched(in.handle, &in.pods, e.podKind())},
	} {
		some, err := kind.unwatched(ctx)
		if err != nil {
			return err
		}
		if some {
			return in.watch(ctx, nil, kind.workloads)
		}
	}
	return nil
}

// unwatched returns a check for objects whose informer has not started.
func unwatched[T tenancy.Object](handle *tenancy.Tenant, informer *lazy[T], kind tenancy.Kind[T]) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		if informer.started() {
			return false, nil
		}
		return tenancy.Exists(ctx, handle, kind)
	}
}

// ReportAdoption logs what the term found in the tenants that it began with. Those that it cannot list in time count as
// unfinished, and log their own counts later.
func (e *Executor) ReportAdoption(ctx context.Context, manager *tenancy.Manager, log logr.Logger) {
	select {
	case <-manager.Ready():
	case <-ctx.Done():
		return
	}
	bounded, cancel := context.WithTimeout(ctx, e.Timings.RequestTimeout)
	defer cancel()
	var adopted, cleaned, unfinished int64
	tenants := slices.Collect(e.tenants.All)
	for _, t := range tenants {
		select {
		case <-t.listed:
		case <-t.handle.Context().Done():
		case <-bounded.Done():
		}
		select {
		case <-t.listed:
		default:
			unfinished++
		}
		adopted += t.informers.found.adopted.Load()
		cleaned += t.informers.found.cleaned.Load()
	}
	if ctx.Err() == nil {
		log.Info("adoption finished", "tenants", len(tenants), "adopted", adopted, "cleaned", cleaned, "unfinished", unfinished)
	}
}
