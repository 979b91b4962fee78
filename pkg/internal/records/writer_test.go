package records_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func call(at time.Time) *records.Call {
	return &records.Call{Function: "f", Time: at, Ran: true, Execution: time.Second, Status: 200, Retention: recordstest.Week}
}

func used(t require.TestingT, pool *pgxpool.Pool, tenant records.Tenant) records.Usage {
	history, err := query.ForTenant(pool, tenant.UID).History(context.Background(), time.Now().Add(-48*time.Hour), time.Now().Add(time.Hour))
	require.NoError(t, err)
	return history.Total
}

// commitLoser breaks the connection after a COMMIT has been carried out, and before the writer hears so.
type commitLoser struct {
	net.Conn
	toLose *atomic.Int32
}

func (c commitLoser) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if bytes.Contains(p, []byte("commit")) && c.toLose.Add(-1) >= 0 {
		_, _ = c.Read(make([]byte, 1))
		_ = c.Close()
	}
	return n, err
}

func TestABatchWhoseReplyIsLostIsCountedOnce(t *testing.T) {
	pool, tenant := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a")
	var toLose atomic.Int32
	toLose.Store(3)
	config := pool.Config()
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return commitLoser{conn, &toLose}, err
	}
	lossy, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(lossy.Close)

	recordstest.Write(t, lossy, func(w *records.Writer) {
		for range 100 {
			w.Call(tenant, call(time.Now()))
		}
		w.Audit(tenant, records.AuditEntry{Time: time.Now(), Action: "deleteFunction"})
	})
	assert.Negative(t, toLose.Load(), "the replies were lost")
	assert.Equal(t, records.Usage{Invocations: 100, ExecutionSeconds: 100}, used(t, pool, tenant))
	trail, err := query.ForTenant(pool, tenant.UID).Audit(t.Context(), query.AuditQuery{Limit: 10})
	require.NoError(t, err)
	assert.Len(t, trail.Entries, 1)
}

func TestDuringAnOutageAFloodOfLinesCostsNoCountAndNoOtherTenantALine(t *testing.T) {
	pool := recordstest.Open(t, server.Database(t))
	loud, quiet, metrics := recordstest.NewTenant("loud"), recordstest.NewTenant("quiet"), prometheus.NewRegistry()
	writer := records.NewWriter(pool, records.Options{Metrics: metrics})
	line := func(text string) records.Line {
		return records.Line{Function: "f", Time: time.Now(), Text: text, Retention: recordstest.Week}
	}
	value := func(name string) (sum float64) {
		families, _ := metrics.Gather()
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				if family.GetName() == name {
					sum += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
				}
			}
		}
		return sum
	}

	restart := server.Crash(t)
	stop := writer.Start()
	writer.Call(loud, call(time.Now()))
	require.Eventually(t, func() bool { return value("fission_records_last_write_success") == 0 }, time.Minute, time.Millisecond)
	for range 1000 {
		writer.Line(loud, line(strings.Repeat("x", 32<<10)))
	}
	for range 999 {
		writer.Call(loud, call(time.Now()))
		writer.Line(quiet, line("quiet"))
	}
	// A role that is stopped during the outage waits for its end.
	var stopping sync.WaitGroup
	stopping.Go(stop)
	restart()
	stopping.Wait()

	assert.EqualValues(t, 1000, used(t, pool, loud).Invocations)
	page, err := query.ForTenant(pool, quiet.UID).Logs(t.Context(), query.LogQuery{Function: "f", Limit: 2000})
	require.NoError(t, err)
	assert.Len(t, page.Lines, 999)
	var kept float64
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT count(*) FROM records.logs WHERE tenant = $1", string(loud.UID)).Scan(&kept))
	assert.InDelta(t, 254, kept, 2, "half of the buffer")
	assert.InDelta(t, 1000-kept, value("fission_records_dropped_total"), 0)
}

func TestMemoryIsBilledToEachHourOnceWhoeverReportsIt(t *testing.T) {
	pool, tenant, pod := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a"), uuid.NewUUID()
	hour := time.Now().Add(-5 * time.Hour).Truncate(time.Hour)
	span := func(function string, from, until time.Duration) records.MemorySpan {
		return records.MemorySpan{Pod: pod, Function: function, Bytes: 1 << 29, From: hour.Add(from * time.Minute), Until: hour.Add(until * time.Minute)}
	}
	recordstest.Write(t, pool, func(w *records.Writer) {
		w.Memory(tenant, span("", 40, 50))
		w.Memory(tenant, span("f", 50, 55))
	})
	// The next leader knows only when the pod started.
	recordstest.Write(t, pool, func(w *records.Writer) { w.Memory(tenant, span("f", 40, 130)) })

	page, err := query.ForOperator(pool).Usage(t.Context(), query.UsageQuery{From: hour, To: time.Now(), By: "hour", Limit: 10})
	require.NoError(t, err)
	var got []string
	for _, row := range page.Rows {
		got = append(got, fmt.Sprint(row.Time.Sub(hour).Hours(), " ", *row.Function, " ", row.MemoryGiBSeconds))
	}
	assert.Equal(t, []string{"0  300", "0 f 300", "1 f 1800", "2 f 300"}, got)
}

