package api

import (
	"cmp"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

func (s *server) scheduleRoutes() {
	const one = "/timetriggers/{name}"
	s.add(operation{id: "createTimeTrigger", method: http.MethodPost, path: "/timetriggers", summary: "Call a function on a schedule", status: http.StatusCreated},
		withBody(jsonBody, s.createSchedule))
	s.add(operation{id: "listFunctionTimeTriggers", method: http.MethodGet, path: "/functions/{name}/timetriggers", summary: "A function's time triggers with their next runs"},
		bare(func(r *request) ([]functions.Schedule, error) { return s.Store.SchedulesOf(r.ctx, r.tenant, r.name) }))
	s.add(operation{id: "getTimeTrigger", method: http.MethodGet, path: one, summary: "A time trigger with its next runs"},
		bare(func(r *request) (functions.Schedule, error) { return s.Store.Schedule(r.ctx, r.tenant, r.name) }))
	s.add(operation{id: "updateTimeTrigger", method: http.MethodPut, path: one, summary: "Change the fields that are given"},
		withBody(jsonBody, s.updateSchedule))
	s.add(operation{id: "deleteTimeTrigger", method: http.MethodDelete, path: one, summary: "Delete a time trigger"},
		bare(s.deleteSchedule))
}

// ScheduleReported is what a GET of a time trigger adds to its settings. It is exported for the schema's generator alone.
type ScheduleReported struct {
	Function  string `json:"function,omitempty" doc:"The same as functionName"`
	Namespace any    `json:"namespace,omitempty" readOnly:"true"`
	NextRuns  any    `json:"next_runs,omitempty" readOnly:"true"`
	Raw       any    `json:"raw,omitempty" readOnly:"true"`
}

func twoFunctions() error {
	return problem.Invalid("function: it differs from functionName; leave one of the two out")
}

type newSchedule struct {
	Name         string `json:"name" maxLength:"63" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" patternDescription:"lower-case letters, digits and inner hyphens"`
	FunctionName string `json:"functionName,omitempty" doc:"Required, unless function is given"`
	Cron         string `json:"cron" example:"*/5 * * * *"`
	Method       string `json:"method,omitempty" default:"POST"`
	Subpath      string `json:"subpath,omitempty" default:"/"`
	ScheduleReported
}

func (s *server) createSchedule(r *request, in newSchedule) (functions.Schedule, error) {
	function := cmp.Or(in.FunctionName, in.Function)
	if function == "" {
		return functions.Schedule{}, problem.Invalid("functionName: name the function to call")
	} else if in.Function != "" && in.Function != function {
		return functions.Schedule{}, twoFunctions()
	}
	edit := functions.ScheduleEdit{Function: function, Cron: in.Cron, Method: in.Method, Subpath: in.Subpath}
	return s.Store.CreateSchedule(r.ctx, r.tenant, in.Name, edit)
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
	Updated bool               `json:"updated"`
	Trigger functions.Schedule `json:"trigger"`
}

func (s *server) updateSchedule(r *request, in scheduleChange) (scheduleUpdated, error) {
	if in.Name != "" && in.Name != r.name {
		return scheduleUpdated{}, problem.Invalid("name: a time trigger cannot be renamed; create another and delete this one")
	}
	function, err := s.editedFunction(r, in)
	if err != nil {
		return scheduleUpdated{}, err
	}
	edit := functions.ScheduleEdit{Function: function, Cron: in.Cron, Method: in.Method, Subpath: in.Subpath}
	updated, err := s.Store.UpdateSchedule(r.ctx, r.tenant, r.name, edit)
	return scheduleUpdated{Updated: true, Trigger: updated}, err
}

// editedFunction takes, of two fields that differ, the one that was edited after a GET.
func (s *server) editedFunction(r *request, in scheduleChange) (string, error) {
	if in.Function == "" || in.FunctionName == "" || in.Function == in.FunctionName {
		return cmp.Or(in.FunctionName, in.Function), nil
	}
	current, err := s.Store.Schedule(r.ctx, r.tenant, r.name)
	switch {
	case err != nil:
		return "", err
	case in.Function == current.Function:
		return in.FunctionName, nil
	case in.FunctionName == current.Function:
		return in.Function, nil
	default:
		return "", twoFunctions()
	}
}

type scheduleDeleted struct {
	Deleted bool   `json:"deleted"`
	Name    string `json:"name"`
}

func (s *server) deleteSchedule(r *request) (scheduleDeleted, error) {
	return scheduleDeleted{Deleted: true, Name: r.name}, s.Store.DeleteSchedule(r.ctx, r.tenant, r.name)
}
