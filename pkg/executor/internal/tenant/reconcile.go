package tenant

import (
	"context"
	"errors"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/apply"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/deployment"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/pool"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/reaper"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
)

// reconciler runs the planners. Each gets a snapshot of its own, which shows what the one before has done. The status comes
// last, from yet another, so that it shows what the API server made of the plans.
type reconciler struct {
	store     *podstate.Store
	informers *informers
	applier   *apply.Applier
	status    *apply.StatusWriter
	listener  podstate.Listener
}

// outcome adds up the steps of one reconcile.
type outcome struct {
	requeue time.Duration
	err     error
}

// add reports whether the reconcile can go on, which it can after a failed write but not after a plan that was out of date.
func (o *outcome) add(requeue time.Duration, err error) bool {
	if errors.Is(err, apply.ErrStale) {
		return false
	}
	o.requeue = action.Sooner(o.requeue, requeue)
	o.err = errors.Join(o.err, err)
	return true
}

// reconcileFunction brings a function's pods and other objects in line with it, or deletes those of one that is gone.
func (r *reconciler) reconcileFunction(ctx context.Context, key string) (time.Duration, error) {
	uid := types.UID(key)
	fn := r.store.Functions.Get(uid)
	workloads := noWorkloads
	if fn != nil && !revision.Pooled(fn) || r.store.HasDeployment(uid) {
		workloads = deployedFunctions
	}
	if err := r.informers.watchBounded(ctx, fn, workloads); err != nil {
		return 0, err
	}

	var result outcome
	var planned podstate.FunctionSnapshot
	for _, plan := range []func(podstate.FunctionSnapshot, time.Time) []action.Action{reaper.Plan, deployment.Plan} {
		now := time.Now()
		planned = r.store.Function(uid, now)
		// A Function that has changed may need other informers.
		changed := planned.Function != nil && planned.Function.Function != fn
		if changed || !result.add(r.applier.Apply(ctx, uid, plan(planned, now))) {
			r.listener.QueueFunction(uid)
			return 0, result.err
		}
	}
	if planned.Gone() {
		r.status.Forget(uid)
		return result.requeue, result.err
	}

	// The status speaks of the revision that was planned for. A change of the Function or its Environment has queued it again.
	now := time.Now()
	current := r.store.Function(uid, now)
	if current.Revision.Function == fn && current.Revision.Environment == planned.Revision.Environment {
		current.Revision = planned.Revision
		result.add(r.status.WriteFunction(ctx, current, now))
	}
	return result.requeue, result.err
}

// reconcileEnvironment brings an environment's pool in line with it, or deletes that of one that is gone.
func (r *reconciler) reconcileEnvironment(ctx context.Context, key string) (time.Duration, error) {
	uid := types.UID(key)
	env := r.store.Environments.Get(uid)
	if err := r.informers.watchBounded(ctx, nil, workloadsOf(env)); err != nil {
		return 0, err
	}

	var result outcome
	var planned podstate.PoolSnapshot
	for _, plan := range []func(podstate.PoolSnapshot, time.Time) []action.Action{reaper.PlanPool, pool.Plan} {
		now := time.Now()
		planned = r.store.Pool(uid, now)
		// An Environment that has changed may need other informers.
		changed := planned.Environment != nil && planned.Environment.Environment != env
		if changed || !result.add(r.applier.Apply(ctx, uid, plan(planned, now))) {
			r.listener.QueueEnvironment(uid)
			return 0, result.err
		}
	}
	if planned.Environment == nil {
		r.status.Forget(uid)
		return result.requeue, result.err
	}

	// Write no status for a pool that has not been checked: the next plan would take Ready=True for a passed dry run.
	checked := planned.Credentials != "" && !errors.Is(result.err, apply.ErrNotValidated)
	now := time.Now()
	if current := r.store.Pool(uid, now); checked && current.Environment != nil && current.Environment.Environment == env {
		result.add(r.status.WriteEnvironment(ctx, current, now))
	}
	return result.requeue, result.err
}

func workloadsOf(env *fv1.Environment) workloadKinds {
	if env != nil && objects.PoolSize(env) > 0 {
		return pools
	}
	return noWorkloads
}
