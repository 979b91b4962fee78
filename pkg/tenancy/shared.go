package tenancy

import (
	"context"
	"sync"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/internal/kubeerr"
)

// sharedInformers are a manager's informers in [ClusterScope]. Each starts on first need, and lasts as long as the manager.
type sharedInformers struct {
	ctx     context.Context
	running sync.WaitGroup

	mu sync.Mutex
	// byKind holds an *informer.Shared[T].
	byKind map[sharedKey]any
}

// sharedKey names the part because each trims objects in its own way.
type sharedKey struct{ part, resource, labels, fields string }

// wait returns when all have stopped. Their context must have ended.
func (all *sharedInformers) wait() {
	// None can start after this lock.
	all.mu.Lock()
	all.byKind = nil
	all.mu.Unlock()
	all.running.Wait()
}

func isShared[T Object](t *Tenant, kind Kind[T]) bool {
	return t.manager.cfg.WatchScope == ClusterScope && !kind.PerTenant && kind.Resource != "secrets" && kind.Resource != "configmaps"
}

// watchShared is [WatchUntilStopped] with no request of the tenant's own, and no goroutine while nothing changes.
func watchShared[T Object](ctx context.Context, t *Tenant, kind Kind[T], handle Handler[T]) (*Cache[T], func(), error) {
	shared, err := getOrStartShared(t.manager, t.part.Name, kind)
	if err != nil {
		return nil, nil, err
	}
	subscriber := &informer.Subscriber[T]{Namespace: t.Namespace(), Lifetime: t.ctx, Handle: handle, Run: t.run}
	subscriber.Report = func(err error) { t.noteWatch(subscriber, err) }
	return shared.Subscribe(ctx, *subscriber)
}

func getOrStartShared[T Object](m *Manager, part string, kind Kind[T]) (*informer.Shared[T], error) {
	all := &m.shared
	all.mu.Lock()
	defer all.mu.Unlock()
	if err := all.ctx.Err(); err != nil {
		return nil, err
	}
	key := sharedKey{part, kind.Resource, kind.LabelSelector, kind.FieldSelector}
	if shared, started := all.byKind[key].(*informer.Shared[T]); started {
		return shared, nil
	}

	if trim := kind.Trim; trim != nil {
		// The informer's goroutine is no tenant's. An object that cannot be trimmed is logged, and handed on as it is.
		kind.Trim = func(object T) { _ = recovering(m.log, func() error { trim(object); return nil }) }
	}
	shared := informer.NewShared(kind, informer.Options[T]{
		Log:    m.log,
		Report: func(err error) { m.metrics.countWatchError(kind.Resource, err) },
		FirstList: func(ctx context.Context, list func(context.Context) error) error {
			return kubeerr.RetryForbidden(ctx, func() error { return list(ctx) })
		},
	})
	all.byKind[key] = shared
	all.running.Go(func() {
		m.metrics.informers.Inc()
		defer m.metrics.informers.Dec()
		shared.Run(all.ctx)
	})
	return shared, nil
}
