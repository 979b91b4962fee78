package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
	"github.com/fission-mt/fission-mt/test/postgres"
)

var server postgres.Server

func TestMain(m *testing.M) {
	defer server.Close()
	m.Run()
}

// printer gives a pod's lines their rising times.
type printer struct {
	tenant records.Tenant
	pod    types.UID
	at     time.Time
}

func newPrinter(tenant records.Tenant) *printer {
	return &printer{tenant: tenant, pod: uuid.NewUUID(), at: time.Now().Add(-time.Hour).Truncate(time.Second)}
}

func (p *printer) print(t testing.TB, w *records.Writer, line records.Line) {
	p.at = p.at.Add(time.Microsecond)
	line.Function, line.Pod, line.PodUID, line.Time, line.Retention = "shop", "shop-1", p.pod, p.at, recordstest.Week
	require.NoError(t, w.AwaitLine(t.Context(), p.tenant, line))
}

func texts(page query.LogPage) (all []string) {
	for _, line := range page.Lines {
		all = append(all, line.Text)
	}
	return all
}

func TestALogCanBeReadBackwardsAndFollowedWithNoLineTwice(t *testing.T) {
	pool, tenant := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a")
	reader, pod := query.ForTenant(pool, tenant.UID), newPrinter(tenant)
	var want []string
	recordstest.Write(t, pool, func(w *records.Writer) {
		for i := range 1200 {
			want = append(want, fmt.Sprint("line ", i))
			pod.print(t, w, records.Line{Text: want[i]})
		}
	})

	page, err := reader.Logs(t.Context(), query.LogQuery{Function: "shop", Limit: 500})
	require.NoError(t, err)
	got, newer := texts(page), page.Newer
	for page.Earlier != "" {
		page, err = reader.Logs(t.Context(), query.LogQuery{Function: "shop", Limit: 500, Cursor: page.Earlier})
		require.NoError(t, err)
		got = append(texts(page), got...)
	}
	assert.Equal(t, want, got)

	// Another pod's lines arrive late, with times before those that have been seen.
	late := newPrinter(tenant)
	late.at = late.at.Add(-time.Minute)
	recordstest.Write(t, pool, func(w *records.Writer) {
		for _, text := range []string{"one", "two", "three"} {
			late.print(t, w, records.Line{Text: text})
		}
	})
	for _, want := range [][]string{{"one", "two"}, {"three"}, nil} {
		page, err = reader.Logs(t.Context(), query.LogQuery{Function: "shop", Limit: 2, Cursor: newer})
		require.NoError(t, err)
		assert.Equal(t, want, texts(page))
		newer = page.Newer
	}
}

func TestASearchTakesItsTextLiterallyAndSaysHowFarItHasLooked(t *testing.T) {
	pool, tenant := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a")
	reader, pod := query.ForTenant(pool, tenant.UID), newPrinter(tenant)
	const odd = `100%_\ '; DROP TABLE logs; -- @tenant Ä`
	recordstest.Write(t, pool, func(w *records.Writer) {
		pod.print(t, w, records.Line{Text: odd + "\x00\xff", Level: records.LevelError, Invocation: "first"})
		for range query.MaxScan + 10 {
			pod.print(t, w, records.Line{Text: "100 x"})
		}
	})
	stored := []string{odd + "\uFFFD\uFFFD"}

	for _, q := range []query.LogQuery{{Search: "100%"}, {Search: `_\ '; drop table logs; -- @tenant ä` + "\x00"}, {Level: "warning"}} {
		q.Function, q.Limit = "shop", 10
		page, err := reader.Logs(t.Context(), q)
		require.NoError(t, err)
		assert.Empty(t, page.Lines)
		assert.Equal(t, pod.at.Add(-(query.MaxScan-1)*time.Microsecond).UTC(), page.SearchedTo)
		q.Cursor = page.Earlier
		page, err = reader.Logs(t.Context(), q)
		require.NoError(t, err)
		assert.Equal(t, stored, texts(page))
		assert.Empty(t, page.Earlier)
	}
	page, err := reader.Logs(t.Context(), query.LogQuery{Function: "shop", Limit: 10, Invocation: "first"})
	require.NoError(t, err)
	assert.Equal(t, stored, texts(page))
	_, err = reader.Logs(t.Context(), query.LogQuery{Function: "shop", Limit: 10, Cursor: "nonsense"})
	assert.ErrorIs(t, err, query.ErrCursor)
}

