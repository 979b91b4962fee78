package tenant

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// lazy is an informer that starts on first need.
type lazy[T tenancy.Object] struct {
	// starting is held during the first list, so that callers who need the informer at once share one.
	starting sync.Mutex
	cache    atomic.Pointer[tenancy.Cache[T]]
}

func (l *lazy[T]) started() bool { return l.cache.Load() != nil }

// Get implements [revision.Cache].
func (l *lazy[T]) Get(name string) (object T, listed bool) {
	cache := l.cache.Load()
	return cache.Get(name), cache != nil
}

// start starts the informer in the group, unless it is running.
func (l *lazy[T]) start(ctx context.Context, group *errgroup.Group, in *informers, kind func() tenancy.Kind[T], handle tenancy.Handler[T]) {
	if l.started() {
		return
	}
	group.Go(reconcile.Recovering(func() error {
		l.starting.Lock()
		defer l.starting.Unlock()
		if l.started() {
			return nil
		}
		cache, err := tenancy.Watch(ctx, in.handle, kind(), handle)
		l.cache.Store(cache)
		// A request may be waiting for this list, if its function has come to name another kind since it arrived.
		in.wakeups.WakeAll()
		return err
	}))
}
