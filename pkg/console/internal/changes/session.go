package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// firstCleanupTimeout leaves a change most of its time, however much there is to clean up before it.
const firstCleanupTimeout = plan.CommitTimeout / 3

// objectStore is what a session needs of a store.Store.
type objectStore interface {
	Snapshot(context.Context, tenants.Tenant) (*plan.Snapshot, error)
	Package(ctx context.Context, namespace, name string) (*fv1.Package, error)
	Apply(context.Context, plan.Action) (metav1.Object, error)
}

// session is the work of one holder of a tenant's lock.
type session struct {
	store objectStore
	now   func() time.Time
	log   logr.Logger
	// outcomes hears of its writes.
	outcomes *outcomes

	// snapshot follows the session's own writes.
	snapshot *plan.Snapshot
	reminder plan.Reminder
	// failed is the plan that could not be committed, if any, and commitInDoubt is for [plan.Undo].
	failed        plan.Plan
	commitInDoubt bool
	// upgradeErr is the leader's failure, which is retried like that of a cleanup.
	upgradeErr error
	// freed are the archives of the releases that it has deleted.
	freed []fv1.Archive
}

// run leaves the snapshot nil if it cannot be read.
func (s *session) run(ctx context.Context, t tenants.Tenant, deadline time.Time, work func(context.Context, *session) error) (err error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	s.snapshot, err = s.store.Snapshot(ctx, t)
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
	if len(writes) == 0 {
		return nil
	}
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
	current, err := s.store.Snapshot(ctx, s.snapshot.Tenant)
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
		plans := plan.Cleanup(s.snapshot, s.now())
		for _, writes := range plans {
			last := writes.Commit()
			switch err := s.apply(ctx, writes); {
			case apierrors.IsNotFound(err):
				// An object that is gone needs no owner.
			case err != nil:
				errs = append(errs, fmt.Errorf("%s: %w", last, err))
			case last.Verb == plan.Delete && last.Resource == plan.Functions && !objects.IsStandIn(last.Object):
				s.log.Info("the function has expired", "namespace", s.snapshot.Tenant.Name, "function", last.Object.GetName())
				s.outcomes.expired(s.snapshot.Tenant, last.Object.GetName())
			}
		}
		if len(plans) == 0 || len(errs) > failures {
			break
		}
	}
	return errors.Join(errs...)
}

// apply makes the writes in order, up to the first that fails, and enters each in the snapshot.
func (s *session) apply(ctx context.Context, writes plan.Plan) error {
	for _, action := range writes {
		archives := s.archivesFreedBy(ctx, action)
		written := s.outcomes.writing(s.snapshot.Tenant, action)
		stored, err := s.store.Apply(ctx, action)
		written(stored)
		switch {
		case action.DryRun:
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
		s.freed = append(s.freed, archives...)
	}
	return nil
}

// archivesFreedBy may miss some, which the storage service's pruner then finds.
func (s *session) archivesFreedBy(ctx context.Context, action plan.Action) []fv1.Archive {
	if !action.FreesCode {
		return nil
	}
	pkg, err := s.store.Package(ctx, action.Object.GetNamespace(), action.Object.GetName())
	if err != nil || pkg.UID != action.Object.GetUID() {
		return nil
	}
	return slices.DeleteFunc([]fv1.Archive{pkg.Spec.Source, pkg.Spec.Deployment}, func(archive fv1.Archive) bool { return archive.URL == "" })
}
