package informer

import (
	"maps"
	"slices"
	"sync"
)

// Cache holds objects of one kind. The objects are shared and must not be changed.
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

// set stores the object, or deletes the entry if that is nil, and returns what was there.
func (c *Cache[T]) set(key string, object T) (before T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var none T
	before = c.objects[key]
	switch {
	case object == none:
		delete(c.objects, key)
	case c.objects == nil:
		c.objects = map[string]T{key: object}
	default:
		c.objects[key] = object
	}
	return before
}

func (c *Cache[T]) replace(objects map[string]T) (before map[string]T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before = c.objects
	c.objects = objects
	return before
}
