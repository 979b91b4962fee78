package executor

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/fission/fission/pkg/auth/hmac"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/api"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/enforcement"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/provision"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/tenant"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	name = "executor"
	// maxRequestBytes has room for a report on a hundred thousand pods.
	maxRequestBytes = 32 << 20
)

// Run serves until ctx ends.
func Run(ctx context.Context, common role.Config, cfg Config) error {
	_, port, err := net.SplitHostPort(cfg.Addr)
	if err != nil {
		return fmt.Errorf("--executorPort: %w", err)
	}
	network := provision.Network{PodRanges: cfg.PodRanges, DNSRanges: cfg.DNSRanges, BuilderRanges: cfg.BuilderRanges, BuilderNamespaces: cfg.BuilderNamespaces}
	if err := network.Validate(); err != nil {
		return fmt.Errorf("FISSION_POD_RANGES, FISSION_DNS_RANGES, FISSION_BUILDER_EGRESS_RANGES or FISSION_BUILDER_EGRESS_NAMESPACES: %w", err)
	}
	p, err := process.New(name, common)
	if err != nil {
		return err
	}
	dependencies, err := newDependencies(p, common, cfg)
	if err != nil {
		return err
	}

	server := &api.Server{OtherLeader: p.OtherLeader, Port: port}
	mux := http.NewServeMux()
	mux.Handle("/", keys.Verify(keys.ForService(p.Master, hmac.ServiceExecutor), maxRequestBytes, server.Handler()))
	p.HandleProbes(mux)

	provisioning := provision.Config{
		Kube: p.Kube, Fission: p.Fission, Log: p.Log, Master: p.Master, Profiles: p.Profiles,
		Tenancy: common.Tenancy, Network: network, Timings: dependencies.Timings, Recorder: slices.Contains(cfg.Components, role.Recorder),
		ConsoleInAll: cfg.ConsoleInAll,
	}
	probing := enforcement.Config{
		Kube: p.Kube, Namespace: common.Tenancy.InstallNamespace, Log: p.Log, Metrics: p.Metrics, Profiles: p.Profiles, Timings: cfg.ProbeTimings,
	}
	beginTerm := func() process.Term {
		var executor *tenant.Executor
		provisioner := provision.New(provisioning, func(namespace string) { executor.CredentialsChanged(namespace) })
		executor = tenant.NewExecutor(dependencies, provisioner)
		return process.Term{
			Subscribers: []tenancy.NamespaceSubscriber{provisioner.ProfileCheck(), provisioner, executor.Subscriber()},
			ReadyWhen:   append([]string{name}, cfg.Components...),
			Note:        p.Profiles.ExposureNote,
			Gate:        provisioner.Gate,
			Alongside: func(ctx context.Context, manager *tenancy.Manager) {
				server.Leading.Store(&api.Term{Executor: executor, QuotaUsage: provisioner.QuotaUsage, Ended: ctx.Done()})
				defer server.Leading.Store(nil)
				var others sync.WaitGroup
				defer others.Wait()
				others.Go(func() { executor.ReportAdoption(ctx, manager, p.Log) })
				if cfg.NetworkProbe {
					others.Go(func() { enforcement.Run(ctx, probing) })
				}
				provisioner.Watch(ctx, manager)
			},
		}
	}
	return p.Run(ctx,
		func(ctx context.Context) error { return p.Serve(ctx, cfg.Addr, mux) },
		func(ctx context.Context) error { return p.LeadTenants(ctx, beginTerm) },
	)
}

func newDependencies(p *process.Process, common role.Config, cfg Config) (tenant.Dependencies, error) {
	versions, err := metadata.NewForConfig(common.Kube)
	if err != nil {
		return tenant.Dependencies{}, fmt.Errorf("making the metadata client: %w", err)
	}
	cfg.Pods.Agent.RouterURL = "http://router." + common.Tenancy.InstallNamespace
	return tenant.Dependencies{
		Kube:           p.Kube,
		ColdStart:      p.ColdStart,
		Fission:        p.Fission,
		Metadata:       versions,
		Master:         p.Master,
		Objects:        objects.NewBuilder(cfg.Pods),
		Metrics:        metrics.New(p.Metrics),
		Profiles:       p.Profiles,
		Timings:        cfg.Timings.WithDefaults(),
		NewRateLimiter: p.NewRateLimiter,
		Memory:         fairshare.New[types.UID](process.NewMemory(common.MemoryLimit).ForRequests()),
		StorageHost:    "storagesvc." + common.Tenancy.InstallNamespace,
		Unowned:        cfg.Pods.DisableOwnerReferences,
	}, nil
}
