package informer

import "fmt"

// store is where a reflector puts what it reads: into the informer's cache, and then to its handler.
type store[T Object] struct{ *Informer[T] }

func (s store[T]) keyOf(object T) string { return s.key(object.GetNamespace(), object.GetName()) }

func (s store[T]) Add(item any) error { return s.Update(item) }

func (s store[T]) Update(item any) error {
	after, err := trimmed(item, s.kind.Trim)
	if err != nil {
		return err
	}
	key := s.keyOf(after)
	before := s.cache.Get(key)
	if allows(s.options.Limit, after.GetNamespace(), before, after) {
		s.cache.set(key, after)
		s.options.Handle.notify(before, after)
	}
	return nil
}

func (s store[T]) Delete(item any) error {
	gone, err := typed[T](item)
	if err != nil {
		return err
	}
	var none T
	before := s.cache.set(s.keyOf(gone), none)
	allows(s.options.Limit, gone.GetNamespace(), before, none)
	s.options.Handle.notify(before, none)
	return nil
}

// Replace takes a whole list, whose objects have been trimmed page by page, and tells the handler what differs.
func (s store[T]) Replace(items []any, _ string) error {
	current := make(map[string]T, len(items))
	for _, item := range items {
		object, err := typed[T](item)
		if err != nil {
			return err
		}
		current[s.keyOf(object)] = object
	}
	previous := s.cache.replace(current)

	// This goroutine is the only writer, so it may read both maps without the lock.
	var none T
	for key, before := range previous {
		if current[key] == none {
			s.options.Handle.notify(before, none)
		}
	}
	for key, after := range current {
		before := previous[key]
		if before == none || before.GetUID() != after.GetUID() || before.GetResourceVersion() != after.GetResourceVersion() {
			s.options.Handle.notify(before, after)
		}
	}
	if s.options.Listed != nil {
		s.options.Listed()
	}
	if !s.HasSynced() {
		close(s.synced)
	}
	return nil
}

func (store[T]) Resync() error { return nil }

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
