package retention

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// minRows is the least share of a table.
const minRows = 100

// holding is how many rows of a table a tenant has, and how many it may have.
type holding struct {
	records.Tenant
	Rows  int64
	share int64
}

// findOverShare divides a quarter of the space for logs among the tenants that have rows in the table, and returns those
// that have too many. What the small ones leave is divided among the others, so only the largest are ever over.
func (j *Janitor) findOverShare(ctx context.Context, table string, rowBytes int64) (over []holding, _ error) {
	rows, _ := j.pool.Query(ctx, `SELECT tenant::text, namespace, count
		FROM (SELECT tenant, count(*) FROM records.`+table+` GROUP BY 1) AS counts JOIN records.tenants USING (tenant) ORDER BY count`)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[holding])
	room := j.settings.LogSpace / 4 / rowBytes
	for i, h := range all {
		h.share = max(room/int64(len(all)-i), minRows)
		room -= min(h.Rows, h.share)
		if h.Rows > h.share {
			over = append(over, h)
		}
	}
	return over, err
}

// replaceNotice keeps only the newest of an action's notices, which would otherwise push the tenant's own entries out of its trail.
func (j *Janitor) replaceNotice(ctx context.Context, tenant records.Tenant, notice records.AuditEntry) error {
	if err := j.deleteWhere(ctx, "audit", "tenant = $1 AND action = $2", string(tenant.UID), notice.Action); err != nil {
		return err
	}
	j.writer.Audit(tenant, notice)
	return nil
}
