// Package console is the tenants' own door to Fission: a REST API and a web page, which need a token and no kubeconfig.
// All its state is in the cluster's objects, so any replica serves any request.
package console

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/fission-mt/fission-mt/pkg/console/internal/api"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lock"
	"github.com/fission-mt/fission-mt/pkg/console/internal/overview"
	"github.com/fission-mt/fission-mt/pkg/console/internal/page"
	"github.com/fission-mt/fission-mt/pkg/console/internal/replicas"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Run serves until ctx ends. The leader among the replicas also ends TTLs, and clears up after the others.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	s, err := cfg.read()
	if err != nil {
		return err
	}
	p, err := process.New("console", common)
	if err != nil {
		return err
	}
	home := common.Tenancy.InstallNamespace
	clients, err := apiclient.New(common.Kube)
	if err != nil {
		return err
	}
	p.Kube, p.Fission = clients.Kube, clients.Fission
	locker := lock.Locker{Leases: clients.Leases.Leases(home), Holder: common.PodName}
	caches := calls.NewCaches(p.Fission.CoreV1(), p.Log)
	group := replicas.NewGroup(p, home, caches.CatchUp)
	directory := tenants.NewDirectory(p, locker, tenants.Settings{
		MaxTenants: cfg.MaxTenants, UnrecordedStand: cmp.Or(cfg.UnrecordedStand, s.verifier.FirstStand()), Quota: s.quota, Left: caches.Drop,
	})
	store := functions.NewStore(p, locker, functions.Settings{
		Languages: s.languages, StorageURL: cfg.StorageURL, Limits: directory.Limits, Announce: group.Broadcast,
	})
	caller, err := calls.NewCaller(p, cfg.RouterURL, store, caches)
	if err != nil {
		return err
	}
	executor := executorapi.NewClient(cfg.ExecutorURL, p.Master)
	defer executor.Close()
	allTenants := overview.New(p.Kube, overview.Settings{
		Tenancy: common.Tenancy, Components: append([]string{"executor"}, cfg.Components...), Usage: executor.Usage,
	})
	handler := api.New(api.Parts{
		Verifier: s.verifier, Tenants: directory, Store: store, Caller: caller, Linter: lint.New(cfg.Parsers), Overview: allTenants, Process: p,
		Limits: api.Limits{Code: s.code, Archive: s.archive, RequestsPerSecond: cfg.RequestsPerSecond},
	})
	handler.Handle("POST "+replicas.Path, group.Handler())
	if err := page.Register(handler); err != nil {
		return err
	}
	if !page.HasEditor() {
		p.Log.Info("the page lacks its code editor, because this binary was built without `make editor`")
	}
	if cfg.Demo {
		p.Log.Info("demo mode is on: any string of six characters or more is a token")
	}

	var profilesRead atomic.Bool
	p.ReadyWhen(func() bool { return directory.Informer().HasSynced() && profilesRead.Load() })
	// The requests that are being drained still need the watches.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	return p.Run(ctx,
		func(context.Context) error { return directory.Run(watching) },
		func(context.Context) error { return caches.Run(watching) },
		func(context.Context) error {
			p.Profiles.Follow(watching, p.Kube, home, p.Log, func() { profilesRead.Store(true) })
			return nil
		},
		func(ctx context.Context) error {
			if s.operators.Any() {
				allTenants.Run(ctx)
			}
			return nil
		},
		func(ctx context.Context) error {
			defer stopWatching()
			return p.Serve(ctx, cfg.Addr, handler)
		},
		func(ctx context.Context) error {
			return p.Lead(ctx, func(ctx context.Context) error { return store.Sweep(ctx, directory, home) })
		},
	)
}
