package changes

import (
	"cmp"
	"context"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/internal/informer"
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
// has died while holding that lock, while a deploy is under way, and when the settings have changed. The tenant's Lease shows each of these, so an
// idle tenant costs it no request and no watch.
type reconciler struct {
	sessions  *Sessions
	deploys   *Deploys
	directory *tenants.Directory
	locks     *informer.Informer[*coordinationv1.Lease]
	queue     workqueue.TypedRateLimitingInterface[string]
}

// Reconcile runs the leader's reconciler until ctx ends.
func Reconcile(ctx context.Context, deploys *Deploys, directory *tenants.Directory) error {
	sessions := deploys.sessions
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](reconcileRetries.Initial, reconcileRetries.Max),
		workqueue.TypedRateLimitingQueueConfig[string]{Clock: sessions.Clock})
	store := sessions.Store
	kind := informer.Kind[*coordinationv1.Lease]{
		Resource: "leases", Client: informer.ClientFor(store.Clients.Kube.CoordinationV1().Leases), LabelSelector: lockLabel,
	}
	locks := informer.New(kind, informer.Options[*coordinationv1.Lease]{
		Namespace: store.InstallNamespace, Log: sessions.Log,
		Handle: func(before, after *coordinationv1.Lease) { queue.Add(cmp.Or(after, before).Labels[lockLabel]) },
	})
	r := &reconciler{sessions: sessions, deploys: deploys, directory: directory, locks: locks, queue: queue}

	var running sync.WaitGroup
	defer running.Wait()
	defer queue.ShutDown()
	unsubscribe := directory.Subscribe(queue.Add)
	defer unsubscribe()
	running.Go(func() { locks.Run(ctx) })
	if locks.WaitForSync(ctx) == nil {
		for range reconcileWorkers {
			running.Go(func() { r.work(ctx) })
		}
	}
	<-ctx.Done()
	return nil
}

func (r *reconciler) work(ctx context.Context) {
	for {
		name, stopped := r.queue.Get()
		if stopped {
			return
		}
		attempt := reconcile.Recovering(func() error { return r.reconcile(ctx, name) })
		if err := attempt(); err != nil && ctx.Err() == nil {
			r.sessions.Log.Error(err, "cannot reconcile the tenant; will try again", "namespace", name)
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
	now := r.sessions.Clock.Now()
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
	// Each holder of the lock cleans up, so only the upgrade is left to do here, and the deploys whose replica may have died.
	return r.sessions.withLock(ctx, tenants.Of(namespace), func(ctx context.Context, s *session) error {
		s.upgradeErr = r.upgrade(ctx, s)
		// A labelled tenant can write any number of them itself.
		pending := s.snapshot.Pending()
		for _, release := range pending[:min(len(pending), plan.MaxPending)] {
			r.deploys.drive(s.snapshot.Tenant, release.Function, nil)
		}
		return nil
	})
}

func (r *reconciler) upgrade(ctx context.Context, s *session) (err error) {
	var onEarlierPods sets.Set[types.UID]
	if len(s.snapshot.FirstFormatFunctions()) > 0 {
		if onEarlierPods, err = r.sessions.Store.FunctionsOnEarlierPods(ctx, s.snapshot.Tenant.Name); err != nil {
			return err
		}
	}
	writes, postponed := plan.Upgrade(s.snapshot, onEarlierPods)
	if err := s.apply(ctx, writes); err != nil {
		return err
	}
	s.reminder.Settings, s.reminder.Postponed = r.sessions.settingsDigest, postponed
	return nil
}

// due returns when the tenant needs the reconciler, or the zero time for never.
func (r *reconciler) due(namespace string, now time.Time) time.Time {
	lease := r.locks.Cache().Get(lockName(namespace))
	if lease == nil && !tenants.HasConsoleName(namespace) {
		// Nobody has made a change here through the console, so there is nothing of its own.
		return time.Time{}
	} else if lease == nil {
		// The tenant is new, or has been restored from a backup.
		return now
	}
	if expiry, held := lock.Expiry(lease); held {
		// If the holder is alive, its release brings us here again before then.
		return expiry
	}
	return plan.ParseReminder(lock.NoteOf(lease)).DueFor(r.sessions.settingsDigest, now)
}
