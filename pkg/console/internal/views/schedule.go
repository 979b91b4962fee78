package views

import (
	"cmp"
	"context"
	"net/http"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
)

const runsShown = 3

// Schedule is a time trigger as its author sees it.
type Schedule struct {
	Name      string      `json:"name"`
	Namespace string      `json:"namespace"`
	Cron      string      `json:"cron"`
	Method    string      `json:"method"`
	Subpath   string      `json:"subpath"`
	Function  string      `json:"function"`
	Project   string      `json:"project" doc:"Empty unless a project's file has made it"`
	NextRuns  []time.Time `json:"next_runs" nullable:"false"`
	ETag      string      `json:"etag" doc:"For If-Match"`
	Raw       any         `json:"raw" doc:"The TimeTrigger object"`
}

// DescribeSchedule shows the runs after now.
func DescribeSchedule(trigger *fv1.TimeTrigger, now time.Time) Schedule {
	spec := trigger.Spec
	s := Schedule{
		Name: trigger.Name, Namespace: trigger.Namespace, Cron: spec.Cron, Method: cmp.Or(spec.Method, http.MethodPost),
		Subpath: cmp.Or(spec.Subpath, "/"), Function: spec.Name, Project: objects.ProjectOf(trigger), NextRuns: []time.Time{},
		ETag: objects.ScheduleETag(trigger), Raw: raw(trigger.DeepCopy(), "TimeTrigger"),
	}
	if schedule, err := cronspec.Parse(spec.Cron, trigger.CreationTimestamp.Time); err == nil {
		for at := schedule.Next(now.UTC()); !at.IsZero() && len(s.NextRuns) < runsShown; at = schedule.Next(at) {
			s.NextRuns = append(s.NextRuns, at.UTC())
		}
	}
	return s
}

// Schedule reads a time trigger.
func (r *Reader) Schedule(ctx context.Context, t tenants.Tenant, name string) (Schedule, error) {
	trigger, err := r.fission.TimeTriggers(t.Name).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Schedule{}, problem.OrMissing(err, "time trigger", name)
	}
	return DescribeSchedule(trigger, time.Now()), nil
}

// SchedulesOf reads a function's time triggers, in order of name.
func (r *Reader) SchedulesOf(ctx context.Context, t tenants.Tenant, function string) ([]Schedule, error) {
	if _, err := r.function(ctx, t, function); err != nil {
		return nil, err
	}
	triggers, err := r.store.List(ctx, t.Name, plan.TimeTriggers, "")
	schedules := []Schedule{}
	for _, object := range triggers {
		if trigger, ok := object.(*fv1.TimeTrigger); ok && trigger.Spec.Name == function {
			schedules = append(schedules, DescribeSchedule(trigger, time.Now()))
		}
	}
	return schedules, err
}
