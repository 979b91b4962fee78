package plan

import (
	"net/http"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const allCalls = 100

// Shift moves a function's calls among the releases that it has: a rollback, or a split.
type Shift struct {
	Function string
	// Release is 0 for the one before the current one.
	Release int
	// Percent of the calls go to it, and the rest to the current release. With 100 it becomes the current one.
	Percent int
	objects.Precondition
}

// Target returns the release that a shift is about.
func (shift Shift) Target(s *Snapshot) (objects.Release, error) {
	fn, history := s.Function(shift.Function), s.History(shift.Function)
	if err := checkRequest(shift.Function, objects.Request{Mode: objects.UpdateOnly, Precondition: shift.Precondition}, fn, false); err != nil {
		return objects.Release{}, err
	}
	release, found := history.Numbered(shift.Release)
	if shift.Release == 0 {
		release, found = s.releaseBefore(history, s.running(fn.Name))
	}
	switch {
	case !found && shift.Release == 0:
		return release, problem.New(http.StatusConflict, "the function has no release before its current one")
	case !found:
		return release, MissingRelease(shift.Function, shift.Release)
	case !release.Proved():
		return release, problem.New(http.StatusConflict, "release %d is %s; only one that has been built and loaded can take calls", release.Number, release.State)
	case release.State == objects.Current && shift.Percent < allCalls:
		return release, problem.Invalid("release: %d is the current one, and gets the calls that no other does; name the other, or give 100 percent", release.Number)
	default:
		return release, nil
	}
}

// releaseBefore returns the one that had the calls before the latest deploy got any. That is not always the next lower
// number, which may be a release that was rolled back, or one that never got past a small share.
func (s *Snapshot) releaseBefore(history objects.History, current objects.Release) (objects.Release, bool) {
	if _, trial := history.Last(func(r objects.Release) bool { return r.Number > current.Number && s.Share(r) > 0 }); trial && current.Number > 0 {
		return current, true
	}
	if previous, kept := history.Numbered(current.Previous); kept && previous.Proved() {
		return previous, true
	}
	return history.Last(func(r objects.Release) bool { return r.Proved() && (r.Number < current.Number || current.Number == 0) })
}

// MissingRelease reads the same whether or not another tenant has such a release.
func MissingRelease(function string, number int) error {
	return problem.New(http.StatusNotFound, "you have no release %d of a function %.80q; the last %d are kept", number, function, keptReleases)
}

// NeedsProof reports whether the shift sends calls to a release that has none. It did load once, but its secrets and its
// runtime may have changed since.
func (shift Shift) NeedsProof(s *Snapshot, release objects.Release) bool {
	return shift.Percent > 0 && release.State != objects.Current && s.Share(release) == 0
}

// PrepareShift gives a release a stand-in for as long as its proof may take.
func PrepareShift(s *Snapshot, release objects.Release, now time.Time) (Plan, error) {
	if err := s.checkKept(release); err != nil {
		return nil, err
	}
	if standIn := s.StandInOf(release); standIn != nil {
		until := later(pendingUntil(standIn), now.Add(ProofTimeout))
		return Plan{setLabel(Functions, standIn, pendingLabel, labelTime(until))}, nil
	}
	return s.createStandIn(release, now), nil
}

func (s *Snapshot) checkKept(release objects.Release) error {
	if err := s.checkSpec(release.Spec); err != nil {
		return problem.New(http.StatusConflict, "release %d cannot run any more: %v", release.Number, err)
	}
	return nil
}

// CommitShift is for a release that has been proved, or that needs no proof. A rollback also ends the deploys under way:
// whoever goes back in a hurry does not want one of them to land a moment later.
func CommitShift(s *Snapshot, shift Shift, release objects.Release, now time.Time) (plan Plan, _ error) {
	fn, standIn := s.Function(shift.Function), s.StandInOf(release)
	if shift.NeedsProof(s, release) {
		if standIn == nil {
			return nil, problem.New(http.StatusConflict, "another change came in between; try again")
		}
		// A release that is being proved does not keep its secrets from being deleted.
		if err := s.checkKept(release); err != nil {
			return nil, err
		}
	}
	if shift.Percent == 0 && s.Share(release) == 0 {
		return nil, nil
	}
	if shift.Percent == allCalls {
		for _, pending := range s.History(fn.Name).In(objects.Pending) {
			plan = append(plan, Fail(pending, problem.New(http.StatusConflict, "the deploy was cancelled by a rollback to release %d", release.Number), now))
		}
	}
	if shift.Percent == allCalls && release.State != objects.Current {
		plan = append(plan, s.keepReplaced(fn)...)
		plan = append(plan, setLabel(Functions, standIn, pendingLabel, labelTime(lingerUntil(standIn, now))))
	}
	return append(plan, changeFunction(fn, func(fn *fv1.Function) { s.giveTraffic(fn, release, shift.Percent) }, now)...), nil
}

// giveTraffic edits the Function so that the release, which has a stand-in unless it is the current one, gets that
// percentage of the calls.
func (s *Snapshot) giveTraffic(fn *fv1.Function, release objects.Release, percent int) {
	standIn := s.StandInOf(release)
	var split objects.Split
	switch {
	case release.State == objects.Current:
	case percent == allCalls:
		objects.Run(fn, release, s.Languages)
		objects.Annotate(fn, wellknown.TakeOverAnnotation, string(standIn.UID))
	case percent > 0:
		split = objects.Split{StandIn: standIn.Name, Percent: percent}
	case release.State == objects.Pending:
		// A deploy that asks for no calls takes none from others.
		split = objects.SplitOf(fn)
	}
	objects.Annotate(fn, wellknown.SplitAnnotation, split.String())
}

// Share returns the percentage of its function's calls that a release gets.
func (s *Snapshot) Share(release objects.Release) int {
	split := objects.SplitOf(s.Function(release.Function))
	standIn, exists := s.Get(Functions, split.StandIn).(*fv1.Function)
	switch {
	case release.State == objects.Current && !exists:
		return allCalls
	case release.State == objects.Current:
		return allCalls - split.Percent
	case exists && objects.PackageOf(standIn) == release.Package.GetName():
		return split.Percent
	default:
		return 0
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
