package metrics

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func seriesByName(t *testing.T, registry *prometheus.Registry) map[string]int {
	t.Helper()
	families, err := registry.Gather()
	require.NoError(t, err)
	counts := map[string]int{}
	for _, family := range families {
		counts[family.GetName()] = len(family.GetMetric())
	}
	return counts
}

func TestSeriesAreFewAndGoWithTheirLastHolder(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := New(registry)
	team := m.Tenant("team")
	calls, requests := team.Calls("f", "/a"), team.Requests("/a")
	observe := func(method string, status int) {
		requests.Begin(method)
		calls.Observe(method, status, 0)
		requests.End(method, status, 0)
	}
	observe(http.MethodGet, http.StatusOK)
	for i := range 50 {
		observe(fmt.Sprint("ODD", i), 700+i)
	}
	team.Calls("f", "/a").Release()
	team.Release()
	m.Requests("/a").Release()
	assert.Equal(t, map[string]int{
		"fission_function_calls_total": 2, "fission_function_errors_total": 1, "fission_function_overhead_seconds": 2,
		"http_requests_total": 2, "http_requests_duration_seconds": 2, "http_requests_in_flight": 2,
	}, seriesByName(t, registry))

	calls.Release()
	requests.Release()
	observe(http.MethodGet, http.StatusOK)
	observe(http.MethodPut, http.StatusCreated)
	assert.Empty(t, seriesByName(t, registry), "a late request brings none back")
}
