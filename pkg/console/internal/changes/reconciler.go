package changes

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

const (
	reconcileWorkers = 4
	// reconcileLockTimeout is short, because whoever else holds the lock cleans up too.
	reconcileLockTimeout = 2 * time.Second
)

var reconcileRetries = backoff.Exponential{Initial: 100 * time.Millisecond, Max: 30 * time.Second}

// reconciler does the work that no request asks for. It takes a tenant's lock when a function expires, when a replica
// has died while holding that lock, and when the settings have changed. The tenant's Lease shows each of these, so an
// idle tenant costs it no request and no watch.
type reconciler struct {
	writer    *Writer
	directory *tenants.Directory
	locks     cache.SharedIndexInformer
	queue     workqueue.TypedRateLimitingInterface[string]
}

// Reconcile runs the leader's reconciler until ctx ends.
func (w *Writer) Reconcile(ctx context.Context, directory *tenants.Directory) error {
	store := w.options.Store
	r := &reconciler{
		writer: w, directory: directory,
		locks: coordinationinformers.NewFilteredLeaseInformer(store.Clients.Kube, store.InstallNamespace, 0, nil, func(options *metav1.ListOptions) {
			options.LabelSelector = lockLabel
		}),
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(
			workqueue.NewTypedItemExponentialFailureRateLimiter[string](reconcileRetries.Initial, reconcileRetries.Max),
			workqueue.TypedRateLimitingQueueConfig[string]{Clock: w.options.Clock}),
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer r.queue.ShutDown()

	if _, err := r.locks.AddEventHandler(r.enqueuing(func(lease metav1.Object) string { return lease.GetLabels()[lockLabel] })); err != nil {
		return err
	}
	registration, err := directory.Informer().AddEventHandler(r.enqueuing(metav1.Object.GetName))
	if err != nil {
		return err
	}
	defer func() { _ = directory.Informer().RemoveEventHandler(registration) }()
	running.Go(func() { r.locks.RunWithContext(ctx) })
	if cache.WaitFor(ctx, "", r.locks.HasSyncedChecker(), directory.Informer().HasSyncedChecker()) {
		for range reconcileWorkers {
			running.Go(func() { r.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
}

func (r *reconciler) enqueuing(namespaceOf func(metav1.Object) string) cache.ResourceEventHandler {
	enqueue := func(item any) {
		if gone, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = gone.Obj
		}
		if object, ok := item.(metav1.Object); ok {
			r.queue.Add(namespaceOf(object))
		}
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, item any) { enqueue(item) }, DeleteFunc: enqueue}
}

func (r *reconciler) work(ctx context.Context) {
	for {
		name, stopped := r.queue.Get()
		if stopped {
			return
		}
		attempt := reconcile.Recovering(func() error { return r.reconcile(ctx, name) })
		if err := attempt(); err != nil && ctx.Err() == nil {
			r.writer.options.Log.Error(err, "cannot reconcile the tenant; will try again", "namespace", name)
			r.queue.AddRateLimited(name)
		} else {
			r.queue.Forget(name)
		}
		r.queue.Done(name)
	}
}

func (r *reconciler) reconcile(ctx context.Context, name string) error {
	namespace := r.directory.Cached(name)
	if namespace == nil || !tenants.Provisioned(namespace) || ctx.Err() != nil {
		return nil
	}
	if err := r.directory.AddMissingAnnotations(ctx, namespace); err != nil {
		return err
	}
	now := r.writer.options.Clock.Now()
	due := r.due(name, now)
	if due.IsZero() {
		return nil
	}
	if due.After(now) {
		r.queue.AddAfter(name, due.Sub(now))
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, reconcileLockTimeout)
	defer cancel()
	// Each holder of the lock cleans up, so only the upgrade is left to do here.
	return r.writer.withLock(ctx, tenants.Of(namespace), func(ctx context.Context, s *session) error {
		s.upgradeErr = s.apply(ctx, plan.Upgrade(s.snapshot))
		if s.upgradeErr == nil {
			s.reminder.Settings = r.writer.settingsDigest
		}
		return nil
	})
}

// due returns when the tenant needs the reconciler, or the zero time for never.
func (r *reconciler) due(namespace string, now time.Time) time.Time {
	item, _, _ := r.locks.GetStore().GetByKey(r.writer.options.Store.InstallNamespace + "/" + lockName(namespace))
	lease, known := item.(*coordinationv1.Lease)
	if !known {
		// The tenant is new, or has been restored from a backup.
		return now
	}
	if expiry, held := lock.Expiry(lease); held {
		// If the holder is alive, its release brings us here again before then.
		return expiry
	}
	return plan.ParseReminder(lock.NoteOf(lease)).DueFor(r.writer.settingsDigest, now)
}
