package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

const (
	// lockLabel on a Lease names the namespace that it locks.
	lockLabel   = "fission-console/lock"
	lockTimeout = 45 * time.Second

	// finishTime is the end of the time for which the lock is held, which is reserved for cleaning up after a change that has used the rest.
	finishTime = lock.MaxHold - plan.CommitTimeout
	// firstCleanupTimeout leaves a change most of its time, however much there is to clean up before it.
	firstCleanupTimeout = plan.CommitTimeout / 3
)

var errLockTimeout = problem.New(http.StatusTooManyRequests, "your other changes have kept this one waiting for %s; try again", lockTimeout)

func lockName(namespace string) string {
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

// session is the work of one holder of a tenant's lock.
type session struct {
	*Options
	// snapshot follows the session's own writes.
	snapshot *plan.Snapshot
	reminder plan.Reminder
	// failed is the plan that could not be committed, if any, and commitInDoubt is for [plan.Undo].
	failed        plan.Plan
	commitInDoubt bool
	// upgradeErr is the leader's failure, which is retried like that of a cleanup.
	upgradeErr error
}

// withLock runs work while it holds the tenant's lock, with a cleanup before and after. Once it has the lock it goes
// on, even if the caller leaves.
func (w *Writer) withLock(ctx context.Context, t tenants.Tenant, work func(context.Context, *session) error) error {
	ctx, cancel := context.WithTimeoutCause(chargeToChanges(ctx, t), lockTimeout, errLockTimeout)
	defer cancel()
	release, err := w.slots.Acquire(ctx, t.UID)
	if err != nil {
		return err
	}
	defer release()
	held, err := w.options.Locker.Acquire(ctx, metav1.ObjectMeta{
		Name: lockName(t.Name), Labels: map[string]string{lockLabel: t.Name}, OwnerReferences: t.AsOwner(),
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), held.Until)
	defer cancel()

	s := &session{Options: &w.options, reminder: plan.ParseReminder(held.Note)}
	if s.reminder.Settings != w.settingsDigest {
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
		s.Log.Error(cleanupErr, "cannot clean up the tenant; will try again", "namespace", t.Name)
	}
	if err := held.Release(ctx, s.reminder.After(outcome, now).String()); err != nil && !apierrors.IsNotFound(err) {
		s.Log.Error(err, "cannot release the tenant's lock; it will run out", "namespace", t.Name)
	}
	return workErr
}

func (s *session) now() time.Time { return s.Clock.Now() }

// run leaves the snapshot nil if it cannot be read.
func (s *session) run(ctx context.Context, t tenants.Tenant, deadline time.Time, work func(context.Context, *session) error) (err error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	s.snapshot, err = s.Store.Snapshot(ctx, t)
	if err != nil {
		return err
	}
	// What is left over would count against the quota. If it cannot be deleted, the change is tried all the same, and
	// the second cleanup reports the failure.
	cleaning, cancel := context.WithTimeout(ctx, firstCleanupTimeout)
	defer cancel()
	_ = s.cleanUp(cleaning)
	return work(ctx, s)
}

// commit carries out the plan of a change. If that fails, [session.finish] takes it back.
func (s *session) commit(ctx context.Context, writes plan.Plan) error {
	err := s.apply(ctx, writes[:len(writes)-1])
	if err == nil {
		err = s.apply(ctx, plan.Plan{writes.Commit()})
		s.commitInDoubt = err != nil && !refused(err)
	}
	if err != nil {
		s.failed = writes
	}
	return err
}

// refused reports whether the API server has said that it did not store a write.
func refused(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && !kubeerr.IsTransient(err)
}

// finish undoes a failed change, and cleans up.
func (s *session) finish(ctx context.Context) error {
	if s.failed == nil {
		return s.cleanUp(ctx)
	}
	// A write that failed may have been stored all the same.
	current, err := s.Store.Snapshot(ctx, s.snapshot.Tenant)
	if err != nil {
		return err
	}
	s.snapshot = current
	undoErr := s.apply(ctx, plan.Undo(s.snapshot, s.failed, s.commitInDoubt))
	return errors.Join(undoErr, s.cleanUp(ctx))
}

// cleanUp makes no request if there is nothing to do.
func (s *session) cleanUp(ctx context.Context) error {
	var errs []error
	if replay, due := s.reminder.Replay(s.snapshot, s.now()); due {
		if err := s.apply(ctx, replay); err != nil {
			errs = append(errs, err)
		} else {
			s.reminder.Journal = plan.Journal{}
		}
	}
	for range plan.MaxCleanupRounds {
		failures := len(errs)
		for _, writes := range plan.Cleanup(s.snapshot, s.now()) {
			last := writes.Commit()
			if last.Resource == plan.Functions {
				s.Log.Info("the function has expired", "namespace", s.snapshot.Tenant.Name, "function", last.Object.GetName())
			}
			// An object that is gone needs no owner.
			if err := s.apply(ctx, writes); err != nil && !apierrors.IsNotFound(err) {
				errs = append(errs, fmt.Errorf("%s: %w", last, err))
			}
		}
		if len(errs) > failures {
			break
		}
	}
	return errors.Join(errs...)
}

// apply makes the writes in order, up to the first that fails, and enters each in the snapshot.
func (s *session) apply(ctx context.Context, writes plan.Plan) error {
	for _, action := range writes {
		if pkg, ok := action.Object.(*fv1.Package); ok && action.Verb == plan.Create {
			if err := s.Code.MoveLargeCode(ctx, pkg); err != nil {
				return err
			}
		}
		stored, err := s.Store.Apply(ctx, action)
		switch {
		case action.Resource == plan.RouteLocks && apierrors.IsAlreadyExists(err):
			err = action.IfLocked
		case stored != nil:
			s.snapshot.Put(action.Resource, stored)
		case err == nil, apierrors.IsNotFound(err):
			s.snapshot.Remove(action.Resource, action.Object.GetName())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
