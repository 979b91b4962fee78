// Package retention deletes the records that have expired, and keeps the tenants' logs within the database's disk.
package retention

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

const (
	sweepInterval = 5 * time.Second
	pruneInterval = time.Hour
	sweepTimeout  = time.Minute
	// pruneRows bounds one statement, and so how long it keeps rows locked.
	pruneRows = 10_000
)

// Settings are the operator's.
type Settings struct {
	// LogSpace is how many bytes the lines, invocations and metrics of all tenants may take.
	LogSpace int64
	// History is how long usage and the audit trail are kept.
	History time.Duration
}

// Janitor looks after the database's disk.
type Janitor struct {
	pool     *pgxpool.Pool
	settings Settings
	log      logr.Logger
	used     prometheus.Gauge
	// overShare holds the tenants that have more of the space than is left free.
	overShare atomic.Pointer[sets.Set[types.UID]]
}

// NewJanitor makes no request.
func NewJanitor(pool *pgxpool.Pool, settings Settings, log logr.Logger, metrics prometheus.Registerer) *Janitor {
	j := &Janitor{pool: pool, settings: settings, log: log, used: promauto.With(metrics).NewGauge(prometheus.GaugeOpts{
		Name: "fission_records_log_space_used_ratio", Help: "How much of the space for lines, invocations and metrics is in use.",
	})}
	j.overShare.Store(new(sets.New[types.UID]()))
	return j
}

// IsOverShare reports whether the tenant must store no more for now.
func (j *Janitor) IsOverShare(tenant types.UID) bool { return j.overShare.Load().Has(tenant) }

// Run works until ctx ends. After a failure it calls reconnect, which waits for the database and gives it its schema, since
// an empty one may have taken its place.
func (j *Janitor) Run(ctx context.Context, reconnect func() bool) {
	defer j.used.Set(0)
	// Each pod that still runs must have been seen again before the first pruning.
	pruned := time.Now().Add(-pruneInterval + time.Minute)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		limited, cancel := context.WithTimeout(ctx, sweepTimeout)
		defer cancel()
		err := j.Sweep(limited, time.Now())
		if err == nil && time.Since(pruned) > pruneInterval {
			pruned = time.Now()
			err = j.Prune(limited, pruned)
		}
		if err != nil && ctx.Err() == nil {
			j.log.Error(err, "cannot delete expired records")
			reconnect()
		}
	}, sweepInterval)
}

// Sweep drops the partitions that have expired, and shares out the space that is left.
func (j *Janitor) Sweep(ctx context.Context, now time.Time) error {
	rows, _ := j.pool.Query(ctx, `SELECT relname, coalesce(pg_total_relation_size(oid), 0) FROM pg_class
		WHERE relnamespace = 'records'::regnamespace AND relispartition AND relkind = 'r'`)
	tables, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Name  string
		Bytes int64
	}])
	if err != nil {
		return err
	}
	var used int64
	var dropErr error
	for _, table := range tables {
		partition, isOurs := records.PartitionNamed(table.Name)
		// After one failure the rest wait for the next sweep, since each attempt holds up all queries for a moment.
		if isOurs && !partition.Expires.After(now) && dropErr == nil {
			dropErr = partition.Drop(ctx, j.pool)
			if dropErr == nil {
				continue
			}
		}
		used += table.Bytes
	}
	j.used.Set(float64(used) / float64(j.settings.LogSpace))
	return errors.Join(dropErr, j.share(ctx, j.settings.LogSpace-used, now))
}

// share stops each tenant that holds more than is left free. So the largest are stopped first as the space fills, and
// there is room for the others until it is nearly full.
func (j *Janitor) share(ctx context.Context, free int64, now time.Time) error {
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
		statement := fmt.Sprintf("DELETE FROM records.%[1]s WHERE ctid = ANY(ARRAY(SELECT ctid FROM records.%[1]s WHERE %[2]s LIMIT %[3]d FOR UPDATE SKIP LOCKED))",
			old.table, old.condition, pruneRows)
		for deleted := int64(pruneRows); deleted == pruneRows; {
			result, err := j.pool.Exec(ctx, statement, now.Add(-old.age))
			if err != nil {
				return fmt.Errorf("pruning %s: %w", old.table, err)
			}
			deleted = result.RowsAffected()
		}
	}
	return nil
}
