// Package query reads the records. A [Tenant] sees one tenant's rows and cannot see any other's; an [Operator] sees
// the ledger and the audit trail of all.
package query

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// args are a query's named parameters. Users' text reaches the database in no other way.
type args = pgx.NamedArgs

// Tenant reads the rows of one life of one namespace.
type Tenant struct {
	pool *pgxpool.Pool
	uid  types.UID
}

// ForTenant makes no request.
func ForTenant(pool *pgxpool.Pool, uid types.UID) Tenant { return Tenant{pool: pool, uid: uid} }

// tenantViews precedes each query of a tenant's. It defines each table's name as that tenant's rows of it. The tables
// themselves are on no search path, so a query has nothing else to read, and cannot forget to name its tenant.
var tenantViews = func() string {
	var views []string
	for _, table := range []string{"logs", "invocations", "metrics"} {
		views = append(views, fmt.Sprintf("%s AS NOT MATERIALIZED (SELECT * FROM records.%[1]s WHERE tenant = @tenant AND expires > now())", table))
	}
	for _, table := range []string{"tenants", "pods", "volumes", "usage", "audit"} {
		views = append(views, fmt.Sprintf("%s AS NOT MATERIALIZED (SELECT * FROM records.%[1]s WHERE tenant = @tenant)", table))
	}
	return "WITH " + strings.Join(views, ", ") + " "
}()

// query is the only way from a [Tenant] to the database.
func (t Tenant) query(ctx context.Context, sql string, with args, read func(pgx.Rows) error) error {
	if strings.Contains(sql, "records.") {
		return fmt.Errorf("a tenant's query must not name the schema: %s", sql)
	}
	with["tenant"] = string(t.uid)
	// Pages must come from an index in its order. Statistics lag behind a tenant that has just begun to print much, and
	// the planner would then choose to sort all of its lines.
	return run(ctx, t.pool, "off", tenantViews+sql, with, read)
}

// run runs one query, with a limit on its time.
func run(ctx context.Context, pool *pgxpool.Pool, enableSort, sql string, with args, read func(pgx.Rows) error) error {
	for name, value := range with {
		if text, isText := value.(string); isText {
			with[name] = records.Text(text)
		}
	}
	// A batch is one transaction, and the settings end with it.
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('statement_timeout', '10s', true), set_config('jit', 'off', true),
		set_config('plan_cache_mode', 'force_custom_plan', true), set_config('enable_sort', $1, true)`, enableSort)
	batch.Queue(sql, with).Query(read)
	return pool.SendBatch(ctx, &batch).Close()
}

// into reads all rows, whose columns are the exported fields of Row in their order.
func into[Row any](all *[]Row) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
		return err
	}
}

// scan reads the only row, if there is one.
func scan(columns ...any) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, columns, func() error { return nil })
		return err
	}
}

// Knows reports whether the tenant has a line or an invocation of the function, which may have been deleted since.
func (t Tenant) Knows(ctx context.Context, function string) (known bool, err error) {
	err = t.query(ctx, `SELECT EXISTS (SELECT FROM logs WHERE function = @function) OR EXISTS (SELECT FROM invocations WHERE function = @function)`,
		args{"function": function}, scan(&known))
	return known, err
}
