// Package metrics holds the router's metrics, under upstream's names. Series are reached through handles that
// cache them, and are deleted with the last handle that shares their labels.
package metrics

import (
	"net/http"
	"strconv"
	"time"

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

type callKey struct {
	namespace, function, path string
}

// Calls counts the calls of one function through one path.
type Calls struct {
	metrics *Metrics
	tenant  *Tenant
	key     callKey
	series  cache[outcome, callSeries]
}

type callSeries struct {
	calls, errors prometheus.Counter
	overhead      prometheus.Observer
}

// Observe records one call.
func (c *Calls) Observe(method string, status int, took time.Duration) {
	series, open := c.series.get(newOutcome(method, status), func(o outcome) callSeries {
		if !c.tenant.take() {
			return callSeries{}
		}
		labels := c.labels(o)
		series := callSeries{calls: c.metrics.calls.WithLabelValues(labels...), overhead: c.metrics.overhead.WithLabelValues(labels...)}
		if o.status >= http.StatusBadRequest {
			series.errors = c.metrics.errors.WithLabelValues(labels...)
		}
		return series
	})
	if !open || series.calls == nil {
		return
	}
	series.calls.Inc()
	series.overhead.Observe(took.Seconds())
	if series.errors != nil {
		series.errors.Inc()
	}
}

func (c *Calls) labels(o outcome) []string {
	return []string{c.key.namespace, c.key.function, c.key.path, o.method, strconv.Itoa(o.status)}
}

// Release gives up the handle.
func (c *Calls) Release() {
	c.metrics.callHandles.release(c.key, func() {
		for o, series := range c.series.close() {
			if series.calls == nil {
				continue
			}
			c.tenant.giveBack()
			labels := c.labels(o)
			c.metrics.calls.DeleteLabelValues(labels...)
			c.metrics.errors.DeleteLabelValues(labels...)
			c.metrics.overhead.DeleteLabelValues(labels...)
		}
	})
}

// Requests counts the requests for one path of the public listener. A nil Requests counts nothing.
type Requests struct {
	metrics  *Metrics
	tenant   *Tenant
	path     string
	methods  cache[string, methodSeries]
	outcomes cache[outcome, prometheus.Counter]
}

type methodSeries struct {
	inFlight prometheus.Gauge
	duration prometheus.Observer
}

// Requests returns the handle for a path of the router's own.
func (m *Metrics) Requests(path string) *Requests {
	return m.requestHandles.hold(path, &Requests{metrics: m, path: path})
}

// Begin records that a request is under way, until [Requests.End].
func (r *Requests) Begin(method string) {
	if series, open := r.method(method); open {
		series.inFlight.Inc()
	}
}

// End records how a request went.
func (r *Requests) End(method string, status int, took time.Duration) {
	series, open := r.method(method)
	if !open {
		return
	}
	series.inFlight.Dec()
	series.duration.Observe(took.Seconds())
	total, open := r.outcomes.get(newOutcome(method, status), func(o outcome) prometheus.Counter {
		if !r.tenant.take() {
			return nil
		}
		return r.metrics.requests.WithLabelValues(r.path, o.method, strconv.Itoa(o.status))
	})
	if open && total != nil {
		total.Inc()
	}
}

func (r *Requests) method(method string) (series methodSeries, open bool) {
	if r == nil {
		return series, false
	}
	series, open = r.methods.get(knownMethod(method), func(method string) methodSeries {
		if !r.tenant.take() {
			return methodSeries{}
		}
		return methodSeries{
			inFlight: r.metrics.inFlight.WithLabelValues(r.path, method),
			duration: r.metrics.duration.WithLabelValues(r.path, method),
		}
	})
	return series, open && series.inFlight != nil
}

// Release gives up the handle.
func (r *Requests) Release() {
	r.metrics.requestHandles.release(r.path, func() {
		for method, series := range r.methods.close() {
			if series.inFlight == nil {
				continue
			}
			r.tenant.giveBack()
			r.metrics.inFlight.DeleteLabelValues(r.path, method)
			r.metrics.duration.DeleteLabelValues(r.path, method)
		}
		for o, total := range r.outcomes.close() {
			if total == nil {
				continue
			}
			r.tenant.giveBack()
			r.metrics.requests.DeleteLabelValues(r.path, o.method, strconv.Itoa(o.status))
		}
	})
}
