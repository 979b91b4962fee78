package plan

import (
	"errors"
	"net/http"
	"reflect"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// Forecast is what a deploy would do.
type Forecast struct {
	// Before is zero for a function that does not exist.
	Before, After FunctionState
	// NeedsCode says that the deploy must bring its code: that differs, or cannot run as it is stored, or does not get all calls.
	NeedsCode bool
	// Writes is false if the deploy would change nothing.
	Writes bool
	// Foreign says that the people of a labelled namespace have made the function themselves.
	Foreign   bool
	Schedules []ScheduleChange
}

// FunctionState is all that a deploy sets.
type FunctionState struct {
	objects.Spec
	objects.Exposure
	Expiry  time.Time
	Project string
}

// WantedSchedule is a time trigger that a project gives a function.
type WantedSchedule struct{ Name, Cron, Method, Subpath string }

// ScheduleChange is one write of a time trigger. Its verb is Create, Update or Delete.
type ScheduleChange struct {
	Name string
	Verb Verb
}

// Preview refuses what [Submit] would. The deploy has the digest of its code, and no source.
func Preview(s *Snapshot, d Deploy, schedules []WantedSchedule, now time.Time) (f Forecast, _ error) {
	submission, err := Submit(s, d, now)
	if err != nil {
		return f, err
	}
	fn := s.Function(d.Function)
	if fn != nil {
		f.Before = FunctionState{Spec: s.running(d.Function).Spec, Exposure: s.exposure(d.Function), Expiry: objects.Expiry(fn), Project: objects.ProjectOf(fn)}
		f.Foreign = isForeign(s, fn) && objects.LastRelease(fn) == 0
	}
	f.After = FunctionState{Spec: submission.Release.Spec, Expiry: d.Expiry(f.Before.Expiry, now), Project: d.ProjectAfter(f.Before.Project)}
	_, f.After.Exposure = s.editExposure(d.Function, d.Edit)
	_, queued := Next(s, d.Function)
	f.NeedsCode = submission.UsesSource || queued || submission.Shift != nil || objects.SplitOf(fn).Percent > 0
	f.Writes = f.NeedsCode || len(submission.Plan) > 0
	f.Schedules, err = s.convergeSchedules(d.Function, f.After.Project, schedules, now)
	return f, err
}

// convergeSchedules deletes only what a project's file has made, which may be one that described the function earlier. A
// time trigger from the web page was never in a file, so its absence there says nothing.
func (s *Snapshot) convergeSchedules(function, project string, wanted []WantedSchedule, now time.Time) (changes []ScheduleChange, _ error) {
	for _, trigger := range list[*fv1.TimeTrigger](s, TimeTriggers) {
		listed := slices.ContainsFunc(wanted, func(w WantedSchedule) bool { return w.Name == trigger.Name })
		if !listed && trigger.Spec.Name == function && project != "" && objects.ProjectOf(trigger) != "" {
			changes = append(changes, ScheduleChange{trigger.Name, Delete})
		}
	}
	for _, w := range wanted {
		verb, err := s.convergeSchedule(function, project, w, now)
		if refusal, ok := errors.AsType[*problem.Problem](err); ok {
			return nil, problem.New(refusal.Status, "schedules.%s: %s", w.Name, refusal.Message)
		}
		if verb != "" {
			changes = append(changes, ScheduleChange{w.Name, verb})
		}
	}
	return changes, nil
}

// convergeSchedule returns no verb for one that is as wanted. Its errors are problems.
func (s *Snapshot) convergeSchedule(function, project string, w WantedSchedule, now time.Time) (Verb, error) {
	trigger, exists := s.Get(TimeTriggers, w.Name).(*fv1.TimeTrigger)
	var stored fv1.TimeTriggerSpec
	if exists {
		stored.Cron = trigger.Spec.Cron
	}
	spec, err := editSchedule(stored, ScheduleEdit{Function: function, Cron: w.Cron, Method: w.Method, Subpath: w.Subpath}, now)
	switch {
	case err != nil:
		return "", err
	case !exists:
		return Create, nil
	case trigger.Spec.Name != function:
		return "", problem.New(http.StatusConflict, "a time trigger of that name calls the function %s; delete it, or choose another name", trigger.Spec.Name)
	case !reflect.DeepEqual(spec, trigger.Spec) || objects.ProjectOf(trigger) != project:
		return Update, nil
	default:
		return "", nil
	}
}
