package query

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// Operator reads across all tenants, also those that have gone.
type Operator struct{ pool *pgxpool.Pool }

// ForOperator makes no request.
func ForOperator(pool *pgxpool.Pool) Operator { return Operator{pool: pool} }

func (o Operator) query(ctx context.Context, sql string, with args, read func(pgx.Rows) error) error {
	return run(ctx, o.pool, "on", sql, with, read)
}

// Party says whose a row is.
type Party struct {
	TenantUID types.UID `json:"tenant_uid" doc:"The namespace's UID, which tells it from others of its name"`
	Namespace string    `json:"namespace"`
	Owner     string    `json:"owner"`
}

func (p Party) uuid() uuid.UUID { return uuid.MustParse(string(p.TenantUID)) }

const (
	partyColumns = "tenant::text, namespace, owner"
	ofNamespace  = "(@namespace = '' OR tenant IN (SELECT tenant FROM records.tenants WHERE namespace = @namespace))"
)

// KnownTenant is a tenant as the recorder last saw it.
type KnownTenant struct {
	Party
	Plan  string
	State records.State
}

// Tenants returns those that are in one of the states.
func (o Operator) Tenants(ctx context.Context, states ...records.State) (tenants []KnownTenant, err error) {
	err = o.query(ctx, "SELECT "+partyColumns+", plan, state FROM records.tenants WHERE state = ANY(@states)", args{"states": states}, into(&tenants))
	return tenants, err
}

// UsageSince sums the ledger of each of the tenants from that time on.
func (o Operator) UsageSince(ctx context.Context, from time.Time, tenants []types.UID) (map[types.UID]records.Usage, error) {
	var found []struct {
		Tenant types.UID
		records.Usage
	}
	err := o.query(ctx, "SELECT tenant::text, "+usageSums+" FROM records.usage WHERE tenant = ANY(@tenants::text[]::uuid[]) AND hour >= @from GROUP BY tenant",
		args{"tenants": tenants, "from": from}, into(&found))
	sums := map[types.UID]records.Usage{}
	for _, row := range found {
		sums[row.Tenant] = row.Usage
	}
	return sums, err
}

// UsageQuery chooses a part of the ledger: the hours that begin in the range.
type UsageQuery struct {
	From, To time.Time
	// By is function, day or hour, of which the last two are also by function. Anything else sums each tenant.
	By        string
	Namespace string
	// Limit must be positive.
	Limit  int
	Cursor string
}

// UsagePage is a part of the ledger.
type UsagePage struct {
	From time.Time  `json:"from"`
	To   time.Time  `json:"to"`
	Rows []UsageRow `json:"rows" nullable:"false"`
	Next string     `json:"next,omitempty" doc:"The cursor of the next page"`
}

// UsageRow is one sum.
type UsageRow struct {
	Party
	Plan     string     `json:"plan" doc:"The tenant's last profile or, by hour, that of the hour"`
	Function *string    `json:"function,omitempty" doc:"Empty for pools, builders and archives, and * for days that were summed for all functions"`
	Time     *time.Time `json:"time,omitempty" doc:"When the day or the hour began"`
	records.Usage
}

// Usage returns a page of the ledger, in the order of tenant, time and function.
func (o Operator) Usage(ctx context.Context, q UsageQuery) (UsagePage, error) {
	page := UsagePage{From: q.From.UTC(), To: q.To.UTC()}
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return page, err
	}
	// period and function are what a row is summed by, and after is the rows behind the cursor.
	period, function, plan := "NULL::timestamptz", "function", "''"
	after := "tenant >= @tenant AND (tenant, function) > (@tenant, @function)"
	switch q.By {
	case "hour":
		period = "hour"
		plan = "max(plan)"
		after = "(tenant, hour, function) > (@tenant, @time, @function)"
	case "day":
		period = "date_trunc('day', hour, 'UTC')"
		after = "(tenant, hour) >= (@tenant, @time) AND (tenant, " + period + ", function) > (@tenant, @time, @function)"
	case "function":
	default:
		function = "NULL::text"
		after = "tenant > @tenant"
	}
	var found []UsageRow
	err = o.query(ctx, "SELECT "+partyColumns+", coalesce(nullif(plan_then, ''), plan), function, period, a, b, c, d, e FROM (SELECT tenant, "+
		period+", "+function+", "+plan+", "+usageSums+`
			FROM records.usage WHERE hour >= @from AND hour < @to AND `+ofNamespace+" AND "+after+` GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 LIMIT @limit
		) AS sums (tenant, period, function, plan_then, a, b, c, d, e) JOIN records.tenants USING (tenant) ORDER BY sums.tenant, period, function`,
		args{"from": q.From, "to": q.To, "namespace": q.Namespace, "tenant": from.Tenant, "time": from.Time, "function": from.Function, "limit": q.Limit + 1},
		into(&found))
	page.Rows, page.Next = paged(found, q.Limit, func(last UsageRow) cursor {
		place := cursor{Tenant: last.uuid()}
		if last.Function != nil {
			place.Function = *last.Function
		}
		if last.Time != nil {
			place.Time = *last.Time
		}
		return place
	})
	return page, err
}

// TenantAuditEntry is an entry of any tenant's trail.
type TenantAuditEntry struct {
	Party
	AuditEntry
}

// Audit returns a page of all trails or, with a namespace, of those of all tenants that have had that name.
func (o Operator) Audit(ctx context.Context, namespace string, q AuditQuery) (page AuditPage[TenantAuditEntry], err error) {
	from, err := parseCursor(q.Cursor)
	if err != nil {
		return page, err
	}
	from = from.before(q.To)
	var found []TenantAuditEntry
	err = o.query(ctx, "SELECT "+partyColumns+", "+auditColumns+" FROM records.audit JOIN records.tenants USING (tenant) WHERE "+auditFilter+" AND "+ofNamespace+`
		AND (time, audit.tenant, seq) < (@time, @tenant, @seq) ORDER BY time DESC, audit.tenant DESC, seq DESC LIMIT @limit`,
		args{"from": q.From, "function": q.Function, "namespace": namespace, "time": from.Time, "tenant": from.Tenant, "seq": from.Seq, "limit": q.Limit + 1},
		into(&found))
	page.Entries, page.Next = paged(found, q.Limit, func(last TenantAuditEntry) cursor {
		return cursor{Time: last.Time, Tenant: last.uuid(), Seq: last.Seq}
	})
	return page, err
}
