package changes

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/pkg/console/internal/codestore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

const (
	// WaitTimeout is how long a request waits for its release.
	WaitTimeout = 60 * time.Second
	// smallSource is the size up to which code is stored before it is known to be needed.
	smallSource = 32 << 10
)

var errNeedsSource = errors.New("the source has not been stored")

// Deploy is a [plan.Deploy] whose code has yet to be stored.
type Deploy struct {
	plan.Deploy
	// Content is nil if the edit has no code.
	Content *io.SectionReader
	// NoWait asks for an answer as soon as the release has been submitted.
	NoWait bool
}

// Result is how a deploy, a rollback or a split has ended, or how far a deploy has come.
type Result struct {
	// Release is pending if the deploy goes on.
	Release objects.Release
	// Snapshot holds the function. It was read after the change, unless the warning says that this failed.
	Snapshot *plan.Snapshot
	// Created says that there was no such function before.
	Created bool
	// Warning is set if the routers have not confirmed the change.
	Warning string

	// shift is that of a [plan.Submission].
	shift *plan.Shift
	// endWait is set if the release was pending when it was submitted. See [outcomes.await].
	endWait func(told bool)
}

// Deploy creates or changes a function. Unless the result is pending, the next call finds the change. If the release
// is refused while its only sender waits, nothing is left of it.
func (w *Writer) Deploy(ctx context.Context, t tenants.Tenant, d Deploy) (Result, error) {
	d.Suffix = rand.String(6)
	timeout := w.Clock.NewTimer(WaitTimeout)
	defer timeout.Stop()
	result, err := w.submitInTurn(ctx, t, d, timeout.C())
	if result.endWait != nil {
		defer func() { result.endWait(result.Release.State != objects.Pending) }()
	}
	if err != nil {
		return Result{}, err
	}
	if result.shift != nil {
		return w.Shift(ctx, t, *result.shift)
	}
	if result.Release.State == objects.Pending && !d.NoWait {
		// If the sender has left, the deploy goes on like one that is answered with 202.
		if result.Release, err = w.await(ctx, t, result.Release, timeout.C()); errors.Is(err, errCancelled) {
			return Result{}, err
		}
	}
	switch release := result.Release; release.State {
	case objects.Pending:
		return result, nil
	case objects.Failed:
		if !release.Repeated {
			w.discard(ctx, t, release)
		}
		return Result{}, problem.New(release.Failure.Status, "%s", release.Failure.Message)
	default:
		return w.conclude(ctx, t, d.Function, result), nil
	}
}

// submitInTurn stores the code, outside the lock and only once a plan has shown that it is needed, and submits the deploy.
func (w *Writer) submitInTurn(ctx context.Context, t tenants.Tenant, d Deploy, timeout <-chan time.Time) (result Result, err error) {
	if d.Content != nil && d.Content.Size() <= smallSource {
		err = errNeedsSource
	}
	for {
		switch {
		case errors.Is(err, errNeedsSource):
			if d.Source, err = w.Code.Put(ctx, t.Name, d.Content, d.Content.Size()); err != nil {
				return Result{}, err
			}
		case errors.Is(err, plan.ErrWait):
			earlier, err := w.await(ctx, t, result.Release, timeout)
			if err == nil && earlier.State == objects.Pending {
				return Result{}, problem.New(http.StatusConflict, "release %d is still under way, and this change must build on its outcome; "+
					"try again later, or cancel it with DELETE /functions/%s/releases/%[1]d", earlier.Number, d.Function)
			} else if err != nil && !errors.Is(err, errCancelled) {
				return Result{}, err
			}
		}
		result, err = w.submit(ctx, t, d.Deploy)
		if !errors.Is(err, errNeedsSource) && !errors.Is(err, plan.ErrWait) {
			return result, err
		}
	}
}

