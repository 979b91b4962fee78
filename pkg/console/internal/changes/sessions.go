package changes

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/audit"
	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/keyed"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/store"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

const (
	// lockLabel on a Lease names the namespace that it locks.
	lockLabel   = "fission-console/lock"
	lockTimeout = 45 * time.Second

	setAsideTimeout = 3 * time.Second

	// finishTime is the end of the time for which the lock is held, which is reserved for cleaning up after a change that has used the rest.
	finishTime = lock.MaxHold - plan.CommitTimeout
)

var errLockTimeout = problem.New(http.StatusTooManyRequests, "your other changes have kept this one waiting for %s; try again", lockTimeout)

func lockName(namespace string) string {
	if !tenants.HasConsoleName(namespace) {
		return "fission-console-namespace-" + namespace
	}
	return "fission-console-tenant-" + strings.TrimPrefix(namespace, "fission-")
}

// chargeToChanges gives a tenant's changes their own share of the API client's rate, so that its reads cannot delay a
// change that holds its lock.
func chargeToChanges(ctx context.Context, t tenants.Tenant) context.Context {
	return apiclient.Charge(ctx, t.Name+"/changes")
}

// withoutLock returns the context for a change of a single write. Like any other, it goes on if its caller leaves.
func withoutLock(ctx context.Context, t tenants.Tenant) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(chargeToChanges(ctx, t)), plan.CommitTimeout)
}

// Options are what sessions work with.
type Options struct {
	Store  *store.Store
	Code   *codestore.Client
	Locker lock.Locker
	Clock  clock.WithTicker
	Log    logr.Logger
	// Audit records what happens without a request. It must not wait.
	Audit func(audit.Entry)
}

// Sessions gives each tenant one session at a time, across all replicas.
type Sessions struct {
	Options
	// slots lets one request of a tenant at a time poll for its Lease. The others wait here, at no cost to the API server.
	slots          *keyed.Semaphore[types.UID]
	settingsDigest string
	outcomes       *outcomes
}

// NewSessions makes no request.
func NewSessions(options Options) *Sessions {
	return &Sessions{
		Options: options, slots: keyed.NewSemaphore[types.UID](1), settingsDigest: plan.SettingsDigest(options.Store.Languages),
		outcomes: newOutcomes(options.Audit),
	}
}

// withLock runs work while it holds the tenant's lock, with a cleanup before and after. Once it has the lock it goes
// on, even if the caller leaves.
func (all *Sessions) withLock(ctx context.Context, t tenants.Tenant, work func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeoutCause(chargeToChanges(ctx, t), lockTimeout, errLockTimeout)
	defer cancel()
	release, err := all.slots.Acquire(ctx, t.UID)
	if err != nil {
		return err
	}
	defer release()
	held, err := all.Locker.Acquire(ctx, metav1.ObjectMeta{
		Name: lockName(t.Name), Labels: map[string]string{lockLabel: t.Name}, OwnerReferences: t.AsOwner(),
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), held.Until)
	defer cancel()

	s := &session{store: all.Store, now: all.Clock.Now, log: all.Log, outcomes: all.outcomes, reminder: plan.ParseReminder(held.Note)}
	if s.reminder.Settings != all.settingsDigest {
		// During a rollout, what this replica writes may be out of date for the leader, which must then come again.
		s.reminder.Settings = ""
	}
	workErr := s.run(ctx, t, held.Until.Add(-finishTime), work)

	now := s.now()
	outcome := plan.Outcome{NewTenant: held.Note == "", WriteFailed: s.failed != nil}
	cleanupErr := workErr
	if s.snapshot != nil {
		cleanupErr = errors.Join(s.upgradeErr, s.finish(ctx))
		outcome.NextCleanup = plan.NextCleanup(s.snapshot, now)
	}
	if cleanupErr != nil {
		outcome.CleanupFailed = true
		all.Log.Error(cleanupErr, "cannot clean up the tenant; will try again", "namespace", t.Name)
	}
	if err := held.Release(ctx, s.reminder.After(outcome, now).String()); err != nil && !apierrors.IsNotFound(err) {
		all.Log.Error(err, "cannot release the tenant's lock; it will run out", "namespace", t.Name)
	}
	all.setAside(ctx, t, s.freed...)
	return workErr
}

// setAside lets archives that no release needs give way to the tenant's uploads at once. The pruner would take hours
// to notice them, in which a few large deploys would use up the tenant's storage.
func (all *Sessions) setAside(ctx context.Context, t tenants.Tenant, archives ...fv1.Archive) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), setAsideTimeout)
	defer cancel()
	if err := all.Code.SetAside(ctx, t.Name, archives...); err != nil {
		all.Log.V(1).Info("cannot set archives aside; the pruner will", "namespace", t.Name, "error", err)
	}
}
