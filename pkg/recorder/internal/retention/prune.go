package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

const (
	// pruneRows bounds one statement, and so how long it keeps rows locked.
	pruneRows = 10_000
	// entryBytes is about what an audit entry takes on the disk, and minEntries of each tenant's are always kept.
	entryBytes = 512
	minEntries = 100
)

// Prune deletes the old rows of the tables that have no partitions.
func (j *Janitor) Prune(ctx context.Context, now time.Time) error {
	const day = 24 * time.Hour
	for _, old := range []struct {
		table, condition string
		age              time.Duration
	}{
		{"usage", "hour < $1", j.settings.History},
		{"audit", "time < $1", j.settings.History},
		{"tenants", "state = 'deleted' AND changed < $1", j.settings.History + day},
		// The last day's rows say how much of its daily volume a tenant has used.
		{"volumes", "expires < $1", day + time.Hour},
		{"pods", "ended AND seen < $1", day},
		// These ended while no recorder was there to see it.
		{"pods", "seen < $1", 30 * day},
		{"writers", "seen < $1", 30 * day},
	} {
		if err := j.deleteWhere(ctx, old.table, old.condition, now.Add(-old.age)); err != nil {
			return err
		}
	}
	return j.shortenTrails(ctx, now)
}

func (j *Janitor) deleteWhere(ctx context.Context, table, condition string, args ...any) error {
	statement := fmt.Sprintf("DELETE FROM records.%[1]s WHERE ctid = ANY(ARRAY(SELECT ctid FROM records.%[1]s WHERE %[2]s LIMIT %[3]d FOR UPDATE SKIP LOCKED))",
		table, condition, pruneRows)
	for {
		result, err := j.pool.Exec(ctx, statement, args...)
		if err != nil {
			return fmt.Errorf("pruning %s: %w", table, err)
		}
		if result.RowsAffected() < pruneRows {
			return nil
		}
	}
}

// trail is one tenant's part of the audit trail.
type trail struct {
	records.Tenant
	Entries int64
}

// shortenTrails keeps all trails together within a quarter of the space for logs. Only the longest lose their oldest
// entries, so a tenant's flood of changes costs no other one.
func (j *Janitor) shortenTrails(ctx context.Context, now time.Time) error {
	rows, _ := j.pool.Query(ctx, `SELECT tenant::text, namespace, entries
		FROM (SELECT tenant, count(*) AS entries FROM records.audit GROUP BY 1) AS trails JOIN records.tenants USING (tenant) ORDER BY entries`)
	trails, err := pgx.CollectRows(rows, pgx.RowToStructByPos[trail])
	if err != nil {
		return err
	}
	room := j.settings.LogSpace / 4 / entryBytes
	for i, t := range trails {
		keep := min(t.Entries, max(room/int64(len(trails)-i), minEntries))
		room -= keep
		if keep == t.Entries {
			continue
		}
		var oldest time.Time
		err := j.pool.QueryRow(ctx, "SELECT time FROM records.audit WHERE tenant = $1 ORDER BY time DESC OFFSET $2 LIMIT 1", string(t.UID), keep-1).Scan(&oldest)
		if err == nil {
			err = j.deleteWhere(ctx, "audit", "tenant = $1 AND time < $2", string(t.UID), oldest)
		}
		if err != nil {
			return err
		}
		j.writer.Audit(t.Tenant, records.AuditEntry{Time: now, Action: "trailShortened",
			Detail: "the database's space for audit trails is full, so the entries before " + oldest.Format(time.RFC3339) + " were deleted"})
	}
	return nil
}
