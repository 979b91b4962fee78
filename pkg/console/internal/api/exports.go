package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/recordstore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/spreadsheet"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

const (
	// exportPageSize is how many rows of a CSV are in memory at once, and exportMemory about what they take.
	exportPageSize = 1000
	exportMemory   = 2 << 20
	// tenantsPerQuery bounds the hours that one query sums, so that it ends in time.
	tenantsPerQuery = 50
	formatCSV       = "csv"
)

// Exports serves an operator the ledger and the audit trail of all tenants, also of those that have gone.
type Exports struct{ Store *recordstore.Client }

// Register adds its routes.
func (e Exports) Register(s *server.Server) {
	add := func(op server.Operation, handler server.Handler) {
		op.Method, op.Needs, op.ReadsRecords, op.Streams, op.Fetches = http.MethodGet, server.OperatorToken, true, server.CSV, exportMemory
		s.Add(op, handler)
	}
	add(server.Operation{ID: "getAllUsage", Path: "/operator/usage", Summary: "The ledger, by tenant, function, day or hour"}, server.Query(e.usage))
	add(server.Operation{ID: "getAllAudit", Path: "/operator/audit", Summary: "The audit trail of all tenants, the newest first"}, server.Query(e.audit))
}

// Export is a part of a query. It is exported for the schema's generator alone.
type Export struct {
	Namespace string `json:"namespace,omitempty" maxLength:"63" doc:"Only the tenants that have had this name"`
	Format    string `json:"format,omitempty" enum:"json,csv" default:"json" doc:"CSV has all rows, and takes neither limit nor cursor"`
}

func (e Export) checkPaging(limit int, cursor string) error {
	if e.Format == formatCSV && (limit != 0 || cursor != "") {
		return problem.Invalid("format: a CSV has all rows; leave limit and cursor out")
	}
	return nil
}

type ledgerQuery struct {
	BillingPeriod
	Export
	By     string `json:"by,omitempty" enum:"tenant,function,day,hour" default:"tenant" doc:"Day and hour are also by function"`
	Limit  int    `json:"limit,omitempty" minimum:"1" maximum:"1000" default:"1000"`
	Cursor string `json:"cursor,omitempty" maxLength:"1024" doc:"The last page's next. Send the same filters with it"`
}

func (e Exports) usage(r *server.Request, q ledgerQuery) (reply server.Reply[query.UsagePage], _ error) {
	period, err := q.parse(time.Now())
	if err := cmp.Or(err, period.checkLength(math.MaxInt64), q.checkPaging(q.Limit, q.Cursor)); err != nil {
		return reply, err
	}
	limit := cmp.Or(q.Limit, exportPageSize)
	if q.Format == formatCSV && cmp.Or(q.By, "tenant") == "tenant" {
		limit = tenantsPerQuery
	}
	read := func(ctx context.Context, cursor string) (query.UsagePage, error) {
		return recordstore.All(ctx, e.Store, func(ctx context.Context, all query.Operator) (query.UsagePage, error) {
			return all.Usage(ctx, query.UsageQuery{
				From: period.From, To: period.To, By: q.By, Namespace: q.Namespace, Limit: limit, Cursor: cursor,
			})
		})
	}
	if q.Format != formatCSV {
		reply.Body, err = read(r.Context(), q.Cursor)
		return reply, err
	}
	name := fmt.Sprintf("usage-%s-%s.csv", period.From.UTC().Format(time.DateOnly), period.To.UTC().Format(time.DateOnly))
	reply.Stream = csvStream(name, usageColumns(q.By), func(ctx context.Context, cursor string) ([]query.UsageRow, string, error) {
		page, err := read(ctx, cursor)
		return page.Rows, page.Next, err
	})
	return reply, nil
}

