package functions

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
)

const (
	// upstreamFinalizer would make a Function, and its namespace, wait for an executor that no longer runs.
	upstreamFinalizer = "fission.io/function-cleanup"

	defaultIdleTimeout          = 120 * time.Second
	defaultContainerIdleTimeout = 60 * time.Second
	// longestTimeout keeps a tenant's number of seconds from overflowing.
	longestTimeout = 10 * 365 * 24 * 3600
)

// reconcileFunction keeps a function's pods and other objects, or deletes those of one that is gone.
func (t *tenant) reconcileFunction(ctx context.Context, key string) (time.Duration, error) {
	uid := types.UID(key)
	var fn *fv1.Function
	var workloads need
	t.locked(func() {
		if f := t.functions[uid]; f != nil {
			fn = f.Function
		}
		if fn != nil && !pooled(fn) || len(t.deployments[uid]) > 0 {
			workloads = deployedFunctions
		}
	})
	listing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := t.watchFor(listing, fn, workloads); err != nil {
		return 0, err
	}

	var todo plan
	t.locked(func() {
		// Otherwise it has changed, may need other informers, and is queued again.
		if f := t.functions[uid]; f == nil || f.Function == fn {
			t.planFunction(&todo, uid, f)
		}
	})
	return todo.run(ctx)
}

func (t *tenant) planFunction(todo *plan, uid types.UID, f *function) {
	if f != nil && slices.Contains(f.Finalizers, upstreamFinalizer) {
		fn := f.Function
		todo.do(func(ctx context.Context) error { return t.releaseFinalizer(ctx, fn) })
	}
	if f == nil || f.DeletionTimestamp != nil {
		t.deleteDeployed(todo, uid)
		for _, p := range t.specializedPods(uid) {
			t.deletePod(todo, p)
		}
		for _, p := range t.sharedPodsWith(uid) {
			t.unload(todo, p, uid)
		}
		t.planReplacements(todo, podOwner{uid: uid})
		return
	}

	v := t.resolve(f)
	t.planSpecializedPods(todo, f, v)
	t.planSharedPods(todo, f, v)
	t.planReplacements(todo, t.functionAsOwner(v.fn))
	if pooled(v.fn) {
		t.deleteDeployed(todo, uid)
	} else {
		t.planDeployment(todo, f, v)
		t.showStockPods(todo, v.fn)
	}
	todo.do(func(ctx context.Context) error {
		var r report
		t.locked(func() { r = t.report(f, v) })
		wait, err := writeStatus(ctx, &f.status, t.Fission.CoreV1().Functions(t.namespace), v.fn, v.fn.Status.Conditions, r)
		todo.revisit(wait)
		return err
	})
}

// report needs the lock.
func (t *tenant) report(f *function, v version) report {
	r := report{ignored: objects.IgnoredOfFunction(v.fn, v.shared(), t.handle.Static())}
	r.ignored = append(r.ignored, t.podLimit.CappedOfFunction(v.fn, v.shared())...)
	r.revision, r.inUse = v.revision, f.demands > 0 || time.Since(f.lastCalled) < inUsePeriod
	obstacle := v.problem
	switch {
	case obstacle != nil:
	case !pooled(v.fn):
		obstacle = t.deploymentProblem(f, v)
	case len(t.usable(f, v)) > 0:
	case f.failureOf(v.revision) != nil:
		obstacle = f.failure.problem
	default:
		obstacle = t.poolProblem(v.env)
	}
	r.add(readyCondition, obstacle, fv1.FunctionReasonReady, "the function can be called")
	if fnspec.ExecutorType(v.fn) != fv1.ExecutorTypeContainer {
		r.add(fv1.FunctionConditionPackageReady, v.packageProblem, fv1.FunctionReasonPackageReady, "the package can be fetched")
	}
	return r
}

func (t *tenant) releaseFinalizer(ctx context.Context, fn *fv1.Function) error {
	others := slices.DeleteFunc(slices.Clone(fn.Finalizers), func(name string) bool { return name == upstreamFinalizer })
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": fn.ResourceVersion, "finalizers": others}})
	if err == nil {
		_, err = t.Fission.CoreV1().Functions(t.namespace).Patch(ctx, fn.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("releasing the finalizer of %s: %w", fn.Name, err)
	}
	return nil
}

func pooled(fn *fv1.Function) bool { return fnspec.ExecutorType(fn) == fv1.ExecutorTypePoolmgr }

func seconds(count int) time.Duration { return time.Duration(min(count, longestTimeout)) * time.Second }

// idleTimeout is never shorter than routers need to report a request.
func idleTimeout(fn *fv1.Function) time.Duration {
	switch {
	case fn.Spec.IdleTimeout != nil:
		return max(seconds(*fn.Spec.IdleTimeout), quietPeriod)
	case fnspec.ExecutorType(fn) == fv1.ExecutorTypeContainer:
		return defaultContainerIdleTimeout
	default:
		return defaultIdleTimeout
	}
}

func specializationTimeout(fn *fv1.Function) time.Duration {
	return seconds(max(fn.Spec.InvokeStrategy.ExecutionStrategy.SpecializationTimeout, fv1.DefaultSpecializationTimeOut))
}
