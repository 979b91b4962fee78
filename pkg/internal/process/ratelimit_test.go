package process

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/pkg/role"
)

func TestAFloodUsesUpOnlyItsOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &Process{cfg: role.Config{Kube: &rest.Config{QPS: 200, Burst: 500}}}
		paced, coldStart := pacedConfigs(p.cfg.Kube)
		client := paced.RateLimiter
		spend := func(ctx context.Context, requests int) float64 {
			began := time.Now()
			for range requests {
				require.NoError(t, client.Wait(ctx))
			}
			return time.Since(began).Seconds()
		}
		// The bubble's clock moves only by the limiters' waits.
		assert.InDelta(t, 100, spend(p.NewRateLimiter().Context(t.Context()), 4100), 0.01)
		assert.Zero(t, spend(p.NewRateLimiter().Context(t.Context()), 100))
		assert.Positive(t, spend(t.Context(), 500), "the client's own rate still holds")
		client = coldStart.RateLimiter
		assert.Zero(t, spend(t.Context(), 400), "cold starts have a rate of their own")
		assert.InDelta(t, 100, spend(p.NewRateLimiter().Context(t.Context()), 4100), 0.01, "and each tenant a share of it")
	})
}