func usageColumns(by string) []spreadsheet.Column[query.UsageRow] {
	type column = spreadsheet.Column[query.UsageRow]
	columns := []column{
		{Name: "tenant_uid", Value: func(row query.UsageRow) any { return row.TenantUID }},
		{Name: "namespace", Value: func(row query.UsageRow) any { return row.Namespace }},
		{Name: "owner", Value: func(row query.UsageRow) any { return row.Owner }},
		{Name: "plan", Value: func(row query.UsageRow) any { return row.Plan }},
	}
	if by != "" && by != "tenant" {
		columns = append(columns, column{Name: "function", Value: func(row query.UsageRow) any { return *row.Function }})
	}
	if by == "day" || by == "hour" {
		columns = append(columns, column{Name: "time", Value: func(row query.UsageRow) any { return *row.Time }})
	}
	return append(columns, []column{
		{Name: "invocations", Value: func(row query.UsageRow) any { return row.Invocations }},
		{Name: "errors", Value: func(row query.UsageRow) any { return row.Errors }},
		{Name: "execution_seconds", Value: func(row query.UsageRow) any { return row.ExecutionSeconds }},
		{Name: "memory_gib_seconds", Value: func(row query.UsageRow) any { return row.MemoryGiBSeconds }},
		{Name: "stored_bytes", Value: func(row query.UsageRow) any { return row.StoredBytes }},
	}...)
}

type (
	trailQuery struct {
		AuditFilter
		Export
	}
	trailEntry = query.TenantAuditEntry
	trailPage  = query.AuditPage[trailEntry]
)

var trailColumns = []spreadsheet.Column[trailEntry]{
	{Name: "time", Value: func(entry trailEntry) any { return entry.Time }},
	{Name: "tenant_uid", Value: func(entry trailEntry) any { return entry.TenantUID }},
	{Name: "namespace", Value: func(entry trailEntry) any { return entry.Namespace }},
	{Name: "owner", Value: func(entry trailEntry) any { return entry.Owner }},
	{Name: "actor", Value: func(entry trailEntry) any { return entry.Actor }},
	{Name: "action", Value: func(entry trailEntry) any { return entry.Action }},
	{Name: "function", Value: func(entry trailEntry) any { return entry.Function }},
	{Name: "object", Value: func(entry trailEntry) any { return entry.Object }},
	{Name: "status", Value: func(entry trailEntry) any { return entry.Status }},
	{Name: "detail", Value: func(entry trailEntry) any { return entry.Detail }},
}

func (e Exports) audit(r *server.Request, q trailQuery) (reply server.Reply[trailPage], err error) {
	if err := cmp.Or(q.check(), q.checkPaging(q.Limit, q.Cursor)); err != nil {
		return reply, err
	}
	read := func(ctx context.Context, wanted query.AuditQuery) (trailPage, error) {
		return recordstore.All(ctx, e.Store, func(ctx context.Context, all query.Operator) (trailPage, error) {
			return all.Audit(ctx, q.Namespace, wanted)
		})
	}
	if q.Format != formatCSV {
		reply.Body, err = read(r.Context(), q.query())
		return reply, err
	}
	reply.Stream = csvStream("audit.csv", trailColumns, func(ctx context.Context, cursor string) ([]trailEntry, string, error) {
		wanted := q.query()
		wanted.Limit, wanted.Cursor = exportPageSize, cursor
		page, err := read(ctx, wanted)
		return page.Entries, page.Next, err
	})
	return reply, nil
}

// csvStream reads a page and then writes it, so that it holds no connection to the database while a slow caller reads.
func csvStream[Row any](filename string, columns []spreadsheet.Column[Row], read func(ctx context.Context, cursor string) (_ []Row, next string, _ error)) *server.Stream {
	return &server.Stream{Filename: filename, Send: func(ctx context.Context, out io.Writer) error {
		sheet := spreadsheet.NewWriter(out, columns)
		for cursor := ""; ; {
			rows, next, err := read(ctx, cursor)
			if err == nil {
				err = sheet.Write(rows)
			}
			if err != nil || next == "" {
				return err
			}
			cursor = next
		}
	}}
}
