package metrics

import (
	"maps"
	"sync"
	"sync/atomic"
)

// shared gives all holders of a key the same value.
type shared[K comparable, V any] struct {
	mu      sync.Mutex
	holding map[K]*held[V]
}

type held[V any] struct {
	value   V
	holders int
}

func (s *shared[K, V]) hold(key K, ifFirst V) V {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holding == nil {
		s.holding = map[K]*held[V]{}
	}
	if s.holding[key] == nil {
		s.holding[key] = &held[V]{value: ifFirst}
	}
	s.holding[key].holders++
	return s.holding[key].value
}

// release calls ifLast before the key can be held anew.
func (s *shared[K, V]) release(key K, ifLast func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holding[key].holders--
	if s.holding[key].holders == 0 {
		delete(s.holding, key)
		ifLast()
	}
}

// cache is a small map that is read without a lock. Once closed it makes nothing, so that a request that
// outlives its route brings no series back.
type cache[K comparable, V any] struct {
	values atomic.Pointer[map[K]V]
	mu     sync.Mutex
	closed bool
}

func (c *cache[K, V]) get(key K, create func(K) V) (value V, open bool) {
	if value, ok := c.snapshot()[key]; ok {
		return value, true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return value, false
	}
	if value, ok := c.snapshot()[key]; ok {
		return value, true
	}
	values := map[K]V{key: create(key)}
	maps.Copy(values, c.snapshot())
	c.values.Store(&values)
	return values[key], true
}

func (c *cache[K, V]) close() map[K]V {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.snapshot()
}

func (c *cache[K, V]) snapshot() map[K]V {
	if values := c.values.Load(); values != nil {
		return *values
	}
	return nil
}
