package plan

import (
	"net/http"
	"strconv"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// resumeDelay is how often the leader looks at a tenant with a deploy under way, in case its replica has died.
const resumeDelay = 15 * time.Second

// errChangedMeanwhile ends a deploy that would undo what was done to its function with kubectl, or by a console of an
// earlier version, neither of which waits for its turn.
var errChangedMeanwhile = problem.New(http.StatusConflict, "the function was changed in another way while this deploy was under way; deploy again")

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
		code := release.Code
		if release.Spec, err = s.resolve(release.Request.Edit, s.running(release.Function).Spec); err != nil {
			return nil, err
		}
		if release.Code != code {
			// It has a copy of code that the function no longer runs.
			return nil, errChangedMeanwhile
		}
		release.StartedAt = now.UTC()
		release.Previous = s.running(release.Function).Number
		release.Staged = release.Request.Traffic != nil
		plan = Plan{record(release)}
	}
	if s.StandInOf(release) == nil {
		if release.Builder != objects.SizedEnvironment(release.Environment, release.Memory) {
			plan = append(plan, s.createEnvironment(release.Builder, now)...)
		}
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
	if s.edited(request.Edit, s.running(release.Function).Spec).ContentDigest() != release.ContentDigest() {
		return nil, errChangedMeanwhile
	}
	plan, err := s.commit(fn, release.Function, request.Edit, func(fn *fv1.Function) {
		s.giveTraffic(fn, release, ptr.Deref(request.Traffic, allCalls))
		objects.Annotate(fn, objects.LastReleaseAnnotation, strconv.Itoa(release.Number))
	}, now)
	if err != nil {
		return nil, err
	}
	return append(s.keepReplaced(fn), plan...), nil
}

// Fail ends a pending release, with the problem that its deploy is answered with.
func Fail(release objects.Release, cause *problem.Problem, now time.Time) Action {
	release.State = objects.Failed
	release.Failure = &objects.Failure{Status: cause.Status, Message: cause.Message, At: now.UTC()}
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
		objects.Annotate(fn, objects.ProjectAnnotation, edit.ProjectAfter(objects.ProjectOf(fn)))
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
		labels := release.Package.GetLabels()
		lags := labels[objects.ReleaseOfLabel] == naming.LabelValue(function) && labels[objects.StateLabel] != string(release.State)
		if lags || wellknown.MadeByConsole(release.Package) && s.mayAdopt(release.Package) {
			release.Request, release.StartedAt, release.Failure = nil, time.Time{}, nil
			plan = append(plan, record(release))
		}
	}
	return plan
}

// keepReplaced makes a release of the Package that an operator has given the function, before a commit replaces it.
func (s *Snapshot) keepReplaced(fn *fv1.Function) Plan {
	if fn == nil {
		return nil
	}
	if running := s.running(fn.Name); running.Package != nil && s.mayAdopt(running.Package) {
		return Plan{record(running)}
	}
	return nil
}

// mayAdopt reports whether a Package may become a release of the function that runs it. It may not if it is a release
// already or foreign, or if another function runs it too.
func (s *Snapshot) mayAdopt(pkg metav1.Object) bool {
	return pkg.GetLabels()[objects.ReleaseOfLabel] == "" && !isForeign(s, pkg) && len(s.runners(pkg.GetName())) == 1
}
