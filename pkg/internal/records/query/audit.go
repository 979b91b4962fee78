package query

import (
	"context"
	"time"
)

// AuditQuery chooses entries of the trail.
type AuditQuery struct {
	// Limit must be positive.
	Limit int
	// From and To may be zero. To is exclusive.
	From, To time.Time
	Function string
	Cursor   string
}

// AuditPage is a part of a trail.
type AuditPage[Entry any] struct {
	Entries []Entry `json:"entries" nullable:"false" doc:"Newest first"`
	Next    string  `json:"next,omitempty" doc:"The cursor of the next page"`
}

// AuditEntry is one change, or one attempt at it.
type AuditEntry struct {
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor" doc:"Empty for what was seen in the cluster, whose audit log names the actor"`
	Action   string    `json:"action"`
	Function string    `json:"function,omitempty"`
	Object   string    `json:"object,omitempty"`
	Status   int       `json:"status" doc:"400 or more if the change was refused, and 0 if there was no request"`
	Detail   string    `json:"detail,omitempty"`
	Seq      int64     `json:"-"`
}

const (
	auditColumns = "time, actor, action, function, object, status, detail, seq"
	auditFilter  = "time >= @from AND (@function = '' OR function = @function)"
)

// Audit returns a page of the tenant's trail.
func (t Tenant) Audit(ctx context.Context, q AuditQuery) (page AuditPage[AuditEntry], err error) {
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return page, err
	}
	from = from.before(q.To)
	var found []AuditEntry
	err = t.query(ctx, "SELECT "+auditColumns+" FROM audit WHERE "+auditFilter+" AND (time, seq) < (@time, @seq) ORDER BY time DESC, seq DESC LIMIT @limit",
		args{"from": q.From, "function": q.Function, "time": from.Time, "seq": from.Seq, "limit": q.Limit + 1}, into(&found))
	page.Entries, page.Next = paged(found, q.Limit, func(last AuditEntry) cursor { return cursor{Time: last.Time, Seq: last.Seq} })
	return page, err
}
