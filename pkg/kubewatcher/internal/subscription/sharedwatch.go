package subscription

import (
	"context"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const listTimeout = 30 * time.Second

// sharedWatch is one watch of one kind, which all of a tenant's triggers for that kind share.
type sharedWatch struct {
	kind      kind
	namespace string
	stop      func()

	// mu is the tenant's [watcher.mu].
	mu *sync.Mutex
	// objects are the objects by name, as the subscriptions have been told of them. The informer's cache cannot serve
	// for this: it can be a change ahead of its handler, and a new subscription would then get that change twice.
	objects       map[string]object
	subscriptions map[*subscription]struct{}
}

func startSharedWatch(ctx context.Context, tenant *tenancy.Tenant, k kind, mu *sync.Mutex) (w *sharedWatch, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	w = &sharedWatch{kind: k, namespace: tenant.Name(), mu: mu, objects: map[string]object{}, subscriptions: map[*subscription]struct{}{}}
	w.stop, err = k.watch(ctx, tenant, w.changed)
	return w, err
}

func (w *sharedWatch) unused() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.subscriptions) == 0
}

func (w *sharedWatch) changed(before, after object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if after == nil {
		delete(w.objects, before.GetName())
	} else {
		w.objects[after.GetName()] = after
	}
	for s := range w.subscriptions {
		s.changedLocked(before, after)
	}
}
