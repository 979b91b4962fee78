// Package informer keeps a cache of one kind of object in step with the API server. It is the project's one informer.
//
// It is client-go's reflector with a store of our own. A SharedIndexInformer with one handler has nine goroutines and
// a 16 KiB buffer, where a reflector has four and none, and a role runs one for each kind in each tenant. It also
// cannot bound what one tenant makes it hold, or say why its first list has not come.
package informer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

// MaxRelistDelay bounds how long a cache stays stale after the API server is back.
const MaxRelistDelay = 10 * time.Second

var relistBackoff = backoff.Exponential{Initial: 5 * time.Millisecond, Max: MaxRelistDelay}

// ErrStillListing says that a wait ran out of time while a first list in all namespaces had neither come nor failed.
// That may take long in a large cluster and is no failure: the namespace manager repeats the call at once.
var ErrStillListing = errors.New("the first list in all namespaces is still on its way")

// Options say where an informer watches, and whom it tells. All may be left out.
type Options[T Object] struct {
	// Namespace is empty for all namespaces, and for a kind that has none.
	Namespace string
	// Log gets each failed request.
	Log    logr.Logger
	Handle Handler[T]
	// Listed is called after Handle has seen each complete list, from the same goroutine.
	Listed func()
	// Report hears of each failed request, and hears nil for each watch that opens.
	Report func(error)
	// FirstList wraps each request of the first list, to repeat it or to give it another context.
	FirstList func(ctx context.Context, list func(context.Context) error) error
	Limit     *SizeLimit
}

// Informer keeps a [Cache] in step with the API server.
type Informer[T Object] struct {
	kind    Kind[T]
	options Options[T]
	cache   Cache[T]
	synced  chan struct{}
	// listError is that of the last list, until the next begins, so that one that has passed is never blamed.
	listError atomic.Pointer[error]
}

// New makes no request.
func New[T Object](kind Kind[T], options Options[T]) *Informer[T] {
	return &Informer[T]{kind: kind, options: options, synced: make(chan struct{})}
}

// Follow runs an informer until ctx ends, for a caller that needs no more of it than handle and listed are told.
func Follow[T Object](ctx context.Context, kind Kind[T], namespace string, log logr.Logger, handle Handler[T], listed func()) {
	New(kind, Options[T]{Namespace: namespace, Log: log, Handle: handle, Listed: listed}).Run(ctx)
}

// Run lists and watches until ctx ends, and begins again after every error. An informer runs once.
func (i *Informer[T]) Run(ctx context.Context) {
	source := &listWatcher[T]{Informer: i, client: i.kind.Client(i.options.Namespace)}
	reflector := cache.NewReflectorWithOptions(source, nil, store[T]{i}, cache.ReflectorOptions{
		Name:            i.kind.Resource,
		TypeDescription: i.kind.Resource,
		Backoff:         &wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 6, Cap: MaxRelistDelay},
	})
	for failures := 1; ; failures++ {
		began := time.Now()
		// The error has been reported already.
		_ = reflector.ListAndWatchWithContext(ctx)
		if time.Since(began) > MaxRelistDelay {
			failures = 1
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(relistBackoff.Delay(failures), 0.5)):
		}
	}
}

// Cache holds the objects. For an informer of all namespaces, look them up with [Informer.Get].
func (i *Informer[T]) Cache() *Cache[T] { return &i.cache }

// Get returns the cached object, or nil. The namespace is empty for a kind that has none.
func (i *Informer[T]) Get(namespace, name string) T { return i.cache.Get(i.key(namespace, name)) }

// Synced is closed once the handler has seen the first list.
func (i *Informer[T]) Synced() <-chan struct{} { return i.synced }

// HasSynced reports whether [Informer.Synced] is closed.
func (i *Informer[T]) HasSynced() bool {
	select {
	case <-i.synced:
		return true
	default:
		return false
	}
}

// WaitForSync waits for the first list. If ctx ends before, it returns why that list failed, or else [ErrStillListing].
func (i *Informer[T]) WaitForSync(ctx context.Context) error {
	select {
	case <-i.synced:
	case <-ctx.Done():
	}
	if i.HasSynced() {
		return nil
	}
	cause := ptr.Deref(i.listError.Load(), ErrStillListing)
	return fmt.Errorf("listing %s: %w: %w", i.kind.Resource, cause, ctx.Err())
}

func (i *Informer[T]) clusterWide() bool { return i.options.Namespace == metav1.NamespaceAll }

func (i *Informer[T]) key(namespace, name string) string {
	if !i.clusterWide() {
		return name
	}
	return cache.NewObjectName(namespace, name).String()
}

func (i *Informer[T]) report(err error) {
	if err != nil {
		i.options.Log.Error(err, "cannot follow the "+i.kind.Resource+"; retrying")
	}
	if i.options.Report != nil {
		i.options.Report(err)
	}
}
