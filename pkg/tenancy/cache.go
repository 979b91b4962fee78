package tenancy

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is a pointer to a Kubernetes API type.
type Object interface {
	comparable
	metav1.Object
	runtime.Object
}

// Handler hears of each change after the cache has taken it: before is nil for an addition, after for a
// deletion. An object replaced by another of the same name is a deletion and then an addition. Calls do not
// overlap, and hold up the informer, so they must not wait.
type Handler[T Object] func(before, after T)

// Cache holds one tenant's objects of one kind. The objects are shared and must not be changed.
// A nil Cache is empty, which suits one that starts on first need.
type Cache[T Object] struct {
	mu      sync.RWMutex
	objects map[string]T
}

// Get returns the object with that name, or nil.
func (c *Cache[T]) Get(name string) (object T) {
	if c == nil {
		return object
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.objects[name]
}

// List returns all objects, in no order.
func (c *Cache[T]) List() []T {
	if c == nil {
		return nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.objects))
}

// sink feeds a Cache from a reflector. It takes the place of a shared informer, which costs twice the
// goroutines and a 16 KiB buffer per handler: too much for every kind in every tenant.
type sink[T Object] struct {
	cache  *Cache[T]
	trim   func(T)
	handle Handler[T]
	listed func()
	limit  *sizeLimit
	// clusterWide says that the objects are of many namespaces.
	clusterWide bool
}

func (s *sink[T]) key(object T) string {
	if s.clusterWide {
		return object.GetNamespace() + "/" + object.GetName()
	}
	return object.GetName()
}

func (s *sink[T]) Add(item any) error { return s.Update(item) }

func (s *sink[T]) Update(item any) error {
	after, err := trimmed(item, s.trim)
	if err != nil {
		return err
	}
	before := s.cache.Get(s.key(after))
	if !allows(s.limit, after.GetNamespace(), before, after) {
		return nil
	}
	s.cache.mu.Lock()
	s.cache.objects[s.key(after)] = after
	s.cache.mu.Unlock()
	s.notify(before, after)
	return nil
}

func (s *sink[T]) Delete(item any) error {
	gone, err := typed[T](item)
	if err != nil {
		return err
	}
	s.cache.mu.Lock()
	before := s.cache.objects[s.key(gone)]
	delete(s.cache.objects, s.key(gone))
	s.cache.mu.Unlock()
	var none T
	allows(s.limit, gone.GetNamespace(), before, none)
	s.notify(before, none)
	return nil
}

// Replace takes objects that have been trimmed, page by page.
func (s *sink[T]) Replace(items []any, _ string) error {
	current := make(map[string]T, len(items))
	for _, item := range items {
		object, err := typed[T](item)
		if err != nil {
			return err
		}
		current[s.key(object)] = object
	}
	s.cache.mu.Lock()
	previous := s.cache.objects
	s.cache.objects = current
	s.cache.mu.Unlock()

	// This goroutine is the only writer, so it may read both maps without the lock.
	var none T
	for name, before := range previous {
		if current[name] == none {
			s.notify(before, none)
		}
	}
	for name, after := range current {
		before := previous[name]
		if before == none || before.GetUID() != after.GetUID() || before.GetResourceVersion() != after.GetResourceVersion() {
			s.notify(before, after)
		}
	}
	s.listed()
	return nil
}

func (*sink[T]) Resync() error { return nil }

func typed[T Object](item any) (T, error) {
	object, ok := item.(T)
	if !ok {
		return object, fmt.Errorf("got a %T where a %T was expected", item, object)
	}
	return object, nil
}

// trimmed must be called once for an object, since trim, which may be nil, need not be repeatable.
func trimmed[T Object](item any, trim func(T)) (T, error) {
	object, err := typed[T](item)
	if err != nil {
		return object, err
	}
	object.SetManagedFields(nil)
	if trim != nil {
		trim(object)
	}
	return object, nil
}

func (s *sink[T]) notify(before, after T) {
	var none T
	switch {
	case s.handle == nil, before == none && after == none:
	case before != none && after != none && before.GetUID() != after.GetUID():
		s.handle(before, none)
		s.handle(none, after)
	default:
		s.handle(before, after)
	}
}
