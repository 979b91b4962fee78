// Package checkpoint keeps what a role has sent for one tenant's triggers, so that the next leader goes on from there.
//
// It is one Lease in the tenant's namespace, and not the triggers' status: one write then serves all of a tenant's
// triggers, and none conflicts with a client that edits a trigger. The Lease goes with its namespace.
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
	// quietPeriod is how long failures must last to be shown by [Keeper.Err].
	quietPeriod = 5 * time.Second
)

// Hooks connect a [Keeper] to the state, of type T, that it keeps. Their calls never overlap.
type Hooks[T any] struct {
	// Restore gets the first reading, which is the zero T if there is no checkpoint. It is called again whenever
	// another replica has written since.
	Restore func(T)
	// Snapshot returns what to write.
	Snapshot func() T
	// CheckSize, if set, refuses a state that would take too much memory once restored, with an error that wraps
	// [ErrTooLarge]. Such a state is not written, and counts as damaged if it is read.
	CheckSize func(T) error
	// Saved, if set, hears that the last snapshot is stored.
	Saved func(T)
	// ErrChanged hears that [Keeper.Err] has changed.
	ErrChanged func()
	// Settle is called when the tenant has ended, and returns once the state is ready for its last snapshot.
	Settle func()
}

// Keeper writes one tenant's checkpoint in the background, at a bounded rate, and repeats what fails. It makes no
// request until it is asked to save.
type Keeper[T any] struct {
	tenant  *tenancy.Tenant
	hooks   Hooks[T]
	queue   *reconcile.Queue
	limiter *rate.Limiter
	err     atomic.Pointer[error]

	// mu keeps the last write from overlapping one that is still being cancelled.
	mu           sync.Mutex
	store        *store
	restored     bool
	failingSince time.Time
}

// New returns a keeper of the role's checkpoint, which is idle until [Keeper.Start].
func New[T any](tenant *tenancy.Tenant, kube kubernetes.Interface, role string, hooks Hooks[T]) *Keeper[T] {
	k := &Keeper[T]{
		tenant:  tenant,
		hooks:   hooks,
		limiter: rate.NewLimiter(writesPerSecond, writeBurst),
		store:   newStore(kube.CoordinationV1().Leases(tenant.Name()), role),
	}
	k.queue = reconcile.NewQueue(tenant, "Lease", 1, k.reconcile)
	return k
}

// Start begins the work, and plans a last write for when the tenant ends.
func (k *Keeper[T]) Start() {
	// The manager runs the deferred functions of one tenant after another, so they only wait for the write.
	written := make(chan struct{})
	context.AfterFunc(k.tenant.Context(), func() {
		defer close(written)
		k.saveLast()
	})
	k.tenant.Defer(func() { <-written })
	k.queue.Start()
}

// Save asks for a write as soon as the rate allows. It never blocks.
func (k *Keeper[T]) Save() { k.queue.Add(k.store.name) }

// SaveWithin is [Keeper.Save] for a change that can wait for others.
func (k *Keeper[T]) SaveWithin(delay time.Duration) { k.queue.AddAfter(k.store.name, delay) }

// Err says why the checkpoint has been out of date for some seconds, or is nil.
func (k *Keeper[T]) Err() error {
	if err := k.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (k *Keeper[T]) reconcile(ctx context.Context, _ string) (time.Duration, error) {
	if !k.limiter.Allow() {
		tenancy.EndTurn(ctx)
		if err := k.limiter.Wait(ctx); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	k.mu.Lock()
	defer k.mu.Unlock()
	err := k.syncLocked(ctx)
	k.noteLocked(err)
	if errors.Is(err, ErrTooLarge) {
		// Only a change of the state can mend this.
		return 0, nil
	}
	return 0, err
}

func (k *Keeper[T]) noteLocked(err error) {
	if err == nil {
		k.failingSince = time.Time{}
		if k.err.Swap(nil) != nil {
			k.hooks.ErrChanged()
		}
		return
	}
	if k.failingSince.IsZero() {
		k.failingSince = time.Now()
	}
	lasting := errors.Is(err, ErrTooLarge) || time.Since(k.failingSince) >= quietPeriod
	if lasting && k.err.CompareAndSwap(nil, &err) {
		k.hooks.ErrChanged()
	}
}

// saveLast may fail without harm, as it does when the API server is away or the role's rights went with the label.
func (k *Keeper[T]) saveLast() {
	k.hooks.Settle()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(k.tenant.Context()), lastWriteTimeout)
	defer cancel()
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.restored {
		return
	}
	if err := k.syncLocked(ctx); err != nil {
		k.tenant.Logger().V(1).Info("cannot write the last checkpoint", "error", err)
	}
}

func (k *Keeper[T]) syncLocked(ctx context.Context) error {
	if k.store.lease == nil {
		foreign, err := k.store.read(ctx)
		if err != nil {
			return fmt.Errorf("cannot read the Lease %s: %w", k.store.name, err)
		}
		if foreign != "" || !k.restored {
			k.hooks.Restore(k.decodeOrZero(foreign))
			k.restored = true
		}
	}

	snapshot := k.hooks.Snapshot()
	data, err := encode(snapshot)
	if err == nil {
		err = k.checkSize(snapshot)
	}
	if err == nil {
		err = k.store.write(ctx, data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the Lease %s: %w", k.store.name, err)
	}
	if k.hooks.Saved != nil {
		k.hooks.Saved(snapshot)
	}
	return nil
}

func (k *Keeper[T]) decodeOrZero(data string) (zero T) {
	if data == "" {
		return zero
	}
	var state T
	err := decode(data, &state)
	if err == nil {
		err = k.checkSize(state)
	}
	if err != nil {
		k.tenant.Logger().Error(err, "the checkpoint is damaged, and is begun anew", "lease", k.store.name)
		return zero
	}
	return state
}

func (k *Keeper[T]) checkSize(state T) error {
	if k.hooks.CheckSize == nil {
		return nil
	}
	return k.hooks.CheckSize(state)
}
