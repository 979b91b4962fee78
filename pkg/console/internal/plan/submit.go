package plan

import (
	"errors"
	"net/http"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// MaxPending bounds a tenant's deploys under way. Each is a Package that no quota counts.
const MaxPending = 32

// ErrWait says that a deploy without new code cannot be planned yet. It is to keep the function's code, and a deploy
// that is under way may replace that.
var ErrWait = errors.New("an earlier deploy is under way")

// Deploy is a request to create or change a function.
type Deploy struct {
	Function, Author, Actor string
	objects.Request
	// Language stands for its Environment. Both may be given if they agree.
	Language string
	// Source holds the edit's code, if it has any. Uninstalled lists the languages for which that names dependencies
	// which it does not hold.
	Source      fv1.Archive
	Uninstalled []string
	// CodeLost says that the storage service lacks the function's present code.
	CodeLost bool
	// Suffix makes the name of a new Package unique.
	Suffix string
}

// Submission is what becomes of a deploy at once.
type Submission struct {
	// Plan creates the pending release. If the deploy needs none, it is the commit, or empty.
	Plan Plan
	// Release is the one that runs what the deploy asks for. A repeat of a deploy gets that one's.
	Release objects.Release
	// UsesSource is false if the function has that code already.
	UsesSource bool
	// Shift, if set, is all that the deploy amounts to: it asks for another share for a release that is on trial.
	Shift *Shift
}

// Submit checks a deploy against the function as it is now, so that what is bound to fail is refused before any build.
func Submit(s *Snapshot, d Deploy, now time.Time) (_ Submission, err error) {
	fn, history, running := s.Function(d.Function), s.History(d.Function), s.running(d.Function)
	last, queued := history.Last(func(r objects.Release) bool { return r.State == objects.Pending })
	if err := checkRequest(d.Function, d.Request, fn, queued); err != nil {
		return Submission{}, err
	}
	if err := checkForeignTriggers(s, d.Function, d.Edit); err != nil {
		return Submission{}, err
	}
	before := running.Spec
	if queued {
		before = last.Spec
	}
	if d.Environment, err = s.chooseEnvironment(d.Language, d.Environment, before.Environment); err != nil {
		return Submission{}, err
	}
	spec := s.edited(d.Edit, before)

	// Code that is sent again to a function which cannot run is stored and built anew, since that may be the cure.
	keepsCode := !queued && running.Package != nil && spec.Digest == running.Digest && spec.Environment == running.Environment &&
		(d.Code == nil || !d.CodeLost && !s.cannotRun(fn))
	// A sender who got no reply sends the same again.
	isRepeat := queued && d.Code != nil && digest.Full(last.Request) == digest.Full(d.Request)
	switch {
	case isRepeat && !last.Repeated:
		last.Repeated = true
		return Submission{Plan: Plan{record(last)}, Release: last}, nil
	case isRepeat:
		return Submission{Release: last}, nil
	case d.Code == nil && queued:
		return Submission{}, ErrWait
	case d.Code == nil && !keepsCode:
		return Submission{}, problem.Invalid("code: send the function's code, or a zip as the file archive of a form")
	case keepsCode && spec.ContentDigest() == running.ContentDigest():
		// The spec is not checked. A function that is over a limit which came later can still be made private.
		plan, err := s.commit(fn, d.Function, d.Edit, func(fn *fv1.Function) {
			if d.Code != nil && d.Traffic == nil {
				// Whoever sends code wants the next call to run it.
				s.giveTraffic(fn, running, allCalls)
			}
		}, now)
		return Submission{Plan: plan, Release: running}, err
	}
	if staged, ok := s.stagedAs(d, spec, history, now); ok && !queued && !d.CodeLost {
		shift := Shift{Function: d.Function, Release: staged.Number, Percent: ptr.Deref(d.Traffic, allCalls), Precondition: d.Precondition}
		return Submission{Release: staged, Shift: &shift}, nil
	}
	if err := s.checkSpec(spec); err != nil {
		return Submission{}, err
	}

	release := objects.Release{
		Function: d.Function, Number: history.NextNumber(fn), CreatedAt: now.UTC().Truncate(time.Second), Author: d.Author, Actor: d.Actor,
		Spec: spec, Request: &d.Request, State: objects.Pending,
	}
	name := naming.DNSLabel(d.Function, "pkg-"+d.Suffix)
	isFirst := fn == nil && !queued
	if isFirst {
		release.Number, name = 1, FirstPackageName(d.Function)
	}
	plan, err := s.makeRoom(release, isFirst)
	if err != nil {
		return Submission{}, err
	}
	creation := Action{Verb: Create, Resource: Packages}
	if keepsCode {
		creation.CodeFrom = running.Package.GetName()
	} else {
		release.Builder = s.builderFor(spec.Environment, d.Uninstalled)
		plan = append(plan, s.createEnvironment(release.Builder, now)...)
	}
	pkg := release.NewPackage(s.Tenant.Name, name, d.Source)
	if fn != nil {
		pkg.OwnerReferences = ownersWith(pkg, fn)
	}
	if built, ok := history.Last(func(r objects.Release) bool { return r.Proved() && r.Builder == release.Builder }); ok && release.Builder != "" {
		objects.Annotate(pkg, wellknown.BuildCacheAnnotation, built.Package.GetName())
	}
	creation.Object, release.Package = pkg, pkg
	return Submission{Plan: append(plan, creation), Release: release, UsesSource: !keepsCode}, nil
}

// cannotRun reports whether the function lacks its Environment, or the executor has found its code unusable.
func (s *Snapshot) cannotRun(fn *fv1.Function) bool {
	ready := meta.FindStatusCondition(fn.Status.Conditions, fv1.FunctionConditionReady)
	failed := ready != nil && ready.ObservedGeneration == fn.Generation &&
		slices.Contains([]reason.Reason{reason.PackageBuildFailed, reason.SpecializationFailed}, reason.Reason(ready.Reason))
	return failed || s.Get(Environments, fn.Spec.Environment.Name) == nil
}

// FirstPackageName is the name of the Package of a function's first release.
func FirstPackageName(function string) string { return function + "-pkg" }

// checkRequest refuses a request that the function's existence or version rules out. With coming, a deploy that is
// under way may yet create it.
func checkRequest(name string, request objects.Request, fn *fv1.Function, coming bool) error {
	switch exists := fn != nil || coming; {
	case request.Mode == objects.CreateOnly && exists:
		return nameTaken(name)
	case request.Mode == objects.UpdateOnly && !exists:
		return problem.Missing("function", name)
	case request.Absent && exists:
		return problem.New(http.StatusPreconditionFailed, "you have a function %q already, which If-None-Match rules out", name)
	case !request.Holds(etagOf(fn)):
		return problem.Stale("function", name)
	case request.Traffic != nil && fn == nil:
		return problem.Invalid("traffic: a function's first release gets all its calls; leave it out")
	default:
		return nil
	}
}

func nameTaken(name string) error {
	return problem.New(http.StatusConflict, "the name %q is taken: update that function, delete it, or choose another name", name)
}

func etagOf(fn *fv1.Function) string {
	if fn == nil {
		return ""
	}
	return objects.FunctionETag(fn)
}

// stagedAs finds the release that the same deploy has put on trial, unless the deploy asks for more than other shares.
func (s *Snapshot) stagedAs(d Deploy, spec objects.Spec, history objects.History, now time.Time) (objects.Release, bool) {
	newest, _ := history.Last(objects.Release.Proved)
	if !newest.Staged || newest.State != objects.Kept || newest.ContentDigest() != spec.ContentDigest() || s.Function(d.Function) == nil {
		return objects.Release{}, false
	}
	before, after := s.editExposure(d.Function, d.Edit)
	expiry := objects.Expiry(s.Function(d.Function))
	return newest, after.Equal(before) && d.Expiry(expiry, now).Equal(expiry)
}

// makeRoom holds the name, the quota and the route for a release until its commit. For a function's first release it
// deletes what is in the way.
func (s *Snapshot) makeRoom(release objects.Release, isFirst bool) (plan Plan, _ error) {
	name, exposure := release.Function, s.ExposureAfter(release)
	if len(s.Pending()) >= MaxPending {
		return nil, problem.New(http.StatusTooManyRequests, "%d of your deploys are under way, which is the limit; wait for some to end", MaxPending)
	}
	if isFirst {
		if s.Get(Functions, name) != nil {
			return nil, nameTaken(name)
		}
		plan = s.deleteConflicting(name, exposure.Route)
		s = s.without(plan)
		if err := s.checkQuota(Functions, Packages, HTTPTriggers); err != nil {
			return nil, err
		}
	}
	lock, err := s.claimRoute(name, exposure)
	if err != nil {
		return nil, err
	}
	return append(plan, lock...), nil
}

// deleteConflicting deletes the unused objects that hold the names or the route which a new function needs, since the
// tenant cannot delete them through the API. It also deletes the orphans that the function would otherwise take for its
// own just before Kubernetes collects them.
func (s *Snapshot) deleteConflicting(name string, chosen route.Route) (plan Plan) {
	for _, p := range s.parts() {
		var conflicts bool
		switch p.resource {
		case Packages:
			conflicts = p.GetName() == FirstPackageName(name) || p.GetLabels()[objects.ReleaseOfLabel] == name
		case HTTPTriggers:
			trigger, _ := p.Object.(*fv1.HTTPTrigger)
			callsOneFunction := trigger.Spec.FunctionReference.Type == fv1.FunctionReferenceTypeFunctionName
			conflicts = callsOneFunction && (trigger.Name == objects.TriggerName(name) || objects.ExposureOf(trigger).Route == chosen)
		case TimeTriggers:
			conflicts = s.orphaned(p) && slices.Contains(p.targets(), name)
		}
		if conflicts && p.unused() && !isForeign(s, p.Object) {
			plan = append(plan, p.delete())
		}
	}
	return plan
}
