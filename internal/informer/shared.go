package informer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var (
	// ErrAllNamespaces marks a failure of a shared informer, which is no tenant's own.
	ErrAllNamespaces = errors.New("in all namespaces")

	// ErrEarlierNamespace tells a tenant to watch for itself. Suppose that team-a is deleted and made again, and the
	// watch of pods lags behind that of namespaces: the new tenant would see the old one's pods as its own.
	ErrEarlierNamespace = errors.New("the watch of all namespaces has an object that may be of an earlier one of this name")
)

// Shared is one informer of all namespaces that hands each tenant its own objects. It never runs a tenant's handler
// itself, so a slow one holds up no other tenant.
//
// Its lock is taken before a subscription's.
type Shared[T Object] struct {
	informer *Informer[T]
	// failed is closed at the first error.
	failed     chan struct{}
	markFailed func()

	mu     sync.Mutex
	shards map[string]*shard[T]
	// excluded holds the namespaces that have been over the size limit. Their shards are incomplete, so their
	// tenants watch for themselves, which also tells them when they are back within it.
	excluded map[string]bool
	// err is that of the last request.
	err error
}

// shard is one namespace's part of a [Shared], whether or not that is a tenant.
type shard[T Object] struct {
	objects       map[string]T
	subscriptions []*subscription[T]
	// owner is the UID of the last tenant that subscribed.
	owner types.UID
}

// NewShared makes no request. Of the options it uses Log, Report and FirstList.
func NewShared[T Object](kind Kind[T], options Options[T]) *Shared[T] {
	s := &Shared[T]{failed: make(chan struct{}), shards: map[string]*shard[T]{}, excluded: map[string]bool{}}
	s.markFailed = sync.OnceFunc(func() { close(s.failed) })
	s.informer = New(kind, Options[T]{
		Log:       options.Log,
		FirstList: options.FirstList,
		Handle:    s.distribute,
		Limit:     &SizeLimit{MaxBytes: func() int { return DefaultMaxBytes }, Exceeded: s.exclude},
		Report: func(err error) {
			options.Report(err)
			s.report(err)
		},
	})
	return s
}

// Run is [Informer.Run].
func (s *Shared[T]) Run(ctx context.Context) { s.informer.Run(ctx) }

// Subscribe returns once the subscriber's handler has seen the objects that exist. ctx bounds only that wait.
// After [ErrEarlierNamespace] or [ErrTooLarge] the tenant needs an informer of its own.
// Once stop has returned, the handler is not called again.
func (s *Shared[T]) Subscribe(ctx context.Context, subscriber Subscriber[T]) (objects *Cache[T], stop func(), err error) {
	if err := s.awaitFirstList(ctx, subscriber.Lifetime); err != nil {
		return nil, nil, err
	}
	added, existing, err := s.add(subscriber)
	if err != nil {
		return nil, nil, err
	}
	detach := context.AfterFunc(subscriber.Lifetime, func() { s.remove(added) })
	stop = func() {
		detach()
		s.remove(added)
		added.stop()
		subscriber.Report(nil)
	}
	if err := added.start(existing); err != nil {
		stop()
		return nil, nil, err
	}
	return &added.cache, stop, nil
}

func (s *Shared[T]) awaitFirstList(ctx, lifetime context.Context) error {
	select {
	case <-s.informer.Synced():
	case <-s.failed:
	case <-lifetime.Done():
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch resource := s.informer.kind.Resource; {
	case s.informer.HasSynced():
		return nil
	case s.err != nil:
		return fmt.Errorf("%w: %w", ErrAllNamespaces, s.err)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("listing %s: %w: %w", resource, ErrStillListing, ctx.Err())
	default:
		return fmt.Errorf("%w: listing %s: %w", ErrAllNamespaces, resource, context.Canceled)
	}
}

// add copies the namespace's objects and registers for their changes in one step, so that no change falls in between.
func (s *Shared[T]) add(subscriber Subscriber[T]) (added *subscription[T], existing map[string]T, err error) {
	namespace := subscriber.Namespace
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.excluded[namespace.GetName()] {
		return nil, nil, ErrTooLarge
	}
	defer s.dropIfEmptyLocked(namespace.GetName())
	own := s.shardLocked(namespace.GetName())
	for _, object := range own.objects {
		// Times are in seconds, so the owner decides for an object as old as the namespace.
		if predates(object, namespace) || own.owner != "" && own.owner != namespace.GetUID() {
			return nil, nil, ErrEarlierNamespace
		}
	}
	added = newSubscription(subscriber)
	own.owner = namespace.GetUID()
	own.subscriptions = append(own.subscriptions, added)
	subscriber.Report(s.err)
	return added, maps.Clone(own.objects), nil
}

func (s *Shared[T]) remove(gone *subscription[T]) {
	namespace := gone.Namespace.GetName()
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.shardLocked(namespace)
	own.subscriptions = slices.DeleteFunc(own.subscriptions, func(other *subscription[T]) bool { return other == gone })
	s.dropIfEmptyLocked(namespace)
}

// distribute is the informer's handler.
func (s *Shared[T]) distribute(before, after T) {
	object := cmp.Or(after, before)
	namespace := object.GetNamespace()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.excluded[namespace] {
		return
	}
	own := s.shardLocked(namespace)
	if object == after {
		own.objects[object.GetName()] = after
	} else {
		delete(own.objects, object.GetName())
	}
	for _, to := range own.subscriptions {
		if predates(object, to.Namespace) {
			to.fail(ErrEarlierNamespace)
		} else {
			to.enqueue(before, after)
		}
	}
	s.dropIfEmptyLocked(namespace)
}

// exclude has the namespace's tenant added afresh, before it can take the objects that are left out for deleted.
func (s *Shared[T]) exclude(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.excluded[namespace] = true
	for _, to := range s.shardLocked(namespace).subscriptions {
		to.fail(ErrTooLarge)
	}
	delete(s.shards, namespace)
}

// report tells every subscriber how the informer's last request went.
func (s *Shared[T]) report(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.err == nil {
		return
	}
	s.err = err
	s.markFailed()
	for _, own := range s.shards {
		for _, to := range own.subscriptions {
			to.Report(err)
		}
	}
}

// shardLocked makes the shard if there is none. Call dropIfEmptyLocked before the lock is released.
func (s *Shared[T]) shardLocked(namespace string) *shard[T] {
	if s.shards[namespace] == nil {
		s.shards[namespace] = &shard[T]{objects: map[string]T{}}
	}
	return s.shards[namespace]
}

func (s *Shared[T]) dropIfEmptyLocked(namespace string) {
	if own := s.shards[namespace]; len(own.objects) == 0 && len(own.subscriptions) == 0 {
		delete(s.shards, namespace)
	}
}

// predates reports whether the object is older than the namespace, and so cannot be in it.
func predates(object, namespace metav1.Object) bool {
	return namespace.GetCreationTimestamp().After(object.GetCreationTimestamp().Time)
}
