package tenancy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// errEarlierNamespace makes a tenant watch for itself. A shared watch may lag behind that of the namespaces, and
// must not show a tenant what a deleted namespace of its name held.
var errEarlierNamespace = errors.New("the watch of all namespaces has an object that may be of an earlier one of this name")

// sharedWatch hands each tenant its share of one informer's objects.
type sharedWatch[T Object] struct {
	synced <-chan struct{}
	// failing is closed at the first error.
	failing chan struct{}

	// mu is held while handlers run, so that a subscription misses nothing between its first objects and its events.
	mu       sync.Mutex
	portions map[string]*portion[T]
	// excluded holds the namespaces that have been over the size limit. Their portions are incomplete, so their
	// tenants watch for themselves, which also tells them when they are back within it.
	excluded map[string]bool
	err      error
	failed   bool
}

// portion is one namespace's, whether or not that is a tenant.
type portion[T Object] struct {
	objects       map[string]T
	subscriptions []*subscription[T]
	// owner is the UID of the last tenant that subscribed.
	owner types.UID
}

type subscription[T Object] struct {
	tenant *Tenant
	cache  Cache[T]
	handle Handler[T]
}

// portionOf needs the lock, and a call of tidy before that is released.
func (w *sharedWatch[T]) portionOf(namespace string) *portion[T] {
	if w.portions[namespace] == nil {
		w.portions[namespace] = &portion[T]{objects: map[string]T{}}
	}
	return w.portions[namespace]
}

func (w *sharedWatch[T]) tidy(namespace string) {
	if s := w.portions[namespace]; len(s.objects) == 0 && len(s.subscriptions) == 0 {
		delete(w.portions, namespace)
	}
}

func (w *sharedWatch[T]) fanOut(before, after T) {
	namespace := cmp.Or(after, before).GetNamespace()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.excluded[namespace] {
		return
	}
	defer w.tidy(namespace)
	s := w.portionOf(namespace)
	store(s.objects, before, after)
	for _, to := range s.subscriptions {
		to.tenant.run(func() error { return to.deliver(before, after) })
	}
}

// exclude has the namespace's tenant added afresh, before it can take the objects that are left out for deleted.
func (w *sharedWatch[T]) exclude(namespace string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.excluded[namespace] = true
	for _, to := range w.portionOf(namespace).subscriptions {
		to.tenant.run(func() error { return errTooLarge })
	}
	delete(w.portions, namespace)
}

func store[T Object](objects map[string]T, before, after T) {
	var none T
	if after == none {
		delete(objects, before.GetName())
	} else {
		objects[after.GetName()] = after
	}
}

func (s *subscription[T]) deliver(before, after T) error {
	if s.tenant.isYoungerThan(cmp.Or(after, before)) {
		return errEarlierNamespace
	}
	s.cache.mu.Lock()
	store(s.cache.objects, before, after)
	s.cache.mu.Unlock()
	if s.handle != nil {
		s.handle(before, after)
	}
	return nil
}

func (w *sharedWatch[T]) subscribe(t *Tenant, handle Handler[T]) (*Cache[T], func(), error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.excluded[t.Name()] {
		return nil, nil, errTooLarge
	}
	defer w.tidy(t.Name())
	s := w.portionOf(t.Name())
	for _, object := range s.objects {
		// Times are in seconds, so the owner decides for an object as old as the namespace.
		if t.isYoungerThan(object) || s.owner != "" && s.owner != t.UID() {
			return nil, nil, errEarlierNamespace
		}
	}
	if !t.enter() {
		return nil, nil, t.ctx.Err()
	}
	added := &subscription[T]{tenant: t, cache: Cache[T]{objects: maps.Clone(s.objects)}, handle: handle}
	crash := recovering(t.log, func() error {
		var none T
		for _, object := range s.objects {
			if handle != nil {
				handle(none, object)
			}
		}
		return nil
	})
	if t.finished(crash); crash != nil {
		return nil, nil, crash
	}
	s.owner, s.subscriptions = t.UID(), append(s.subscriptions, added)
	t.noteWatch(added, w.err)

	unsubscribe := func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		defer w.tidy(t.Name())
		s := w.portionOf(t.Name())
		s.subscriptions = slices.DeleteFunc(s.subscriptions, func(other *subscription[T]) bool { return other == added })
	}
	detach := context.AfterFunc(t.ctx, unsubscribe)
	return &added.cache, func() {
		detach()
		unsubscribe()
		t.noteWatch(added, nil)
	}, nil
}

// report tells every subscription how the informer's last request went.
func (w *sharedWatch[T]) report(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && w.err == nil {
		return
	}
	if w.err = err; !w.failed {
		w.failed = true
		close(w.failing)
	}
	for _, s := range w.portions {
		for _, to := range s.subscriptions {
			to.tenant.noteWatch(to, err)
		}
	}
}

func (w *sharedWatch[T]) lastError() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}
