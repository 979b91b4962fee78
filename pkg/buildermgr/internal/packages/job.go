package packages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/builders"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

const (
	conflictDelay = 10 * time.Millisecond
	// logWriteInterval is the least time between two attempts to write a running build's log.
	logWriteInterval = time.Second

	reasonQueued      = "BuildQueued"
	reasonInterrupted = "BuildInterrupted"
)

// job is the need to build one generation of a Package, from when it is seen until the outcome is written.
type job struct {
	name       string
	uid        types.UID
	generation int64
	since      time.Time

	attempts int
	// attempt is nil while the job waits.
	attempt *attempt
	// After an interruption, no attempt begins before notBefore.
	interruption error
	notBefore    time.Time
	// retryDeadline is the end of the retry period, which the first interruption begins.
	retryDeadline time.Time
}

type attempt struct {
	pod    *corev1.Pod
	cancel context.CancelCauseFunc
	result atomic.Pointer[build.Result]
	// output is what the build has printed so far, and written is what the status has of it. The cache holds no log.
	output  atomic.Pointer[string]
	written string
	// Before nextLogWrite, new output alone is no reason to write.
	nextLogWrite time.Time
}

// obsolete reports whether the Package, which may be nil, no longer needs this job.
func (j *job) obsolete(pkg *fv1.Package) bool {
	if pkg == nil || pkg.UID != j.uid || pkg.Generation > j.generation {
		return true
	}
	// A job that waits may stem from a version of the Package that did not yet show how the last one ended.
	return j.attempt == nil && nextBuildStatus(pkg) != fv1.BuildStatusPending
}

// interrupt ends the job's attempt and plans the next. It returns false, and keeps the attempt, if there is to be none.
func (j *job) interrupt(cause error, policy RetryPolicy) (willRetry bool) {
	if j.retryDeadline.IsZero() {
		j.retryDeadline = time.Now().Add(policy.Period)
	}
	delay, willRetry := policy.nextDelay(j.attempts, time.Until(j.retryDeadline))
	if willRetry {
		j.attempt = nil
		j.interruption = cause
		j.notBefore = time.Now().Add(delay)
	}
	return willRetry
}

// advance takes the job as far as it can go now, writes where that is, and returns when to look again.
func (r *reconciler) advance(ctx context.Context, pkg *fv1.Package, j *job) (time.Duration, error) {
	if j.attempt != nil {
		result := j.attempt.result.Load()
		if result == nil {
			if !r.fleet.Exists(j.attempt.pod) {
				j.attempt.cancel(errors.New("the builder's pod is gone"))
			}
			return r.writeRunning(ctx, pkg, j)
		}
		if !result.Interrupted {
			return 0, r.finish(ctx, pkg, j, *result)
		}
		willRetry := j.interrupt(result.Err, r.retry)
		if !willRetry {
			return 0, r.finish(ctx, pkg, j, *result)
		}
	}
	if delay := time.Until(j.notBefore); delay > 0 {
		return delay, r.write(ctx, pkg, reportWithLog(fv1.BuildStatusPending, reasonInterrupted, "the build will be repeated: "+j.interruption.Error()))
	}

	if namespace := foreignNamespace(pkg); namespace != "" {
		r.drop(j)
		return 0, r.write(ctx, pkg, reportWithLog(fv1.BuildStatusFailed, reasonForeignEnvironment,
			fmt.Sprintf("the environment must be in the package's namespace, not in %q", namespace)))
	}
	builder, notReady := r.fleet.Find(pkg.Spec.Environment.Name)
	if notReady != nil {
		state := fv1.BuildStatus(fv1.BuildStatusPending)
		if notReady.Reason == builders.ReasonNoBuilder {
			state = fv1.BuildStatusFailed
		}
		return 0, r.write(ctx, pkg, reportWithLog(state, notReady.Reason, notReady.Message))
	}
	limit := r.maxBuilds()
	if !r.tryAcquireSlot(limit) {
		return 0, r.write(ctx, pkg, reportWithLog(fv1.BuildStatusPending, reasonQueued,
			fmt.Sprintf("waiting for another build to end: a namespace runs at most %d at once", limit)))
	}
	return 0, r.begin(ctx, pkg, j, builder)
}

