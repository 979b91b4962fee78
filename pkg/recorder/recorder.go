// Package recorder is the role that keeps what would otherwise go with a pod or a namespace, and looks after the
// database. Only its leader works, and a database that is down fails none of its tenants. Below internal:
//
//	logs       follows each function pod's output through the API server, within its tenant's limits
//	memory     bills the memory that pods request
//	lifecycle  notes when a tenant comes, changes and goes
//	retention  deletes what has expired, and shares out the disk
//	billing    sends the ledger to the operator's webhook
package recorder

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/fission-mt/fission-mt/pkg/internal/database"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/billing"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/lifecycle"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/logs"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/retention"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// writeInterval is about the longest that a line waits before it can be read.
	writeInterval = 100 * time.Millisecond
	// connections serve the leader's chores, and tenants that ask how far they have been recorded.
	connections = 8
)

// Run serves until ctx ends.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	logSpace, webhook, err := cfg.read()
	if err != nil {
		return err
	}
	p, err := process.New(role.Recorder, common)
	if err != nil {
		return err
	}
	source, err := logs.NewAPISource(common.Kube)
	if err != nil {
		return err
	}
	pool, err := database.Open(cfg.DatabaseURL, connections)
	if err != nil {
		return err
	}
	defer pool.Close()
	writer, closeWriter, err := records.Start(cfg.DatabaseURL, records.Options{Log: p.Log, Metrics: p.Metrics, Interval: writeInterval})
	if err != nil {
		return err
	}
	defer closeWriter()

	janitor := retention.NewJanitor(pool, writer, retention.Settings{LogSpace: logSpace, History: cfg.History, HasWebhook: webhook != nil}, p.Log, p.Metrics)
	exporter := billing.NewExporter(pool, webhook, p.Log, p.Metrics)
	pods := &podWatcher{process: p, logs: logs.Dependencies{Source: source, Writer: writer, Database: pool, OverShare: janitor.IsOverShare}}
	term := process.Term{
		Subscribers: []tenancy.NamespaceSubscriber{tenancy.Subscriber{Part: "records", Add: pods.add}},
		Alongside: func(ctx context.Context, manager *tenancy.Manager) {
			pods.manager.Store(manager)
			var chores sync.WaitGroup
			defer chores.Wait()
			chores.Go(func() { pods.meter(ctx) })
			chores.Go(func() { lifecycle.Follow(ctx, p.Kube, common.Tenancy, pool, writer, p.Log) })
			if migrate(ctx, pool, p.Log) {
				chores.Go(func() { exporter.Run(ctx) })
				janitor.Run(ctx, func() bool { return migrate(ctx, pool, p.Log) })
			}
		},
	}
	return p.Run(ctx, func(ctx context.Context) error { return p.LeadTenants(ctx, func() process.Term { return term }) })
}

// migrate tries until it succeeds or ctx ends.
func migrate(ctx context.Context, pool *pgxpool.Pool, log logr.Logger) (migrated bool) {
	for attempt := range database.Retries.Attempts(ctx) {
		err := database.Migrate(ctx, pool)
		if err == nil {
			return true
		}
		if attempt%30 == 1 && ctx.Err() == nil {
			log.Error(err, "cannot prepare the database; trying again")
		}
	}
	return false
}
