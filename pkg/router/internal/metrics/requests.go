package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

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
		if !r.tenant.acquireLabelSet() {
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
		if !r.tenant.acquireLabelSet() {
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
			r.tenant.releaseLabelSet()
			r.metrics.inFlight.DeleteLabelValues(r.path, method)
			r.metrics.duration.DeleteLabelValues(r.path, method)
		}
		for o, total := range r.outcomes.close() {
			if total == nil {
				continue
			}
			r.tenant.releaseLabelSet()
			r.metrics.requests.DeleteLabelValues(r.path, o.method, strconv.Itoa(o.status))
		}
	})
}
