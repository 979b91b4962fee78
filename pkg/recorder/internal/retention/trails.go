package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// auditRowBytes is about what an entry takes on the disk, with its indexes.
const auditRowBytes = 512

// shortenTrails deletes the oldest audit entries of the tenants that are over their share.
func (j *Janitor) shortenTrails(ctx context.Context, now time.Time) error {
	over, err := j.findOverShare(ctx, "audit", auditRowBytes)
	if err != nil {
		return err
	}
	for _, h := range over {
		if err := j.shortenTrail(ctx, h, now); err != nil {
			return fmt.Errorf("shortening the audit trail of %s: %w", h.Namespace, err)
		}
	}
	return nil
}

func (j *Janitor) shortenTrail(ctx context.Context, h holding, now time.Time) error {
	const action = "trailShortened"
	// The notice takes the last place of the share.
	kept := h.share - 1
	var oldest time.Time
	err := j.pool.QueryRow(ctx, "SELECT min(time) FROM (SELECT time FROM records.audit WHERE tenant = $1 AND action <> $2 ORDER BY time DESC LIMIT $3) AS kept",
		string(h.UID), action, kept).Scan(&oldest)
	if err != nil {
		return err
	}
	if err := j.deleteWhere(ctx, "audit", "tenant = $1 AND time < $2", string(h.UID), oldest); err != nil {
		return err
	}
	return j.replaceNotice(ctx, h.Tenant, records.AuditEntry{Time: now, Action: action,
		Detail: "the database's space for audit trails is full, so the entries before " + oldest.UTC().Format(time.RFC3339) + " were deleted"})
}
