package plan

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
)

// MaxCleanupRounds is how often [Cleanup] must be called until nothing is left to do: an expired Function leaves its
// parts to the second round, its releases leave their stand-ins to the third, and those an Environment to the fourth.
const MaxCleanupRounds = 4

// Cleanup finishes what commits have begun, removes what never got its commit, and deletes the functions that have
// expired. The package's documentation has its rules. Its plans are carried out in order, and one that fails stops no other.
func Cleanup(s *Snapshot, now time.Time) []Plan {
	var plans []Plan
	for _, fn := range s.Functions() {
		plans = append(plans, FollowCommit(s, fn.Name))
	}
	for _, p := range s.parts() {
		switch {
		case !p.unused() && p.unsettled():
			plans = append(plans, Plan{p.settle()})
		case s.orphaned(p), p.unused() && hasPassed(pendingUntil(p), now):
			plans = append(plans, Plan{p.delete()})
		}
	}
	for _, action := range slices.Concat(s.cleanUpStandIns(now), s.cleanUpReleases(now), s.cleanUpRouteLocks()) {
		plans = append(plans, Plan{action})
	}
	plans = append(plans, s.deleteExpired(now)...)
	return slices.DeleteFunc(plans, func(plan Plan) bool { return len(plan) == 0 })
}

// NextCleanup returns when the leader will next have work without any further change, or the zero time for never. It
// leaves out what is due already and could not be deleted, which would otherwise be retried without a delay.
func NextCleanup(s *Snapshot, now time.Time) (next time.Time) {
	consider := func(at time.Time) {
		if at.After(now) {
			next = earliest(next, at)
		}
	}
	for _, fn := range list[*fv1.Function](s, Functions) {
		consider(objects.Expiry(fn))
		consider(pendingUntil(fn))
	}
	for _, p := range s.parts() {
		consider(pendingUntil(p))
	}
	for _, release := range s.labelled(objects.Failed) {
		consider(release.Failure.At.Add(failedLifetime))
	}
	if len(s.Pending()) > 0 {
		consider(now.Add(resumeDelay))
	}
	return next
}

// Undo takes back a plan that has failed, so that the user need not wait for its pending parts to run out. The
// snapshot must have been read after the failure.
//
// commitInDoubt says that the commit was sent and got no answer. The API server may then store it at any time within
// the next seconds, and a Function whose parts had been deleted meanwhile would be broken. So they are left to [Cleanup].
func Undo(s *Snapshot, failed Plan, commitInDoubt bool) Plan {
	if commitInDoubt {
		return nil
	}
	var undo Plan
	for _, p := range s.parts() {
		created := slices.ContainsFunc(failed, func(a Action) bool {
			return a.Verb == Create && a.Resource == p.resource && a.Object.GetName() == p.GetName()
		})
		if created && p.pending() && p.unused() {
			undo = append(undo, p.delete())
		}
	}
	return undo
}

// hasPassed takes the zero time for never.
func hasPassed(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
