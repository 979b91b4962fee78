package subscription

import (
	"context"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const listTimeout = 30 * time.Second

// feed shares one watch of one kind among a tenant's triggers.
type feed struct {
	kind      kind
	namespace string
	stop      func()

	// mu is the tenant's [watcher.mu].
	mu *sync.Mutex
	// objects are as the subscriptions know them. The informer's cache can be a change ahead, which a
	// new subscription would then get twice.
	objects       map[string]object
	subscriptions map[*subscription]struct{}
}

func openFeed(ctx context.Context, tenant *tenancy.Tenant, k kind, mu *sync.Mutex) (f *feed, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	f = &feed{kind: k, namespace: tenant.Name(), mu: mu, objects: map[string]object{}, subscriptions: map[*subscription]struct{}{}}
	f.stop, err = k.watch(ctx, tenant, f.changed)
	return f, err
}

func (f *feed) unused() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.subscriptions) == 0
}

func (f *feed) changed(before, after object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if after == nil {
		delete(f.objects, before.GetName())
	} else {
		f.objects[after.GetName()] = after
	}
	for s := range f.subscriptions {
		s.changedLocked(before, after)
	}
}
