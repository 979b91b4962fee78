package plan

import (
	"cmp"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
)

// These serials of a trigger are those of no commit.
const (
	// closedSerial says that it has been made private ahead of the commit which asks for that.
	closedSerial = "closed"
	// firstSerial says that it is to follow its Function, which has yet to record an exposure.
	firstSerial = "first"
)

// exposure returns the function's as of its last commit, or as an operator has edited the trigger since. It is empty
// for a function that does not exist, whatever trigger may wait for it.
func (s *Snapshot) exposure(function string) objects.Exposure {
	fn := s.Function(function)
	if fn == nil {
		return objects.Exposure{}
	}
	if wanted, lags := s.triggerLags(fn); lags {
		return wanted.Exposure
	}
	return objects.ExposureOf(s.Trigger(function))
}

// editExposure returns the function's exposure before and after the edit, each with the defaults for what it lacks.
func (s *Snapshot) editExposure(function string, edit objects.Edit) (before, after objects.Exposure) {
	defaultRoute := route.Route(s.Tenant.RoutePrefix() + "/" + function)
	before = objects.Edit{}.Exposure(s.exposure(function), defaultRoute)
	return before, edit.Exposure(before, defaultRoute)
}

// ExposureAfter returns the exposure that a pending release would give its function now.
func (s *Snapshot) ExposureAfter(pending objects.Release) objects.Exposure {
	_, after := s.editExposure(pending.Function, pending.Request.Edit)
	return after
}

// prepareExposure returns what must precede a commit, and the exposure that the commit must record. That is nil if the
// edit leaves it as it is. The Function is nil if it is new.
//
// The trigger follows the commit by a moment, or the commit fails. In neither case may strangers reach code that is not
// meant for them. So a trigger is made private before the commit, and public only after it.
func (s *Snapshot) prepareExposure(fn *fv1.Function, name string, edit objects.Edit, now time.Time) (Plan, *objects.WantedExposure, error) {
	before, after := s.editExposure(name, edit)
	trigger := s.Trigger(name)
	// An operator's function may do without a trigger.
	if fn != nil && after.Equal(before) && (trigger != nil || !edit.Exposes()) {
		return closeTrigger(trigger, before, after), nil, nil
	}
	plan, err := s.claimRoute(name, after)
	if err != nil {
		return nil, nil, err
	}
	if fn == nil {
		wanted := objects.WantedExposure{Exposure: after, Serial: digest.Short(after)}
		return append(plan, s.createFirstTrigger(name, wanted, now)), &wanted, nil
	}
	// A trigger that begins to follow the Function starts at the last commit, whose exposure was meant for another.
	last, _ := objects.WantedExposureOf(fn)
	serial := cmp.Or(last.Serial, firstSerial)
	wanted := objects.WantedExposure{Exposure: after, Serial: digest.Short(after, fn.ResourceVersion)}
	if trigger != nil {
		// An operator's policy may refuse the trigger. After the commit that would be too late, and for good.
		trial := change(HTTPTriggers, trigger, func(trigger *fv1.HTTPTrigger) { objects.Expose(trigger, s.Tenant, wanted) })
		trial.DryRun = true
		plan = append(plan, trial)
	}
	switch {
	case trigger == nil:
		if err := s.checkQuota(HTTPTriggers); err != nil {
			return nil, nil, err
		}
		trigger = objects.NewHTTPTrigger(s.Tenant, name, objects.WantedExposure{Exposure: after, Serial: serial})
		makePrivate(trigger)
		plan = append(plan, createPending(HTTPTriggers, trigger, now))
	case serialOf(trigger) == "":
		plan = append(plan, change(HTTPTriggers, trigger, func(trigger *fv1.HTTPTrigger) {
			objects.Annotate(trigger, objects.ExposureAnnotation, serial)
			if !after.Public {
				makePrivate(trigger)
			}
		}))
	default:
		plan = append(plan, closeTrigger(trigger, before, after)...)
	}
	return plan, &wanted, nil
}

func serialOf(trigger *fv1.HTTPTrigger) string {
	return trigger.Annotations[objects.ExposureAnnotation]
}

func makePrivate(trigger *fv1.HTTPTrigger) {
	objects.Annotate(trigger, annotation.Visibility, "private")
}

// createFirstTrigger takes the room that has been held since the deploy was submitted. A commit that was cut short may
// have left the trigger, with another deploy's exposure and little time to live.
func (s *Snapshot) createFirstTrigger(function string, wanted objects.WantedExposure, now time.Time) Action {
	left := s.Trigger(function)
	if left == nil || left.Name != objects.TriggerName(function) {
		return createPending(HTTPTriggers, objects.NewHTTPTrigger(s.Tenant, function, wanted), now)
	}
	return change(HTTPTriggers, left, func(trigger *fv1.HTTPTrigger) {
		objects.Expose(trigger, s.Tenant, wanted)
		markPending(trigger, now)
	})
}

// closeTrigger is empty unless a function that is to be private is public, or about to be. The trigger may be nil.
func closeTrigger(trigger *fv1.HTTPTrigger, before, after objects.Exposure) Plan {
	if after.Public || !before.Public && !objects.ExposureOf(trigger).Public {
		return nil
	}
	return Plan{change(HTTPTriggers, trigger, func(trigger *fv1.HTTPTrigger) {
		makePrivate(trigger)
		objects.Annotate(trigger, objects.ExposureAnnotation, closedSerial)
	})}
}

// triggerLags reports whether the function's trigger has yet to get what the last commit wanted. One that an
// operator has put in the place of ours has no serial, and stays as it is until the user changes the exposure.
func (s *Snapshot) triggerLags(fn *fv1.Function) (wanted objects.WantedExposure, lags bool) {
	wanted, recorded := objects.WantedExposureOf(fn)
	trigger := s.Trigger(fn.Name)
	return wanted, recorded && trigger != nil && serialOf(trigger) != "" && serialOf(trigger) != wanted.Serial
}

// updateTrigger is empty if the function's trigger shows the last commit. One that was closed for a release stays so
// while that is pending, since a commit that got no answer may yet arrive.
func (s *Snapshot) updateTrigger(fn *fv1.Function) Plan {
	wanted, lags := s.triggerLags(fn)
	if !lags {
		return nil
	}
	trigger := s.Trigger(fn.Name)
	next, pending := Next(s, fn.Name)
	if wanted.Public && serialOf(trigger) == closedSerial && pending && !s.ExposureAfter(next).Public {
		return nil
	}
	return Plan{change(HTTPTriggers, trigger, func(trigger *fv1.HTTPTrigger) { objects.Expose(trigger, s.Tenant, wanted) })}
}
