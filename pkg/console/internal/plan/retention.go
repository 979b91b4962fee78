package plan

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// keptReleases is how many proved releases a function keeps, besides any older one that has calls.
	keptReleases = 10
	// A tenant's last maxFailed failed releases stay for failedLifetime, for whoever did not wait for their end.
	maxFailed      = 10
	failedLifetime = 24 * time.Hour
	// deployTimeout ends a deploy whose builder never comes. It is longer than the default limit of a build.
	deployTimeout = 45 * time.Minute
)

// DeleteRelease drops a release that has no calls. That cancels one which is under way.
func DeleteRelease(s *Snapshot, function string, number int) (Plan, error) {
	history := s.History(function)
	release, found := history.Numbered(number)
	switch {
	case !found:
		return nil, MissingRelease(function, number)
	case s.Share(release) > 0:
		return nil, problem.New(http.StatusConflict, "release %d has calls; roll back, or end the split, first", number)
	case s.mayHaveCalls(release):
		return nil, problem.New(http.StatusConflict, "release %d may still have calls under way; try again after the function's timeout", number)
	default:
		return dropReleases(history, objects.History{release}), nil
	}
}

// mayHaveCalls reports whether a release runs for a split, or has until a moment ago, or is another function's code.
func (s *Snapshot) mayHaveCalls(release objects.Release) bool {
	standIn := s.StandInOf(release)
	return standIn != nil && served(standIn) || s.Share(release) > 0 || len(s.runners(release.Package.GetName())) > 0
}

// dropReleases deletes some releases of a history.
func dropReleases(history, dropped objects.History) (plan Plan) {
	for _, release := range dropped {
		_, shared := history.Last(func(other objects.Release) bool {
			_, goesToo := dropped.Numbered(other.Number)
			return !goesToo && other.Digest == release.Digest
		})
		plan = append(plan, Action{Verb: Delete, Resource: Packages, Object: release.Package, FreesCode: !shared})
	}
	return plan
}

// cleanUpReleases drops the oldest releases, and ends the deploys that have taken too long.
func (s *Snapshot) cleanUpReleases(now time.Time) (plan Plan) {
	for _, fn := range s.Functions() {
		history := s.History(fn.Name)
		proved := history.In(objects.Current, objects.Kept)
		surplus := proved[:max(0, len(proved)-keptReleases)]
		plan = append(plan, dropReleases(history, slices.DeleteFunc(surplus, func(release objects.Release) bool {
			// A rollback may be proving it.
			standIn := s.StandInOf(release)
			return s.mayHaveCalls(release) || standIn != nil && pendingUntil(standIn).After(now.Add(2*standInLinger))
		}))...)
	}
	failed := s.labelled(objects.Failed)
	// By the time of the failure, or a long build's would be dropped before its sender had read it.
	slices.SortStableFunc(failed, func(a, b objects.Release) int { return cmp.Or(b.Failure.At.Compare(a.Failure.At), b.Number-a.Number) })
	for i, release := range failed {
		if (i >= maxFailed || hasPassed(release.Failure.At.Add(failedLifetime), now)) && !s.mayHaveCalls(release) {
			plan = append(plan, dropReleases(s.History(release.Function), objects.History{release})...)
		}
	}
	for _, release := range s.Pending() {
		if !release.StartedAt.IsZero() && hasPassed(release.StartedAt.Add(deployTimeout), now) {
			plan = append(plan, Fail(release, problem.New(http.StatusBadGateway, "the release was not built and loaded within the limit of %s", deployTimeout), now))
		}
	}
	return plan
}
