package plan

import (
	"slices"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// resumeDelay is how often the leader looks at a tenant with a deploy under way, in case its replica has died.
const resumeDelay = 15 * time.Second

// Next returns the function's release whose turn it is. Deploys take effect in the order in which they were submitted.
func Next(s *Snapshot, function string) (objects.Release, bool) {
	pending := s.History(function).In(objects.Pending)
	if len(pending) == 0 {
		return objects.Release{}, false
	}
	return pending[0], true
}

// Start settles what a release runs, now that the deploys before it have ended, and gives it a stand-in. The plan is
// empty if that has been done. An error is the reason for [Fail].
func Start(s *Snapshot, release objects.Release, now time.Time) (plan Plan, err error) {
	fn := s.Function(release.Function)
	if err := checkRequest(release.Function, *release.Request, fn, false); err != nil {
		return nil, err
	}
	if release.StartedAt.IsZero() {
		var before objects.Spec
		if fn != nil {
			before = s.History(fn.Name).Running(fn, s.Languages).Spec
		}
		if release.Spec, err = s.resolve(release.Request.Edit, before); err != nil {
			return nil, err
		}
		release.StartedAt = now.UTC()
		plan = Plan{record(release)}
	}
	if s.StandInOf(release) == nil {
		plan = append(plan, s.createStandIn(release, now)...)
	}
	return plan, nil
}

// Commit makes a release that has been proved the current one, or gives it the share of the calls that its deploy
// asked for. An error is the reason for [Fail].
func Commit(s *Snapshot, release objects.Release, now time.Time) (Plan, error) {
	fn, request := s.Function(release.Function), release.Request
	if err := checkRequest(release.Function, *request, fn, false); err != nil {
		return nil, err
	}
	plan, err := s.commit(fn, release.Function, request.Edit, func(fn *fv1.Function) {
		s.giveTraffic(fn, release, ptr.Deref(request.Traffic, allCalls))
		objects.Annotate(fn, objects.LastReleaseAnnotation, strconv.Itoa(release.Number))
	}, now)
	return append(s.keepReplaced(fn), plan...), err
}

// Fail ends a pending release, with the problem that its deploy is answered with.
func Fail(release objects.Release, cause *problem.Problem) Action {
	release.State = objects.Failed
	release.Failure = &objects.Failure{Status: cause.Status, Message: cause.Message}
	release.Request = nil
	return record(release)
}

// record writes a release's state and record into its Package.
func record(release objects.Release) Action {
	labels, annotations := release.Marks()
	return patch(Packages, release.Package, fields{"labels": labels, "annotations": annotations}, nil)
}

// commit writes the Function, which is nil if it is new, with the edit's exposure and expiry and whatever run does to it.
// The plan is empty if all that changes nothing.
func (s *Snapshot) commit(fn *fv1.Function, name string, edit objects.Edit, run func(*fv1.Function), now time.Time) (Plan, error) {
	plan, wanted, err := s.prepareExposure(fn, name, edit, now)
	if err != nil {
		return nil, err
	}
	apply := func(fn *fv1.Function) {
		run(fn)
		if wanted != nil {
			objects.Annotate(fn, objects.ExposureAnnotation, wanted.String())
		}
		var expires string
		if at := edit.Expiry(objects.Expiry(fn), now); !at.IsZero() {
			expires = at.Format(time.RFC3339)
		}
		objects.Annotate(fn, objects.ExpiresAnnotation, expires)
	}
	if fn == nil {
		fn = objects.NewFunction(s.Tenant.Name, name)
		apply(fn)
		return append(plan, create(Functions, fn)), nil
	}
	return append(plan, changeFunction(fn, apply, now)...), nil
}

// changeFunction is empty if the edit changes nothing.
func changeFunction(fn *fv1.Function, edit func(*fv1.Function), now time.Time) Plan {
	edited := fn.DeepCopy()
	edit(edited)
	if digest.Full(edited) == digest.Full(fn) {
		return nil
	}
	return Plan{change(Functions, fn, func(fn *fv1.Function) {
		*fn = *edited
		objects.Annotate(fn, objects.UpdatedAnnotation, now.UTC().Format(time.RFC3339))
	})}
}

// FollowCommit brings a function's trigger, and then its releases' labels, in line with the Function. A deploy is
// answered once its release's label says that it has ended, so by then the trigger is right too.
func FollowCommit(s *Snapshot, function string) Plan {
	fn := s.Function(function)
	if fn == nil {
		return nil
	}
	plan := s.updateTrigger(fn)
	for _, release := range s.History(function) {
		label, recorded := release.Package.GetLabels()[objects.StateLabel]
		if recorded && label != string(release.State) || !recorded && wellknown.MadeByConsole(release.Package) && s.runsAlone(fn) {
			release.Request, release.StartedAt = nil, time.Time{}
			plan = append(plan, record(release))
		}
	}
	return plan
}

// keepReplaced makes a release of the Package that an operator has given the function, before a commit replaces it.
// One that another function uses too stays the operator's.
func (s *Snapshot) keepReplaced(fn *fv1.Function) Plan {
	if fn == nil || !s.runsAlone(fn) {
		return nil
	}
	running := s.History(fn.Name).Running(fn, s.Languages)
	if running.Package == nil || running.Package.GetLabels()[objects.StateLabel] != "" {
		return nil
	}
	return Plan{record(running)}
}

// runsAlone reports whether no other function has the function's Package.
func (s *Snapshot) runsAlone(fn *fv1.Function) bool {
	return !slices.ContainsFunc(s.Functions(), func(other *fv1.Function) bool {
		return other != fn && objects.PackageOf(other) == objects.PackageOf(fn)
	})
}
