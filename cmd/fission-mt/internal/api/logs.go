package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

// silenceTimeout ends a stream whose connection has died unnoticed. The console sends a page at least every 10 s.
const silenceTimeout = 45 * time.Second

// MaxLogPage is the most lines that the console gives at once.
const MaxLogPage = 2000

// LogFilter chooses lines. Its zero fields choose all.
type LogFilter struct {
	// Tail is how many of the lines that are there already, or 0 for all.
	Tail                      int
	After                     time.Time
	Search, Level, Invocation string
}

// LogLine is one that a function printed, or that the platform wrote about it.
type LogLine struct {
	Time       time.Time `json:"time"`
	Pod        string    `json:"pod"`
	Level      string    `json:"level,omitempty"`
	Invocation string    `json:"invocation,omitempty"`
	Source     string    `json:"source"`
	Text       string    `json:"text"`
}

type logPage struct {
	Lines   []LogLine `json:"lines"`
	Earlier string    `json:"earlier"`
	Newer   string    `json:"newer"`
}

func (f LogFilter) query() url.Values {
	query := url.Values{"tail": {strconv.Itoa(cmp.Or(f.Tail, MaxLogPage))}, "search": {f.Search}, "level": {f.Level}, "invocation": {f.Invocation}}
	if !f.After.IsZero() {
		query.Set("after", f.After.UTC().Format(time.RFC3339Nano))
	}
	return query
}

// Logs shows the function's last lines, the oldest first.
func (c *Client) Logs(ctx context.Context, function string, filter LogFilter, show func(LogLine) error) error {
	page, err := c.lastLines(ctx, function, filter)
	if err != nil {
		return err
	}
	return page.showAll(show)
}

// lastLines joins pages, going back until it has all the lines that were asked for. A page may be short of them though
// there are more, since the console also bounds its bytes and how far it searches.
func (c *Client) lastLines(ctx context.Context, function string, filter LogFilter) (joined logPage, _ error) {
	var newestFirst []LogLine
	for cursor := ""; ; {
		query := filter.query()
		query.Set("cursor", cursor)
		page, err := fetch[logPage](ctx, c, newRequest(http.MethodGet, "functions", function, "logs").withQuery(query))
		if err != nil {
			return joined, err
		}
		joined.Newer = cmp.Or(joined.Newer, page.Newer)
		slices.Reverse(page.Lines)
		newestFirst = append(newestFirst, page.Lines...)
		if filter.Tail > 0 && len(newestFirst) >= filter.Tail {
			newestFirst = newestFirst[:filter.Tail]
			break
		}
		if page.Earlier == "" {
			break
		}
		cursor = page.Earlier
	}
	slices.Reverse(newestFirst)
	joined.Lines = newestFirst
	return joined, nil
}

func (p logPage) showAll(show func(LogLine) error) error {
	for _, line := range p.Lines {
		if err := show(line); err != nil {
			return err
		}
	}
	return nil
}

// FollowLogs goes on to show new lines until the context ends. When a stream ends or breaks, the next begins at its
// cursor, so that no line is missed or shown twice.
func (c *Client) FollowLogs(ctx context.Context, function string, filter LogFilter, show func(LogLine) error) error {
	var cursor string
	// A stream begins with only one page of the lines that are there already.
	if filter.Tail == 0 {
		page, err := c.lastLines(ctx, function, filter)
		if err == nil {
			err = page.showAll(show)
		}
		if err != nil {
			return err
		}
		cursor = page.Newer
	}
	for range retries.Attempts(ctx) {
		query := filter.query()
		query.Set("follow", "true")
		query.Set("cursor", cursor)
		err := c.streamPages(ctx, newRequest(http.MethodGet, "functions", function, "logs").withQuery(query), func(page logPage) error {
			cursor = page.Newer
			return page.showAll(show)
		})
		// A console that has never answered is not waited for.
		if err != nil && (cursor == "" || failure.KindOf(err) != failure.Unavailable) {
			return err
		}
	}
	return ctx.Err()
}

func (c *Client) streamPages(ctx context.Context, r *request, handle func(logPage) error) error {
	stream, cancel := context.WithCancel(ctx)
	defer cancel()
	response, err := c.send(stream, r)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	for pages := json.NewDecoder(response.Body); ; {
		var page logPage
		watchdog := time.AfterFunc(silenceTimeout, cancel)
		err := pages.Decode(&page)
		watchdog.Stop()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return failure.New(failure.Unavailable, "the stream of the log broke off")
		}
		if err := handle(page); err != nil {
			return err
		}
	}
}
