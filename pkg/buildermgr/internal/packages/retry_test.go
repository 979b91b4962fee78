package packages

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

func TestRetriesFillTheirPeriod(t *testing.T) {
	policy := RetryPolicy{Backoff: backoff.Exponential{Initial: time.Second, Max: 30 * time.Second}}
	delays := func(left time.Duration) (seconds []float64) {
		for attempts := 1; ; attempts++ {
			delay, again := policy.nextDelay(attempts, left)
			if !again {
				return seconds
			}
			seconds = append(seconds, delay.Seconds())
			left -= delay
		}
	}
	assert.Equal(t, []float64{1, 2, 4, 8, 16, 30, 30, 29}, delays(2*time.Minute))
	assert.Equal(t, []float64{1, 1, 1}, delays(0))
	assert.Len(t, delays(time.Hour), 124)
}
