package query

import (
	"context"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// usageSums are the fields of [records.Usage].
const usageSums = "sum(invocations)::bigint, sum(errors)::bigint, sum(execution_seconds), sum(memory_gib_seconds), max(stored_bytes)"

// History is a tenant's part of the ledger: the hours that begin in the range.
type History struct {
	From      time.Time       `json:"from"`
	To        time.Time       `json:"to"`
	Total     records.Usage   `json:"total"`
	Days      []DayUsage      `json:"days" nullable:"false" doc:"One for each day in UTC, up to today"`
	Functions []FunctionUsage `json:"functions" nullable:"false" doc:"The 1,000 with the most invocations. The one with no name is pools, builders and archives"`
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
	const inRange = " FROM usage WHERE hour >= @from AND hour < @to GROUP BY 1"
	var days []DayUsage
	if err := t.query(ctx, "SELECT to_char(hour AT TIME ZONE 'UTC', 'YYYY-MM-DD'), "+usageSums+inRange, args{"from": from, "to": to}, into(&days)); err != nil {
		return history, err
	}
	used := map[string]records.Usage{}
	for _, day := range days {
		used[day.Day] = day.Usage
		history.Total.Add(day.Usage)
	}
	for day := history.From.Truncate(24 * time.Hour); day.Before(to) && day.Before(time.Now()); day = day.AddDate(0, 0, 1) {
		name := day.Format(time.DateOnly)
		history.Days = append(history.Days, DayUsage{Day: name, Usage: used[name]})
	}
	err := t.query(ctx, "SELECT function, "+usageSums+inRange+" ORDER BY 2 DESC, 1 LIMIT 1000", args{"from": from, "to": to}, into(&history.Functions))
	return history, err
}
