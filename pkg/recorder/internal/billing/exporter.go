package billing

import (
	"context"
	"encoding/json"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

const (
	// rowsPerMessage keeps a message below 200 KiB.
	rowsPerMessage = 500
	queryTimeout   = 30 * time.Second
)

var retries = backoff.Exponential{Initial: time.Second, Max: 5 * time.Minute}

// Message is the body of a request to the webhook.
type Message struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      []Row     `json:"data"`
}

// Row is one hour of one function so far. It is a total and no difference, so that a receiver which gets it twice, or
// gets it again after late counts have arrived, only has to keep the highest revision.
type Row struct {
	query.Party
	Plan     string    `json:"plan"`
	Function string    `json:"function"`
	Hour     time.Time `json:"hour"`
	Revision int64     `json:"revision"`
	records.Usage
}

// Exporter sends each row of the ledger that has changed since it was last sent.
type Exporter struct {
	pool     *pgxpool.Pool
	webhook  *Webhook
	log      logr.Logger
	failures prometheus.Counter
}

// NewExporter returns one that does nothing if the webhook is nil.
func NewExporter(pool *pgxpool.Pool, webhook *Webhook, log logr.Logger, metrics prometheus.Registerer) *Exporter {
	return &Exporter{pool: pool, webhook: webhook, log: log, failures: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
		Name: "fission_usage_webhook_failures_total", Help: "Failed attempts to send usage to the webhook.",
	})}
}

// Run works until ctx ends. A row is marked only once the webhook has taken it, so the next leader sends what this one could not.
func (e *Exporter) Run(ctx context.Context) {
	if e.webhook == nil {
		return
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := e.export(ctx); err != nil && ctx.Err() == nil {
			e.log.Error(err, "cannot read the usage for the webhook")
		}
	}, e.webhook.interval)
}

// export goes through the ledger once. It must not begin again at the first row, since those of this hour keep changing.
func (e *Exporter) export(ctx context.Context) error {
	after := Row{Party: query.Party{TenantUID: "00000000-0000-0000-0000-000000000000"}}
	for {
		rows, err := e.changedRows(ctx, after)
		if err != nil || len(rows) == 0 {
			return err
		}
		if err := e.deliver(ctx, rows); err != nil {
			return err
		}
		if err := e.markExported(ctx, rows); err != nil {
			return err
		}
		after = rows[len(rows)-1]
	}
}

func (e *Exporter) changedRows(ctx context.Context, after Row) ([]Row, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, _ := e.pool.Query(ctx, `
		SELECT tenant::text, namespace, owner, coalesce(nullif(usage.plan, ''), tenants.plan), function, hour, revision,
			invocations, errors, round(execution_seconds::numeric, 6)::float8, round(memory_gib_seconds::numeric, 6)::float8, stored_bytes
		FROM records.usage JOIN records.tenants USING (tenant)
		WHERE NOT exported AND hour >= $1 AND (hour, usage.tenant, function) > ($1, $2::uuid, $3) ORDER BY hour, usage.tenant, function LIMIT $4`,
		after.Hour, string(after.TenantUID), after.Function, rowsPerMessage)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// deliver tries until the webhook takes the message, or ctx ends.
func (e *Exporter) deliver(ctx context.Context, rows []Row) error {
	body, err := json.Marshal(Message{Type: "usage.updated", Timestamp: time.Now().UTC(), Data: rows})
	if err != nil {
		return err
	}
	id := "msg_" + digest.Full(rows)
	for range retries.Attempts(ctx) {
		err := e.webhook.send(ctx, id, body)
		if err == nil || ctx.Err() != nil {
			return err
		}
		e.failures.Inc()
		e.log.Error(err, "cannot send usage to the webhook; trying again")
	}
	return ctx.Err()
}

// markExported passes over a row that has changed since, or is being changed.
func (e *Exporter) markExported(ctx context.Context, rows []Row) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_, err := e.pool.Exec(ctx, `UPDATE records.usage SET exported = true WHERE (tenant, hour, function) IN (
		SELECT u.tenant, u.hour, u.function FROM records.usage AS u
		JOIN json_to_recordset($1) AS sent (tenant_uid uuid, hour timestamptz, function text, revision bigint)
			ON (u.tenant, u.hour, u.function, u.revision) = (sent.tenant_uid, sent.hour, sent.function, sent.revision)
		FOR UPDATE OF u SKIP LOCKED)`, rows)
	return err
}
