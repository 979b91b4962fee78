package functions

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// lazy is an informer that starts on first need.
type lazy[T tenancy.Object] struct {
	starting sync.Mutex
	cache    atomic.Pointer[tenancy.Cache[T]]
}

func (l *lazy[T]) started() bool     { return l.cache.Load() != nil }
func (l *lazy[T]) get(name string) T { return l.cache.Load().Get(name) }

// need starts the informer in the group, unless it is running.
func (l *lazy[T]) need(ctx context.Context, group *errgroup.Group, t *tenant, kind tenancy.Kind[T], handle tenancy.Handler[T]) {
	if l.started() {
		return
	}
	group.Go(reconcile.Recovering(func() error {
		l.starting.Lock()
		defer l.starting.Unlock()
		if l.started() {
			return nil
		}
		cache, err := tenancy.Watch(ctx, t.handle, kind, handle)
		t.change(func() { l.cache.Store(cache) })
		return err
	}))
}

// watch starts the informers that even an empty tenant needs.
func (t *tenant) watch(ctx context.Context) error {
	return reconcile.Parallel(func() error {
		kind := tenancy.Kind[*fv1.Function]{Resource: "functions", Client: tenancy.ClientFor(t.Fission.CoreV1().Functions)}
		_, err := tenancy.Watch(ctx, t.handle, kind, t.functionChanged)
		return err
	}, func() error {
		kind := tenancy.Kind[*fv1.Environment]{Resource: "environments", Client: tenancy.ClientFor(t.Fission.CoreV1().Environments)}
		_, err := tenancy.Watch(ctx, t.handle, kind, t.environmentChanged)
		return err
	})
}

// need says which of a tenant's workloads must be watched. An idle tenant has none, and then needs no watch of them.
type need int

const (
	noWorkloads need = iota
	pools
	// deployedFunctions also have Services and autoscalers.
	deployedFunctions
)

// watchFor starts the informers of the workloads, and those of what the function, if any, refers to.
func (t *tenant) watchFor(ctx context.Context, fn *fv1.Function, workloads need) error {
	var group errgroup.Group
	if workloads >= pools {
		t.needWorkloads(ctx, &group)
	}
	if workloads == deployedFunctions {
		t.needScaling(ctx, &group)
	}
	if fn == nil {
		return group.Wait()
	}
	if fnspec.ExecutorType(fn) != fv1.ExecutorTypeContainer {
		t.packages.need(ctx, &group, t, tenancy.Kind[*fv1.Package]{
			Resource: "packages",
			Client:   tenancy.ClientFor(t.Fission.CoreV1().Packages),
			Trim:     trimPackage,
		}, onReference[*fv1.Package](t, func(f *function, name string) bool { return f.Spec.Package.PackageRef.Name == name }))
	}
	if len(fn.Spec.Secrets) > 0 {
		t.secrets.need(ctx, &group, t, t.versionsOf("secrets"), onReference[*metav1.PartialObjectMetadata](t, func(f *function, name string) bool {
			return slices.ContainsFunc(f.Spec.Secrets, func(ref fv1.SecretReference) bool { return ref.Name == name })
		}))
	}
	if len(fn.Spec.ConfigMaps) > 0 {
		t.configMaps.need(ctx, &group, t, t.versionsOf("configmaps"), onReference[*metav1.PartialObjectMetadata](t, func(f *function, name string) bool {
			return slices.ContainsFunc(f.Spec.ConfigMaps, func(ref fv1.ConfigMapReference) bool { return ref.Name == name })
		}))
	}
	return group.Wait()
}

func (t *tenant) needWorkloads(ctx context.Context, group *errgroup.Group) {
	t.podWatch.need(ctx, group, t, t.podKind(), counting(t, &t.podWatch, t.podChanged))
	indexDeployment := onOwned(t, t.deployments)
	t.deploymentWatch.need(ctx, group, t, t.deploymentKind(), counting(t, &t.deploymentWatch, func(before, after *appsv1.Deployment) {
		indexDeployment(before, after)
		t.locked(t.noteKeyUse)
	}))
}

func (t *tenant) needScaling(ctx context.Context, group *errgroup.Group) {
	t.serviceWatch.need(ctx, group, t, t.serviceKind(), counting(t, &t.serviceWatch, onOwned(t, t.services)))
	t.autoscalerWatch.need(ctx, group, t, t.autoscalerKind(), counting(t, &t.autoscalerWatch, onOwned(t, t.autoscalers)))
}

func (t *tenant) functionChanged(before, after *fv1.Function) {
	uid := cmp.Or(after, before).UID
	t.change(func() {
		switch f := t.functions[uid]; {
		case after == nil:
			delete(t.functions, uid)
			t.Metrics.forget(before)
		case f == nil:
			t.functions[uid] = &function{Function: after, lastActive: time.Now(), starts: map[string]int{}}
			t.noteDeploy()
		default:
			if f.Generation != after.Generation {
				t.noteDeploy()
				f.forgetVerdict()
			}
			f.Function = after
		}
	})
	t.functionQueue.Add(string(uid))
}

func (t *tenant) environmentChanged(before, after *fv1.Environment) {
	object := cmp.Or(after, before)
	t.change(func() {
		defer t.noteKeyUse()
		if after == nil || after.DeletionTimestamp != nil {
			delete(t.environments, object.UID)
			delete(t.environmentByName, object.Name)
			// Also those that have moved to another environment, and still have pods of this one.
			t.reconcileFunctions(func(*function) bool { return true })
			return
		}
		if before == nil {
			// Not a change, which a platform may make in all tenants at once.
			t.noteDeploy()
		}
		env := cmp.Or(t.environments[after.UID], &environment{starved: map[types.UID]int{}})
		env.Environment, env.hash = after, objects.EnvironmentHash(after)
		t.environments[after.UID], t.environmentByName[after.Name] = env, env
		if before == nil || before.Generation != after.Generation || before.UID != after.UID {
			t.forgetVerdicts(env)
		}
		t.reconcileFunctionsOf(env)
	})
	t.environmentQueue.Add(string(object.UID))
}

// reconcileFunctionsOf needs the lock.
func (t *tenant) reconcileFunctionsOf(env *environment) {
	t.reconcileFunctions(func(f *function) bool { return f.Spec.Environment.Name == env.Name })
}

func (t *tenant) podChanged(before, after *corev1.Pod) {
	t.memory.PodChanged(before, after)
	t.change(func() {
		if after == nil {
			t.pods.remove(before.UID)
		} else {
			t.pods.put(after)
		}
		t.noteKeyUse()
	})
	reconcileOwners(t, before, after)
}

func onReference[T tenancy.Object](t *tenant, refers func(f *function, name string) bool) tenancy.Handler[T] {
	return func(before, after T) {
		name := cmp.Or(after, before).GetName()
		t.change(func() { t.reconcileFunctions(func(f *function) bool { return refers(f, name) }) })
	}
}

func onOwned[T tenancy.Object](t *tenant, index byOwner[T]) tenancy.Handler[T] {
	return func(before, after T) {
		t.change(func() { index.replace(before, after) })
		reconcileOwners(t, before, after)
	}
}

func reconcileOwners[T tenancy.Object](t *tenant, versions ...T) {
	var none T
	for _, object := range versions {
		switch {
		case object == none, ownerOf(object) == "":
		case object.GetLabels()[fv1.FUNCTION_UID] != "":
			t.functionQueue.Add(string(ownerOf(object)))
		default:
			t.environmentQueue.Add(string(ownerOf(object)))
		}
	}
}
