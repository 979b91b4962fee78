package query

import (
	"context"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// usageSums are the fields of [records.Usage]. Seconds are rounded to millionths, or a bill would have 0.30000000000000004.
const usageSums = `sum(invocations)::bigint, sum(errors)::bigint,
	round(sum(execution_seconds)::numeric, 6)::float8, round(sum(memory_gib_seconds)::numeric, 6)::float8, max(stored_bytes)`

// History is a tenant's part of the ledger: the hours that begin in the range.
type History struct {
	From      time.Time       `json:"from"`
	To        time.Time       `json:"to"`
	Total     records.Usage   `json:"total"`
	Days      []DayUsage      `json:"days" nullable:"false" doc:"One for each day in UTC, up to today"`
	Functions []FunctionUsage `json:"functions" nullable:"false" doc:"The 1,000 with the most invocations. The one with no name is pools, builders and archives, and * is days that were summed for all functions"`
}

// DayUsage is that of one day.
type DayUsage struct {
	Day string `json:"day" format:"date"`
	records.Usage
}

// FunctionUsage is that of one function.
type FunctionUsage struct {
	Function string `json:"function"`
	records.Usage
}

// History has a row for each day, so the caller must bound the range.
func (t Tenant) History(ctx context.Context, from, to time.Time) (History, error) {
	history := History{From: from.UTC(), To: to.UTC(), Days: []DayUsage{}}
	const (
		inRange = " FROM usage WHERE hour >= @from AND hour < @to"
		date    = "to_char(hour AT TIME ZONE 'UTC', 'YYYY-MM-DD')"
	)
	// ROLLUP adds the total, as the day with no name.
	var days []DayUsage
	err := t.query(ctx, "SELECT coalesce("+date+", ''), "+usageSums+inRange+" GROUP BY ROLLUP ("+date+") HAVING count(*) > 0", args{"from": from, "to": to}, into(&days))
	if err != nil {
		return history, err
	}
	used := map[string]records.Usage{}
	for _, day := range days {
		used[day.Day] = day.Usage
	}
	history.Total = used[""]
	for day := history.From.Truncate(24 * time.Hour); day.Before(to) && day.Before(time.Now()); day = day.AddDate(0, 0, 1) {
		name := day.Format(time.DateOnly)
		history.Days = append(history.Days, DayUsage{Day: name, Usage: used[name]})
	}
	err = t.query(ctx, "SELECT function, "+usageSums+inRange+" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1000", args{"from": from, "to": to}, into(&history.Functions))
	return history, err
}
