// Package retention deletes the records that have expired, and keeps the tenants' logs within the database's disk.
package retention

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

const (
	sweepInterval = 5 * time.Second
	pruneInterval = time.Hour
	choreTimeout  = 10 * time.Minute
)

// Settings are the operator's.
type Settings struct {
	// LogSpace is how many bytes the lines, invocations and metrics of all tenants may take.
	LogSpace int64
	// History is how long usage and the audit trail are kept.
	History time.Duration
	// HasWebhook says that the ledger is sent to one.
	HasWebhook bool
}

// Janitor looks after the database's disk.
type Janitor struct {
	pool     *pgxpool.Pool
	writer   *records.Writer
	settings Settings
	log      logr.Logger
	used     prometheus.Gauge
	// overShare holds the tenants that have more of the space than is left free.
	overShare atomic.Pointer[sets.Set[types.UID]]
	// sharedAt and sharedUsed are the time and the bytes in use when that was worked out.
	sharedAt   time.Time
	sharedUsed int64
}

// NewJanitor makes no request.
func NewJanitor(pool *pgxpool.Pool, writer *records.Writer, settings Settings, log logr.Logger, metrics prometheus.Registerer) *Janitor {
	j := &Janitor{pool: pool, writer: writer, settings: settings, log: log, used: promauto.With(metrics).NewGauge(prometheus.GaugeOpts{
		Name: "fission_records_log_space_used_ratio", Help: "How much of the space for lines, invocations and metrics is in use.",
	})}
	j.overShare.Store(new(sets.New[types.UID]()))
	return j
}

// IsOverShare reports whether the tenant must store no more for now.
func (j *Janitor) IsOverShare(tenant types.UID) bool { return j.overShare.Load().Has(tenant) }

// Run works until ctx ends. After a failure it calls reconnect, which waits for the database and gives it its schema, since
// an empty one may have taken its place. The chores run apart, since the first waits for as long as a backup takes.
func (j *Janitor) Run(ctx context.Context, reconnect func() bool) {
	defer j.used.Set(0)
	var chores sync.WaitGroup
	defer chores.Wait()
	repeat := func(chore func(context.Context, time.Time) error, first, interval time.Duration) {
		chores.Go(func() {
			for next := time.After(first); ; next = time.After(interval) {
				select {
				case <-next:
				case <-ctx.Done():
					return
				}
				limited, cancel := context.WithTimeout(ctx, choreTimeout)
				err := chore(limited, time.Now())
				cancel()
				if err != nil && ctx.Err() == nil {
					j.log.Error(err, "cannot look after the database's disk")
					reconnect()
				}
			}
		})
	}
	repeat(j.Sweep, 0, sweepInterval)
	repeat(j.Share, 0, sweepInterval)
	// Each pod that still runs must have been seen again before the first pruning.
	repeat(j.Prune, time.Minute, pruneInterval)
}

// Sweep drops the partitions that have expired. One that is half detached comes first, since no other can be meanwhile.
func (j *Janitor) Sweep(ctx context.Context, now time.Time) error {
	rows, _ := j.pool.Query(ctx, `SELECT relname FROM pg_class LEFT JOIN pg_inherits ON inhrelid = oid
		WHERE relnamespace = 'records'::regnamespace AND relkind = 'r' ORDER BY inhdetachpending DESC`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, table := range tables {
		if partition, isOurs := records.PartitionNamed(table); isOurs && !partition.Expires.After(now) && err == nil {
			err = partition.Drop(ctx, j.pool)
		}
	}
	return err
}

// Share measures the disk, and shares out what is left of the space for logs. The ledger and the audit trail have half as
// much for themselves. What they take beyond that is taken from the logs, so that it is never the ledger that finds the disk full.
func (j *Janitor) Share(ctx context.Context, now time.Time) error {
	var expiring, lasting int64
	err := j.pool.QueryRow(ctx, `SELECT coalesce(sum(bytes) FILTER (WHERE relispartition), 0), coalesce(sum(bytes) FILTER (WHERE relname IN ('usage', 'audit')), 0)
		FROM pg_class, pg_total_relation_size(oid) AS bytes WHERE relnamespace = 'records'::regnamespace AND relkind = 'r'`).Scan(&expiring, &lasting)
	if err != nil {
		return err
	}
	space := j.settings.LogSpace
	used := expiring + max(lasting-space/2, 0)
	j.used.Set(float64(used) / float64(space))
	// Summing the volumes of thousands of tenants takes a while, and a change of under 1% makes little difference.
	if max(used-j.sharedUsed, j.sharedUsed-used) < space/100 && now.Sub(j.sharedAt) < time.Minute {
		return nil
	}
	if err := j.stopLargest(ctx, space-used, now); err != nil {
		return err
	}
	j.sharedUsed = used
	j.sharedAt = now
	return nil
}

// stopLargest stops each tenant that holds more than is left free. So the largest are stopped first as the space fills, and
// there is room for the others until it is nearly full.
func (j *Janitor) stopLargest(ctx context.Context, free int64, now time.Time) error {
	over := []types.UID{}
	// While half of it is free, nobody can hold more.
	if free < j.settings.LogSpace/2 {
		rows, _ := j.pool.Query(ctx, "SELECT tenant::text FROM records.volumes WHERE expires > $1 GROUP BY tenant HAVING sum(log_bytes + other_bytes) > $2", now, free)
		var err error
		over, err = pgx.CollectRows(rows, pgx.RowTo[types.UID])
		if err != nil {
			return err
		}
	}
	j.overShare.Store(new(sets.New(over...)))
	// The rows are locked in the order in which a batch locks them.
	_, err := j.pool.Exec(ctx, `UPDATE records.tenants SET over_share = NOT over_share WHERE tenant IN (
		SELECT tenant FROM records.tenants WHERE over_share <> (tenant = ANY($1::text[]::uuid[])) ORDER BY tenant FOR UPDATE)`, over)
	return err
}
