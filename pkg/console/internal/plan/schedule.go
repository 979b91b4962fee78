package plan

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// ScheduleEdit sets the fields of a time trigger that are not empty.
type ScheduleEdit struct {
	Function, Cron, Method, Subpath, Project string
	objects.Precondition
}

// CreateSchedule creates a time trigger, which its function owns.
func CreateSchedule(s *Snapshot, name string, edit ScheduleEdit, now time.Time) (Plan, error) {
	spec, err := s.resolveSchedule(fv1.TimeTriggerSpec{}, edit, now)
	if err != nil {
		return nil, err
	}
	if s.Get(TimeTriggers, name) != nil {
		return nil, problem.New(http.StatusConflict, "the name %q is taken: update that time trigger, delete it, or choose another name", name)
	}
	if err := s.checkQuota(TimeTriggers); err != nil {
		return nil, err
	}
	trigger := objects.TimeTrigger(s.Tenant.Name, name, spec)
	trigger.OwnerReferences = ownersWith(trigger, s.Function(spec.Name))
	objects.Annotate(trigger, objects.ProjectAnnotation, edit.Project)
	return Plan{create(TimeTriggers, trigger)}, nil
}

// UpdateSchedule changes a time trigger. If it gets another function, the same write gives it that owner,
// unless an operator made it.
func UpdateSchedule(s *Snapshot, name string, edit ScheduleEdit, now time.Time) (Plan, error) {
	trigger, err := s.schedule(name, edit.Precondition)
	if err != nil {
		return nil, err
	}
	spec, err := s.resolveSchedule(trigger.Spec, edit, now)
	if err != nil {
		return nil, err
	}
	metadata := fields{}
	if wellknown.MadeByConsole(trigger) {
		metadata["ownerReferences"] = ownersWith(trigger, s.Function(spec.Name))
	}
	if edit.Project != "" {
		metadata["annotations"] = fields{objects.ProjectAnnotation: edit.Project}
	}
	changes := fields{"functionref": spec.FunctionReference, "cron": spec.Cron, "method": spec.Method, "subpath": spec.Subpath}
	return Plan{patch(TimeTriggers, trigger, metadata, changes)}, nil
}

// DeleteSchedule deletes a time trigger.
func DeleteSchedule(s *Snapshot, name string, precondition objects.Precondition) (Plan, error) {
	trigger, err := s.schedule(name, precondition)
	if err != nil {
		return nil, err
	}
	return Plan{remove(TimeTriggers, trigger)}, nil
}

func (s *Snapshot) schedule(name string, precondition objects.Precondition) (*fv1.TimeTrigger, error) {
	trigger, exists := s.Get(TimeTriggers, name).(*fv1.TimeTrigger)
	switch {
	case !exists:
		return nil, problem.Missing("time trigger", name)
	case !precondition.Holds(objects.ScheduleETag(trigger)):
		return nil, problem.Stale("time trigger", name)
	default:
		return trigger, nil
	}
}

// resolveSchedule is [editSchedule] for a function that must exist.
func (s *Snapshot) resolveSchedule(stored fv1.TimeTriggerSpec, edit ScheduleEdit, now time.Time) (fv1.TimeTriggerSpec, error) {
	spec, err := editSchedule(stored, edit, now)
	if err == nil && s.Function(spec.Name) == nil {
		return spec, problem.Missing("function", spec.Name)
	}
	return spec, err
}

// editSchedule refuses what the timer or the webhook would.
func editSchedule(stored fv1.TimeTriggerSpec, edit ScheduleEdit, now time.Time) (fv1.TimeTriggerSpec, error) {
	spec := fv1.TimeTriggerSpec{
		FunctionReference: objects.Reference(cmp.Or(edit.Function, stored.Name)),
		Cron:              strings.TrimSpace(cmp.Or(edit.Cron, stored.Cron)),
		Method:            strings.ToUpper(cmp.Or(edit.Method, stored.Method, http.MethodPost)),
		Subpath:           cmp.Or(edit.Subpath, stored.Subpath, "/"),
	}
	var err error
	if spec.Cron == stored.Cron {
		// A stored schedule keeps its meaning, even if a new one like it would be refused.
		_, err = cronspec.Parse(spec.Cron, now)
	} else {
		err = cronspec.Check(spec.Cron)
	}
	if err != nil {
		return spec, problem.Invalid("cron: %.300s", err)
	}
	if _, err := invoke.NewRoute(spec.FunctionReference, spec.Method, spec.Subpath); err != nil {
		return spec, problem.Invalid("%.300s", err)
	}
	return spec, nil
}
