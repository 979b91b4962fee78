package records

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"k8s.io/apimachinery/pkg/types"
)

// store writes one writer's batches, one at a time.
type store struct {
	pool       *pgxpool.Pool
	partitions partitions
	// writer and batch name the batch that is being written. Its transaction records them, so a repeat finds them there.
	writer types.UID
	batch  int64
}

// write stores the batch in one transaction, unless an earlier attempt has.
func (s *store) write(ctx context.Context, batch *buffer) error {
	now := time.Now()
	err := s.partitions.ensure(ctx, partitionsOf(batch, now))
	if err == nil {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			if isNew, err := s.begin(ctx, tx); err != nil || !isNew {
				return err
			}
			before, err := lock(ctx, tx, batch)
			if err != nil {
				return err
			}
			return plan(batch, before, now).apply(ctx, tx)
		})
	}
	if err != nil {
		// The database may have been restored from a backup that lacks them.
		s.partitions.known = nil
	}
	return err
}

// isBadValue reports whether the database will refuse the batch however often it is sent: for a data exception, or a value
// that is over one of its limits.
func isBadValue(err error) bool {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	return refused && (strings.HasPrefix(refusal.Code, "22") || strings.HasPrefix(refusal.Code, "54"))
}

func (s *store) begin(ctx context.Context, tx pgx.Tx) (isNew bool, err error) {
	// Without the timeout, a writer whose node dies would keep its tenants locked until TCP notices.
	if _, err := tx.Exec(ctx, "SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL jit = off"); err != nil {
		return false, err
	}
	result, err := tx.Exec(ctx, `
		INSERT INTO records.writers AS w VALUES ($1, $2, now())
		ON CONFLICT (id) DO UPDATE SET batch = excluded.batch, seen = now() WHERE w.batch < excluded.batch`, s.writer, s.batch)
	return result.RowsAffected() == 1, err
}

// lock locks the batch's tenants, and reads how far they have been recorded. All writers lock in one order and before
// any other row, so they cannot deadlock, and a tenant's rows are committed in the order of their numbers.
func lock(ctx context.Context, tx pgx.Tx, batch *buffer) (progress, error) {
	tenants := slices.Sorted(maps.Keys(batch.tenants))
	var namespaces []string
	var podTenants, pods []types.UID
	for _, uid := range tenants {
		rows := batch.tenants[uid]
		namespaces = append(namespaces, rows.Namespace)
		for pod := range rows.pods() {
			podTenants = append(podTenants, uid)
			pods = append(pods, pod)
		}
	}

	found := progress{tenants: map[types.UID]*tenantRow{}, pods: map[types.UID]*podRow{}}
	var statements pgx.Batch
	statements.Queue(`INSERT INTO records.tenants (tenant, namespace) SELECT * FROM unnest($1::text[]::uuid[], $2::text[]) ON CONFLICT DO NOTHING`, tenants, namespaces)
	statements.Queue(`SELECT tenant::text, owner, plan, quota, state, changed, last_seq, over_share
		FROM records.tenants WHERE tenant = ANY($1::text[]::uuid[]) ORDER BY tenants.tenant FOR UPDATE`, tenants).Query(func(rows pgx.Rows) error {
		all, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[tenantRow])
		for _, row := range all {
			found.tenants[row.Tenant] = row
		}
		return err
	})
	statements.Queue(`SELECT tenant::text, pod::text, logged_until, exits, metered_until, ended
		FROM records.pods JOIN unnest($1::text[]::uuid[], $2::text[]::uuid[]) AS wanted (tenant, pod) USING (tenant, pod)`, podTenants, pods).Query(func(rows pgx.Rows) error {
		all, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[podRow])
		for _, row := range all {
			found.pods[row.Pod] = row
		}
		return err
	})
	return found, tx.SendBatch(ctx, &statements).Close()
}