// submit makes one attempt. With [plan.ErrWait], the result has the release to wait for.
func (w *Writer) submit(ctx context.Context, t tenants.Tenant, d plan.Deploy) (result Result, err error) {
	var first *candidate
	var mayUseSource bool
	var failed *session
	err = w.withLock(ctx, t, func(ctx context.Context, s *session) error {
		earlier, busy := plan.Next(s.snapshot, d.Function)
		result = Result{Release: earlier, Snapshot: s.snapshot, Created: !busy && s.snapshot.Function(d.Function) == nil}
		submission, err := plan.Submit(s.snapshot, d, s.now())
		if err == nil && d.Code != nil && !submission.UsesSource && w.hasLostCode(ctx, s.snapshot.Function(d.Function)) {
			d.CodeLost = true
			submission, err = plan.Submit(s.snapshot, d, s.now())
		}
		if err != nil {
			return err
		} else if submission.UsesSource && d.Source.IsEmpty() {
			return errNeedsSource
		}
		mayUseSource = submission.UsesSource
		result.Release, result.shift = submission.Release, submission.Shift
		if err := s.commit(ctx, submission.Plan); err != nil {
			failed = s
			return problem.OrMissing(err, "function", d.Function)
		}
		if result.Release.State != objects.Pending {
			return s.apply(ctx, plan.FollowCommit(s.snapshot, d.Function))
		}
		result.Release.Package = s.snapshot.Get(plan.Packages, result.Release.Package.GetName())
		result.endWait = w.outcomes.await(result.Release)
		// The deploy has been accepted. If this fails, the driver tries again.
		first, _ = s.advance(ctx, d.Function, nil)
		return nil
	})
	if failed != nil && failed.commitInDoubt && result.Release.State == objects.Pending {
		// If the release was stored without an answer, it will take effect, and its sender must not hear otherwise.
		if stored := failed.snapshot.Get(plan.Packages, result.Release.Package.GetName()); stored != nil {
			result.Release.Package, result.Snapshot, err = stored, failed.snapshot, nil
		}
	}
	if !mayUseSource || failed != nil && !failed.commitInDoubt {
		w.setAside(ctx, t, d.Source)
	}
	if err == nil && result.Release.State == objects.Pending {
		w.Deploys.drive(t, d.Function, first)
	}
	return result, err
}

// hasLostCode reports whether the storage service says that it lacks the function's archives. Its user is then told to
// deploy again, and must not hear that the function has that code already.
func (w *Writer) hasLostCode(ctx context.Context, fn *fv1.Function) bool {
	if fn == nil {
		return false
	}
	pkg, err := w.Store.Package(ctx, fn.Namespace, objects.PackageOf(fn))
	return err == nil && errors.Is(w.Code.CheckArchives(ctx, pkg), codestore.ErrNoArchive)
}

var errCancelled = problem.New(http.StatusConflict, "the deploy was cancelled: its release or its function has been deleted")

// await returns the release once it has ended, or else as it is at the timeout.
func (w *Writer) await(ctx context.Context, t tenants.Tenant, release objects.Release, timeout <-chan time.Time) (objects.Release, error) {
	for {
		stepped := w.Deploys.nextStep(t, release.Function)
		// A read that fails is no failure of the deploy, which goes on.
		if pkg, err := w.Deploys.reread(ctx, release); err == nil && pkg == nil {
			return release, errCancelled
		} else if err == nil {
			if current, _ := objects.ReleaseOf(pkg); current.Proved() || current.Failure != nil {
				return current, nil
			}
		}
		select {
		case <-stepped:
		case <-time.After(followInterval):
		case <-timeout:
			return release, nil
		case <-ctx.Done():
			return release, ctx.Err()
		}
	}
}

// discard deletes a failed release whose sender is about to hear why. If that fails, it goes like any other.
func (w *Writer) discard(ctx context.Context, t tenants.Tenant, release objects.Release) {
	_, _ = w.write(ctx, t, func(s *plan.Snapshot, _ time.Time) (plan.Plan, error) {
		if stored := s.Get(plan.Packages, release.Package.GetName()); stored == nil || stored.GetUID() != release.Package.GetUID() {
			return nil, nil
		}
		return plan.DeleteRelease(s, release.Function, release.Number)
	})
}
