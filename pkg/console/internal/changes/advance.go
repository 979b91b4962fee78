package changes

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// advance acts on the verdict, if there is one and its release is still pending, and starts the function's next release.
// It returns that one, or nil if none is pending. After an error, it may be called again with the same verdict.
func (s *session) advance(ctx context.Context, function string, ended *verdict) (*candidate, error) {
	for {
		release, pending := plan.Next(s.snapshot, function)
		if !pending {
			return nil, nil
		}
		standIn := s.snapshot.StandInOf(release)
		judged := ended != nil && standIn != nil && standIn.UID == ended.standIn.UID
		var err error
		switch {
		case !judged:
			err = s.carryOut(ctx, plan.Start, release)
		case ended.refusal != nil:
			err = ended.refusal
		default:
			err = s.carryOut(ctx, plan.Commit, release)
		}

		switch {
		case isFinal(err):
			cause := problem.Of(problem.OrMissing(err, "function", function))
			if cause.Cause != nil {
				s.log.Error(cause.Cause, "a deploy has failed", "namespace", s.snapshot.Tenant.Name, "function", function)
			}
			err = s.apply(ctx, plan.Plan{plan.Fail(release, cause, s.now())})
		case err == nil && judged:
			err = s.apply(ctx, plan.FollowCommit(s.snapshot, function))
		case err == nil:
			release, _ = plan.Next(s.snapshot, function)
			return &candidate{release: release, standIn: s.snapshot.StandInOf(release)}, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *session) carryOut(ctx context.Context, planner func(*plan.Snapshot, objects.Release, time.Time) (plan.Plan, error), release objects.Release) error {
	writes, err := planner(s.snapshot, release, s.now())
	if err != nil {
		return err
	}
	return s.commit(ctx, writes)
}

// isFinal reports whether another attempt would end the same way. A Function that exists already may be the work of
// an earlier attempt which got no answer.
func isFinal(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered && apierrors.IsAlreadyExists(err) {
		return status.ErrStatus.Details == nil || status.ErrStatus.Details.Kind != string(plan.Functions)
	}
	_, planned := errors.AsType[*problem.Problem](err)
	return planned || refused(err)
}