// writeRunning keeps the status of a build under way up to date, and returns when to look again.
func (r *reconciler) writeRunning(ctx context.Context, pkg *fv1.Package, j *job) (time.Duration, error) {
	current := j.attempt
	output := *current.output.Load()
	// The CLI changes the source and then sets the status to pending, to ask for a build. This build of the same
	// generation is the answer, so the status is set back to running.
	fields, changed := running(j.attempts, output).status(pkg)
	if !changed {
		if output == current.written {
			return 0, nil
		}
		if delay := time.Until(current.nextLogWrite); delay > 0 {
			return delay, nil
		}
	}
	current.nextLogWrite = time.Now().Add(logWriteInterval)
	if err := status.Patch(ctx, r.client, pkg, fields); err != nil {
		// The queue repeats the write. The build goes on, whatever becomes of that.
		return 0, err
	}
	current.written = output
	return 0, nil
}

func (r *reconciler) tryAcquireSlot(limit int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.builds >= limit {
		return false
	}
	r.builds++
	return true
}

// begin starts an attempt in the slot that its caller has acquired. The slot is released when the attempt ends.
func (r *reconciler) begin(ctx context.Context, pkg *fv1.Package, j *job, builder builders.Builder) error {
	// Even a write that changes nothing proves that pkg is current.
	fields, _ := running(j.attempts+1, "").status(pkg)
	if err := status.Patch(ctx, r.client, pkg, fields); err != nil {
		// The slot is released only after a delay. Releasing it wakes all jobs, which would repeat a failing write at once.
		delay := r.retry.Backoff.Initial
		if apierrors.IsConflict(err) {
			delay = conflictDelay
		}
		time.AfterFunc(delay, func() { r.tenant.Do(r.releaseSlot) })
		return err
	}

	building, cancel := context.WithCancelCause(r.limiter.Context(r.tenant.Context()))
	current := &attempt{pod: builder.Pod, cancel: cancel}
	current.output.Store(new(""))
	j.attempt = current
	j.attempts++
	request := build.Request{NamespaceUID: r.tenant.UID(), Package: pkg, Environment: builder.Environment, Pod: builder.Pod}
	request.Cache = r.cacheFor(pkg, request.Toolchain())
	request.Progress = func(output string) {
		current.output.Store(&output)
		r.queue.Add(pkg.Name)
	}
	r.tenant.Go(func(context.Context) {
		defer cancel(nil)
		current.result.Store(new(r.runner.Run(building, request)))
		r.releaseSlot()
	})
	return nil
}

func (r *reconciler) releaseSlot() {
	r.mu.Lock()
	r.builds--
	r.mu.Unlock()
	r.wakeJobs()
}

// finish ends the job. It writes the deployment archive first, and then the status that tells others to use it.
func (r *reconciler) finish(ctx context.Context, pkg *fv1.Package, j *job, result build.Result) error {
	if result.Interrupted {
		result.Err = fmt.Errorf("the build was interrupted %d times, last by: %w", j.attempts, result.Err)
	}
	if result.Err == nil {
		updated, err := r.storeDeployment(ctx, pkg, result.Deployment)
		switch {
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
			result.Err = err
		case err != nil:
			return err
		default:
			pkg = updated
			j.generation = updated.Generation
		}
	}
	if err := r.write(ctx, pkg, finished(&result)); err != nil {
		return err
	}
	r.tenant.Logger().V(1).Info("build ended", "package", pkg.Name, "succeeded", result.Err == nil, "took", time.Since(j.since))
	r.drop(j)
	return nil
}

func (r *reconciler) storeDeployment(ctx context.Context, pkg *fv1.Package, deployment fv1.Archive) (*fv1.Package, error) {
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": pkg.ResourceVersion},
		{"op": "add", "path": "/spec/deployment", "value": deployment},
	})
	if err != nil {
		return nil, err
	}
	updated, err := r.client.Patch(ctx, pkg.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return nil, fmt.Errorf("recording the result: %w", err)
	}
	trim(updated)
	return updated, nil
}
