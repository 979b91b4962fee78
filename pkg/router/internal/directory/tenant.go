package directory

import (
	"context"
	"sync"
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/workload"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const statusWorkers = 4

// tenant is all that the router knows of one tenant.
type tenant struct {
	*Directory
	handle *tenancy.Tenant
	pods   *pods.Tenant
	// queue holds the triggers whose conditions or Ingress may be out of date.
	queue *reconcile.Queue
	// wantsPods is set by the first Function. Only the manager's calls, which never overlap, use watchesPods.
	wantsPods, added atomic.Bool
	watchesPods      bool

	mu        sync.RWMutex
	functions map[string]*function
	triggers  map[string]*trigger
}

type function struct {
	pool   *pods.Pool
	direct proxy.Backend
}

// trigger is an HTTPTrigger with what came of it: a route or a refusal.
type trigger struct {
	object  *fv1.HTTPTrigger
	route   *table.Route[*Target]
	refusal *refusal
}

func (d *Directory) add(ctx context.Context, handle *tenancy.Tenant) error {
	t := &tenant{
		Directory: d, handle: handle, pods: d.options.Fleet.Tenant(handle),
		functions: map[string]*function{}, triggers: map[string]*trigger{},
	}
	t.queue = reconcile.NewQueue(handle, "HTTPTrigger", statusWorkers, t.publish)
	handle.Defer(t.purge)

	// Functions and pods come first, so that a route is warm from its first request.
	client := d.options.Fission.CoreV1()
	functions := tenancy.Kind[*fv1.Function]{Resource: "functions", Client: tenancy.ClientFor(client.Functions), Trim: trimFunction}
	if _, err := tenancy.Watch(ctx, handle, functions, t.functionChanged); err != nil {
		return err
	}
	if err := t.watchPods(ctx); err != nil {
		return err
	}
	triggers := tenancy.Kind[*fv1.HTTPTrigger]{Resource: "httptriggers", Client: tenancy.ClientFor(client.HTTPTriggers)}
	if _, err := tenancy.Watch(ctx, handle, triggers, t.triggerChanged); err != nil {
		return err
	}
	t.added.Store(true)
	if err := t.watchPods(ctx); err != nil {
		return err
	}

	d.tenants.Put(handle, t)
	t.publishAll()
	t.queue.Start()
	return nil
}

func trimFunction(fn *fv1.Function) {
	fn.Spec.PodSpec, fn.Status = nil, fv1.FunctionStatus{}
	delete(fn.Annotations, corev1.LastAppliedConfigAnnotation)
}

func (t *tenant) watchPods(ctx context.Context) error {
	if t.watchesPods || !t.wantsPods.Load() {
		return nil
	}
	_, err := tenancy.Watch(ctx, t.handle, tenancy.Kind[*corev1.Pod]{
		Resource:      "pods",
		Client:        tenancy.ClientFor(t.options.Kube.CoreV1().Pods),
		LabelSelector: workload.ServedSelector,
		Trim:          workload.TrimPod,
	}, t.pods.PodChanged)
	t.watchesPods = err == nil
	return err
}

func (t *tenant) functionChanged(before, after *fv1.Function) {
	if after != nil && !t.wantsPods.Swap(true) && t.added.Load() {
		t.handle.RequestResync()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case after == nil:
		t.removeFunction(before.Name)
	case after.DeletionTimestamp != nil:
		t.removeFunction(after.Name)
	case t.functions[after.Name] == nil:
		pool := t.pods.Open(after)
		t.functions[after.Name] = &function{pool: pool, direct: proxy.Backend{
			Function: proxy.NewFunction(after, pool),
			Calls:    t.options.Metrics.Calls(after.Namespace, after.Name, ""),
		}}
		t.rerouteUsers(after.Name)
	default:
		t.functions[after.Name].pool.Update(after)
		t.functions[after.Name].direct.Function.Update(after)
	}
}

func (t *tenant) removeFunction(name string) {
	fn := t.functions[name]
	if fn == nil {
		return
	}
	delete(t.functions, name)
	t.rerouteUsers(name)
	t.pods.Close(fn.pool)
	fn.direct.Calls.Release()
}

func (t *tenant) rerouteUsers(function string) {
	for _, tr := range t.triggers {
		reference := tr.object.Spec.FunctionReference
		if _, weighted := reference.FunctionWeights[function]; weighted || reference.Name == function {
			t.reroute(tr)
			t.changed(tr.object.Name)
		}
	}
}

func (t *tenant) triggerChanged(before, after *fv1.HTTPTrigger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case after == nil:
		t.removeTrigger(before.Name)
	case after.DeletionTimestamp != nil:
		t.removeTrigger(after.Name)
	default:
		tr := t.triggers[after.Name]
		if tr == nil {
			tr = &trigger{}
			t.triggers[after.Name] = tr
		}
		edited := tr.object == nil || tr.object.Generation != after.Generation
		if tr.object = after; edited {
			t.reroute(tr)
		}
		t.changed(after.Name)
	}
}

func (t *tenant) removeTrigger(name string) {
	if tr := t.triggers[name]; tr != nil {
		delete(t.triggers, name)
		t.replace(tr, nil)
		t.changed(name)
	}
}

func (t *tenant) reroute(tr *trigger) {
	route, refusal := t.admit(tr.object)
	tr.refusal = refusal
	t.replace(tr, route)
}

// replace lets go of the old route's series only after the new one holds its own, so that counters carry on.
func (t *tenant) replace(tr *trigger, route *table.Route[*Target]) {
	if tr.route == nil && route == nil {
		return
	}
	t.routes.Replace(tr.route, route)
	if tr.route != nil {
		tr.route.Target.release()
	}
	tr.route = route
}

func (t *tenant) purge() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name := range t.triggers {
		t.removeTrigger(name)
	}
	for name := range t.functions {
		t.removeFunction(name)
	}
	if term := t.term.Load(); term != nil {
		term.keeper.LookForOrphans()
	}
}
