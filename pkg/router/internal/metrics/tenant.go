package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// maxLabelSets bounds what one tenant's functions and triggers add to the metrics.
const maxLabelSets = 5000

// Tenant meters one tenant, and hands out the handles that share its bound.
type Tenant struct {
	metrics                         *Metrics
	name                            string
	invocations, seconds, throttled prometheus.Counter
	labelSets                       atomic.Int64
}

// Tenant returns a handle that must be released before the next of that name is made.
func (m *Metrics) Tenant(name string) *Tenant {
	return &Tenant{
		metrics: m, name: name,
		invocations: m.invocations.WithLabelValues(name), seconds: m.seconds.WithLabelValues(name), throttled: m.throttled.WithLabelValues(name),
	}
}

// Calls returns a handle that must be released. The path is the trigger's, or empty on the internal listener.
func (t *Tenant) Calls(function, path string) *Calls {
	key := callKey{namespace: t.name, function: function, path: path}
	return t.metrics.callHandles.hold(key, &Calls{metrics: t.metrics, key: key, tenant: t})
}

// Requests returns a handle that must be released. Tenants that have a path on different hosts share one, which
// counts against the first.
func (t *Tenant) Requests(path string) *Requests {
	return t.metrics.requestHandles.hold(path, &Requests{metrics: t.metrics, path: path, tenant: t})
}

// Invoked records a call that a pod has had for that long.
func (t *Tenant) Invoked(took time.Duration) {
	t.invocations.Inc()
	t.seconds.Add(took.Seconds())
}

// Throttled records a call that was over the tenant's rate, or its limit on open requests.
func (t *Tenant) Throttled() { t.throttled.Inc() }

// Release deletes the tenant's own series.
func (t *Tenant) Release() {
	for _, counters := range []*prometheus.CounterVec{t.metrics.invocations, t.metrics.seconds, t.metrics.throttled} {
		counters.DeleteLabelValues(t.name)
	}
}

// acquireLabelSet counts one more label set, and reports false if there is no room. The router's own, with no tenant, are few.
func (t *Tenant) acquireLabelSet() bool {
	if t == nil {
		return true
	}
	count := t.labelSets.Add(1)
	if count > maxLabelSets {
		t.releaseLabelSet()
	}
	return count <= maxLabelSets
}

func (t *Tenant) releaseLabelSet() {
	if t != nil {
		t.labelSets.Add(-1)
	}
}
