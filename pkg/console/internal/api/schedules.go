package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/recordstore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

// Schedules serves a tenant's time triggers.
type Schedules struct {
	Reader  *views.Reader
	Writer  *changes.Writer
	Records *recordstore.Client
}

// Register adds its routes.
func (h Schedules) Register(s *server.Server) {
	const one = "/timetriggers/{name}"
	s.Add(server.Operation{ID: "createTimeTrigger", Method: http.MethodPost, Path: "/timetriggers", Summary: "Call a function on a schedule", Status: http.StatusCreated, Subject: scheduleInBody},
		server.JSON(h.create))
	s.Add(server.Operation{ID: "listFunctionTimeTriggers", Method: http.MethodGet, Path: "/functions/{name}/timetriggers", Summary: "A function's time triggers with their next and last runs", ReadsRecords: true, Rights: readsRecords},
		server.NoInput(h.list))
	s.Add(server.Operation{ID: "getTimeTrigger", Method: http.MethodGet, Path: one, Summary: "A time trigger with its next and last runs", ReadsRecords: true, Rights: readsRecords},
		server.NoInput(h.get))
	s.Add(server.Operation{ID: "updateTimeTrigger", Method: http.MethodPut, Path: one, Summary: "Change the fields that are given", Conditional: true},
		server.JSON(h.update))
	s.Add(server.Operation{ID: "deleteTimeTrigger", Method: http.MethodDelete, Path: one, Summary: "Delete a time trigger", Conditional: true},
		server.NoInput(h.delete))
}

type scheduleWithRuns struct {
	views.Schedule
	LastRuns      []query.Invocation `json:"last_runs,omitzero" doc:"Its newest 5 invocations, the newest first"`
	LastRunsError string             `json:"last_runs_error,omitempty" doc:"Why last_runs is absent"`
}

func (h Schedules) list(r *server.Request) ([]scheduleWithRuns, error) {
	schedules, err := h.Reader.SchedulesOf(r.Context(), r.Tenant, r.Name)
	if err != nil || len(schedules) == 0 {
		return []scheduleWithRuns{}, err
	}
	return h.withRuns(r, schedules), nil
}

func (h Schedules) get(r *server.Request) (reply server.Reply[scheduleWithRuns], _ error) {
	schedule, err := h.Reader.Schedule(r.Context(), r.Tenant, r.Name)
	if err != nil {
		return reply, err
	}
	return server.Reply[scheduleWithRuns]{ETag: schedule.ETag, Body: h.withRuns(r, []views.Schedule{schedule})[0]}, nil
}

// withRuns takes one or more schedules of one function.
func (h Schedules) withRuns(r *server.Request, schedules []views.Schedule) []scheduleWithRuns {
	var names []string
	for _, schedule := range schedules {
		names = append(names, schedule.Name)
	}
	runs, err := h.Records.LastRuns(r.Context(), r.Tenant.UID, schedules[0].Function, names)
	shown := make([]scheduleWithRuns, len(schedules))
	for i, schedule := range schedules {
		shown[i].Schedule = schedule
		if err != nil {
			shown[i].LastRunsError = err.Error()
		} else {
			shown[i].LastRuns = append([]query.Invocation{}, runs[schedule.Name]...)
		}
	}
	return shown
}

// ScheduleReported is what a GET of a time trigger adds to its settings. It is exported for the schema's generator alone.
type ScheduleReported struct {
	Function      string `json:"function,omitempty" doc:"The same as functionName"`
	Namespace     any    `json:"namespace,omitempty" readOnly:"true"`
	NextRuns      any    `json:"next_runs,omitempty" readOnly:"true"`
	LastRuns      any    `json:"last_runs,omitempty" readOnly:"true"`
	LastRunsError any    `json:"last_runs_error,omitempty" readOnly:"true"`
	ETag          any    `json:"etag,omitempty" readOnly:"true"`
	Raw           any    `json:"raw,omitempty" readOnly:"true"`
}

var errTwoFunctions = problem.Invalid("function: it differs from functionName; leave one of the two out")

type newSchedule struct {
	Name         string `json:"name" maxLength:"63" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" patternDescription:"lower-case letters, digits and inner hyphens"`
	FunctionName string `json:"functionName,omitempty" doc:"Required, unless function is given"`
	Cron         string `json:"cron" example:"*/5 * * * *"`
	Method       string `json:"method,omitempty" default:"POST"`
	Subpath      string `json:"subpath,omitempty" default:"/"`
	InProject
	ScheduleReported
}

func scheduleInBody(r *server.Request) server.Subject {
	var body struct{ Name, FunctionName, Function string }
	// What is not there or is no text stays empty.
	_ = json.Unmarshal(r.Body, &body)
	return server.Subject{Function: cmp.Or(body.FunctionName, body.Function), Object: body.Name}
}

func (h Schedules) create(r *server.Request, in newSchedule) (reply server.Reply[views.Schedule], _ error) {
	function := cmp.Or(in.FunctionName, in.Function)
	r.Subject = server.Subject{Function: function, Object: in.Name}
	if function == "" {
		return reply, problem.Invalid("functionName: name the function to call")
	} else if in.Function != "" && in.Function != function {
		return reply, errTwoFunctions
	}
	edit := plan.ScheduleEdit{Function: function, Cron: in.Cron, Method: in.Method, Subpath: in.Subpath, Project: in.Project}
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
	InProject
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
	current, err := h.Reader.Schedule(r.Context(), r.Tenant, r.Name)
	if err != nil {
		return reply, err
	}
	r.Subject.Function = current.Function
	function, err := editedFunction(current, in)
	if err != nil {
		return reply, err
	}
	edit := plan.ScheduleEdit{Function: function, Cron: in.Cron, Method: in.Method, Subpath: in.Subpath, Project: in.Project, Precondition: precondition}
	trigger, err := h.Writer.UpdateSchedule(r.Context(), r.Tenant, r.Name, edit)
	if err != nil {
		return reply, err
	}
	updated := views.DescribeSchedule(trigger, time.Now())
	r.Subject.Function = updated.Function
	return server.Reply[scheduleUpdated]{ETag: updated.ETag, Body: scheduleUpdated{Updated: true, Trigger: updated}}, nil
}

// editedFunction takes, of two fields that differ, the one that was edited after a GET.
func editedFunction(current views.Schedule, in scheduleChange) (string, error) {
	switch {
	case in.Function == "", in.FunctionName == "", in.Function == in.FunctionName:
		return cmp.Or(in.FunctionName, in.Function), nil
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
	current, err := h.Reader.Schedule(r.Context(), r.Tenant, r.Name)
	if err != nil {
		return deleted{}, err
	}
	r.Subject.Function = current.Function
	return deleted{Deleted: true, Name: r.Name}, h.Writer.DeleteSchedule(r.Context(), r.Tenant, r.Name, precondition)
}
