// Package metrics has the executor's metrics of functions and tenants. Each series ends with what it counts.
package metrics

import (
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Metrics of functions have upstream's names, which dashboards rely on.
type Metrics struct {
	coldStarts, coldStartErrors *prometheus.CounterVec
	running                     *prometheus.HistogramVec
	tenantColdStarts            *prometheus.CounterVec
	memory                      *metering.MemoryMeter
}

// New registers them.
func New(registry prometheus.Registerer) *Metrics {
	labels := []string{"function_namespace", "function_name"}
	m := &Metrics{
		coldStarts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fission_function_cold_starts_total",
			Help: "Pods specialized, and Deployments scaled up from zero, for a function.",
		}, labels),
		coldStartErrors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fission_function_cold_start_errors_total",
			Help: "Cold starts that failed.",
		}, labels),
		running: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "fission_function_running_seconds",
			Help:    "Time from a pod's specialization until its last request.",
			Buckets: prometheus.ExponentialBuckets(1, 4, 8),
		}, labels),
		tenantColdStarts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fission_tenant_cold_starts_total",
			Help: "Pods that loaded a function, and Deployments scaled up from zero, for a request.",
		}, []string{"tenant"}),
		memory: metering.NewMemoryMeter(registry),
	}
	registry.MustRegister(m.coldStarts, m.coldStartErrors, m.running, m.tenantColdStarts)
	return m
}

// Tenant is one tenant's share of the metrics. It counts only for functions that exist, so that a start which ends after
// its function was deleted does not bring the function's series back.
type Tenant struct {
	Memory *metering.MemoryAccount

	all        *Metrics
	namespace  string
	coldStarts prometheus.Counter

	mu    sync.Mutex
	names map[types.UID]string
}

// Open begins the tenant's series, which end with it.
func (m *Metrics) Open(handle *tenancy.Tenant) *Tenant {
	t := &Tenant{
		Memory:     m.memory.Open(handle),
		all:        m,
		namespace:  handle.Name(),
		coldStarts: m.tenantColdStarts.WithLabelValues(handle.Name()),
		names:      map[types.UID]string{},
	}
	handle.Defer(t.close)
	return t
}

// FunctionChanged takes an event of the watch.
func (t *Tenant) FunctionChanged(before, after *fv1.Function) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if after == nil {
		t.forgetLocked(before.UID)
	} else {
		t.names[after.UID] = after.Name
	}
}

// StartBegan counts a cold start of the function, whatever comes of it.
func (t *Tenant) StartBegan(function types.UID) {
	t.withLabels(function, func(labels ...string) { t.all.coldStarts.WithLabelValues(labels...).Inc() })
}

// StartSucceeded counts a cold start towards the tenant's usage.
func (t *Tenant) StartSucceeded() { t.coldStarts.Inc() }

// StartFailed counts a cold start of the function that failed.
func (t *Tenant) StartFailed(function types.UID) {
	t.withLabels(function, func(labels ...string) { t.all.coldStartErrors.WithLabelValues(labels...).Inc() })
}

// ObserveRunTime notes for how long one of the function's pods had requests.
func (t *Tenant) ObserveRunTime(function types.UID, duration time.Duration) {
	t.withLabels(function, func(labels ...string) { t.all.running.WithLabelValues(labels...).Observe(duration.Seconds()) })
}

func (t *Tenant) withLabels(function types.UID, record func(labels ...string)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if name, exists := t.names[function]; exists {
		record(t.namespace, name)
	}
}

func (t *Tenant) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.all.tenantColdStarts.DeleteLabelValues(t.namespace)
	for function := range t.names {
		t.forgetLocked(function)
	}
}

func (t *Tenant) forgetLocked(function types.UID) {
	name := t.names[function]
	delete(t.names, function)
	t.all.coldStarts.DeleteLabelValues(t.namespace, name)
	t.all.coldStartErrors.DeleteLabelValues(t.namespace, name)
	t.all.running.DeleteLabelValues(t.namespace, name)
}
