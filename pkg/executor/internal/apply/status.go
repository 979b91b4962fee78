package apply

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionclient "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

// StatusWriter writes the conditions of one tenant's Functions and Environments. Most writes wait until what they would
// say has held for a while: see [timing.Timings]. Calls for one object must not overlap.
type StatusWriter struct {
	Client  fissionclient.CoreV1Interface
	Events  coreclient.EventsGetter
	Timings timing.Timings
	// Static says that the operator listed the namespace at install time.
	Static bool

	mu      sync.Mutex
	pending map[types.UID]pendingStatus
}

// pendingStatus is a change of an object's conditions that has not been seen in the object yet.
type pendingStatus struct {
	summary string
	since   time.Time
}

// report is what an object's conditions should say.
type report struct {
	conditions []metav1.Condition
	ignored    []string
	// memory is what the condition on memory should be. It is nil if there should be none.
	memory *metav1.Condition
	// summary differs between two reports if the second must begin its own wait.
	summary string
	// These make the write wait.
	transient, validating, inUse bool
}

// add sets a condition to false with the problem, or without one to true with the reason and message.
func (r *report) add(conditionType string, found *problem.Problem, why reason.Reason, message string) {
	if found != nil {
		why = found.Reason
		message = found.Message
		r.transient = r.transient || found.Transient
		r.validating = r.validating || found.Is(reason.Validating)
	}
	r.summary += " " + string(why)
	r.conditions = append(r.conditions, status.Condition(conditionType, found == nil, string(why), message))
}

// WriteFunction writes the status of a function that exists. It returns when to call it again, if the write is not due yet.
func (w *StatusWriter) WriteFunction(ctx context.Context, s podstate.FunctionSnapshot, now time.Time) (time.Duration, error) {
	fn, shared := s.Revision.Function, s.Revision.Shared()
	r := report{
		ignored: append(objects.IgnoredOfFunction(fn, shared, w.Static), s.PodLimit.CappedOfFunction(fn, shared)...),
		summary: s.Revision.ID,
		inUse:   s.Function.Waiters > 0 || now.Sub(s.Function.LastCalled) < w.Timings.InUse,
	}
	r.add(objects.ReadyCondition, s.Problem(), reason.Available, "the function can be called")
	if fnspec.ExecutorType(fn) != fv1.ExecutorTypeContainer {
		r.add(fv1.FunctionConditionPackageReady, s.Revision.PackageProblem, reason.PackageReady, "the package can be fetched")
	}
	var expiresIn time.Duration
	r.memory, expiresIn = memoryCondition(s.Function, now)
	again, err := writeStatus(ctx, w, w.Client.Functions(fn.Namespace), fn, fn.Status.Conditions, r, now)
	return action.Sooner(again, expiresIn), errors.Join(err, w.recordMemoryKill(ctx, s.Function, r.memory))
}

// WriteEnvironment is [StatusWriter.WriteFunction] for an environment.
func (w *StatusWriter) WriteEnvironment(ctx context.Context, s podstate.PoolSnapshot, now time.Time) (time.Duration, error) {
	env := s.Environment.Environment
	r := report{ignored: append(objects.IgnoredOfEnvironment(env), s.PodLimit.CappedOfEnvironment(env)...)}
	message := fmt.Sprintf("the pool keeps %d pods", s.PodLimit.PoolSize(env))
	if s.IdleTime > 0 {
		message += " while the tenant is in use"
	}
	r.add(objects.ReadyCondition, s.Problem(), reason.PoolConfigured, message)
	return writeStatus(ctx, w, w.Client.Environments(env.Namespace), env, env.Status.Conditions, r, now)
}

// Forget drops the pending change of an object, which is gone or has the right conditions.
func (w *StatusWriter) Forget(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.pending, uid)
}

// pendingSince returns since when the object's conditions should have said this.
func (w *StatusWriter) pendingSince(uid types.UID, summary string, now time.Time) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending == nil {
		w.pending = map[types.UID]pendingStatus{}
	}
	if w.pending[uid].summary != summary {
		w.pending[uid] = pendingStatus{summary: summary, since: now}
	}
	return w.pending[uid].since
}

func writeStatus[T any](ctx context.Context, w *StatusWriter, client status.Patcher[T], object metav1.Object, current []metav1.Condition,
	r report, now time.Time,
) (time.Duration, error) {
	merged, changed := status.MergeWithIgnored(object, current, r.ignored, r.conditions...)
	changed = replaceMemoryCondition(&merged, r.memory) || changed
	if !changed {
		w.Forget(object.GetUID())
		return 0, nil
	}
	var delay time.Duration
	ready := meta.FindStatusCondition(current, objects.ReadyCondition)
	switch {
	case r.validating:
		delay = w.Timings.ValidatingDelay
	case r.inUse && ready != nil && meta.IsStatusConditionTrue(merged, objects.ReadyCondition):
		delay = w.Timings.ReadyDelay
	case r.transient, ready != nil && ready.ObservedGeneration == object.GetGeneration():
		delay = w.Timings.StatusDelay
	}
	if wait := w.pendingSince(object.GetUID(), r.summary, now).Add(delay).Sub(now); wait > 0 {
		return wait, nil
	}
	ctx, cancel := context.WithTimeout(ctx, w.Timings.RequestTimeout)
	defer cancel()
	return 0, status.Patch(ctx, client, object, fields{"conditions": merged})
}
