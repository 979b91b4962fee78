package retention

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	day = 24 * time.Hour
	// pruneRows bounds one statement, and so how long it keeps rows locked.
	pruneRows = 10_000
)

// Prune deletes the old rows of the tables that have no partitions, and holds each tenant to its share of them.
func (j *Janitor) Prune(ctx context.Context, now time.Time) error {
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
	return errors.Join(j.shortenTrails(ctx, now), j.rollUpLedgers(ctx, now))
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
