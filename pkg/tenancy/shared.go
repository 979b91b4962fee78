package tenancy

import (
	"context"
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// errAllNamespaces marks a failure that is no tenant's own, so that no process turns ready with it.
var errAllNamespaces = errors.New("in all namespaces")

// ErrStillListing says that a call ran out of time while a first list in all namespaces had neither come nor failed.
// That may take long in a large cluster and is no failure: the manager repeats the call at once.
var ErrStillListing = errors.New("the first list in all namespaces is still on its way")

// sharedWatches are a manager's informers in [ClusterScope]. Each starts on first need, and lasts as long as the manager.
type sharedWatches struct {
	ctx     context.Context
	running sync.WaitGroup

	mu sync.Mutex
	// byKind holds a *sharedWatch[T].
	byKind map[sharedKey]any
}

// sharedKey names the part because each trims objects in its own way.
type sharedKey struct{ part, resource, labels, fields string }

// wait needs ctx to have ended.
func (all *sharedWatches) wait() {
	// None can start after this lock.
	all.mu.Lock()
	all.byKind = nil
	all.mu.Unlock()
	all.running.Wait()
}

func sharedWatchOf[T Object](t *Tenant, kind Kind[T]) (*sharedWatch[T], error) {
	all, metrics, log := &t.manager.shared, t.manager.metrics, t.manager.log
	all.mu.Lock()
	defer all.mu.Unlock()
	if err := all.ctx.Err(); err != nil {
		return nil, err
	}
	key := sharedKey{t.part.Name, kind.Resource, kind.LabelSelector, kind.FieldSelector}
	if w, started := all.byKind[key].(*sharedWatch[T]); started {
		return w, nil
	}

	w := &sharedWatch[T]{portions: map[string]*portion[T]{}, excluded: map[string]bool{}, failing: make(chan struct{})}
	if trim := kind.Trim; trim != nil {
		// This goroutine is no tenant's. An object that cannot be trimmed is logged, and handed on as it is.
		kind.Trim = func(object T) { _ = recovering(log, func() error { trim(object); return nil }) }
	}
	inf := newInformer(kind, metav1.NamespaceAll, w.fanOut)
	inf.clusterWide, inf.accessGrace, w.synced = true, accessGrace, inf.synced
	inf.limit = &sizeLimit{max: func() int { return DefaultCacheLimit }, exceeded: w.exclude}
	inf.report = func(err error) {
		if err != nil {
			metrics.watchErrors.WithLabelValues(kind.Resource).Inc()
			log.Error(err, "cannot follow "+kind.Resource+" in all namespaces; retrying")
		}
		w.report(err)
	}
	all.byKind[key] = w
	all.running.Go(func() {
		metrics.informers.Inc()
		defer metrics.informers.Dec()
		inf.run(all.ctx)
	})
	return w, nil
}

// watchShared is [WatchUntilStopped] with no request and no goroutine of the tenant's own.
func watchShared[T Object](ctx context.Context, t *Tenant, kind Kind[T], handle Handler[T]) (*Cache[T], func(), error) {
	w, err := sharedWatchOf(t, kind)
	if err != nil {
		return nil, nil, err
	}
	select {
	case <-w.synced:
	case <-w.failing:
	case <-t.ctx.Done():
	case <-ctx.Done():
	}
	select {
	case <-w.synced:
		return w.subscribe(t, handle)
	default:
	}
	if cause := w.lastError(); cause != nil {
		return nil, nil, fmt.Errorf("%w: %w", errAllNamespaces, cause)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, nil, fmt.Errorf("listing %s: %w: %w", kind.Resource, ErrStillListing, ctx.Err())
	}
	return nil, nil, fmt.Errorf("%w: listing %s: %w", errAllNamespaces, kind.Resource, context.Canceled)
}