func TestEachChangeInATenantsLifeIsAuditedOnce(t *testing.T) {
	pool, tenant, now := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a"), time.Now()
	life := []records.TenantStatus{
		{State: records.Active, Owner: "ann", Plan: "small"},
		{State: records.Active, Owner: "ann", Plan: "small"},
		{State: records.Active, Owner: "bob", Plan: "large", Quota: "functions=50"},
		{State: records.Suspended, Owner: "bob", Plan: "large", Quota: "functions=50"},
		{State: records.Active, Owner: "bob", Plan: "large", Quota: "functions=50"},
		{State: records.Deleted},
	}
	// The second leader's batch holds what the first has stored.
	for _, seen := range []int{4, 6} {
		recordstest.Write(t, pool, func(w *records.Writer) {
			for i, status := range life[:seen] {
				status.Time = now.Add(time.Duration(i) * time.Second).Truncate(time.Second)
				w.Status(tenant, status)
			}
		})
	}

	trail, err := query.ForOperator(pool).Audit(t.Context(), "", query.AuditQuery{Limit: 20})
	require.NoError(t, err)
	var got []string
	for _, entry := range slices.Backward(trail.Entries) {
		got = append(got, strings.TrimSpace(entry.Action+" "+entry.Detail))
		assert.Equal(t, "bob", entry.Owner, "a deleted tenant keeps its last owner")
	}
	assert.Equal(t, []string{
		"tenantCreated", "ownerChanged from ann to bob", "planChanged from small to large", "quotaChanged from none to functions=50",
		"tenantSuspended", "tenantResumed", "tenantDeleted",
	}, got)
}

func TestWritersGoOnDuringABackup(t *testing.T) {
	pool, tenant := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a")
	backup, err := pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = backup.Rollback(t.Context()) }()
	_, err = backup.Exec(t.Context(), "LOCK records.logs, records.invocations, records.metrics IN ACCESS SHARE MODE")
	require.NoError(t, err)

	recordstest.Write(t, pool, func(w *records.Writer) { w.Call(tenant, call(time.Now())) })
	assert.EqualValues(t, 1, used(t, pool, tenant).Invocations)
}

func TestAValueThatTheDatabaseRefusesCostsOnlyItsTenantsRowsOfThatClass(t *testing.T) {
	pool, bad, good := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("bad"), recordstest.NewTenant("good")
	writer := records.NewWriter(pool, records.Options{CloseTimeout: 20 * time.Second})
	for tenant, status := range map[records.Tenant]int{bad: math.MaxInt32, good: 200} {
		listed := call(time.Now())
		listed.Status, listed.Sampled = status, true
		writer.Call(tenant, listed)
	}
	stop := writer.Start()
	stop()

	for tenant, listed := range map[records.Tenant]int{bad: 0, good: 1} {
		assert.EqualValues(t, 1, used(t, pool, tenant).Invocations, tenant.Namespace)
		page, err := query.ForTenant(pool, tenant.UID).Invocations(t.Context(), query.InvocationQuery{Function: "f", Limit: 10})
		require.NoError(t, err)
		assert.Len(t, page.Invocations, listed, tenant.Namespace)
	}
}

func TestEachHourIsBilledUnderThePlanOfItsTime(t *testing.T) {
	pool, tenant, now := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a"), time.Now()
	for i, plan := range []string{"small", "large"} {
		at := now.Add(time.Duration(i-1) * time.Hour)
		recordstest.Write(t, pool, func(w *records.Writer) {
			w.Status(tenant, records.TenantStatus{Time: at, State: records.Active, Plan: plan})
			w.Call(tenant, call(at))
		})
	}
	page, err := query.ForOperator(pool).Usage(t.Context(), query.UsageQuery{From: now.Add(-3 * time.Hour), To: time.Now(), By: "hour", Limit: 10})
	require.NoError(t, err)
	require.Len(t, page.Rows, 2)
	assert.Equal(t, []string{"small", "large"}, []string{page.Rows[0].Plan, page.Rows[1].Plan})
}
