// Package changes makes the changes that tenants ask for. Package plan decides what each one writes. This package
// takes the lock, reads the snapshot, carries the plan out, and tells the other replicas.
//
// A change holds the tenant's lock while it decides and writes: a quota must be exact, and a delete must not take an
// Environment that a create has just found. It never holds it while it waits for an upload, a build or a pod.
//
// A deploy is in three files: deploy.go serves its request, deploys.go takes its release through the steps, and
// prove.go waits for the build and the load.
//
// The order of locks is: the tenant's slot in this replica, and then the tenant's Lease.
package changes

import (
	"context"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// Writer has a method for each change that a tenant can ask for. It is the same on every replica.
type Writer struct {
	*Sessions
	Deploys *Deploys
	// TellConsoles and TellRouters return once no call, at any of their replicas, can miss the change.
	TellConsoles func(context.Context, calls.Change)
	TellRouters  func(context.Context, invoke.Await) error
}

// write carries out one plan under the tenant's lock, and returns the tenant as that leaves it.
func (w *Writer) write(ctx context.Context, t tenants.Tenant, planner func(*plan.Snapshot, time.Time) (plan.Plan, error)) (*plan.Snapshot, error) {
	var after *plan.Snapshot
	err := w.withLock(ctx, t, func(ctx context.Context, s *session) error {
		writes, err := planner(s.snapshot, s.now())
		if err != nil {
			return err
		}
		after = s.snapshot
		return s.commit(ctx, writes)
	})
	return after, err
}

// DeleteFunction deletes a function with all that only it needs, and returns the name of its Package.
func (w *Writer) DeleteFunction(ctx context.Context, t tenants.Tenant, name string, precondition objects.Precondition) (string, error) {
	var fn *fv1.Function
	_, err := w.write(ctx, t, func(s *plan.Snapshot, _ time.Time) (plan.Plan, error) {
		fn = s.Function(name)
		return plan.DeleteFunction(s, name, precondition)
	})
	if err != nil || fn == nil {
		return plan.FirstPackageName(name), err
	}
	w.announceDeletion(ctx, t, fn)
	return objects.PackageOf(fn), nil
}

// DeleteRelease drops a release that has no calls, or cancels one that is under way.
func (w *Writer) DeleteRelease(ctx context.Context, t tenants.Tenant, function string, number int) error {
	_, err := w.write(ctx, t, func(s *plan.Snapshot, _ time.Time) (plan.Plan, error) { return plan.DeleteRelease(s, function, number) })
	return err
}

// PutSecret creates a secret or changes its value.
func (w *Writer) PutSecret(ctx context.Context, t tenants.Tenant, name, value string) error {
	_, err := w.write(ctx, t, func(s *plan.Snapshot, _ time.Time) (plan.Plan, error) { return plan.PutSecret(s, name, value) })
	return err
}

// DeleteSecret needs the lock, so that no deploy comes to need the secret meanwhile.
func (w *Writer) DeleteSecret(ctx context.Context, t tenants.Tenant, name string) error {
	_, err := w.write(ctx, t, func(s *plan.Snapshot, _ time.Time) (plan.Plan, error) { return plan.DeleteSecret(s, name) })
	return err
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
	after, err := w.write(ctx, t, func(s *plan.Snapshot, now time.Time) (plan.Plan, error) { return planner(s, name, edit, now) })
	if err != nil {
		return nil, problem.OrMissing(err, "time trigger", name)
	}
	trigger, _ := after.Get(plan.TimeTriggers, name).(*fv1.TimeTrigger)
	return trigger, nil
}

// DeleteSchedule deletes a time trigger. Without a precondition that is one write, and needs no lock.
func (w *Writer) DeleteSchedule(ctx context.Context, t tenants.Tenant, name string, precondition objects.Precondition) error {
	if !precondition.Always() {
		_, err := w.write(ctx, t, func(s *plan.Snapshot, _ time.Time) (plan.Plan, error) {
			return plan.DeleteSchedule(s, name, precondition)
		})
		return err
	}
	ctx, cancel := withoutLock(ctx, t)
	defer cancel()
	err := w.Store.Clients.Fission.CoreV1().TimeTriggers(t.Name).Delete(ctx, name, metav1.DeleteOptions{})
	return problem.OrMissing(err, "time trigger", name)
}
