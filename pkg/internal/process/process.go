// Package process is what every role does around its own work. A [Process] puts the parts together: [Clients] for the
// API server, a [Server] for the listeners, the [Election] of a leader, and [Probes]. It also runs the namespace manager.
package process

import (
	"context"
	"net/http"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/role"
)

// Process is one replica of one role.
type Process struct {
	Clients
	*Server
	*Election
	*Probes
	Memory  Memory
	Log     logr.Logger
	Master  *keys.Ring
	Metrics *prometheus.Registry
	// Profiles have been read before any subscriber is called.
	Profiles *profile.Store

	name string
	cfg  role.Config
}

// New connects to nothing yet. The name is the role's, as in its Deployment and its Namespace condition.
func New(name string, cfg role.Config) (*Process, error) {
	clients, err := newClients(cfg.Kube)
	if err != nil {
		return nil, err
	}
	return NewWithClients(name, cfg, clients)
}

// NewWithClients is [New] for a role that shares the clients' rate by rules of its own.
func NewWithClients(name string, cfg role.Config, clients Clients) (*Process, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	election, err := newElection(name, cfg)
	if err != nil {
		return nil, err
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(election.leading, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &Process{
		Clients:  clients,
		Server:   NewServer(cfg),
		Election: election,
		Probes:   &Probes{log: cfg.Log, election: election},
		Memory:   NewMemory(cfg.MemoryLimit),
		Log:      cfg.Log,
		Master:   keys.NewRing(keys.Pair{Current: cfg.MasterKey, Old: cfg.OldMasterKey}),
		Metrics:  metrics,
		Profiles: &profile.Store{},
		name:     name,
		cfg:      cfg,
	}, nil
}

// Run runs the tasks, and the metrics listener, until ctx ends or one of them fails.
func (p *Process) Run(ctx context.Context, tasks ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { p.stopping.Store(true) })
	if p.cfg.MetricsAddr != "" {
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", promhttp.HandlerFor(p.Metrics, promhttp.HandlerOpts{}))
		mux.HandleFunc("GET /tenants", p.showTenants)
		p.HandleProbes(mux)
		group.Go(func() error { return p.Serve(ctx, p.cfg.MetricsAddr, mux) })
	}
	group.Go(func() error {
		p.followMasterKey(ctx)
		return nil
	})
	for _, task := range tasks {
		group.Go(func() error { return task(ctx) })
	}
	return group.Wait()
}
