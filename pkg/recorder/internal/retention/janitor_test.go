package retention_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/retention"
	"github.com/fission-mt/fission-mt/test/postgres"
)

var server postgres.Server

func TestMain(m *testing.M) {
	defer server.Close()
	m.Run()
}

const day = 24 * time.Hour

func write(t *testing.T, pool *pgxpool.Pool, tenant records.Tenant, lines int, keep time.Duration) {
	recordstest.Write(t, pool, func(w *records.Writer) {
		for range lines {
			w.Line(tenant, records.Line{Function: "f", Time: time.Now(), Text: strings.Repeat("x", 1000), Retention: keep})
		}
		w.Call(tenant, &records.Call{Function: "f", Time: time.Now(), Ran: true, Sampled: true, Retention: keep})
		w.Audit(tenant, records.AuditEntry{Time: time.Now()})
	})
}

func number(t *testing.T, pool *pgxpool.Pool, sql string, args ...any) (n int) {
	require.NoError(t, pool.QueryRow(t.Context(), sql, args...).Scan(&n))
	return n
}

// rowsOf counts the tenant's lines, invocations, minutes, hours and audit entries.
func rowsOf(t *testing.T, pool *pgxpool.Pool, tenant records.Tenant) (counts []int) {
	for _, table := range []string{"logs", "invocations", "metrics", "usage", "audit"} {
		counts = append(counts, number(t, pool, "SELECT count(*) FROM records."+table+" WHERE tenant = $1", string(tenant.UID)))
	}
	return counts
}

func TestEachTenantsRecordsGoAfterItsOwnRetentionAndFreeTheDisk(t *testing.T) {
	pool, brief, long := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("brief"), recordstest.NewTenant("long")
	janitor := retention.NewJanitor(pool, nil, retention.Settings{LogSpace: 1 << 30, History: 400 * day}, logr.Discard(), nil)
	write(t, pool, brief, 5000, 2*day)
	write(t, pool, long, 10, 7*day)
	const size = "SELECT pg_database_size(current_database())"
	full := number(t, pool, size)

	after := func(elapsed time.Duration) {
		require.NoError(t, janitor.Sweep(t.Context(), time.Now().Add(elapsed)))
		require.NoError(t, janitor.Prune(t.Context(), time.Now().Add(elapsed)))
	}
	after(2*day - time.Minute)
	assert.Equal(t, []int{5000, 1, 1, 1, 1}, rowsOf(t, pool, brief))
	after(3*day + 2*time.Minute)
	assert.Equal(t, []int{0, 0, 0, 1, 1}, rowsOf(t, pool, brief))
	assert.Equal(t, []int{10, 1, 1, 1, 1}, rowsOf(t, pool, long))
	assert.Greater(t, full-number(t, pool, size), 5000*1000)
	after(401 * day)
	assert.Equal(t, []int{0, 0, 0, 0, 0}, rowsOf(t, pool, long))
}

func TestAsTheSpaceFillsTheLargestTenantIsStoppedAndStillBilled(t *testing.T) {
	pool, large, small := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("large"), recordstest.NewTenant("small")
	janitor := retention.NewJanitor(pool, nil, retention.Settings{LogSpace: 8 << 20}, logr.Discard(), nil)
	write(t, pool, large, 4000, day)
	write(t, pool, small, 10, 7*day)
	require.NoError(t, janitor.Share(t.Context(), time.Now()))
	assert.True(t, janitor.IsOverShare(large.UID))
	assert.False(t, janitor.IsOverShare(small.UID))

	write(t, pool, large, 10, day)
	write(t, pool, small, 10, 7*day)
	assert.Equal(t, []int{4000, 1}, rowsOf(t, pool, large)[:2])
	assert.Equal(t, []int{20, 2}, rowsOf(t, pool, small)[:2])
	assert.Equal(t, 2, number(t, pool, "SELECT sum(invocations) FROM records.usage WHERE tenant = $1", string(large.UID)))

	require.NoError(t, janitor.Sweep(t.Context(), time.Now().Add(3*day)))
	require.NoError(t, janitor.Share(t.Context(), time.Now().Add(3*day)))
	assert.False(t, janitor.IsOverShare(large.UID))
	assert.Zero(t, number(t, pool, "SELECT count(*) FROM records.tenants WHERE over_share"))
}

func TestASweepThatWaitsForABackupHoldsUpNobodyAndIsFinishedLater(t *testing.T) {
	pool, tenant := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("a")
	janitor := retention.NewJanitor(pool, nil, retention.Settings{LogSpace: 1 << 30}, logr.Discard(), nil)
	write(t, pool, tenant, 10, day)
	write(t, pool, tenant, 10, 2*day)
	backup, err := pool.Begin(t.Context())
	require.NoError(t, err)
	_, err = backup.Exec(t.Context(), "LOCK records.logs, records.invocations, records.metrics IN ACCESS SHARE MODE")
	require.NoError(t, err)

	swept := make(chan error)
	go func() { swept <- janitor.Sweep(t.Context(), time.Now().Add(4*day)) }()
	const waiting = " FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	require.Eventually(t, func() bool { return number(t, pool, "SELECT count(*)"+waiting) == 1 }, time.Minute, 10*time.Millisecond)
	write(t, pool, tenant, 1, 7*day)
	number(t, pool, "SELECT count(pg_cancel_backend(pid))"+waiting)
	require.Error(t, <-swept)

	require.NoError(t, backup.Rollback(t.Context()))
	require.NoError(t, janitor.Sweep(t.Context(), time.Now().Add(4*day)))
	assert.Equal(t, []int{1, 1, 1}, rowsOf(t, pool, tenant)[:3])
	assert.Equal(t, 3, number(t, pool, `SELECT count(*) FROM pg_tables WHERE schemaname = 'records' AND tablename ~ '\d'`))
}

func TestOnlyTheLongestAuditTrailIsShortenedAndSaysSo(t *testing.T) {
	pool, long, short, now := recordstest.Open(t, server.Database(t)), recordstest.NewTenant("long"), recordstest.NewTenant("short"), time.Now()
	recordstest.Write(t, pool, func(w *records.Writer) {
		for tenant, entries := range map[records.Tenant]int{long: 1000, short: 200} {
			for i := range entries {
				w.Audit(tenant, records.AuditEntry{Time: now.Add(-time.Duration(i+1) * time.Second), Status: i + 1})
			}
		}
	})
	for hour := range 3 {
		recordstest.Write(t, pool, func(w *records.Writer) {
			// That is room for 512 entries.
			janitor := retention.NewJanitor(pool, w, retention.Settings{LogSpace: 1 << 20, History: 400 * day}, logr.Discard(), nil)
			require.NoError(t, janitor.Prune(t.Context(), now.Add(time.Duration(hour)*time.Hour)))
			if hour == 0 {
				w.Audit(long, records.AuditEntry{Time: now, Action: "deleteFunction"})
			}
		})
	}

	assert.Equal(t, 200, rowsOf(t, pool, short)[4])
	trail, err := query.ForTenant(pool, long.UID).Audit(t.Context(), query.AuditQuery{Limit: 1000})
	require.NoError(t, err)
	require.Len(t, trail.Entries, 312)
	assert.Equal(t, "trailShortened", trail.Entries[0].Action)
	assert.Equal(t, "deleteFunction", trail.Entries[1].Action)
	assert.Equal(t, 310, trail.Entries[311].Status, "the newest stay, and none gives way to a second notice")
}
