package plan

import (
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
)

const (
	// standInLinger is how long a stand-in outlives its use. If the function is called meanwhile, it takes the pod in
	// which its release was proved. Otherwise that pod goes, and takes no more of the quota.
	standInLinger = 15 * time.Second
	// maxLingering bounds those stand-ins in a tenant that deploys many functions at once.
	maxLingering = 8
	// ProofTimeout is how long a release that has been built may take to be loaded.
	ProofTimeout = 3 * time.Minute

	// servedAnnotation marks a stand-in that has had a share of the calls. Deleting it ends its pods, so it first waits
	// for as long as a call may take.
	servedAnnotation = "fission-console/served"
)

// standIns leaves out those that a labelled tenant has made for its own ends.
func (s *Snapshot) standIns() []*fv1.Function {
	return slices.DeleteFunc(list[*fv1.Function](s, Functions), func(fn *fv1.Function) bool { return !objects.IsStandIn(fn) || isForeign(s, fn) })
}

// StandInOf returns the release's stand-in, or nil.
func (s *Snapshot) StandInOf(release objects.Release) *fv1.Function {
	for _, standIn := range group[*fv1.Function](s, Functions, release.Package.GetName()) {
		// A later Package may have the name of one that was deleted. A restore drops the owner.
		foreign := len(standIn.OwnerReferences) > 0 && standIn.OwnerReferences[0].UID != release.Package.GetUID()
		if standIn.Labels[annotation.StandInLabel] == naming.LabelValue(release.Function) && !foreign {
			return standIn
		}
	}
	return nil
}

// releaseOf returns the function that a stand-in is for, or nil, and the release that it runs.
func (s *Snapshot) releaseOf(standIn *fv1.Function) (fn *fv1.Function, release objects.Release, exists bool) {
	function := standIn.Labels[annotation.StandInLabel]
	// The label has only the beginning of a long name.
	if record := s.stored[Packages][objects.PackageOf(standIn)].record; record != nil {
		function = record.Function
	}
	release, exists = s.History(function).Last(func(r objects.Release) bool { return s.StandInOf(r) == standIn })
	return s.Function(function), release, exists
}

func (s *Snapshot) createStandIn(release objects.Release, now time.Time) Plan {
	standIn := objects.NewStandIn(s.Function(release.Function), release, s.Languages)
	if release.Proved() {
		standIn.Labels[pendingLabel] = labelTime(now.Add(ProofTimeout))
	}
	return append(s.createEnvironment(standIn.Spec.Environment.Name, now), create(Functions, standIn))
}

func served(standIn *fv1.Function) bool { return standIn.Annotations[servedAnnotation] != "" }

// lingerUntil is when a stand-in that is needed no longer can go.
func lingerUntil(standIn *fv1.Function, now time.Time) time.Time {
	if served(standIn) {
		now = now.Add(fnspec.CallLimit(standIn))
	}
	return now.Add(standInLinger)
}

// cleanUpStandIns keeps those of pending releases and of splits. Any other gets a time, at which it is deleted.
func (s *Snapshot) cleanUpStandIns(now time.Time) (plan Plan) {
	var lingering []*fv1.Function
	for _, standIn := range s.standIns() {
		fn, release, exists := s.releaseOf(standIn)
		until := pendingUntil(standIn)
		if len(standIn.OwnerReferences) == 0 {
			// It has been restored, perhaps before the Function whose split names it.
			if fn == nil && (!exists || release.Proved()) {
				continue
			}
			if exists {
				plan = append(plan, patch(Functions, standIn, fields{"ownerReferences": release.AsOwner()}, nil))
			}
		}
		switch {
		case objects.SplitOf(fn).StandIn == standIn.Name:
			if !until.IsZero() || !served(standIn) {
				plan = append(plan, patch(Functions, standIn, fields{"labels": fields{pendingLabel: nil}, "annotations": fields{servedAnnotation: "true"}}, nil))
			}
		case release.State == objects.Pending:
		case !exists, release.State == objects.Failed, hasPassed(until, now):
			plan = append(plan, remove(Functions, standIn))
		case until.IsZero():
			plan = append(plan, setLabel(Functions, standIn, pendingLabel, labelTime(lingerUntil(standIn, now))))
		case !served(standIn):
			lingering = append(lingering, standIn)
		}
	}
	slices.SortStableFunc(lingering, func(a, b *fv1.Function) int { return pendingUntil(b).Compare(pendingUntil(a)) })
	for _, standIn := range lingering[min(len(lingering), maxLingering):] {
		plan = append(plan, remove(Functions, standIn))
	}
	return plan
}
