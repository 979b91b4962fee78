// Package buildermgr gives each Package its status, and builds those that have source. If asked to, it deletes
// generated ones that have outlived their functions.
package buildermgr

import (
	"context"
	"net/url"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/build"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/builders"
	"github.com/fission-mt/fission-mt/pkg/buildermgr/internal/packages"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Run serves the tenants, whenever this replica leads, until ctx ends.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	if err := cfg.validate(); err != nil {
		return err
	}
	proc, err := process.New("buildermgr", common)
	if err != nil {
		return err
	}
	fleets := builders.NewFactory(proc, cfg.Pods, builders.Registries{NPM: cfg.NPMRegistry, Pip: cfg.PipRegistry, Go: cfg.GoRegistry})
	storage, err := url.Parse(cfg.StorageURL)
	if err != nil {
		return err
	}
	service := &packages.Service{
		Fission:        proc.Fission,
		Profiles:       proc.Profiles,
		NewRateLimiter: proc.NewRateLimiter,
		Fleets:         fleets,
		Concurrency:    cfg.Concurrency,
		Retry:          cfg.retryPolicy(),
		UnusedGrace:    cfg.UnusedPackageGrace,
		Runner: build.NewRunner(proc.Metrics, build.Settings{
			Master:      proc.Master,
			Packages:    proc.Fission.CoreV1(),
			Secrets:     proc.Kube.CoreV1(),
			StorageURL:  cfg.StorageURL,
			StorageHost: strings.TrimSuffix(storage.Host, ":80"),
			Timeout:     cfg.BuildTimeout,
			Registry:    cfg.registry(),
		}),
	}
	term := process.Term{
		Subscribers: []tenancy.NamespaceSubscriber{tenancy.Subscriber{Part: "builds", Add: service.Serve, Resync: service.Resync}},
		GrantSeen:   fleets.GrantSeen,
	}
	return proc.Run(ctx, func(ctx context.Context) error {
		return proc.LeadTenants(ctx, func() process.Term { return term })
	})
}
