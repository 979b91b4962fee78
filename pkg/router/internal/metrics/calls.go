package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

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
		if !c.tenant.acquireLabelSet() {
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
			c.tenant.releaseLabelSet()
			labels := c.labels(o)
			c.metrics.calls.DeleteLabelValues(labels...)
			c.metrics.errors.DeleteLabelValues(labels...)
			c.metrics.overhead.DeleteLabelValues(labels...)
		}
	})
}
