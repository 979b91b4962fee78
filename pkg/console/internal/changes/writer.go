// Package changes makes the changes that tenants ask for. Package plan decides what each one writes. This package
// takes the lock, reads the snapshot, carries the plan out, and tells the other replicas.
//
// A change holds the tenant's lock if it adds to what a quota counts, or if it decides which parts go with a
// function, as a delete must not take an Environment that a create has just found. Any other is one write without a lock.
//
// The order of locks is: the tenant's slot in this replica, and then the tenant's Lease.
package changes

import (
	"context"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
)

// Writer has a method for each change that a tenant can ask for. It is the same on every replica.
type Writer struct {
	*Sessions
	// Announce returns once no call, at any replica, can miss the change.
	Announce func(context.Context, calls.Change)
}

// Created is what a new function consists of.
type Created struct {
	Environment, Package, Trigger, Route string
	// Expires is nil without a TTL.
	Expires *time.Time
}

// CreateFunction creates all of a function, or nothing.
func (w *Writer) CreateFunction(ctx context.Context, t tenants.Tenant, draft objects.Draft) (Created, error) {
	var fn *fv1.Function
	var trigger *fv1.HTTPTrigger
	err := w.withLock(ctx, t, func(ctx context.Context, s *session) error {
		writes, err := plan.CreateFunction(s.snapshot, draft, s.now())
		if err != nil {
			return err
		}
		if err := s.commit(ctx, writes); err != nil {
			return err
		}
		fn = s.snapshot.Function(draft.Name)
		trigger, _ = s.snapshot.Get(plan.HTTPTriggers, draft.TriggerName()).(*fv1.HTTPTrigger)
		return nil
	})
	if err != nil {
		return Created{}, err
	}
	change := changeOf(t, fn)
	change.Trigger = trigger.Name
	change.TriggerUID = trigger.UID
	w.announce(ctx, t, change)

	created := Created{Environment: fn.Spec.Environment.Name, Package: objects.PackageOf(fn), Trigger: trigger.Name, Route: trigger.Spec.RelativeURL}
	if at := objects.Expiry(fn); !at.IsZero() {
		created.Expires = &at
	}
	return created, nil
}

// Deploy replaces a function's code and applies the settings, or does neither. It returns the name of the new Package.
func (w *Writer) Deploy(ctx context.Context, t tenants.Tenant, name string, source objects.Source, settings plan.Settings) (string, error) {
	newPackage := naming.DNSLabel(name, "pkg-"+rand.String(6))
	var fn *fv1.Function
	err := w.withLock(ctx, t, func(ctx context.Context, s *session) error {
		writes, err := plan.Deploy(s.snapshot, name, newPackage, source, settings, s.now())
		if err != nil {
			return err
		}
		err = s.commit(ctx, writes)
		fn = s.snapshot.Function(name)
		return problem.OrMissing(err, "function", name)
	})
	if err != nil {
		return "", err
	}
	w.announce(ctx, t, changeOf(t, fn))
	return newPackage, nil
}

// UpdateSettings changes a function without its code.
func (w *Writer) UpdateSettings(ctx context.Context, t tenants.Tenant, name string, settings plan.Settings) error {
	ctx, cancel := withoutLock(ctx, t)
	defer cancel()
	fn, err := w.Store.Clients.Fission.CoreV1().Functions(t.Name).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return problem.OrMissing(err, "function", name)
	}
	updated, err := w.Store.Apply(ctx, plan.UpdateSettings(fn, settings, w.Clock.Now()))
	if err != nil {
		return problem.OrMissing(err, "function", name)
	}
	w.announce(ctx, t, changeOf(t, updated))
	return nil
}

// DeleteFunction deletes a function with all that only it needs, and returns the name of its Package.
func (w *Writer) DeleteFunction(ctx context.Context, t tenants.Tenant, name string) (string, error) {
	var fn *fv1.Function
	err := w.withLock(ctx, t, func(ctx context.Context, s *session) error {
		fn = s.snapshot.Function(name)
		writes, err := plan.DeleteFunction(s.snapshot, name)
		if err != nil {
			return err
		}
		return s.commit(ctx, writes)
	})
	if err != nil {
		return "", err
	}
	change := changeOf(t, fn)
	change.Deleted = true
	w.announce(ctx, t, change)
	return objects.PackageOf(fn), nil
}

// CreateSchedule creates a time trigger for a function that exists.
func (w *Writer) CreateSchedule(ctx context.Context, t tenants.Tenant, name string, edit plan.ScheduleEdit) (*fv1.TimeTrigger, error) {
	return w.writeSchedule(ctx, t, name, edit, plan.CreateSchedule)
}

// UpdateSchedule changes a time trigger. It needs the lock because it may move the trigger to another function, while
// the deletion of the first one is taking that function's triggers along.
func (w *Writer) UpdateSchedule(ctx context.Context, t tenants.Tenant, name string, edit plan.ScheduleEdit) (*fv1.TimeTrigger, error) {
	return w.writeSchedule(ctx, t, name, edit, plan.UpdateSchedule)
}

type schedulePlanner func(*plan.Snapshot, string, plan.ScheduleEdit, time.Time) (plan.Plan, error)

func (w *Writer) writeSchedule(ctx context.Context, t tenants.Tenant, name string, edit plan.ScheduleEdit, planner schedulePlanner) (*fv1.TimeTrigger, error) {
	var trigger *fv1.TimeTrigger
	err := w.withLock(ctx, t, func(ctx context.Context, s *session) error {
		writes, err := planner(s.snapshot, name, edit, s.now())
		if err != nil {
			return err
		}
		err = s.commit(ctx, writes)
		trigger, _ = s.snapshot.Get(plan.TimeTriggers, name).(*fv1.TimeTrigger)
		return problem.OrMissing(err, "time trigger", name)
	})
	return trigger, err
}

// DeleteSchedule deletes a time trigger.
func (w *Writer) DeleteSchedule(ctx context.Context, t tenants.Tenant, name string) error {
	ctx, cancel := withoutLock(ctx, t)
	defer cancel()
	err := w.Store.Clients.Fission.CoreV1().TimeTriggers(t.Name).Delete(ctx, name, metav1.DeleteOptions{})
	return problem.OrMissing(err, "time trigger", name)
}

func (w *Writer) announce(ctx context.Context, t tenants.Tenant, change calls.Change) {
	w.Announce(chargeToChanges(ctx, t), change)
}

func changeOf(t tenants.Tenant, fn metav1.Object) calls.Change {
	return calls.Change{Tenant: t.UID, Function: fn.GetName(), UID: fn.GetUID(), Generation: fn.GetGeneration()}
}
