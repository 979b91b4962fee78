package faults_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// callInBackground waits only for the route. The query may be empty.
func (n *tenant) callInBackground(function, query string) <-chan answer {
	answered, ended := make(chan answer, 1), make(chan struct{})
	n.t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		var got answer
		assert.Eventually(n.t, func() bool {
			// A test that has failed ends its calls unanswered, which is no further failure.
			got = n.call(new(assert.CollectT), function+"?"+query)
			return got.status != http.StatusNotFound
		}, 2*harness.Timeout, harness.Tick)
		answered <- got
	}()
	return answered
}

func requireWaits(t *testing.T, call <-chan answer) {
	t.Helper()
	select {
	case got := <-call:
		require.Failf(t, "the call did not wait", "%+v", got)
	case <-time.After(1500 * time.Millisecond):
	}
}

func TestACallWaitsForAPodThatTheExecutorHasNotSeenThoughTheProfileIsUnknown(t *testing.T) {
	cluster.SetProfiles(t, "passing: {}")
	p := startPlane(t)
	n := p.namespace("f")
	cluster.Annotate(t, n.name, profileAnnotation, "passing")
	n.label()
	n.awaitProvisioned()
	p.stop(p.executor)
	cluster.SetProfiles(t, "other: {}")
	p.start(p.executor)
	n.awaitCondition("environments", "node", "Ready", "profile does not exist")

	p.holdRequests(func(r faults.Request) bool { return r.Account == executorAccount && r.Resource == "pods" && r.Watch })
	n.addPod()
	call := n.callInBackground("f", "")
	requireWaits(t, call)
	p.proxy.Set(nil)
	assert.Equal(t, n.own("f"), <-call)
}

func TestACallIsNotRefusedForASpecThatHasBeenFixed(t *testing.T) {
	p := startPlane(t)
	n := p.tenant("pooled", "deployed")
	n.patch("functions", "deployed", newdeploy)
	n.awaitDeployment()
	n.patch("environments", "node", `{"runtime": {"podspec": {"containers": [], "nodeSelector": {"not a key": "x"}}}}`)
	for function := range n.functions {
		n.awaitCondition("functions", function, "Ready", "InvalidSpec")
	}

	p.proxy.Set(func(r faults.Request) faults.Fault {
		return when(r.Resource == "deployments" && r.IsWrite() && !r.DryRun, faults.Hold)
	})
	n.patch("environments", "node", `{"runtime": {"image": "node:2", "podspec": null}}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, p.proxy.Tally()[faults.Hold], 2) })
	pooled, deployed := n.callInBackground("pooled", ""), n.callInBackground("deployed", "")
	requireWaits(t, pooled)
	require.Empty(t, deployed)

	p.proxy.Set(nil)
	n.awaitEnvironment("PoolConfigured")
	n.addPod()
	n.addDeployedPod()
	assert.Equal(t, n.own("pooled"), <-pooled)
	assert.Equal(t, http.StatusOK, (<-deployed).status)
}
