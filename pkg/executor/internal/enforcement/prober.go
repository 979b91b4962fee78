// Package enforcement finds out whether the cluster enforces NetworkPolicies. Kubernetes accepts them whether or not the
// CNI does anything with them, so the only way to know is to try.
//
// The leader runs two pods of package netprobe in the install namespace, and keeps what they find in a ConfigMap.
// The roles read that through their profile.Store.
package enforcement

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

// name is that of the chart's PodTemplate and NetworkPolicy.
const name = "fission-network-probe"

// Config is what all terms of leadership have in common.
type Config struct {
	Kube kubernetes.Interface
	// Namespace is the install's.
	Namespace string
	Log       logr.Logger
	Metrics   prometheus.Registerer
	Profiles  *profile.Store
	Timings   Timings
}

// prober serves one term of leadership.
type prober struct {
	Config
	// stored is the last report that the watch has shown. It stays when the ConfigMap goes.
	stored atomic.Pointer[report]
	// deleted holds a value if the ConfigMap has gone since the last probe began.
	deleted chan struct{}
}

// Run probes whenever that is due, until ctx ends. Only the leader may run it.
func Run(ctx context.Context, cfg Config) {
	cfg.Timings = cfg.Timings.withDefaults()
	p := &prober{Config: cfg, deleted: make(chan struct{}, 1)}
	p.Metrics.MustRegister(p)
	defer p.Metrics.Unregister(p)

	watch := informer.New(profile.ProbeKind(p.Kube), informer.Options[*corev1.ConfigMap]{Namespace: p.Namespace, Log: p.Log, Handle: p.configMapChanged})
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { watch.Run(ctx) })
	select {
	case <-watch.Synced():
		p.repeat(ctx)
	case <-ctx.Done():
	}
}

func (p *prober) configMapChanged(_, after *corev1.ConfigMap) {
	if after != nil {
		p.stored.Store(new(readReport(after)))
		return
	}
	select {
	case p.deleted <- struct{}{}:
	default:
	}
}

// repeat goes on from the last leader's report, so that a restart is no reason to probe.
func (p *prober) repeat(ctx context.Context) {
	var delay time.Duration
	if last := p.stored.Load(); last != nil {
		// The last leader's clock may have been ahead of ours.
		delay = p.delayAfter(*last, 1) - max(0, time.Since(last.probed))
	}
	var inconclusive int
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.deleted:
		case <-time.After(delay):
		}
		found, finished := p.probeUnlessDeleted(ctx)
		if !finished {
			delay = 0
			continue
		}
		made := p.store(ctx, found)
		inconclusive++
		if made.inconclusive == "" {
			inconclusive = 0
		}
		delay = p.delayAfter(made, inconclusive)
	}
}

// delayAfter takes the number of inconclusive probes in a row.
func (p *prober) delayAfter(last report, inconclusive int) time.Duration {
	usual := p.Timings.Otherwise
	if last.enforcement == profile.Enforced {
		usual = p.Timings.WhileEnforced
	}
	if last.inconclusive == "" {
		return usual
	}
	return backoff.Exponential{Initial: p.Timings.Retry, Max: usual}.Delay(inconclusive)
}

// probeUnlessDeleted gives a probe up when the operator asks for a new one, since its pods may be older than their change.
func (p *prober) probeUnlessDeleted(ctx context.Context) (_ finding, finished bool) {
	probing, cancel := context.WithCancel(ctx)
	defer cancel()
	found := make(chan finding, 1)
	go func() { found <- p.probe(probing) }()
	select {
	case result := <-found:
		return result, ctx.Err() == nil
	case <-p.deleted:
		cancel()
		return <-found, false
	}
}
