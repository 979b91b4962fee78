package functions

import (
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fission-mt/fission-mt/pkg/internal/metering"
)

// Metrics of functions have upstream's names, which dashboards rely on.
type Metrics struct {
	coldStarts, coldStartErrors *prometheus.CounterVec
	running                     *prometheus.HistogramVec
	tenantColdStarts            *prometheus.CounterVec
	memory                      *metering.MemoryMeter
}

// NewMetrics registers them.
func NewMetrics(registry prometheus.Registerer) *Metrics {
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

func (m *Metrics) forget(fn *fv1.Function) {
	m.coldStarts.DeleteLabelValues(fn.Namespace, fn.Name)
	m.coldStartErrors.DeleteLabelValues(fn.Namespace, fn.Name)
	m.running.DeleteLabelValues(fn.Namespace, fn.Name)
}