func TestCallsAreListedCountedAndBilled(t *testing.T) {
	pool, tenant, other := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a"), recordstest.NewTenant("b")
	reader, operator := query.ForTenant(pool, tenant.UID), query.ForOperator(pool)
	hour := time.Now().Add(-2 * time.Hour).Truncate(time.Hour).UTC()
	// Two writers, as two routers are.
	for _, from := range []int{0, 50} {
		recordstest.Write(t, pool, func(w *records.Writer) {
			for i := from + 1; i <= from+50; i++ {
				call := records.Call{
					Function: "shop", ID: fmt.Sprint(i), Time: hour.Add(time.Duration(i) * time.Millisecond), Duration: time.Duration(i) * 10 * time.Millisecond,
					Ran: true, Execution: time.Second, Trigger: records.TriggerHTTP, Method: "GET", Status: 200, Sampled: i%10 == 0, Retention: recordstest.Week,
				}
				if i%20 == 0 {
					call.Status, call.Error, call.Trigger, call.TriggerName = 500, true, records.TriggerSchedule, "nightly"
				}
				w.Call(tenant, &call)
			}
			w.Call(other, &records.Call{Function: "shop", Time: hour, Ran: true, Sampled: true, Retention: recordstest.Week})
			w.StoredBytes(tenant, hour, int64(100-from))
			w.Status(tenant, records.TenantStatus{Time: hour, State: records.Active, Owner: "a@example.com", Plan: "small"})
			w.Audit(tenant, records.AuditEntry{Time: hour.Add(time.Minute), Action: "deleteFunction", Function: "shop", Status: 200})
		})
	}

	ids := func(calls []query.Invocation) (all []string) {
		for _, call := range calls {
			all = append(all, call.ID)
		}
		return all
	}
	page, err := reader.Invocations(t.Context(), query.InvocationQuery{Function: "shop", Limit: 3, Failed: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"100", "80", "60"}, ids(page.Invocations))
	page, err = reader.Invocations(t.Context(), query.InvocationQuery{Function: "shop", Limit: 3, Failed: true, Cursor: page.Next})
	require.NoError(t, err)
	assert.Equal(t, []string{"40", "20"}, ids(page.Invocations))
	assert.Empty(t, page.Next)
	runs, err := reader.LastRuns(t.Context(), "shop", []string{"nightly", "never"}, 2)
	require.NoError(t, err)
	assert.Equal(t, []string{"100", "80"}, ids(runs["nightly"]))

	metrics, err := reader.Metrics(t.Context(), "shop", hour, hour.Add(time.Hour))
	require.NoError(t, err)
	require.Len(t, metrics.Points, 60)
	assert.Equal(t, []int64{100, 5, 0}, []int64{metrics.Points[0].Calls, metrics.Points[0].Errors, metrics.Points[1].Calls})
	assert.InEpsilon(t, 500, metrics.Total.P50, 0.1)
	assert.InEpsilon(t, 990, metrics.Total.P99, 0.1)

	used := records.Usage{Invocations: 100, Errors: 5, ExecutionSeconds: 100, StoredBytes: 100}
	history, err := reader.History(t.Context(), hour, hour.Add(time.Hour))
	require.NoError(t, err)
	assert.Equal(t, used, history.Total)
	assert.Equal(t, []query.DayUsage{{Day: hour.Format(time.DateOnly), Usage: used}}, history.Days)
	assert.Equal(t, "shop", history.Functions[0].Function)
	since, err := operator.UsageSince(t.Context(), hour, []types.UID{tenant.UID})
	require.NoError(t, err)
	assert.Equal(t, map[types.UID]records.Usage{tenant.UID: used}, since)

	for by, wantRows := range map[string]int{"tenant": 2, "function": 3, "day": 3, "hour": 3} {
		q := query.UsageQuery{From: hour, To: hour.Add(time.Hour), By: by, Limit: 1}
		var rows int
		var sum records.Usage
		for rows == 0 || q.Cursor != "" {
			page, err := operator.Usage(t.Context(), q)
			require.NoError(t, err, by)
			require.Len(t, page.Rows, 1, by)
			rows++
			sum.Add(page.Rows[0].Usage)
			q.Cursor = page.Next
		}
		assert.Equal(t, wantRows, rows, by)
		assert.Equal(t, int64(102), sum.Invocations, by)
	}

	trail, err := reader.Audit(t.Context(), query.AuditQuery{Limit: 2})
	require.NoError(t, err)
	assert.Equal(t, "deleteFunction", trail.Entries[1].Action)
	all, err := operator.Audit(t.Context(), "a", query.AuditQuery{Limit: 2})
	require.NoError(t, err)
	all, err = operator.Audit(t.Context(), "a", query.AuditQuery{Limit: 2, Cursor: all.Next})
	require.NoError(t, err)
	require.Len(t, all.Entries, 1)
	assert.Equal(t, []string{"tenantCreated", "a@example.com"}, []string{all.Entries[0].Action, all.Entries[0].Owner})
	active, err := operator.Tenants(t.Context(), records.Active)
	require.NoError(t, err)
	assert.Len(t, active, 1)
	for function, want := range map[string]bool{"shop": true, "other": false} {
		known, err := reader.Knows(t.Context(), function)
		require.NoError(t, err)
		assert.Equal(t, want, known)
	}
}

func TestSumsOfSecondsHaveNoRoundingNoise(t *testing.T) {
	pool, tenant, now := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a"), time.Now()
	recordstest.Write(t, pool, func(w *records.Writer) {
		for day, execution := range []time.Duration{100 * time.Millisecond, 200 * time.Millisecond} {
			w.Call(tenant, &records.Call{Function: "shop", Time: now.AddDate(0, 0, -day), Ran: true, Execution: execution})
		}
	})
	from := now.AddDate(0, 0, -2)
	history, err := query.ForTenant(pool, tenant.UID).History(t.Context(), from, now)
	require.NoError(t, err)
	bill, err := query.ForOperator(pool).Usage(t.Context(), query.UsageQuery{From: from, To: now, Limit: 1})
	require.NoError(t, err)
	assert.Equal(t, "0.3 0.3 0.3", fmt.Sprint(history.Total.ExecutionSeconds, history.Functions[0].ExecutionSeconds, bill.Rows[0].ExecutionSeconds))
}
