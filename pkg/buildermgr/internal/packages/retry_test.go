package packages

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRetriesFillTheirPeriod(t *testing.T) {
	pauses := func(left time.Duration) (seconds []float64) {
		for attempts := 1; ; attempts++ {
			pause, again := nextPause(attempts, left)
			if !again {
				return seconds
			}
			seconds, left = append(seconds, pause.Seconds()), left-pause
		}
	}
	assert.Equal(t, []float64{1, 2, 4, 8, 16, 30, 30, 29}, pauses(2*time.Minute))
	assert.Equal(t, []float64{1, 1, 1}, pauses(0))
	assert.Len(t, pauses(time.Hour), 124)
}
