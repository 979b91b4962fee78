// Package process is what every role does around its own work: API clients, listeners, metrics, probes,
// leader election and the namespace manager.
package process

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/internal/watchdog"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Process is one replica of one role.
type Process struct {
	*Server
	Memory Memory
	Kube   kubernetes.Interface
	// ColdStartPods is for the requests of a cold start, which a caller waits for. They never queue behind background work.
	ColdStartPods corev1.PodsGetter
	Fission       versioned.Interface
	Log           logr.Logger
	Master        *keys.Ring
	Metrics       *prometheus.Registry
	// Profiles have been read before any subscriber is called.
	Profiles *profile.Store

	name    string
	cfg     role.Config
	leases  coordinationv1.LeasesGetter
	lease   leaseTimings
	leading prometheus.Gauge
	manager atomic.Pointer[tenancy.Manager]
	leader  atomic.Pointer[string]
	// standby is set for roles in which only the leader follows the tenants.
	standby  atomic.Bool
	stopping atomic.Bool
	// readyWhen is set for a role that runs no manager.
	readyWhen func() bool
	watchdog  watchdog.Watchdog
}

// New connects to nothing yet. The name is the role's, as in its Deployment and its Namespace condition.
func New(name string, cfg role.Config) (*Process, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	builtIn := rest.CopyConfig(cfg.Kube)
	builtIn.ContentType = runtime.ContentTypeProtobuf
	paced, coldStart := pacedConfigs(builtIn)
	kube, err := kubernetes.NewForConfig(paced)
	if err != nil {
		return nil, fmt.Errorf("making the Kubernetes client: %w", err)
	}
	coldStartPods, err := corev1.NewForConfig(coldStart)
	if err != nil {
		return nil, fmt.Errorf("making the client for cold starts: %w", err)
	}
	paced, _ = pacedConfigs(cfg.Kube)
	fission, err := versioned.NewForConfig(paced)
	if err != nil {
		return nil, fmt.Errorf("making the Fission client: %w", err)
	}
	// A client of its own, so that neither a burst of other requests nor one that hangs costs the lease.
	lease := newLeaseTimings(cfg.LeaseDuration)
	builtIn.Timeout = lease.requestTimeout
	leases, err := coordinationv1.NewForConfig(builtIn)
	if err != nil {
		return nil, fmt.Errorf("making the client for Leases: %w", err)
	}
	leading := prometheus.NewGauge(prometheus.GaugeOpts{Name: "fission_leader", Help: "Whether this replica holds its role's Lease."})
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(leading, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	memory := NewMemory(cfg.MemoryLimit)
	return &Process{
		Server:        NewServer(cfg),
		Memory:        memory,
		Kube:          kube,
		ColdStartPods: coldStartPods,
		Fission:       fission,
		Log:           cfg.Log,
		Master:        keys.NewRing(keys.Pair{Current: cfg.MasterKey, Old: cfg.OldMasterKey}),
		Metrics:       metrics,
		Profiles:      &profile.Store{},
		name:          name,
		cfg:           cfg,
		leases:        leases,
		lease:         lease,
		leading:       leading,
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

// HandleProbes adds /healthz and /readyz.
func (p *Process) HandleProbes(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", p.showLiveness)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !p.Ready() {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
		}
	})
}

// ReadyWhen says when a role that runs no manager is ready. Call it before [Process.Run].
func (p *Process) ReadyWhen(ready func() bool) { p.readyWhen = ready }

// Ready reports whether the replica knows all tenants, or stands by for a leader that it knows of.
func (p *Process) Ready() bool {
	if p.stopping.Load() {
		return false
	}
	if p.readyWhen != nil {
		return p.readyWhen()
	}
	manager := p.manager.Load()
	if manager == nil {
		_, known := p.OtherLeader()
		return known && p.standby.Load()
	}
	ready := manager.Ready()
	if p.standby.Load() {
		// Its callers retry for a tenant that it has not added yet, so a slow one must not keep them all away.
		ready = manager.Known()
	}
	select {
	case <-ready:
		return true
	default:
		return false
	}
}

func (p *Process) showTenants(w http.ResponseWriter, _ *http.Request) {
	records := []tenancy.Record{}
	if manager := p.manager.Load(); manager != nil {
		records = manager.Snapshot()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(records)
}
