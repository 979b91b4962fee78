package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/overview"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/recordstore"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

const (
	defaultPageSize = 50
	// pageMemory is about what the longest page of invocations or of the audit trail takes.
	pageMemory = 256 << 10
	// maxMetricsRange is the longest retention, and maxHistoryRange bounds the days of a reply.
	maxMetricsRange = 92 * day
	maxHistoryRange = 1100 * day
)

// readsRecords is what a Kubernetes identity needs for them. They hold what its pods have printed.
var readsRecords = kubeauth.Rights("get", "pods/log")

// Records serves what has been recorded of one tenant: to itself, and its functions' records also to an operator.
type Records struct {
	Store    *recordstore.Client
	Reader   *views.Reader
	Tenants  *tenants.Directory
	Overview *overview.Overview
	// Stopping is closed when the replica begins to stop, which ends the streams.
	Stopping <-chan struct{}
}

// Register adds its routes.
func (h Records) Register(s *server.Server) {
	add := func(op server.Operation, handler server.Handler) {
		op.Method, op.ReadsRecords, op.Fetches = http.MethodGet, true, pageMemory
		op.Rights = readsRecords
		s.Add(op, handler)
	}
	ofFunction := func(what string, op server.Operation, handler server.Handler) {
		own, anyones := op, op
		own.ID, own.Path = "get"+what, oneFunction+op.Path
		add(own, handler)
		anyones.ID, anyones.Path, anyones.Needs = "getTenant"+what, oneTenant+own.Path, server.OperatorToken
		add(anyones, handler)
	}
	ofFunction("Logs", server.Operation{Path: "/logs", Summary: "A function's kept log, in pages or as a stream", Streams: server.NDJSON}, server.Query(h.logs))
	ofFunction("Invocations", server.Operation{Path: "/invocations", Summary: "A function's calls, the newest first"}, server.Query(h.invocations))
	ofFunction("Metrics", server.Operation{Path: "/metrics", Summary: "A function's calls, errors and latency over time"}, server.Query(h.metrics))
	add(server.Operation{ID: "getUsageHistory", Path: "/usage/history", Summary: "What you have used, by day and by function"}, server.Query(h.history))
	add(server.Operation{ID: "getAudit", Path: "/audit", Summary: "Who changed what, the newest first"}, server.Query(h.audit))
}

// scope is whose records a request reads, and on whose account.
type scope struct {
	tenants.Tenant
	account recordstore.Account
}

// scopeOf takes the tenant from the path only for an operator's route, which has none of its own.
func (h Records) scopeOf(r *server.Request) (scope, error) {
	if name := r.HTTP.PathValue("namespace"); name != "" {
		t, err := h.Overview.Named(name)
		return scope{Tenant: t.Identity(), account: recordstore.Operators}, err
	}
	return scope{Tenant: r.Tenant, account: recordstore.AccountOf(r.Tenant.UID)}, nil
}

func readIn[T any](ctx context.Context, h Records, in scope, ask func(context.Context, query.Tenant) (T, error)) (T, error) {
	return recordstore.Tenant(ctx, h.Store, in.account, in.UID, ask)
}

// checkKnown returns a 404 for a name that has neither a function nor records.
func (h Records) checkKnown(ctx context.Context, in scope, function string) error {
	known, err := readIn(ctx, h, in, func(ctx context.Context, t query.Tenant) (bool, error) { return t.Knows(ctx, function) })
	switch {
	case known, err != nil:
		return err
	case h.readsObjects(in):
		return h.Reader.CheckFunction(ctx, in.Tenant, function)
	default:
		return problem.New(http.StatusNotFound, "the tenant %s has no records of a function %q", in.Name, function)
	}
}

// readsObjects is false for a labelled or a suspended tenant, in whose namespace the console has no rights.
func (h Records) readsObjects(in scope) bool {
	return in.account != recordstore.Operators || h.Tenants.Serves(in.Tenant)
}