// apply carries the writes out. The many lines are copied, and all other rows go as one JSON array for each table.
func (w *writes) apply(ctx context.Context, tx pgx.Tx) error {
	if len(w.lines) > 0 {
		columns := []string{"tenant", "time", "seq", "expires", "level", "platform", "function", "pod", "invocation", "text"}
		_, err := tx.CopyFrom(ctx, pgx.Identifier{"records", "logs"}, columns, pgx.CopyFromSlice(len(w.lines), func(i int) ([]any, error) {
			row := w.lines[i]
			return []any{row.tenant, row.Time, row.seq, row.expires, int16(row.Level), row.Platform, row.Function, row.Pod, row.Invocation, row.Text}, nil
		}))
		if err != nil {
			return err
		}
	}
	var statements pgx.Batch
	queue(&statements, w.tenants, `
		UPDATE records.tenants AS t SET (owner, plan, quota, state, changed, last_seq) = (n.owner, n.plan, n.quota, n.state, n.changed, n.last_seq)
		FROM json_populate_recordset(NULL::records.tenants, $1) AS n WHERE t.tenant = n.tenant`)
	queue(&statements, w.pods, `
		INSERT INTO records.pods SELECT tenant, pod, logged_until, exits, metered_until, ended, now() FROM json_populate_recordset(NULL::records.pods, $1)
		ON CONFLICT (tenant, pod) DO UPDATE SET (logged_until, exits, metered_until, ended, seen) =
			(excluded.logged_until, excluded.exits, excluded.metered_until, excluded.ended, excluded.seen)`)
	queue(&statements, w.invocations, `INSERT INTO records.invocations SELECT * FROM json_populate_recordset(NULL::records.invocations, $1)`)
	queue(&statements, w.audit, `INSERT INTO records.audit SELECT * FROM json_populate_recordset(NULL::records.audit, $1)`)
	// A minute's row takes room once, when its first counts arrive.
	queue(&statements, w.metrics, `
		WITH new AS (SELECT * FROM json_populate_recordset(NULL::records.metrics, $1)), sums AS (
			INSERT INTO records.metrics AS m SELECT * FROM new
			ON CONFLICT (tenant, function, minute, expires) DO UPDATE SET
				calls = m.calls + excluded.calls, errors = m.errors + excluded.errors, cold_starts = m.cold_starts + excluded.cold_starts,
				latency = ARRAY(SELECT coalesce(a, 0) + coalesce(b, 0) FROM unnest(m.latency, excluded.latency) WITH ORDINALITY AS u (a, b, n) ORDER BY n)
			RETURNING tenant, function, minute, expires, calls)
		INSERT INTO records.volumes AS v
		SELECT tenant, date_trunc('hour', minute, 'UTC'), expires, 0, count(*) * $2 FROM new JOIN sums USING (tenant, function, minute, expires, calls) GROUP BY 1, 2, 3
		ON CONFLICT (tenant, hour, expires) DO UPDATE SET other_bytes = v.other_bytes + excluded.other_bytes`, metricsBytes)
	queue(&statements, slices.Collect(maps.Values(w.volumes)), `
		INSERT INTO records.volumes AS v SELECT * FROM json_populate_recordset(NULL::records.volumes, $1)
		ON CONFLICT (tenant, hour, expires) DO UPDATE SET log_bytes = v.log_bytes + excluded.log_bytes, other_bytes = v.other_bytes + excluded.other_bytes`)
	// A count for a day that has been rolled up goes to the first hour that has not. In its own hour, it would send the
	// webhook a row that contradicts those which it has.
	queue(&statements, w.usage, `
		INSERT INTO records.usage AS u (tenant, hour, function, invocations, errors, execution_seconds, memory_gib_seconds, stored_bytes, plan)
		SELECT tenant, greatest(hour, t.rolled_up), function, sum(invocations), sum(errors), sum(execution_seconds), sum(memory_gib_seconds), max(stored_bytes), max(t.plan)
		FROM json_populate_recordset(NULL::records.usage, $1) JOIN records.tenants AS t USING (tenant) GROUP BY 1, 2, 3
		ON CONFLICT (tenant, hour, function) DO UPDATE SET
			invocations = u.invocations + excluded.invocations, errors = u.errors + excluded.errors,
			execution_seconds = u.execution_seconds + excluded.execution_seconds, memory_gib_seconds = u.memory_gib_seconds + excluded.memory_gib_seconds,
			stored_bytes = greatest(u.stored_bytes, excluded.stored_bytes), plan = excluded.plan, revision = u.revision + 1, exported = false`)
	return tx.SendBatch(ctx, &statements).Close()
}

func queue[Row any](statements *pgx.Batch, rows []Row, sql string, more ...any) {
	if len(rows) > 0 {
		statements.Queue(sql, append([]any{rows}, more...)...)
	}
}
