package api

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

// ScheduleSpec says when and how a time trigger calls its function.
type ScheduleSpec struct {
	Name    string `json:"name"`
	Cron    string `json:"cron"`
	Method  string `json:"method,omitempty"`
	Subpath string `json:"subpath,omitempty"`
}

// Schedule is a time trigger with its runs.
type Schedule struct {
	ScheduleSpec
	Function string      `json:"function"`
	Project  string      `json:"project"`
	NextRuns []time.Time `json:"next_runs"`
	// LastRuns begin with the newest. If they could not be read, LastRunsError says why.
	LastRuns      []Run  `json:"last_runs"`
	LastRunsError string `json:"last_runs_error,omitempty"`
}

// Run is one call by a schedule.
type Run struct {
	ID         string    `json:"id"`
	Time       time.Time `json:"time"`
	Status     int       `json:"status"`
	Reason     string    `json:"reason,omitempty"`
	DurationMS float64   `json:"duration_ms"`
}

// Schedules are the function's, in order of name.
func (c *Client) Schedules(ctx context.Context, function string) ([]Schedule, error) {
	return fetch[[]Schedule](ctx, c, newRequest(http.MethodGet, "functions", function, "timetriggers"))
}

// CreateSchedule makes one that belongs to the project.
func (c *Client) CreateSchedule(ctx context.Context, project, function string, spec ScheduleSpec) error {
	return c.do(ctx, newRequest(http.MethodPost, "timetriggers").withJSON(scheduleBody(project, function, spec)))
}

// UpdateSchedule replaces one.
func (c *Client) UpdateSchedule(ctx context.Context, project, function string, spec ScheduleSpec) error {
	return c.do(ctx, newRequest(http.MethodPut, "timetriggers", spec.Name).withJSON(scheduleBody(project, function, spec)).idempotent())
}

// scheduleBody spells out the defaults, since an update keeps a field that is left out.
func scheduleBody(project, function string, spec ScheduleSpec) map[string]string {
	return map[string]string{
		"name": spec.Name, "project": project, "function": function,
		"cron": spec.Cron, "method": cmp.Or(spec.Method, http.MethodPost), "subpath": cmp.Or(spec.Subpath, "/"),
	}
}

// DeleteSchedule succeeds also if there is none.
func (c *Client) DeleteSchedule(ctx context.Context, name string) error {
	err := c.do(ctx, newRequest(http.MethodDelete, "timetriggers", name).idempotent())
	if StatusOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}
