package functions

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
)

const (
	scheduleKind = "time trigger"
	runsShown    = 3
)

// Schedule is a time trigger as its author sees it.
type Schedule struct {
	Name      string      `json:"name"`
	Namespace string      `json:"namespace"`
	Cron      string      `json:"cron"`
	Method    string      `json:"method"`
	Subpath   string      `json:"subpath"`
	Function  string      `json:"function"`
	NextRuns  []time.Time `json:"next_runs" nullable:"false"`
	Raw       any         `json:"raw" doc:"The TimeTrigger object"`
}

// ScheduleEdit sets the fields that are not empty.
type ScheduleEdit struct {
	Function, Cron, Method, Subpath string
}

func describeSchedule(trigger *fv1.TimeTrigger) Schedule {
	spec := trigger.Spec
	s := Schedule{
		Name: trigger.Name, Namespace: trigger.Namespace, Cron: spec.Cron, Method: cmp.Or(spec.Method, http.MethodPost),
		Subpath: cmp.Or(spec.Subpath, "/"), Function: spec.Name, NextRuns: []time.Time{}, Raw: raw(trigger.DeepCopy(), "TimeTrigger"),
	}
	if schedule, err := cronspec.Parse(spec.Cron, trigger.CreationTimestamp.Time); err == nil {
		for at := schedule.Next(time.Now().UTC()); !at.IsZero() && len(s.NextRuns) < runsShown; at = schedule.Next(at) {
			s.NextRuns = append(s.NextRuns, at.UTC())
		}
	}
	return s
}

// edited refuses what the timer or the webhook would.
func (c *change) edited(spec fv1.TimeTriggerSpec, edit ScheduleEdit) (fv1.TimeTriggerSpec, error) {
	stored := spec.Cron
	spec = fv1.TimeTriggerSpec{
		FunctionReference: named(cmp.Or(edit.Function, spec.Name)),
		Cron:              strings.TrimSpace(cmp.Or(edit.Cron, spec.Cron)),
		Method:            strings.ToUpper(cmp.Or(edit.Method, spec.Method, http.MethodPost)),
		Subpath:           cmp.Or(edit.Subpath, spec.Subpath, "/"),
	}
	var err error
	if spec.Cron == stored {
		_, err = cronspec.Parse(spec.Cron, time.Now())
	} else {
		err = cronspec.Check(spec.Cron)
	}
	if err != nil {
		return spec, problem.Invalid("cron: %.300s", err)
	}
	if c.functions[spec.Name] == nil {
		return spec, problem.Missing("function", spec.Name)
	}
	if _, err := invoke.NewRoute(spec.FunctionReference, spec.Method, spec.Subpath); err != nil {
		return spec, problem.Invalid("%.300s", err)
	}
	return spec, nil
}

// CreateSchedule makes a time trigger for a function that exists.
func (s *Store) CreateSchedule(ctx context.Context, t *tenants.Tenant, name string, edit ScheduleEdit) (made Schedule, err error) {
	err = s.change(ctx, t, func(ctx context.Context, c *change) error {
		spec, err := c.edited(fv1.TimeTriggerSpec{}, edit)
		if err != nil {
			return err
		}
		if c.schedules[name] != nil {
			return problem.New(http.StatusConflict, "the name %q is taken: update that time trigger, delete it, or choose another name", name)
		}
		if err := c.checkRoom(ctx, scheduleCount); err != nil {
			return err
		}
		if err := create(ctx, c, c.fission.TimeTriggers(t.Name), c.schedules, &fv1.TimeTrigger{ObjectMeta: c.meta(name), Spec: spec}); err != nil {
			return err
		}
		made = describeSchedule(c.schedules[name])
		return nil
	})
	return made, err
}

// Schedule reads a time trigger.
func (s *Store) Schedule(ctx context.Context, t *tenants.Tenant, name string) (Schedule, error) {
	trigger, err := s.fission.TimeTriggers(t.Name).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Schedule{}, orMissing(err, scheduleKind, name)
	}
	return describeSchedule(trigger), nil
}

// SchedulesOf reads a function's time triggers, in order of name.
func (s *Store) SchedulesOf(ctx context.Context, t *tenants.Tenant, function string) ([]Schedule, error) {
	if _, err := s.fission.Functions(t.Name).Get(ctx, function, metav1.GetOptions{}); err != nil {
		return nil, orMissing(err, "function", function)
	}
	triggers, err := s.fission.TimeTriggers(t.Name).List(ctx, metav1.ListOptions{})
	schedules := []Schedule{}
	for i := range triggers.Items {
		if trigger := &triggers.Items[i]; trigger.Spec.Name == function {
			schedules = append(schedules, describeSchedule(trigger))
		}
	}
	return schedules, err
}

// UpdateSchedule changes a time trigger.
func (s *Store) UpdateSchedule(ctx context.Context, t *tenants.Tenant, name string, edit ScheduleEdit) (updated Schedule, err error) {
	err = s.change(ctx, t, func(ctx context.Context, c *change) error {
		if c.schedules[name] == nil {
			return problem.Missing(scheduleKind, name)
		}
		spec, err := c.edited(c.schedules[name].Spec, edit)
		if err != nil {
			return err
		}
		// A patch, since the timer may write the status meanwhile.
		patch, err := json.Marshal([]fields{{"op": "replace", "path": "/spec", "value": spec}})
		if err != nil {
			return err
		}
		trigger, err := c.fission.TimeTriggers(t.Name).Patch(ctx, name, types.JSONPatchType, patch, metav1.PatchOptions{})
		if err != nil {
			return orMissing(err, scheduleKind, name)
		}
		c.schedules[name], updated = trigger, describeSchedule(trigger)
		return nil
	})
	return updated, err
}

// DeleteSchedule deletes a time trigger.
func (s *Store) DeleteSchedule(ctx context.Context, t *tenants.Tenant, name string) error {
	return s.change(ctx, t, func(ctx context.Context, c *change) error {
		if c.schedules[name] == nil {
			return problem.Missing(scheduleKind, name)
		}
		return managed.Delete(ctx, c.fission.TimeTriggers(t.Name), c.schedules[name])
	})
}
