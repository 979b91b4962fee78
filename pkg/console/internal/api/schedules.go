package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

// Schedules serves a tenant's time triggers.
type Schedules struct {
	Reader *views.Reader
	Writer *changes.Writer
}

// Register adds its routes.
func (h Schedules) Register(s *server.Server) {
	const one = "/timetriggers/{name}"
	s.Add(server.Operation{ID: "createTimeTrigger", Method: http.MethodPost, Path: "/timetriggers", Summary: "Call a function on a schedule", Status: http.StatusCreated},
		server.JSON(h.create))
	s.Add(server.Operation{ID: "listFunctionTimeTriggers", Method: http.MethodGet, Path: "/functions/{name}/timetriggers", Summary: "A function's time triggers with their next runs"},
		server.NoInput(func(r *server.Request) ([]views.Schedule, error) {
			return h.Reader.SchedulesOf(r.Context(), r.Tenant, r.Name)
		}))
	s.Add(server.Operation{ID: "getTimeTrigger", Method: http.MethodGet, Path: one, Summary: "A time trigger with its next runs"},
		server.NoInput(func(r *server.Request) (server.Reply[views.Schedule], error) {
			schedule, err := h.Reader.Schedule(r.Context(), r.Tenant, r.Name)
			return server.Reply[views.Schedule]{ETag: schedule.ETag, Body: schedule}, err
		}))
	s.Add(server.Operation{ID: "updateTimeTrigger", Method: http.MethodPut, Path: one, Summary: "Change the fields that are given", Conditional: true},
		server.JSON(h.update))
	s.Add(server.Operation{ID: "deleteTimeTrigger", Method: http.MethodDelete, Path: one, Summary: "Delete a time trigger", Conditional: true},
		server.NoInput(h.delete))
}

// ScheduleReported is what a GET of a time trigger adds to its settings. It is exported for the schema's generator alone.
type ScheduleReported struct {
	Function  string `json:"function,omitempty" doc:"The same as functionName"`
	Namespace any    `json:"namespace,omitempty" readOnly:"true"`
	NextRuns  any    `json:"next_runs,omitempty" readOnly:"true"`
	ETag      any    `json:"etag,omitempty" readOnly:"true"`
	Raw       any    `json:"raw,omitempty" readOnly:"true"`
}

var errTwoFunctions = problem.Invalid("function: it differs from functionName; leave one of the two out")

type newSchedule struct {
	Name         string `json:"name" maxLength:"63" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" patternDescription:"lower-case letters, digits and inner hyphens"`
	FunctionName string `json:"functionName,omitempty" doc:"Required, unless function is given"`
	Cron         string `json:"cron" example:"*/5 * * * *"`
	Method       string `json:"method,omitempty" default:"POST"`
	Subpath      string `json:"subpath,omitempty" default:"/"`
	ScheduleReported
}

func (h Schedules) create(r *server.Request, in newSchedule) (reply server.Reply[views.Schedule], _ error) {
	function := cmp.Or(in.FunctionName, in.Function)
	if function == "" {
		return reply, problem.Invalid("functionName: name the function to call")
	} else if in.Function != "" && in.Function != function {
		return reply, errTwoFunctions
	}
	edit := plan.ScheduleEdit{Function: function, Cron: in.Cron, Method: in.Method, Subpath: in.Subpath}
	trigger, err := h.Writer.CreateSchedule(r.Context(), r.Tenant, in.Name, edit)
	if err != nil {
		return reply, err
	}
	created := views.DescribeSchedule(trigger, time.Now())
	return server.Reply[views.Schedule]{ETag: created.ETag, Body: created}, nil
}

type scheduleChange struct {
	Name         string `json:"name,omitempty" doc:"It cannot be changed"`
	FunctionName string `json:"functionName,omitempty"`
	Cron         string `json:"cron,omitempty"`
	Method       string `json:"method,omitempty"`
	Subpath      string `json:"subpath,omitempty"`
	ScheduleReported
}

type scheduleUpdated struct {
	Updated bool           `json:"updated"`
	Trigger views.Schedule `json:"trigger"`
}

func (h Schedules) update(r *server.Request, in scheduleChange) (reply server.Reply[scheduleUpdated], _ error) {
	if in.Name != "" && in.Name != r.Name {
		return reply, problem.Invalid("name: a time trigger cannot be renamed; create another and delete this one")
	}
	precondition, err := preconditionOf(r)
	if err != nil {
		return reply, err
	}
	function, err := h.editedFunction(r, in)
	if err != nil {
		return reply, err
	}
	edit := plan.ScheduleEdit{Function: function, Cron: in.Cron, Method: in.Method, Subpath: in.Subpath, Precondition: precondition}
	trigger, err := h.Writer.UpdateSchedule(r.Context(), r.Tenant, r.Name, edit)
	if err != nil {
		return reply, err
	}
	updated := views.DescribeSchedule(trigger, time.Now())
	return server.Reply[scheduleUpdated]{ETag: updated.ETag, Body: scheduleUpdated{Updated: true, Trigger: updated}}, nil
}

// editedFunction takes, of two fields that differ, the one that was edited after a GET.
func (h Schedules) editedFunction(r *server.Request, in scheduleChange) (string, error) {
	if in.Function == "" || in.FunctionName == "" || in.Function == in.FunctionName {
		return cmp.Or(in.FunctionName, in.Function), nil
	}
	current, err := h.Reader.Schedule(r.Context(), r.Tenant, r.Name)
	switch {
	case err != nil:
		return "", err
	case in.Function == current.Function:
		return in.FunctionName, nil
	case in.FunctionName == current.Function:
		return in.Function, nil
	default:
		return "", errTwoFunctions
	}
}

type deleted struct {
	Deleted bool   `json:"deleted"`
	Name    string `json:"name"`
}

func (h Schedules) delete(r *server.Request) (deleted, error) {
	precondition, err := preconditionOf(r)
	if err != nil {
		return deleted{}, err
	}
	return deleted{Deleted: true, Name: r.Name}, h.Writer.DeleteSchedule(r.Context(), r.Tenant, r.Name, precondition)
}
