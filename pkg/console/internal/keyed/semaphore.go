// Package keyed has a semaphore for each of any number of keys.
package keyed

import (
	"context"
	"sync"
)

// Semaphore gives each key the same number of slots. A key takes memory only while someone holds or awaits one of them.
type Semaphore[Key comparable] struct {
	size int

	mu    sync.Mutex
	byKey map[Key]*entry
}

type entry struct {
	slots chan struct{}
	// users counts those who hold a slot or wait for one.
	users int
}

// NewSemaphore returns one with that many slots for each key.
func NewSemaphore[Key comparable](size int) *Semaphore[Key] {
	return &Semaphore[Key]{size: size, byKey: map[Key]*entry{}}
}

// Acquire waits for a slot, or returns the cause for which ctx has ended. Release may be called more than once.
func (s *Semaphore[Key]) Acquire(ctx context.Context, key Key) (release func(), err error) {
	slots := s.addUsers(key, +1)
	select {
	case slots <- struct{}{}:
		return sync.OnceFunc(func() {
			<-slots
			s.addUsers(key, -1)
		}), nil
	case <-ctx.Done():
		s.addUsers(key, -1)
		return nil, context.Cause(ctx)
	}
}

// Len returns how many keys are in use.
func (s *Semaphore[Key]) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.byKey)
}

func (s *Semaphore[Key]) addUsers(key Key, count int) (slots chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.byKey[key]
	if e == nil {
		e = &entry{slots: make(chan struct{}, s.size)}
		s.byKey[key] = e
	}
	e.users += count
	if e.users == 0 {
		delete(s.byKey, key)
	}
	return e.slots
}
