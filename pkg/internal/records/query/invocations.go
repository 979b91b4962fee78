package query

import (
	"context"
	"time"
)

// InvocationQuery chooses calls of one function.
type InvocationQuery struct {
	Function string
	// Limit must be positive.
	Limit int
	// From and To may be zero. To is exclusive.
	From, To time.Time
	// Failed chooses those with a status of 400 or more, or with a reason.
	Failed               bool
	Trigger, TriggerName string
	Cursor               string
}

// InvocationPage is a part of a function's calls.
type InvocationPage struct {
	Invocations []Invocation `json:"invocations" nullable:"false" doc:"Newest first. Above a rate, calls are counted but not listed"`
	Next        string       `json:"next,omitempty" doc:"The cursor of the next page"`
}

// Invocation is one call.
type Invocation struct {
	ID          string    `json:"id" doc:"Its request ID, which its lines have"`
	Time        time.Time `json:"time"`
	Trigger     string    `json:"trigger" enum:"http,console,schedule,watch,internal"`
	TriggerName string    `json:"trigger_name,omitempty"`
	Method      string    `json:"method"`
	Release     int       `json:"release,omitempty"`
	Status      int       `json:"status"`
	Reason      string    `json:"reason,omitempty" doc:"Why the platform ended it, if it did"`
	DurationMS  float64   `json:"duration_ms"`
	Cold        bool      `json:"cold" doc:"It waited for a pod to start"`
	Seq         int64     `json:"-"`
}

const invocationColumns = "id, time, trigger, trigger_name, method, release, status, reason, duration_ms, cold, seq"

// Invocations returns a page of calls.
func (t Tenant) Invocations(ctx context.Context, q InvocationQuery) (page InvocationPage, err error) {
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return page, err
	}
	from = from.before(q.To)
	var found []Invocation
	err = t.query(ctx, "SELECT "+invocationColumns+` FROM invocations
		WHERE function = @function AND time >= @from AND (time, seq) < (@time, @seq) AND (NOT @failed OR status >= 400 OR reason <> '')
			AND (@trigger = '' OR trigger = @trigger) AND (@name = '' OR trigger_name = @name)
		ORDER BY time DESC, seq DESC LIMIT @limit`,
		args{"function": q.Function, "from": q.From, "time": from.Time, "seq": from.Seq, "failed": q.Failed, "trigger": q.Trigger, "name": q.TriggerName, "limit": q.Limit + 1},
		into(&found))
	page.Invocations, page.Next = paged(found, q.Limit, func(last Invocation) cursor { return cursor{Time: last.Time, Seq: last.Seq} })
	return page, err
}

// LastRuns returns up to so many calls of the function by each of the schedules, newest first.
func (t Tenant) LastRuns(ctx context.Context, function string, schedules []string, limit int) (map[string][]Invocation, error) {
	var found []Invocation
	err := t.query(ctx, `SELECT runs.* FROM unnest(@schedules::text[]) AS schedule, LATERAL (
			SELECT `+invocationColumns+` FROM invocations WHERE function = @function AND trigger = 'schedule' AND trigger_name = schedule
			ORDER BY time DESC, seq DESC LIMIT @limit) AS runs
		ORDER BY time DESC, seq DESC`, args{"function": function, "schedules": schedules, "limit": limit}, into(&found))
	runs := map[string][]Invocation{}
	for _, run := range found {
		runs[run.TriggerName] = append(runs[run.TriggerName], run)
	}
	return runs, err
}
