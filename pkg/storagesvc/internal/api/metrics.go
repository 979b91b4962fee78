package api

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics have the names that upstream's dashboards read.
type metrics struct {
	requests      *prometheus.CounterVec
	duration      *prometheus.HistogramVec
	inFlight      *prometheus.GaugeVec
	unscopedReads prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	with := promauto.With(registerer)
	return &metrics{
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "http_requests_total", Help: "Requests answered.",
		}, []string{"path", "method", "code"}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "http_requests_duration_seconds", Help: "Time to answer a request.",
		}, []string{"path", "method"}),
		inFlight: with.NewGaugeVec(prometheus.GaugeOpts{
			Name: "http_requests_in_flight", Help: "Requests being answered.",
		}, []string{"path", "method"}),
		unscopedReads: with.NewCounter(prometheus.CounterOpts{
			Name: "fission_storagesvc_legacy_archive_access_total", Help: "Requests with a namespace's key for an unscoped archive.",
		}),
	}
}

func (m *metrics) begin(path, method string) (done func(code int)) {
	inFlight := m.inFlight.WithLabelValues(path, method)
	inFlight.Inc()
	timer := prometheus.NewTimer(m.duration.WithLabelValues(path, method))
	return func(code int) {
		inFlight.Dec()
		timer.ObserveDuration()
		m.requests.WithLabelValues(path, method, strconv.Itoa(code)).Inc()
	}
}
