package tenancy

import "github.com/prometheus/client_golang/prometheus"

// Metrics collects the manager's own metrics. No series names a tenant, so none outlives one.
func (m *Manager) Metrics() prometheus.Collector { return m.metrics }

type metrics struct {
	summary     func() map[Phase]int
	tenants     *prometheus.Desc
	transitions *prometheus.CounterVec
	retries     *prometheus.CounterVec
	watchErrors *prometheus.CounterVec
	onboarding  prometheus.Histogram
	informers   prometheus.Gauge
}

func newMetrics(summary func() map[Phase]int) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &metrics{
		summary:     summary,
		tenants:     prometheus.NewDesc("fission_tenants", "Tenants in each phase.", []string{"phase"}, nil),
		transitions: counter("fission_tenant_transitions_total", "Changes of a tenant's phase.", "from", "to"),
		retries:     counter("fission_tenant_retries_total", "Repeated calls of a part that failed.", "part"),
		watchErrors: counter("fission_tenant_watch_errors_total", "Failed lists and watches of tenants' objects.", "resource"),
		onboarding: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "fission_tenant_onboarding_seconds",
			Help:    "Time from a tenant's discovery until it is first active.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2, 14),
		}),
		informers: prometheus.NewGauge(prometheus.GaugeOpts{Name: "fission_tenant_informers", Help: "Informers running for tenants."}),
	}
}

// countWatchError does nothing for nil.
func (m *metrics) countWatchError(resource string, err error) {
	if err != nil {
		m.watchErrors.WithLabelValues(resource).Inc()
	}
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	out <- m.tenants
	for _, collector := range m.collectors() {
		collector.Describe(out)
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	summary := m.summary()
	for _, phase := range []Phase{PhaseDiscovered, PhaseRegistering, PhaseActive, PhaseDeregistering, PhaseFailed} {
		out <- prometheus.MustNewConstMetric(m.tenants, prometheus.GaugeValue, float64(summary[phase]), string(phase))
	}
	for _, collector := range m.collectors() {
		collector.Collect(out)
	}
}

func (m *metrics) collectors() []prometheus.Collector {
	return []prometheus.Collector{m.transitions, m.retries, m.watchErrors, m.onboarding, m.informers}
}
