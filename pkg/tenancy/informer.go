package tenancy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// longestRelist bounds how long a cache stays stale after the API server is back.
const longestRelist = 10 * time.Second

// informer keeps a Cache in step with the API server.
type informer[T Object] struct {
	kind   Kind[T]
	client cache.ListerWatcherWithContext
	cache  *Cache[T]
	handle Handler[T]
	// synced is closed once the handler has seen the first list.
	synced chan struct{}
	listed func()
	// report hears of each failed request, and hears nil for each watch that opens.
	report func(error)
	// accessGrace is how long the first list is repeated while it is forbidden.
	accessGrace time.Duration
	// caller has the clocks of the work that waits for the first list.
	caller      clocks
	clusterWide bool
	limit       *sizeLimit
}

// Follow runs an informer that belongs to no tenant, until ctx ends. It calls listed, from the handler's
// goroutine, after each complete list.
func Follow[T Object](ctx context.Context, kind Kind[T], namespace string, log logr.Logger, handle Handler[T], listed func()) {
	inf := newInformer(kind, namespace, handle)
	inf.listed, inf.clusterWide = listed, namespace == metav1.NamespaceAll
	inf.report = func(err error) {
		if err != nil {
			log.Error(err, "cannot follow "+kind.Resource+"; retrying")
		}
	}
	inf.run(ctx)
}

func newInformer[T Object](kind Kind[T], namespace string, handle Handler[T]) *informer[T] {
	return &informer[T]{
		kind:   kind,
		client: kind.Client(namespace),
		cache:  &Cache[T]{objects: map[string]T{}},
		handle: handle,
		synced: make(chan struct{}),
		listed: func() {},
	}
}

func (i *informer[T]) hasSynced() bool {
	select {
	case <-i.synced:
		return true
	default:
		return false
	}
}

func (i *informer[T]) run(ctx context.Context) {
	store := &sink[T]{cache: i.cache, trim: i.kind.Trim, handle: i.handle, clusterWide: i.clusterWide, limit: i.limit, listed: func() {
		i.listed()
		if !i.hasSynced() {
			close(i.synced)
		}
	}}
	reflector := cache.NewReflectorWithOptions(i, nil, store, cache.ReflectorOptions{
		Name:            i.kind.Resource,
		TypeDescription: i.kind.Resource,
		Backoff:         &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 6, Cap: longestRelist},
	})
	for failures := 1; ; failures++ {
		began := time.Now()
		// The error has gone to report already.
		_ = reflector.ListAndWatchWithContext(ctx)
		if time.Since(began) > longestRelist {
			failures = 1
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(min(retryDelay(failures), longestRelist), 0.5)):
		}
	}
}

// ListWithContext asks for current data, unless the kind may lag. A list from a lagging watch cache could show a
// new tenant the objects of an earlier namespace of the same name.
func (i *informer[T]) ListWithContext(ctx context.Context, options metav1.ListOptions) (list runtime.Object, err error) {
	if !i.kind.MayLag {
		options.ResourceVersion, options.ResourceVersionMatch = "", ""
	}
	if !i.hasSynced() {
		ctx = withClocks(ctx, i.caller)
	}
	if i.limit != nil {
		options.Limit = maxPage
		if i.clusterWide {
			options.Limit = maxClusterPage
		}
	}
	request := func() error {
		list, err = i.client.ListWithContext(ctx, i.selecting(options))
		return err
	}
	if i.hasSynced() {
		err = request()
	} else {
		err = awaitAccess(ctx, i.accessGrace, request)
	}
	switch {
	case err == nil:
		err = i.takePage(list, options.Continue == "")
	case options.Continue != "" && apierrors.IsResourceExpired(err):
		// The pager would answer this error with one request for everything, and take our first page for that.
		err = errors.New("the list expired between two pages")
	}
	if err != nil && ctx.Err() == nil {
		i.report(fmt.Errorf("listing %s: %w", i.kind.Resource, err))
	}
	return list, err
}

func (i *informer[T]) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	stream, err := i.client.WatchWithContext(ctx, i.selecting(options))
	switch {
	case err == nil:
		i.report(nil)
	case ctx.Err() == nil:
		i.report(fmt.Errorf("watching %s: %w", i.kind.Resource, err))
	}
	return stream, err
}

func (i *informer[T]) selecting(options metav1.ListOptions) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = i.kind.LabelSelector, i.kind.FieldSelector
	return options
}

// List and Watch complete cache.ListerWatcher. The reflector prefers the forms with a context.
func (i *informer[T]) List(options metav1.ListOptions) (runtime.Object, error) {
	return i.ListWithContext(context.Background(), options)
}

func (i *informer[T]) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return i.WatchWithContext(context.Background(), options)
}

// IsWatchListSemanticsUnSupported turns streaming lists off. They make the API server sort a kind's objects
// in all namespaces for each tenant, and their back-off ignores cancellation.
func (*informer[T]) IsWatchListSemanticsUnSupported() bool { return true }
