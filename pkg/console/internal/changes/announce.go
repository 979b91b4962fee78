package changes

import (
	"context"
	"sync"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// conclude reads a function whose change has been committed, perhaps by another replica, and returns once no call can
// miss that. Nothing that goes wrong here undoes the change, so it is no error.
func (w *Writer) conclude(ctx context.Context, t tenants.Tenant, function string, result Result) Result {
	ctx, cancel := withoutLock(ctx, t)
	defer cancel()
	var current *plan.Snapshot
	var err error
	for attempt := range polls.Attempts(ctx) {
		if current, err = w.Store.FunctionSnapshot(ctx, t, function); err == nil || attempt == maxReadFailures {
			break
		}
	}
	if err == nil {
		result.Snapshot = current
		err = w.announce(ctx, current, function)
	}
	if err != nil {
		w.Log.Error(err, "the routers have not confirmed a change", "namespace", t.Name, "function", function)
		result.Warning = "the change is stored, but calls may not find it yet: " + problem.Of(err).Message
	}
	return result
}

func (w *Writer) announce(ctx context.Context, s *plan.Snapshot, function string) error {
	fn := s.Function(function)
	if fn == nil {
		// It has been deleted already.
		return nil
	}
	change := changeOf(s.Tenant, fn)
	await := invoke.Await{Namespace: s.Tenant.Name, NamespaceUID: s.Tenant.UID, Functions: []invoke.Written{written(fn)}}
	if standIn := s.Get(plan.Functions, objects.SplitOf(fn).StandIn); standIn != nil {
		await.Functions = append(await.Functions, written(standIn))
	}
	if trigger := s.Trigger(function); trigger != nil {
		change.Trigger, change.TriggerUID, change.TriggerVersion = trigger.Name, trigger.UID, trigger.ResourceVersion
		await.Triggers = []invoke.Written{written(trigger)}
	}
	return w.tellAll(ctx, change, await)
}

func (w *Writer) announceDeletion(ctx context.Context, t tenants.Tenant, fn *fv1.Function) {
	ctx, cancel := withoutLock(ctx, t)
	defer cancel()
	change, gone := changeOf(t, fn), written(fn)
	change.Deleted, gone.Deleted = true, true
	if err := w.tellAll(ctx, change, invoke.Await{Namespace: t.Name, NamespaceUID: t.UID, Functions: []invoke.Written{gone}}); err != nil {
		w.Log.Error(err, "the routers have not confirmed a deletion", "namespace", t.Name, "function", fn.Name)
	}
}

func (w *Writer) tellAll(ctx context.Context, change calls.Change, await invoke.Await) (err error) {
	var both sync.WaitGroup
	both.Go(func() { w.TellConsoles(ctx, change) })
	defer both.Wait()
	return w.TellRouters(ctx, await)
}

func changeOf(t tenants.Tenant, fn metav1.Object) calls.Change {
	return calls.Change{Tenant: t.UID, Function: fn.GetName(), UID: fn.GetUID(), Generation: fn.GetGeneration()}
}

func written(object metav1.Object) invoke.Written {
	return invoke.Written{Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}
}
