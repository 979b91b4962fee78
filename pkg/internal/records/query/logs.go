package query

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

const (
	// MaxScan is how many lines one request looks at, so that a search that finds nothing still takes a bounded time.
	MaxScan = 50_000
	// MaxPageBytes of text end a page early.
	MaxPageBytes = 1 << 20
)

// LogQuery chooses lines of one function.
type LogQuery struct {
	Function string
	// Limit must be positive.
	Limit int
	// After and Before are exclusive, and may be zero.
	After, Before time.Time
	// Search is a part of the text, in any case.
	Search string
	// Level is the name of the least severe one, or empty.
	Level      string
	Invocation string
	// Cursor is a page's Earlier or Newer. Without one, the page has the last lines.
	Cursor string
}

// LogPage is a part of a log.
type LogPage struct {
	Lines      []LogLine `json:"lines" nullable:"false" doc:"Oldest first"`
	Earlier    string    `json:"earlier,omitempty" doc:"The cursor of the page before this one. It is absent at the beginning of the log"`
	SearchedTo time.Time `json:"searched_to,omitzero" doc:"How far back this request has looked, if it stopped before the page was full"`
	Newer      string    `json:"newer" doc:"The cursor of the lines that arrive after this page was read"`
	// More says that Newer has lines to look at already.
	More bool `json:"-"`
}

// LogLine is one line that a function printed, or that the platform wrote about it.
type LogLine struct {
	ID         string    `json:"id" doc:"Unique among the tenant's lines"`
	Time       time.Time `json:"time"`
	Pod        string    `json:"pod"`
	Text       string    `json:"text"`
	Level      string    `json:"level" enum:"debug,info,warning,error"`
	Invocation string    `json:"invocation,omitempty"`
	Source     string    `json:"source" enum:"function,platform"`

	seq int64
}

const (
	lineColumns = "seq, time, pod, text, level, invocation, platform"
	lineFilter  = "level >= @level AND (@search = '' OR strpos(lower(text), lower(@search)) > 0)"
)

// Logs returns a page of lines.
func (t Tenant) Logs(ctx context.Context, q LogQuery) (LogPage, error) {
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return LogPage{}, err
	}
	// Rows are committed in the order of their numbers. So all up to this one can be read from now on, and a page that
	// leaves out those after it misses none and repeats none of the next.
	var last int64
	if err := t.query(ctx, "SELECT last_seq FROM tenants", args{}, scan(&last)); err != nil {
		return LogPage{}, err
	}
	level, _ := records.LevelNamed(q.Level)
	with := args{"function": q.Function, "after": q.After, "search": q.Search, "level": int16(level), "invocation": q.Invocation, "limit": q.Limit + 1}
	if from.Newer {
		return t.newerLines(ctx, q, with, min(from.Seq, last), last)
	}
	return t.earlierLines(ctx, q, with, from.before(q.Before), last)
}

func (t Tenant) earlierLines(ctx context.Context, q LogQuery, with args, before cursor, last int64) (LogPage, error) {
	with["time"] = before.Time
	with["seq"] = before.Seq
	with["last"] = last
	with["scan"] = MaxScan
	ofFunction := "function = @function"
	if q.Invocation != "" {
		ofFunction += " AND invocation = @invocation"
	}
	const newestFirst = " ORDER BY time DESC, seq DESC "
	candidates := " FROM logs WHERE " + ofFunction + " AND time > @after AND (time, seq) < (@time, @seq) AND seq + 0 <= @last" + newestFirst

	page := LogPage{Newer: cursor{Newer: true, Seq: last}.String()}
	var full bool
	err := t.query(ctx, "SELECT "+lineColumns+" FROM (SELECT "+lineColumns+candidates+"LIMIT @scan) AS lines WHERE "+lineFilter+newestFirst+"LIMIT @limit",
		with, readLines(q.Limit, &page.Lines, &full))
	slices.Reverse(page.Lines)
	switch {
	case err != nil:
	case full:
		page.Earlier = cursor{Time: page.Lines[0].Time, Seq: page.Lines[0].seq}.String()
	case q.Search != "" || q.Level != "":
		var end cursor
		err = t.query(ctx, "SELECT time, seq"+candidates+"OFFSET @scan - 1 LIMIT 1", with, scan(&end.Time, &end.Seq))
		if !end.Time.IsZero() {
			page.Earlier = end.String()
			page.SearchedTo = end.Time
		}
	}
	return page, err
}

func (t Tenant) newerLines(ctx context.Context, q LogQuery, with args, seen, last int64) (LogPage, error) {
	page := LogPage{Lines: []LogLine{}}
	until := min(last, seen+MaxScan)
	if until > seen {
		with["seen"] = seen
		with["until"] = until
		with["before"] = cursor{}.before(q.Before).Time
		var full bool
		err := t.query(ctx, "SELECT "+lineColumns+` FROM logs WHERE function = @function AND seq > @seen AND seq <= @until
			AND time > @after AND time < @before AND @invocation IN ('', invocation) AND `+lineFilter+" ORDER BY seq LIMIT @limit",
			with, readLines(q.Limit, &page.Lines, &full))
		if err != nil {
			return LogPage{}, err
		}
		if full {
			until = page.Lines[len(page.Lines)-1].seq
		}
		slices.SortStableFunc(page.Lines, func(a, b LogLine) int { return a.Time.Compare(b.Time) })
	}
	page.Newer = cursor{Newer: true, Seq: until}.String()
	page.More = until < last
	return page, nil
}

// readLines reads one page, and sets full if a line did not fit.
func readLines(limit int, lines *[]LogLine, full *bool) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		*lines = []LogLine{}
		for size := 0; rows.Next(); {
			if len(*lines) == limit || size >= MaxPageBytes {
				*full = true
				break
			}
			line := LogLine{Source: "function"}
			var level records.Level
			var platform bool
			if err := rows.Scan(&line.seq, &line.Time, &line.Pod, &line.Text, (*int16)(&level), &line.Invocation, &platform); err != nil {
				return err
			}
			line.ID = strconv.FormatInt(line.seq, 10)
			line.Level = level.String()
			if platform {
				line.Source = "platform"
			}
			*lines = append(*lines, line)
			size += len(line.Text)
		}
		return rows.Err()
	}
}
