package metrics

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
)

func TestATenantsSeriesAreBounded(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := New(registry)
	noisy := m.Tenant("noisy")
	var handles []interface{ Release() }
	for i := range maxLabelSets/3 + 100 {
		path := fmt.Sprint("/", i)
		calls, requests := noisy.Calls("f", path), noisy.Requests(path)
		requests.Begin(http.MethodGet)
		calls.Observe(http.MethodGet, http.StatusOK, 0)
		requests.End(http.MethodGet, http.StatusOK, 0)
		handles = append(handles, calls, requests)
	}
	m.Tenant("quiet").Calls("f", "/").Observe(http.MethodGet, http.StatusOK, 0)
	series := seriesByName(t, registry)
	assert.Equal(t, maxLabelSets+1, series["fission_function_calls_total"]+series["http_requests_total"]+series["http_requests_in_flight"])

	for _, handle := range handles {
		handle.Release()
	}
	assert.Zero(t, noisy.labelSets.Load())
	assert.Equal(t, 1, seriesByName(t, registry)["fission_function_calls_total"])
}
