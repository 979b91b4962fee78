package query

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// maxPoints decides the step of a series.
const maxPoints = 360

// Metrics are a function's calls over time. They count every call, also one that is not listed.
type Metrics struct {
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	StepSeconds int       `json:"step_seconds"`
	Total       Point     `json:"total"`
	Points      []Point   `json:"points" nullable:"false" doc:"One for each step, oldest first"`
}

// Point is the calls that ended in one step. Its percentiles are within 10%, and 0 if no call reached a pod.
type Point struct {
	Time       time.Time `json:"time"`
	Calls      int64     `json:"calls"`
	Errors     int64     `json:"errors" doc:"Replies of 500 or more, and calls that the platform refused or ended"`
	ColdStarts int64     `json:"cold_starts" doc:"Calls that waited for a pod to start"`
	P50        float64   `json:"p50_ms"`
	P95        float64   `json:"p95_ms"`
	P99        float64   `json:"p99_ms"`

	latency records.Histogram
}

// Metrics widens the range to whole steps. The caller must bound it: a range of over a year has a point for each day.
func (t Tenant) Metrics(ctx context.Context, function string, from, to time.Time) (Metrics, error) {
	var step time.Duration
	for _, step = range []time.Duration{time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 6 * time.Hour, 24 * time.Hour} {
		if to.Sub(from) <= maxPoints*step {
			break
		}
	}
	m := Metrics{From: from.Truncate(step).UTC(), To: to.Add(step - 1).Truncate(step).UTC(), StepSeconds: int(step.Seconds()), Points: []Point{}}
	m.Total.Time = m.From
	for at := m.From; at.Before(m.To); at = at.Add(step) {
		m.Points = append(m.Points, Point{Time: at})
	}
	err := t.query(ctx, "SELECT minute, calls, errors, cold_starts, latency FROM metrics WHERE function = @function AND minute >= @from AND minute < @to",
		args{"function": function, "from": m.From, "to": m.To}, func(rows pgx.Rows) error {
			var minute Point
			_, err := pgx.ForEachRow(rows, []any{&minute.Time, &minute.Calls, &minute.Errors, &minute.ColdStarts, (*[]int64)(&minute.latency)}, func() error {
				m.Points[minute.Time.Sub(m.From)/step].add(minute)
				m.Total.add(minute)
				return nil
			})
			return err
		})
	m.Total.setPercentiles()
	for i := range m.Points {
		m.Points[i].setPercentiles()
	}
	return m, err
}

func (p *Point) add(other Point) {
	p.Calls += other.Calls
	p.Errors += other.Errors
	p.ColdStarts += other.ColdStarts
	p.latency.Add(other.latency)
}

func (p *Point) setPercentiles() {
	milliseconds := func(q float64) float64 { return float64(p.latency.Quantile(q).Microseconds()/10) / 100 }
	p.P50 = milliseconds(0.5)
	p.P95 = milliseconds(0.95)
	p.P99 = milliseconds(0.99)
}
