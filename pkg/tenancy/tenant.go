package tenancy

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/internal/kubeerr"
)

// Tenant is one subscriber's handle on one life of one namespace. Stopping it cancels its context, waits
// for its goroutines and informers, and then runs its deferred functions.
type Tenant struct {
	manager *Manager
	record  *record
	part    *part
	log     logr.Logger
	ctx     context.Context
	cancel  context.CancelFunc

	mu      sync.Mutex
	running int
	idle    chan struct{}
	// stopped tells the watchdog that the goroutines have ended. It is set together with idle.
	stopped  func()
	deferred []func()
	crash    error
	watchErr map[any]error
}

func (m *Manager) newTenant(r *record, p *part) *Tenant {
	ctx, cancel := context.WithCancel(r.ctx)
	log := m.log.WithValues("namespace", r.Namespace, "part", p.Name)
	return &Tenant{manager: m, record: r, part: p, log: log, ctx: logr.NewContext(ctx, log), cancel: cancel}
}

// Name is the namespace's name. Only together with [Tenant.UID] does it identify the tenant.
func (t *Tenant) Name() string { return t.record.Namespace }

// UID is the namespace's UID.
func (t *Tenant) UID() types.UID { return t.record.UID }

// Static reports whether the operator listed the namespace at install time.
func (t *Tenant) Static() bool { return t.record.Static }

// Namespace is the newest known Namespace object, which must not be changed. A change of its annotations
// or its labels causes a resync.
func (t *Tenant) Namespace() *corev1.Namespace { return t.record.namespace.Load() }

// Context ends as soon as the namespace is seen to be no tenant any more.
func (t *Tenant) Context() context.Context { return t.ctx }

// Logger names the namespace and the part on each line.
func (t *Tenant) Logger() logr.Logger { return t.log }

// RequestResync asks for a call of the subscriber's OnNamespaceResync now.
func (t *Tenant) RequestResync() {
	t.part.checkNow.Store(true)
	t.record.noteChange()
	t.manager.queue.Add(t.Name())
}

// AcquireSlot waits until the process has room for one more piece of a tenant's background work, such as a reconcile,
// or until ctx ends. Do the work with the context that it returns, and then call release.
func (t *Tenant) AcquireSlot(ctx context.Context) (_ context.Context, release func()) {
	slot := t.record.acquireUnlessExpedited(ctx, t.manager.scheduler.reconciles)
	return t.record.work(ctx, slot), slot.Release
}

// Expedite says that a caller is waiting for the tenant, as in a cold start, until done is called. Meanwhile the
// tenant's work needs no slot and has a rate of its own, and other tenants' paced requests are held back for a moment.
// The context that it returns makes the caller's own requests the tenant's.
func (t *Tenant) Expedite(ctx context.Context) (_ context.Context, done func()) {
	return t.record.work(ctx, nil), t.record.priority.Expedite()
}

// AwaitAccess repeats request for a few seconds while it is forbidden, since the role's RoleBinding may be on its way.
func (t *Tenant) AwaitAccess(ctx context.Context, request func() error) error {
	err := kubeerr.RetryForbiddenFor(ctx, kubeerr.AuthorizerLag, request)
	// A part that has failed before has its own back-off, which more repeats would fill with requests.
	if !apierrors.IsForbidden(err) || t.part.retrying.Load() || ctx.Err() != nil {
		return err
	}
	// By now the refusal is hardly a cache's lag, and must not hold up other tenants.
	EndTurn(ctx)
	return kubeerr.RetryForbidden(ctx, request)
}

func (t *Tenant) cacheLimit() int {
	if limitOf := t.manager.cfg.CacheLimit; limitOf != nil {
		return limitOf(t)
	}
	return informer.DefaultMaxBytes
}

// Go runs work in a goroutine that removal waits for, or returns false if the tenant has ended. A panic in
// it fails only this part of this tenant, which is then added afresh.
func (t *Tenant) Go(work func(context.Context)) bool {
	if !t.enter() {
		return false
	}
	go func() {
		t.finished(recovering(t.log, func() error { work(t.ctx); return nil }))
	}()
	return true
}

// Do is [Tenant.Go] in the caller's goroutine, for one that the tenant did not start, such as a timer's.
func (t *Tenant) Do(work func()) {
	_ = t.run(func() error { work(); return nil })
}

// run is [Tenant.Do] for work that can fail, which counts as a panic does. The result is for information only.
func (t *Tenant) run(work func() error) error {
	if !t.enter() {
		return t.ctx.Err()
	}
	crash := recovering(t.log, work)
	t.finished(crash)
	return crash
}

func (t *Tenant) enter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.running++
	return true
}

// Defer runs purge once the tenant's goroutines have ended, last deferred first. Call it from
// OnNamespaceAdd or from one of those goroutines.
func (t *Tenant) Defer(purge func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deferred = append(t.deferred, purge)
}

func (t *Tenant) finished(crash error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if crash != nil {
		t.crash = crash
		t.RequestResync()
	}
	t.running--
	if t.running == 0 && t.idle != nil {
		t.stopped()
		close(t.idle)
		t.idle = nil
	}
}

// stop cancels the tenant, waits for its goroutines and runs what it deferred. It can be repeated if ctx ends first.
func (t *Tenant) stop(ctx context.Context) error {
	t.mu.Lock()
	t.cancel()
	if t.running > 0 && t.idle == nil {
		t.idle = make(chan struct{})
		t.stopped = t.manager.watchdog.Begin("a cancelled goroutine of the part " + t.part.subscriber.Name() + " of " + t.Name())
	}
	idle := t.idle
	t.mu.Unlock()

	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
			return fmt.Errorf("waiting for goroutines to end: %w", ctx.Err())
		}
	}

	t.mu.Lock()
	deferred := t.deferred
	t.deferred = nil
	t.mu.Unlock()
	for _, purge := range slices.Backward(deferred) {
		// A panic is logged, and must cost neither the other purges nor the process.
		_ = recovering(t.log, func() error { purge(); return nil })
	}
	return nil
}

// noteWatch records how an informer's last request went.
func (t *Tenant) noteWatch(watch any, err error) {
	// An outage of the API server is left to the periodic check, or all tenants would fail at once.
	if t.setWatchError(watch, err) || apierrors.IsForbidden(err) {
		t.RequestResync()
	}
}

func (t *Tenant) setWatchError(watch any, err error) (recovered bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		_, recovered = t.watchErr[watch]
		delete(t.watchErr, watch)
		return recovered
	}
	if t.watchErr == nil {
		t.watchErr = map[any]error{}
	}
	t.watchErr[watch] = err
	return false
}

func (t *Tenant) health() (crash, watches error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Any one will do, but always the same, or the condition would be rewritten at each retry.
	for _, err := range t.watchErr {
		if watches == nil || err.Error() < watches.Error() {
			watches = err
		}
	}
	return t.crash, watches
}

func recovering(log logr.Logger, call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			log.Error(err, "recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return call()
}
