package tenancy

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Kind describes what to watch. It names no namespace: how a tenant's share of the objects is obtained is
// up to the handle.
type Kind[T Object] struct {
	// Resource names the kind in errors and metrics.
	Resource string
	// Client is usually made by [ClientFor].
	Client                       func(namespace string) cache.ListerWatcherWithContext
	LabelSelector, FieldSelector string
	// Trim, if set, drops what the subscriber does not need from an object before it is cached.
	Trim func(T)
	// PerTenant keeps the kind out of [ClusterScope], which would hold all of the cluster's objects of it. Secrets and
	// ConfigMaps always are.
	PerTenant bool
	// MayLag lets the API server list from its own cache. Otherwise it may go through all objects in etcd for each page.
	MayLag bool
}

// TypedClient is the part of a generated client that an informer needs.
type TypedClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// ClientFor adapts a generated client's getter, such as CoreV1().Pods, for [Kind].
func ClientFor[List runtime.Object, Client TypedClient[List]](in func(namespace string) Client) func(string) cache.ListerWatcherWithContext {
	return func(namespace string) cache.ListerWatcherWithContext {
		client := in(namespace)
		return &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, options)
			},
			WatchFuncWithContext: client.Watch,
		}
	}
}

// Watch starts an informer for the tenant's objects of one kind, and returns once handle (which may be nil)
// has seen those that exist. ctx bounds only that wait; the informer lives as long as the tenant. After an
// error nothing is left running, and handle has seen each object go that it saw come.
// Later errors fail the part until the informer recovers.
func Watch[T Object](ctx context.Context, t *Tenant, kind Kind[T], handle Handler[T]) (*Cache[T], error) {
	objects, _, err := WatchUntilStopped(ctx, t, kind, handle)
	return objects, err
}

// WatchUntilStopped is [Watch] for an informer that the tenant may cease to need. Once stop has returned,
// handle is not called again, so handle must neither call stop nor wait for its caller.
func WatchUntilStopped[T Object](ctx context.Context, t *Tenant, kind Kind[T], handle Handler[T]) (objects *Cache[T], stop func(), err error) {
	handle = watched(t, kind.Resource, handle)
	if isShared(t, kind) {
		if objects, stop, err = watchShared(ctx, t, kind, handle); !errors.Is(err, errEarlierNamespace) && !errors.Is(err, errTooLarge) {
			return objects, stop, err
		}
	}
	return watchNamespace(ctx, t, kind, handle)
}

// Exists reports whether the tenant has an object of the kind, and leaves nothing of the tenant's running.
func Exists[T Object](ctx context.Context, t *Tenant, kind Kind[T]) (bool, error) {
	if isShared(t, kind) {
		objects, stop, err := WatchUntilStopped(ctx, t, kind, nil)
		if err != nil {
			return false, err
		}
		stop()
		return len(objects.List()) > 0, nil
	}
	list, err := kind.Client(t.Name()).ListWithContext(ctx, metav1.ListOptions{LabelSelector: kind.LabelSelector, FieldSelector: kind.FieldSelector, Limit: 1})
	if err != nil {
		return false, fmt.Errorf("looking for %s: %w", kind.Resource, err)
	}
	// A page may be empty although more follow.
	page, err := meta.ListAccessor(list)
	return err == nil && (meta.LenList(list) > 0 || page.GetContinue() != ""), err
}

func isShared[T Object](t *Tenant, kind Kind[T]) bool {
	return t.manager.cfg.WatchScope == ClusterScope && !kind.PerTenant && kind.Resource != "secrets" && kind.Resource != "configmaps"
}

func watchNamespace[T Object](ctx context.Context, t *Tenant, kind Kind[T], handle Handler[T]) (objects *Cache[T], stop func(), err error) {
	metrics := t.manager.metrics
	refused := make(chan error, 1)
	inf := newInformer(kind, t.Name(), handle)
	inf.accessGrace = graceOf(ctx)
	if !t.Static() {
		inf.limit = &sizeLimit{max: t.cacheLimit, exceeded: func(string) {
			// A cache that misses changes must not be served from. Before its first list it is not, and the list fails.
			if inf.hasSynced() {
				t.run(func() error { return fmt.Errorf("watching %s: %w", kind.Resource, inf.limit.refusal()) })
			}
		}}
	}
	inf.caller = clocksOf(ctx)
	inf.report = func(err error) {
		if err != nil {
			metrics.watchErrors.WithLabelValues(kind.Resource).Inc()
		}
		if !inf.hasSynced() {
			select {
			case refused <- err:
			default:
			}
			return
		}
		t.noteWatch(inf, err)
	}

	running, cancel := context.WithCancel(t.ctx)
	ended := make(chan struct{})
	started := t.Go(func(context.Context) {
		defer close(ended)
		defer cancel()
		metrics.informers.Inc()
		defer metrics.informers.Dec()
		inf.run(running)
	})
	if !started {
		cancel()
		return nil, nil, t.ctx.Err()
	}
	stop = func() {
		cancel()
		<-ended
		t.noteWatch(inf, nil)
	}

	select {
	case <-inf.synced:
		return inf.cache, stop, nil
	case err = <-refused:
	case <-ended:
		err = fmt.Errorf("the informer for %s ended before its first list", kind.Resource)
	case <-ctx.Done():
		err = fmt.Errorf("listing %s: %w", kind.Resource, ctx.Err())
	}
	stop()
	if inf.hasSynced() && handle != nil {
		// The list came at the last moment, and no later informer would tell of these objects' deletion.
		var none T
		for _, object := range inf.cache.List() {
			handle(object, none)
		}
	}
	return nil, nil, err
}
