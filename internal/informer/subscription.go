package informer

import (
	"cmp"
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Subscriber is one tenant's interest in a [Shared].
type Subscriber[T Object] struct {
	// Namespace is the tenant's Namespace object.
	Namespace metav1.Object
	// Lifetime ends the subscription.
	Lifetime context.Context
	Handle   Handler[T]
	// Run calls work as the tenant's own, unless the tenant has ended. An error or a panic fails the tenant.
	Run func(work func() error) error
	// Report is as in [Options], and must not wait.
	Report func(error)
}

// subscription delivers one namespace's changes to one handler, in a goroutine that exists only while there are any.
//
// The plain way would be a queue of events. But a tenant can change an object of a megabyte faster than its handler
// runs, and the queue would hold every version. So only each object's newest version waits, and a handler that lags
// skips the versions in between, as it would after a broken watch. It does hear of an object that came and went
// meanwhile, because whoever created that may be waiting for the watch to report its end.
type subscription[T Object] struct {
	Subscriber[T]
	cache Cache[T]

	// handlerMu is held during a call of the handler, so that stop can wait for it. It is never held with mu.
	handlerMu sync.Mutex
	stopped   bool

	mu sync.Mutex
	// pending holds, by name, what the handler has yet to see.
	pending map[string]change[T]
	// order has the keys of pending, the oldest change first.
	order []string
	// busy is set while a goroutine delivers, and until start has.
	busy bool
}

// change is what has become of one name since the handler last heard of it.
type change[T Object] struct {
	// deleted is the last object of that name that was deleted, if any.
	deleted T
	// newest is nil if there is no object of that name now.
	newest T
}

func newSubscription[T Object](subscriber Subscriber[T]) *subscription[T] {
	return &subscription[T]{Subscriber: subscriber, busy: true}
}

// start shows the handler the existing objects, in the caller's goroutine, and then lets their changes through.
func (s *subscription[T]) start(existing map[string]T) error {
	s.cache.replace(existing)
	err := s.Run(func() error {
		var none T
		for _, object := range existing {
			s.Handle.notify(none, object)
		}
		return nil
	})
	if err == nil {
		go s.drain()
	}
	return err
}

// enqueue takes a handler's arguments, and never waits.
func (s *subscription[T]) enqueue(before, after T) {
	name := cmp.Or(after, before).GetName()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == nil {
		s.pending = map[string]change[T]{}
	}
	next, queued := s.pending[name]
	if !queued {
		s.order = append(s.order, name)
	}
	var none T
	next.newest = after
	if after == none {
		next.deleted = before
	}
	s.pending[name] = next
	if !s.busy {
		s.busy = true
		go s.drain()
	}
}

func (s *subscription[T]) drain() {
	for {
		name, next, ok := s.dequeue()
		if !ok {
			return
		}
		// Run has dealt with the error.
		_ = s.Run(func() error { s.deliver(name, next); return nil })
	}
}

func (s *subscription[T]) deliver(name string, next change[T]) {
	s.handlerMu.Lock()
	defer s.handlerMu.Unlock()
	if s.stopped {
		return
	}
	var none T
	known := s.cache.Get(name)
	if next.deleted != none && (known == none || known.GetUID() != next.deleted.GetUID()) {
		s.Handle.notify(s.cache.set(name, next.deleted), next.deleted)
	}
	s.Handle.notify(s.cache.set(name, next.newest), next.newest)
}

// dequeue returns false if nothing is pending, after which the caller must not deliver any more.
func (s *subscription[T]) dequeue() (name string, next change[T], ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.order) == 0 {
		// An idle tenant holds no memory here.
		s.pending = nil
		s.order = nil
		s.busy = false
		return "", next, false
	}
	name = s.order[0]
	next = s.pending[name]
	s.order = s.order[1:]
	delete(s.pending, name)
	return name, next, true
}

func (s *subscription[T]) stop() {
	s.handlerMu.Lock()
	defer s.handlerMu.Unlock()
	s.stopped = true
}

func (s *subscription[T]) fail(cause error) { _ = s.Run(func() error { return cause }) }
