package storagesvc_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestATenantStoresNoMoreThanItsProfileAllows(t *testing.T) {
	cluster.SetProfiles(t, "default: {storage: 1Ki}")
	s := newService(t).start(t)
	a, b := cluster.Namespace(t), cluster.Namespace(t)
	agent, cli := s.tenant(t, a), s.cli(a.Name)
	const refusal = "413 the namespace's archives would exceed the limit of 1Ki (the profile's storage)"
	part := strings.Repeat("a", 300)

	var stored atomic.Int32
	var uploads sync.WaitGroup
	for i := range 12 {
		uploads.Go(func() {
			if _, err := []caller{agent, cli}[i%2].upload(part); err == nil {
				stored.Add(1)
			} else {
				assert.ErrorContains(t, err, refusal)
			}
		})
	}
	uploads.Wait()
	assert.EqualValues(t, 3, stored.Load())
	_, err := s.tenant(t, b).upload(strings.Repeat("a", 1025))
	require.ErrorContains(t, err, refusal)
	s.tenant(t, b).put(t, strings.Repeat("a", 1024))

	s.stop()
	s.start(t)
	_, err = cli.upload(part)
	require.ErrorContains(t, err, refusal)
	series := fmt.Sprintf("fission_tenant_stored_bytes{tenant=%q}", a.Name)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, s.metrics(c), series+" 900\n") })
	require.NoError(t, cli.Delete(t.Context(), cli.list(t)[0]))
	agent.put(t, part+"a")
	assert.Contains(t, s.metrics(t), series+" 901\n")

	cluster.SetProfiles(t, "default: {storage: 2Ki}")
	harness.Eventually(t, func(c *assert.CollectT) {
		_, err := agent.upload(part)
		assert.NoError(c, err)
	})
	cluster.Unlabel(t, a.Name)
	harness.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, s.metrics(c), series) })
}

func TestTheLimitHoldsAcrossReplicasOnABucket(t *testing.T) {
	cluster.SetProfiles(t, "default: {storage: 1Ki}")
	subdir := rand.String(8)
	namespace := cluster.Namespace(t)
	var agents []caller
	for range 2 {
		s := newBucketService(t, subdir)
		agents = append(agents, s.start(t).tenant(t, namespace))
		s.cli(namespace.Name+"-other").put(t, strings.Repeat("a", 600))
	}
	agents[0].put(t, strings.Repeat("a", 600))
	_, err := agents[1].upload(strings.Repeat("a", 600))
	require.ErrorContains(t, err, "limit of 1Ki")
}
