package changes

import (
	"context"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Shift rolls a function back, or splits its calls. A release that is to get calls is first loaded once more. Unlike a
// deploy, a shift does not outlive its request: until its commit, it has changed nothing.
func (w *Writer) Shift(ctx context.Context, t tenants.Tenant, shift plan.Shift) (Result, error) {
	var release objects.Release
	var needsProof bool
	prepared, err := w.write(ctx, t, func(s *plan.Snapshot, now time.Time) (_ plan.Plan, err error) {
		if release, err = shift.Target(s); err != nil {
			return nil, err
		}
		if needsProof = shift.NeedsProof(s, release); needsProof {
			return plan.PrepareShift(s, release, now)
		}
		return plan.CommitShift(s, shift, release, now)
	})
	if err == nil && needsProof {
		shift.Release = release.Number
		prepared, err = w.proveAndShift(ctx, t, shift, candidate{release: release, standIn: prepared.StandInOf(release)})
	}
	if err != nil {
		return Result{}, err
	}
	return w.conclude(ctx, t, shift.Function, Result{Release: release, Snapshot: prepared}), nil
}

func (w *Writer) proveAndShift(ctx context.Context, t tenants.Tenant, shift plan.Shift, c candidate) (*plan.Snapshot, error) {
	proving, cancel := context.WithTimeout(ctx, WaitTimeout)
	defer cancel()
	var ended *verdict
	if c.standIn != nil {
		ended = w.Deploys.prove(proving, t, c)
	}
	switch {
	case ended == nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case ended == nil && proving.Err() != nil:
		return nil, problem.New(http.StatusBadGateway, "release %d was not loaded within %s, so nothing has changed; try again", c.release.Number, WaitTimeout)
	case ended == nil:
		return nil, problem.New(http.StatusConflict, "release %d or its function was deleted while it was being loaded", c.release.Number)
	case ended.refusal != nil:
		return nil, ended.refusal
	}
	return w.write(ctx, t, func(s *plan.Snapshot, now time.Time) (plan.Plan, error) {
		release, err := shift.Target(s)
		if err != nil {
			return nil, err
		}
		return plan.CommitShift(s, shift, release, now)
	})
}
