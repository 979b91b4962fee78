package functions

import (
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

const (
	sweepers = 4
	// sweepPatience is short because whoever else has the lock tidies too.
	sweepPatience = 2 * time.Second
)

// sweeper tidies the tenants whose locks say that it is due. An idle tenant costs it no request.
type sweeper struct {
	*Store
	directory        *tenants.Directory
	installNamespace string
	locks            cache.SharedIndexInformer
	queue            workqueue.TypedRateLimitingInterface[string]
}

// Sweep ends TTLs, and clears up after replicas that died, until ctx ends. One replica does it.
func (s *Store) Sweep(ctx context.Context, directory *tenants.Directory, installNamespace string) error {
	w := &sweeper{
		Store: s, directory: directory, installNamespace: installNamespace,
		locks: coordinationinformers.NewFilteredLeaseInformer(s.process.Kube, installNamespace, 0, nil, func(options *metav1.ListOptions) {
			options.LabelSelector = lockLabel
		}),
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, 30*time.Second)),
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer w.queue.ShutDown()

	if _, err := w.locks.AddEventHandler(w.enqueuing(func(lease metav1.Object) string { return lease.GetLabels()[lockLabel] })); err != nil {
		return err
	}
	registration, err := directory.Informer().AddEventHandler(w.enqueuing(metav1.Object.GetName))
	if err != nil {
		return err
	}
	defer func() { _ = directory.Informer().RemoveEventHandler(registration) }()
	running.Go(func() { w.locks.RunWithContext(ctx) })
	if cache.WaitFor(ctx, "", w.locks.HasSyncedChecker(), directory.Informer().HasSyncedChecker()) {
		for range sweepers {
			running.Go(func() { w.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
}

func (w *sweeper) enqueuing(namespaceOf func(metav1.Object) string) cache.ResourceEventHandler {
	enqueue := func(item any) {
		if gone, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = gone.Obj
		}
		if object, ok := item.(metav1.Object); ok {
			w.queue.Add(namespaceOf(object))
		}
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, item any) { enqueue(item) }, DeleteFunc: enqueue}
}

func (w *sweeper) work(ctx context.Context) {
	for {
		name, stopped := w.queue.Get()
		if stopped {
			return
		}
		visit := reconcile.Recovering(func() error { return w.visit(ctx, name) })
		if err := visit(); err != nil && ctx.Err() == nil {
			w.process.Log.Error(err, "cannot sweep the tenant; will try again", "namespace", name)
			w.queue.AddRateLimited(name)
		} else {
			w.queue.Forget(name)
		}
		w.queue.Done(name)
	}
}

func (w *sweeper) visit(ctx context.Context, name string) error {
	namespace := w.directory.Cached(name)
	if namespace == nil || !tenants.Provisioned(namespace) || ctx.Err() != nil {
		return nil
	}
	if err := w.directory.Complete(ctx, namespace); err != nil {
		return err
	}
	switch at, ever := w.due(name); {
	case !ever:
		return nil
	case time.Now().Before(at):
		w.queue.AddAfter(name, time.Until(at))
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sweepPatience)
	defer cancel()
	return w.change(ctx, w.directory.Of(namespace), func(ctx context.Context, c *change) error {
		c.unadjusted = c.adjust(ctx)
		return nil
	})
}

// adjust brings the Functions and Environments in line with the leader's format and settings, and claims the routes
// that came without a claim.
func (c *change) adjust(ctx context.Context) error {
	for _, fn := range c.functions {
		if err := c.upgrade(ctx, fn); err != nil {
			return err
		}
	}
	for _, env := range c.environments {
		if err := c.refreshEnvironment(ctx, env); err != nil {
			return err
		}
	}
	for _, trigger := range c.routes {
		if err := c.record(ctx, trigger.Spec.RelativeURL); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	c.note.Settings = c.digest
	return nil
}

// due returns when the tenant must be tidied, if ever.
func (w *sweeper) due(namespace string) (at time.Time, ever bool) {
	item, _, _ := w.locks.GetStore().GetByKey(w.installNamespace + "/" + lockName(namespace))
	lease, known := item.(*coordinationv1.Lease)
	if !known {
		// A new tenant, or one from a backup or an earlier console.
		return time.Time{}, true
	}
	if at, held := lock.RunsOut(lease); held {
		return at, true
	}
	n := readNote(lock.NoteOf(lease))
	if n.Settings != w.digest && n.Failures == 0 {
		return time.Time{}, true
	}
	return n.Due, !n.Due.IsZero()
}
