package retention_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
	"github.com/fission-mt/fission-mt/pkg/internal/records/recordstest"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/retention"
)

// ledger has room for 1,024 rows.
type ledger struct {
	t    *testing.T
	pool *pgxpool.Pool
	// today is a midnight in UTC, and all usage is before it.
	today time.Time
}

func newLedger(t *testing.T) ledger {
	return ledger{t: t, pool: recordstest.Open(t, server.Database(t)), today: time.Now().UTC().Truncate(day)}
}

// tenant makes one with archives and a call in each hour of the last days. name gives that of the function.
func (l ledger) tenant(days int, name func(hour int) string) records.Tenant {
	tenant := recordstest.NewTenant("team")
	recordstest.Write(l.t, l.pool, func(w *records.Writer) {
		for hour := range days * 24 {
			at := l.today.Add(-time.Duration(hour+1) * time.Hour)
			w.Call(tenant, &records.Call{Function: name(hour), Time: at, Ran: true, Error: hour%3 == 0, Execution: time.Duration(hour) * 100 * time.Millisecond})
			w.Memory(tenant, records.MemorySpan{Pod: uuid.NewUUID(), Function: name(hour), From: at, Until: at.Add(time.Second), Bytes: 1 << 30})
			w.StoredBytes(tenant, at, int64(hour*7%100))
		}
	})
	return tenant
}

func oneName(int) string { return "f" }

func (l ledger) prune(hasWebhook bool) {
	recordstest.Write(l.t, l.pool, func(w *records.Writer) {
		settings := retention.Settings{LogSpace: 1 << 20, History: 400 * day, HasWebhook: hasWebhook}
		require.NoError(l.t, retention.NewJanitor(l.pool, w, settings, logr.Discard(), nil).Prune(l.t.Context(), l.today))
	})
}

func (l ledger) history(tenant records.Tenant) query.History {
	history, err := query.ForTenant(l.pool, tenant.UID).History(l.t.Context(), l.today.Add(-100*day), l.today)
	require.NoError(l.t, err)
	return history
}

// rows counts the tenant's from that many days ago on, and before that many.
func (l ledger) rows(tenant records.Tenant, from, to time.Duration) int {
	return number(l.t, l.pool, "SELECT count(*) FROM records.usage WHERE tenant = $1 AND hour >= $2 AND hour < $3",
		string(tenant.UID), l.today.Add(-from*day), l.today.Add(-to*day))
}

func (l ledger) set(tenant records.Tenant, assignment string, before time.Time) {
	_, err := l.pool.Exec(l.t.Context(), "UPDATE records.usage SET "+assignment+" WHERE tenant = $1 AND hour < $2", string(tenant.UID), before)
	require.NoError(l.t, err)
}

func TestOnlyTheLargestLedgerIsRolledUpAndNoTotalChanges(t *testing.T) {
	l := newLedger(t)
	large, small := l.tenant(30, oneName), l.tenant(9, oneName)
	before := l.history(large)
	l.prune(false)
	l.prune(false)

	assert.Equal(t, before, l.history(large))
	assert.Equal(t, 9*48, l.rows(small, 100, 0))
	assert.Equal(t, []int{23 * 2, 7 * 48}, []int{l.rows(large, 100, 7), l.rows(large, 7, 0)}, "the last week stays by the hour")
	trail, err := query.ForTenant(l.pool, large.UID).Audit(t.Context(), query.AuditQuery{Limit: 10})
	require.NoError(t, err)
	require.Len(t, trail.Entries, 1)
	assert.Equal(t, "usageRolledUp", trail.Entries[0].Action)
	assert.Contains(t, trail.Entries[0].Detail, "before "+l.today.Add(-7*day).Format(time.DateOnly))
}

func TestATenantThatMakesUpNamesStaysWithinItsShareOfTheLedger(t *testing.T) {
	l := newLedger(t)
	tenant := l.tenant(50, func(hour int) string { return fmt.Sprint("f", hour) })
	before := l.history(tenant)
	l.prune(false)

	after := l.history(tenant)
	assert.Equal(t, before.Days, after.Days)
	assert.Equal(t, before.Total, after.Total)
	assert.LessOrEqual(t, l.rows(tenant, 100, 0), 1024)
	assert.Equal(t, "*", after.Functions[0].Function)
	assert.Equal(t, 2, l.rows(tenant, 50, 49), "archives stay apart")
}

func TestNoDayIsRolledUpThatHadTwoPlansOrThatTheWebhookHasOnlyInPart(t *testing.T) {
	l := newLedger(t)
	tenant := l.tenant(30, oneName)
	l.set(tenant, "plan = 'large'", l.today)
	l.set(tenant, "plan = 'small'", l.today.Add(-25*day-time.Hour))
	l.set(tenant, "exported = true", l.today.Add(-20*day-time.Hour))
	const unsent = "SELECT count(*) FROM records.usage WHERE NOT exported"
	waiting := number(t, l.pool, unsent)

	l.prune(true)
	assert.Equal(t, waiting, number(t, l.pool, unsent))
	assert.Equal(t, []int{4 * 2, 48, 4 * 2, 21 * 48}, []int{l.rows(tenant, 30, 26), l.rows(tenant, 26, 25), l.rows(tenant, 25, 21), l.rows(tenant, 21, 0)})
	assert.Equal(t, 4*2+46, number(t, l.pool, "SELECT count(*) FROM records.usage WHERE plan = 'small'"))

	// Without a webhook nothing waits to be sent.
	l.prune(false)
	assert.Equal(t, []int{48, 2}, []int{l.rows(tenant, 21, 20), l.rows(tenant, 20, 19)})
}

func TestACountForADayThatWasRolledUpIsBilledInALaterHour(t *testing.T) {
	l := newLedger(t)
	tenant := l.tenant(30, oneName)
	l.set(tenant, "exported = true", l.today)
	l.prune(true)
	recordstest.Write(t, l.pool, func(w *records.Writer) {
		for _, late := range []time.Duration{20 * day, 20*day - time.Hour} {
			w.Call(tenant, &records.Call{Function: "f", Time: l.today.Add(-late), Ran: true})
		}
	})

	assert.EqualValues(t, 30*24+2, l.history(tenant).Total.Invocations)
	var hours []time.Time
	var invocations []int
	require.NoError(t, l.pool.QueryRow(t.Context(), "SELECT array_agg(hour), array_agg(invocations) FROM records.usage WHERE NOT exported").Scan(&hours, &invocations))
	require.Equal(t, []int{3}, invocations, "the webhook gets one hour again, with its own call and the late ones")
	assert.WithinDuration(t, l.today.Add(-11*day), hours[0], 0, "half of its share, 512 rows, has stayed by the hour")
}
