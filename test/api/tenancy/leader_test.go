package tenancy_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/timer"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func page(t require.TestingT, replica *harness.Replica, path string) string {
	response, err := http.Get("http://" + replica.Config.MetricsAddr + path)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	return string(body)
}

// The timer stands for every role in which only the leader follows the tenants.
func TestTheStandbyTakesOverTheTenants(t *testing.T) {
	start := func() (*harness.Replica, func()) {
		replica, config := cluster.Replica(t, "timer"), timer.Config{RouterURL: "http://" + harness.FreeAddress(t)}
		replica.Config.MetricsAddr = harness.FreeAddress(t)
		stop := replica.Run(t, func(ctx context.Context, common role.Config) error { return timer.Run(ctx, common, config) })
		harness.Eventually(t, func(collect *assert.CollectT) { page(collect, replica, "/readyz") })
		return replica, stop
	}
	before := cluster.Tenant(t, "timer").Name
	leader, stopLeader := start()
	standby, _ := start()
	cluster.AwaitCondition(t, before, "fission.io/timer", corev1.ConditionTrue)
	assert.Contains(t, page(t, leader, "/tenants"), before)
	assert.Contains(t, page(t, leader, "/metrics"), `fission_tenants{phase="active"} 1`)
	assert.JSONEq(t, "[]", page(t, standby, "/tenants"))
	for _, request := range standby.Requests.Matching(" /api/v1/") {
		assert.Contains(t, request, "/namespaces/fission/secrets?", "a standby follows only the master key")
	}

	stopLeader()
	cluster.AwaitCondition(t, cluster.Tenant(t, "timer").Name, "fission.io/timer", corev1.ConditionTrue)
	standby.Logs.Await(t, `"registered namespace"`, before)
	assert.Empty(t, standby.Requests.Matching("PATCH", before), "the hand-over does not show on the tenant")
	assert.Empty(t, leader.Logs.Matching("cannot"))
}
