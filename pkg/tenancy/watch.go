package tenancy

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/internal/pace"
)

type (
	// Object is a pointer to a Kubernetes API type.
	Object = informer.Object
	// Kind describes what to watch. It names no namespace: how a tenant's objects are obtained is up to the handle.
	Kind[T Object] = informer.Kind[T]
	// Handler hears of each change after the cache has taken it, and must not wait.
	Handler[T Object] = informer.Handler[T]
	// Cache holds one tenant's objects of one kind. They are shared and must not be changed.
	Cache[T Object] = informer.Cache[T]
)

// ClientFor adapts a generated client's getter, such as CoreV1().Pods, for [Kind].
func ClientFor[List runtime.Object, Client informer.TypedClient[List]](in func(namespace string) Client) func(string) cache.ListerWatcherWithContext {
	return informer.ClientFor(in)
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
	handle = underWatchdog(t, kind.Resource, handle)
	if isShared(t, kind) {
		objects, stop, err = watchShared(ctx, t, kind, handle)
		needsOwnInformer := errors.Is(err, informer.ErrEarlierNamespace) || errors.Is(err, informer.ErrTooLarge)
		if !needsOwnInformer {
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

// watchNamespace is [WatchUntilStopped] with an informer of the tenant's own.
func watchNamespace[T Object](ctx context.Context, t *Tenant, kind Kind[T], handle Handler[T]) (objects *Cache[T], stop func(), err error) {
	refused := make(chan error, 1)
	inf := newTenantInformer(pace.WorkOf(ctx), t, kind, handle, refused)

	running, cancel := context.WithCancel(t.ctx)
	ended := make(chan struct{})
	started := t.Go(func(context.Context) {
		defer close(ended)
		defer cancel()
		t.manager.metrics.informers.Inc()
		defer t.manager.metrics.informers.Dec()
		inf.Run(running)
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
	case <-inf.Synced():
		return inf.Cache(), stop, nil
	case err = <-refused:
	case <-ended:
		err = fmt.Errorf("the informer for %s ended before its first list", kind.Resource)
	case <-ctx.Done():
		err = fmt.Errorf("listing %s: %w", kind.Resource, ctx.Err())
	}
	stop()
	if inf.HasSynced() && handle != nil {
		// The list came at the last moment, and no later informer would tell of these objects' deletion.
		var none T
		for _, object := range inf.Cache().List() {
			handle(object, none)
		}
	}
	return nil, nil, err
}

// newTenantInformer makes its first list as part of the caller's work, and sends that list's failure to refused.
// Later failures are the part's.
func newTenantInformer[T Object](caller pace.Work, t *Tenant, kind Kind[T], handle Handler[T], refused chan<- error) (inf *informer.Informer[T]) {
	options := informer.Options[T]{Namespace: t.Name(), Handle: handle}
	options.FirstList = func(ctx context.Context, list func(context.Context) error) error {
		// The tenant's own rate is for floods of its edits, and must not delay a watch that a cold start may need.
		caller.Rate = nil
		caller.Priority = t.record.priority
		ctx = caller.Context(ctx)
		return t.AwaitAccess(ctx, func() error { return list(ctx) })
	}
	options.Report = func(err error) {
		t.manager.metrics.countWatchError(kind.Resource, err)
		if inf.HasSynced() {
			t.noteWatch(inf, err)
			return
		}
		select {
		case refused <- err:
		default:
		}
	}
	if !t.Static() {
		options.Limit = &informer.SizeLimit{MaxBytes: t.cacheLimit}
		options.Limit.Exceeded = func(string) {
			// A cache that misses changes must not be served from. Before its first list it is not, and the list fails.
			if inf.HasSynced() {
				_ = t.run(func() error { return fmt.Errorf("watching %s: %w", kind.Resource, options.Limit.Err()) })
			}
		}
	}
	return informer.New(kind, options)
}
