package backoff_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

var retries = backoff.Exponential{Initial: time.Second, Max: 5 * time.Second}

func TestTheDelayDoublesUpToItsMaximum(t *testing.T) {
	for failures, seconds := range map[int]time.Duration{0: 1, 1: 1, 2: 2, 3: 4, 4: 5, 5: 5, math.MaxInt: 5} {
		assert.Equal(t, seconds*time.Second, retries.Delay(failures), "after %d failures", failures)
	}
}

func TestAttemptsAreSpacedByTheDelayAndEndWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 13*time.Second)
		defer cancel()
		start := time.Now()
		seconds := map[int]float64{}
		for attempt := range retries.Attempts(ctx) {
			seconds[attempt] = time.Since(start).Seconds()
		}
		assert.Equal(t, map[int]float64{1: 0, 2: 1, 3: 3, 4: 7, 5: 12}, seconds)
		assert.Equal(t, 13*time.Second, time.Since(start))
	})
}
