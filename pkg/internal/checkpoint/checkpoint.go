// Package checkpoint stores what a role has sent for one tenant's triggers, so that the next leader goes on from there.
//
// It is one Lease in the tenant's namespace, and not the triggers' status: one write then serves all of a tenant's
// triggers, and none conflicts with a client that edits a trigger. The Lease is deleted with its namespace.
//
// Writer.mu is held while the [Hooks] are called, so it comes before the role's own locks. No exported method takes it.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// ReasonFailed is the reason in the conditions of a trigger whose checkpoint cannot be read or written.
	ReasonFailed = "CheckpointFailed"

	writesPerSecond = 2
	writeBurst      = 5
	requestTimeout  = 30 * time.Second
	// lastWriteTimeout bounds the write at the tenant's end, which holds up the next leader.
	lastWriteTimeout = 5 * time.Second
	// errDelay is how long failures must last to be shown by [Writer.Err].
	errDelay = 5 * time.Second
)

// Hooks connect a [Writer] to the state, of type T, that it writes. Their calls never overlap.
type Hooks[T any] struct {
	// Restore gets the first reading, which is the zero T if there is no checkpoint. It is called again whenever
	// another replica has written since.
	Restore func(T)
	// Snapshot returns what to write.
	Snapshot func() T
	// CheckSize, if set, refuses a state that would take too much memory once restored, with an error that wraps
	// [ErrTooLarge]. Such a state is not written, and counts as damaged if it is read.
	CheckSize func(T) error
	// Saved, if set, is called with a snapshot once that is stored.
	Saved func(T)
	// ErrChanged is called when [Writer.Err] has changed.
	ErrChanged func()
	// Drain is called when the tenant has ended, and returns once the state is ready for its last snapshot.
	Drain func()
}

// Writer writes one tenant's checkpoint in the background, at a bounded rate, and repeats what fails. It makes no
// request until it is asked to save.
type Writer[T any] struct {
	tenant  *tenancy.Tenant
	hooks   Hooks[T]
	queue   *reconcile.Queue
	limiter *rate.Limiter
	err     atomic.Pointer[error]

	// mu is held for each read and write. Without it the last write could overlap one that is still being cancelled.
	mu           sync.Mutex
	store        *store
	restored     bool
	failingSince time.Time
}

// New returns a writer of the role's checkpoint, which is idle until [Writer.Start].
func New[T any](tenant *tenancy.Tenant, kube kubernetes.Interface, role string, hooks Hooks[T]) *Writer[T] {
	w := &Writer[T]{
		tenant:  tenant,
		hooks:   hooks,
		limiter: rate.NewLimiter(writesPerSecond, writeBurst),
		store:   newStore(kube.CoordinationV1().Leases(tenant.Name()), role),
	}
	w.queue = reconcile.NewQueue(tenant, "Lease", 1, w.reconcile)
	return w
}

// Start begins the work, and plans a last write for when the tenant ends.
func (w *Writer[T]) Start() {
	// The manager runs the deferred functions of one tenant after another. So the write begins as soon as the tenant's
	// context ends, beside those of the other tenants, and the deferred function only waits for it.
	written := make(chan struct{})
	context.AfterFunc(w.tenant.Context(), func() {
		defer close(written)
		w.saveLast()
	})
	w.tenant.Defer(func() { <-written })
	w.queue.Start()
}

// Save asks for a write as soon as the rate allows. It never blocks.
func (w *Writer[T]) Save() { w.queue.Add(w.store.name) }

// SaveWithin is [Writer.Save] for a change that can wait for others.
func (w *Writer[T]) SaveWithin(delay time.Duration) { w.queue.AddAfter(w.store.name, delay) }

// Err says why the checkpoint has been out of date for some seconds, or is nil.
func (w *Writer[T]) Err() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *Writer[T]) reconcile(ctx context.Context, _ string) (time.Duration, error) {
	if !w.limiter.Allow() {
		tenancy.EndTurn(ctx)
		if err := w.limiter.Wait(ctx); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.syncLocked(ctx)
	w.recordResultLocked(err)
	if errors.Is(err, ErrTooLarge) {
		// Only a change of the state can help, and that asks for a write of its own.
		return 0, nil
	}
	return 0, err
}

// recordResultLocked updates [Writer.Err]. A failure shows only once it has lasted, unless no retry can help.
func (w *Writer[T]) recordResultLocked(err error) {
	if err == nil {
		w.failingSince = time.Time{}
		if w.err.Load() != nil {
			w.err.Store(nil)
			w.hooks.ErrChanged()
		}
		return
	}
	if w.failingSince.IsZero() {
		w.failingSince = time.Now()
	}
	lasting := errors.Is(err, ErrTooLarge) || time.Since(w.failingSince) >= errDelay
	if lasting && w.err.Load() == nil {
		w.err.Store(&err)
		w.hooks.ErrChanged()
	}
}

// saveLast makes the write at the tenant's end. It may fail without harm, as it does when the API server is away or the
// role's rights have gone with the tenant's label.
func (w *Writer[T]) saveLast() {
	w.hooks.Drain()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.tenant.Context()), lastWriteTimeout)
	defer cancel()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.restored {
		return
	}
	if err := w.syncLocked(ctx); err != nil {
		w.tenant.Logger().V(1).Info("cannot write the last checkpoint", "error", err)
	}
}

// syncLocked writes a snapshot. If it is not known what the Lease holds, it reads that first.
func (w *Writer[T]) syncLocked(ctx context.Context) error {
	if w.store.lease == nil {
		others, err := w.store.read(ctx)
		if err != nil {
			return fmt.Errorf("cannot read the Lease %s: %w", w.store.name, err)
		}
		if others != "" || !w.restored {
			w.hooks.Restore(w.decodeOrZero(others))
			w.restored = true
		}
	}

	snapshot := w.hooks.Snapshot()
	data, err := encode(snapshot)
	if err == nil {
		err = w.checkSize(snapshot)
	}
	if err == nil {
		err = w.store.write(ctx, data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the Lease %s: %w", w.store.name, err)
	}
	if w.hooks.Saved != nil {
		w.hooks.Saved(snapshot)
	}
	return nil
}

func (w *Writer[T]) decodeOrZero(data string) (zero T) {
	if data == "" {
		return zero
	}
	var state T
	err := decode(data, &state)
	if err == nil {
		err = w.checkSize(state)
	}
	if err != nil {
		w.tenant.Logger().Error(err, "the checkpoint is damaged, and is begun anew", "lease", w.store.name)
		return zero
	}
	return state
}

func (w *Writer[T]) checkSize(state T) error {
	if w.hooks.CheckSize == nil {
		return nil
	}
	return w.hooks.CheckSize(state)
}
