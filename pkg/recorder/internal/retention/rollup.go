package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

const (
	// usageRowBytes is about what a row of the ledger takes on the disk, with its indexes.
	usageRowBytes = 256
	// minRollUpAge leaves the hours alone that late counts may still reach, and gives an operator time to export them.
	minRollUpAge = 7 * day
	// allFunctions names a day's sum of a tenant's functions. No function can have this name.
	allFunctions = "*"
)

// rollUpLedgers sums the oldest usage of the tenants that are over their share into fewer rows. A bill loses detail by
// that, but no day's total changes.
func (j *Janitor) rollUpLedgers(ctx context.Context, now time.Time) error {
	over, err := j.findOverShare(ctx, "usage", usageRowBytes)
	if err != nil {
		return err
	}
	for _, h := range over {
		if err := j.rollUpLedger(ctx, h, now); err != nil {
			return fmt.Errorf("rolling up the ledger of %s: %w", h.Namespace, err)
		}
	}
	return nil
}

func (j *Janitor) rollUpLedger(ctx context.Context, h holding, now time.Time) error {
	var changed bool
	var latest time.Time
	// Each step leaves some of the newest rows as they are, and room for the sums. The second is for a tenant that
	// keeps making up new names.
	for _, step := range []struct {
		keep     int64
		function string
	}{
		{h.share / 2, "function"},
		{h.share * 3 / 4, "CASE function WHEN '' THEN '' ELSE '" + allFunctions + "' END"},
	} {
		var rows int64
		var before time.Time
		err := j.pool.QueryRow(ctx, `SELECT count(*), date_trunc('day', least($3, (SELECT hour FROM records.usage WHERE tenant = $1 ORDER BY hour DESC OFFSET $2 LIMIT 1)), 'UTC')
			FROM records.usage WHERE tenant = $1`, string(h.UID), step.keep, now.Add(-minRollUpAge)).Scan(&rows, &before)
		if err != nil {
			return err
		}
		if rows <= h.share {
			break
		}
		moved, err := j.rollUp(ctx, h.Tenant, step.function, before)
		if err != nil {
			return err
		}
		changed = changed || moved
		if before.After(latest) {
			latest = before
		}
	}
	if !changed {
		return nil
	}
	return j.replaceNotice(ctx, h.Tenant, records.AuditEntry{Time: now, Action: "usageRolledUp",
		Detail: "the database's space for the ledger is full, so the usage before " + latest.UTC().Format(time.DateOnly) +
			" is summed by day; a row with the name " + allFunctions + " sums all functions"})
}

// rollUp moves the counts of each day before that time into the day's first hour, under the name that the SQL in function gives.
//
// It passes over a day that had two plans, since a row has only one. It also passes over one of which the webhook has had
// or is to get only a part: the receiver keeps the hours that it has got, and would count a sum of them twice.
func (j *Janitor) rollUp(ctx context.Context, tenant records.Tenant, function string, before time.Time) (changed bool, _ error) {
	// This waits for the batches that are writing the tenant's rows, and turns later ones away from these days.
	if _, err := j.pool.Exec(ctx, "UPDATE records.tenants SET rolled_up = greatest(rolled_up, $2) WHERE tenant = $1", string(tenant.UID), before); err != nil {
		return false, err
	}
	sums, err := j.pool.Exec(ctx, `
		WITH days AS (
			SELECT date_trunc('day', hour, 'UTC') AS day FROM records.usage WHERE tenant = $1 AND hour < $2 GROUP BY 1
			HAVING count(DISTINCT nullif(plan, '')) <= 1 AND (bool_and(exported) OR NOT $3 AND NOT bool_or(exported))
		), moved AS (
			DELETE FROM records.usage USING days
			WHERE tenant = $1 AND hour < $2 AND date_trunc('day', hour, 'UTC') = day AND (hour, function) <> (day, `+function+`) RETURNING *
		)
		INSERT INTO records.usage AS u (tenant, hour, function, invocations, errors, execution_seconds, memory_gib_seconds, stored_bytes, plan, exported)
		SELECT tenant, day, `+function+`, sum(invocations), sum(errors), sum(execution_seconds), sum(memory_gib_seconds), max(stored_bytes), max(plan), bool_and(exported)
		FROM moved GROUP BY 1, 2, 3
		ON CONFLICT (tenant, hour, function) DO UPDATE SET
			invocations = u.invocations + excluded.invocations, errors = u.errors + excluded.errors,
			execution_seconds = u.execution_seconds + excluded.execution_seconds, memory_gib_seconds = u.memory_gib_seconds + excluded.memory_gib_seconds,
			stored_bytes = greatest(u.stored_bytes, excluded.stored_bytes), plan = greatest(u.plan, excluded.plan)`,
		string(tenant.UID), before, j.settings.HasWebhook)
	return sums.RowsAffected() > 0, err
}
