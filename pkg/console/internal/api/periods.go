package api

import (
	"cmp"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/recordstore"
)

// Period is a part of a query. It is exported, like BillingPeriod, for the schema's generator alone.
type Period struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero" doc:"Exclusive"`
}

// check allows either end to be left out.
func (p Period) check() error {
	if !p.To.IsZero() && !p.From.Before(p.To) {
		return problem.Invalid("from: it must be before to, which is exclusive")
	}
	return nil
}

// checkLength is for a period that has both ends, which the reply repeats.
func (p Period) checkLength(most time.Duration) error {
	switch {
	case p.From.Year() < 1970, p.To.Year() < 1970, p.To.Year() > 9000:
		return problem.Invalid("from, to: each must be in the years 1970 to 9000")
	case p.To.Sub(p.From) > most:
		return problem.Invalid("from, to: they are more than the limit of %d days apart", most/day)
	default:
		return p.check()
	}
}

// BillingPeriod is a [Period] that also takes dates.
type BillingPeriod struct {
	From string `json:"from,omitempty" maxLength:"64" example:"2027-01-01" doc:"A time, or a date in UTC. By default the beginning of the month"`
	To   string `json:"to,omitempty" maxLength:"64" example:"2027-02-01" doc:"Exclusive. By default the end of this month"`
}

// parse takes an end that is left out from this month or, if that would leave nothing, from the other end's.
func (b BillingPeriod) parse(now time.Time) (Period, error) {
	from, fromErr := parseTimeOrDate("from", b.From)
	to, toErr := parseTimeOrDate("to", b.To)
	if b.To == "" {
		to = recordstore.StartOfMonth(now).AddDate(0, 1, 0)
		if !from.Before(to) {
			to = recordstore.StartOfMonth(from).AddDate(0, 1, 0)
		}
	}
	if b.From == "" {
		from = recordstore.StartOfMonth(now)
		if !from.Before(to) {
			from = recordstore.StartOfMonth(to.Add(-1))
		}
	}
	return Period{From: from, To: to}, cmp.Or(fromErr, toErr)
}

// parseTimeOrDate is zero for an empty text.
func parseTimeOrDate(field, text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil || text == "" {
			return at, nil
		}
	}
	return time.Time{}, problem.Invalid("%s: write a date such as 2027-01-31, or a time such as 2027-01-31T12:00:00Z", field)
}
