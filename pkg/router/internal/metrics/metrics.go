// Package metrics holds the router's metrics, under upstream's names. Series are reached through handles that
// cache them, and are deleted with the last handle that shares their labels.
//
// The lock of a set of shared handles is taken before that of a handle's cache.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// StatusClientGone stands in for the status of a request whose client left.
const StatusClientGone = 499

// Metrics is the set of one router.
type Metrics struct {
	calls, errors, requests, failures *prometheus.CounterVec
	invocations, seconds, throttled   *prometheus.CounterVec
	overhead, duration                *prometheus.HistogramVec
	inFlight                          *prometheus.GaugeVec

	callHandles    shared[callKey, *Calls]
	requestHandles shared[string, *Requests]
}

// New registers the metrics.
func New(registry prometheus.Registerer) *Metrics {
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help}, labels)
	}
	call := []string{"function_namespace", "function_name", "path", "method", "code"}
	return &Metrics{
		calls:    counter("fission_function_calls_total", "Calls of a function.", call...),
		errors:   counter("fission_function_errors_total", "Calls of a function with a status of 400 or more.", call...),
		overhead: histogram("fission_function_overhead_seconds", "Time from a call's arrival to its response's headers.", call...),
		failures: counter("fission_invocation_failures_total", "Calls that the router answered with an error of its own.", "component", "reason"),
		requests: counter("http_requests_total", "Requests on the public listener.", "path", "method", "code"),
		duration: histogram("http_requests_duration_seconds", "Time to the end of a response on the public listener.", "path", "method"),
		inFlight: auto.NewGaugeVec(prometheus.GaugeOpts{Name: "http_requests_in_flight", Help: "Requests under way on the public listener."},
			[]string{"path", "method"}),

		invocations: counter("fission_tenant_invocations_total", "Calls that reached a pod of the tenant.", "tenant"),
		seconds:     counter("fission_tenant_execution_seconds_total", "Time from sending those calls to the end of their responses.", "tenant"),
		throttled:   counter("fission_tenant_throttled_total", "Calls that were over the tenant's request rate.", "tenant"),
	}
}

// Failure counts an error reply.
func (m *Metrics) Failure(component, reason string) {
	m.failures.WithLabelValues(component, reason).Inc()
}

// outcome holds only values of which there are few, since clients and functions choose them.
type outcome struct {
	method string
	status int
}

func newOutcome(method string, status int) outcome {
	if http.StatusText(status) == "" && status != StatusClientGone {
		status -= status % 100
	}
	return outcome{method: knownMethod(method), status: status}
}

func knownMethod(method string) string {
	switch method {
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodPatch,
		http.MethodHead, http.MethodOptions, http.MethodConnect, http.MethodTrace:
		return method
	default:
		return "OTHER"
	}
}