// Paging is a part of a query. It is exported for the schema's generator alone.
type Paging struct {
	Limit  int    `json:"limit,omitempty" minimum:"1" maximum:"500" default:"50"`
	Cursor string `json:"cursor,omitempty" maxLength:"1024" doc:"The last page's next. Send the same filters with it"`
}

type invocationQuery struct {
	Period
	Paging
	Failed      bool   `json:"failed,omitempty" doc:"Only those with a status of 400 or more, or with a reason"`
	Trigger     string `json:"trigger,omitempty" enum:"http,console,schedule,watch,internal"`
	TriggerName string `json:"trigger_name,omitempty" maxLength:"253"`
}

func (h Records) invocations(r *server.Request, q invocationQuery) (page query.InvocationPage, _ error) {
	in, err := h.scopeOf(r)
	if err := cmp.Or(err, q.check()); err != nil {
		return page, err
	}
	page, err = readIn(r.Context(), h, in, func(ctx context.Context, t query.Tenant) (query.InvocationPage, error) {
		return t.Invocations(ctx, query.InvocationQuery{
			Function: r.Name, Limit: cmp.Or(q.Limit, defaultPageSize), Cursor: q.Cursor, From: q.From, To: q.To,
			Failed: q.Failed, Trigger: q.Trigger, TriggerName: q.TriggerName,
		})
	})
	if err == nil && len(page.Invocations) == 0 {
		err = h.checkKnown(r.Context(), in, r.Name)
	}
	return page, err
}

func (h Records) metrics(r *server.Request, q Period) (metrics query.Metrics, _ error) {
	q.To = cmp.Or(q.To, time.Now())
	q.From = cmp.Or(q.From, q.To.Add(-time.Hour))
	in, err := h.scopeOf(r)
	if err := cmp.Or(err, q.checkLength(maxMetricsRange)); err != nil {
		return metrics, err
	}
	metrics, err = readIn(r.Context(), h, in, func(ctx context.Context, t query.Tenant) (query.Metrics, error) {
		return t.Metrics(ctx, r.Name, q.From, q.To)
	})
	if err == nil && metrics.Total.Calls == 0 {
		err = h.checkKnown(r.Context(), in, r.Name)
	}
	return metrics, err
}

func (h Records) history(r *server.Request, q BillingPeriod) (history query.History, _ error) {
	period, err := q.parse(time.Now())
	if err := cmp.Or(err, period.checkLength(maxHistoryRange)); err != nil {
		return history, err
	}
	return recordstore.Tenant(r.Context(), h.Store, recordstore.AccountOf(r.Tenant.UID), r.Tenant.UID, func(ctx context.Context, t query.Tenant) (query.History, error) {
		return t.History(ctx, period.From, period.To)
	})
}

// AuditFilter is a part of a query. It is exported for the schema's generator alone.
type AuditFilter struct {
	Period
	Paging
	Function string `json:"function,omitempty" maxLength:"253"`
}

func (f AuditFilter) query() query.AuditQuery {
	return query.AuditQuery{Limit: cmp.Or(f.Limit, defaultPageSize), Cursor: f.Cursor, From: f.From, To: f.To, Function: f.Function}
}

func (h Records) audit(r *server.Request, q AuditFilter) (page query.AuditPage[query.AuditEntry], _ error) {
	if err := q.check(); err != nil {
		return page, err
	}
	return recordstore.Tenant(r.Context(), h.Store, recordstore.AccountOf(r.Tenant.UID), r.Tenant.UID, func(ctx context.Context, t query.Tenant) (query.AuditPage[query.AuditEntry], error) {
		page, err := t.Audit(ctx, q.query())
		for i := range page.Entries {
			hideOperator(&page.Entries[i], r.Caller.Name)
		}
		return page, err
	})
}

// hideOperator keeps from a tenant who its operators are, and what they were told when a change was refused.
func hideOperator(entry *query.AuditEntry, reader string) {
	if entry.Action != updateTenant || entry.Actor == reader {
		return
	}
	entry.Actor = "operator"
	if entry.Status >= http.StatusBadRequest {
		entry.Detail = ""
	}
}
