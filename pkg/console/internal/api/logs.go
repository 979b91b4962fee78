package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/recordstore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

const (
	defaultLogLines = 200
	maxLogLines     = 2000
	// logPageMemory is about what a page takes, with its encoding.
	logPageMemory = 2 * query.MaxPageBytes

	followInterval = 500 * time.Millisecond
	// heartbeatInterval keeps proxies from closing a quiet stream.
	heartbeatInterval = 10 * time.Second
	// maxFollow ends a stream, so that its token is checked again.
	maxFollow = time.Hour
)

type logQuery struct {
	Tail       int       `json:"tail,omitempty" minimum:"1" maximum:"2000" default:"200" doc:"The most lines of a page"`
	After      time.Time `json:"after,omitzero" doc:"Only lines after this time"`
	Before     time.Time `json:"before,omitzero" doc:"Only lines before this time"`
	Search     string    `json:"search,omitempty" maxLength:"256" doc:"Only lines with this text, in any case"`
	Level      string    `json:"level,omitempty" enum:"debug,info,warning,error" doc:"Only lines of this level or a worse one"`
	Invocation string    `json:"invocation,omitempty" maxLength:"512" doc:"Only the lines of this call"`
	Cursor     string    `json:"cursor,omitempty" maxLength:"1024" doc:"A page's earlier or newer. Send the same filters with it"`
	Follow     bool      `json:"follow,omitempty" doc:"Sends a stream of pages, one on each line, as lines arrive"`
}

type logs struct {
	query.LogPage
	BuildLog string `json:"build_log,omitempty" doc:"That of the current release. A request with a cursor does not get it"`
}

func (h Records) logs(r *server.Request, q logQuery) (reply server.Reply[logs], _ error) {
	in, err := h.scopeOf(r)
	if err != nil {
		return reply, err
	}
	wanted := query.LogQuery{
		Function: r.Name, Limit: cmp.Or(q.Tail, defaultLogLines), After: q.After, Before: q.Before,
		Search: q.Search, Level: q.Level, Invocation: q.Invocation, Cursor: q.Cursor,
	}
	if q.Follow {
		f := &follower{Records: h, request: r, in: in, wanted: wanted}
		reply.Stream = &server.Stream{Send: f.send}
		return reply, nil
	}
	if err := r.Reservation.Grow(logPageMemory); err != nil {
		return reply, err
	}
	reply.Body, err = h.logPage(r.Context(), in, wanted)
	return reply, err
}

// logPage asks the API server nothing if it has a cursor, since a log may be polled every second.
func (h Records) logPage(ctx context.Context, in scope, wanted query.LogQuery) (page logs, err error) {
	page.LogPage, err = readIn(ctx, h, in, func(ctx context.Context, t query.Tenant) (query.LogPage, error) { return t.Logs(ctx, wanted) })
	if err != nil || wanted.Cursor != "" {
		return page, err
	}
	if h.readsObjects(in) {
		page.BuildLog, err = h.Reader.BuildLog(ctx, in.Tenant, wanted.Function)
		if err == nil {
			return page, nil
		}
	}
	// The lines are shown without the function, whether that has been deleted or cannot be read.
	if len(page.Lines) > 0 {
		return page, nil
	}
	return page, h.checkKnown(ctx, in, wanted.Function)
}

// follower sends one stream.
type follower struct {
	Records
	request *server.Request
	in      scope
	wanted  query.LogQuery
	sent    time.Time
}

// send holds a connection to the database only while it reads a page, and not while it writes one.
func (f *follower) send(ctx context.Context, out io.Writer) error {
	release, err := f.Store.OpenStream(f.in.account)
	if err != nil {
		return err
	}
	defer release()
	for began := time.Now(); ; {
		more, err := f.sendPage(ctx, out)
		if err != nil {
			return err
		}
		pause := followInterval
		if more {
			pause = 0
		}
		select {
		case <-time.After(pause):
		case <-f.Stopping:
			return nil
		case <-ctx.Done():
			return nil
		}
		if time.Since(began) > maxFollow || !f.mayGoOn() {
			return nil
		}
	}
}

// sendPage leaves out an empty page, unless it is the first or a heartbeat is due.
func (f *follower) sendPage(ctx context.Context, out io.Writer) (more bool, _ error) {
	giveBack, err := f.request.Reservation.Borrow(logPageMemory)
	defer giveBack()
	if err != nil {
		return false, err
	}
	page, err := f.logPage(ctx, f.in, f.wanted)
	if err != nil {
		return false, err
	}
	f.wanted.Cursor, f.wanted.Limit = page.Newer, maxLogLines
	if len(page.Lines) == 0 && time.Since(f.sent) < heartbeatInterval {
		return page.More, nil
	}
	f.sent = time.Now()
	return page.More, json.NewEncoder(out).Encode(page)
}

// mayGoOn is false once the tenant has been suspended or deleted. An operator may follow one that is suspended.
func (f *follower) mayGoOn() bool {
	if f.in.account != recordstore.Operators {
		return f.Tenants.Serves(f.in.Tenant)
	}
	now, err := f.Overview.Named(f.in.Name)
	return err == nil && now.Identity() == f.in.Tenant
}
