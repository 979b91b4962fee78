package records

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"k8s.io/apimachinery/pkg/util/sets"
)

// partitionTime is the form of the expiry in a partition's name, as in logs_20270131_000000.
const partitionTime = "20060102_150405"

// expiry is when a row goes: after its retention, and then at the next full day, so that all tenants' rows share a few
// partitions. A retention of less than a day is rounded up by a smaller step.
func expiry(at time.Time, retention time.Duration) time.Time {
	step := 10 * time.Second
	for _, larger := range []time.Duration{5 * time.Minute, time.Hour, 24 * time.Hour} {
		if larger <= retention {
			step = larger
		}
	}
	return at.Add(retention).Truncate(step).Add(step).UTC()
}

// Partition holds the rows of one table that expire at one time.
type Partition struct {
	Table   string
	Expires time.Time
}

func (p Partition) name() string { return p.Table + "_" + p.Expires.UTC().Format(partitionTime) }

// PartitionNamed reads a relation's name.
func PartitionNamed(name string) (p Partition, isPartition bool) {
	table, stamp, _ := strings.Cut(name, "_")
	expires, err := time.Parse(partitionTime, stamp)
	return Partition{Table: table, Expires: expires}, err == nil
}

// Drop deletes the partition, and so frees its disk. It waits for the queries and backups under way, and holds up none: that
// is why it detaches the partition first, and does so concurrently. It goes on from wherever an earlier call was cut short.
func (p Partition) Drop(ctx context.Context, pool *pgxpool.Pool) error {
	var mode *string
	err := pool.QueryRow(ctx, "SELECT (SELECT CASE WHEN inhdetachpending THEN 'FINALIZE' ELSE 'CONCURRENTLY' END FROM pg_inherits WHERE inhrelid = to_regclass($1))",
		"records."+p.name()).Scan(&mode)
	table := pgx.Identifier{"records", p.name()}.Sanitize()
	if err == nil && mode != nil {
		_, err = pool.Exec(ctx, "ALTER TABLE "+pgx.Identifier{"records", p.Table}.Sanitize()+" DETACH PARTITION "+table+" "+*mode)
	}
	if err == nil {
		_, err = pool.Exec(ctx, "DROP TABLE IF EXISTS "+table)
	}
	return err
}

// create attaches a new table, since making a partition in one step would have to wait for a backup to end. The
// advisory lock keeps two writers from making it at once.
func (p Partition) create(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, fmt.Sprintf(`DO $$ BEGIN
		PERFORM pg_advisory_xact_lock(hashtext('%[1]s'));
		IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'records' AND tablename = '%[1]s') THEN
			CREATE TABLE records.%[1]s (LIKE records.%[2]s);
			ALTER TABLE records.%[2]s ATTACH PARTITION records.%[1]s FOR VALUES IN ('%[3]s');
		END IF;
	END $$`, p.name(), p.Table, p.Expires.Format(time.RFC3339)))
	return err
}

// partitions makes those that a writer needs. Each writer does so itself, so that none depends on the recorder.
type partitions struct {
	pool *pgxpool.Pool
	// known are those of the last batch, which the next one mostly needs too.
	known sets.Set[Partition]
}

func (p *partitions) ensure(ctx context.Context, needed sets.Set[Partition]) error {
	for partition := range needed.Difference(p.known) {
		if err := partition.create(ctx, p.pool); err != nil {
			return fmt.Errorf("making the partition %s: %w", partition.name(), err)
		}
	}
	p.known = needed
	return nil
}
