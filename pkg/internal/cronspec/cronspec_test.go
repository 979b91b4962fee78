package cronspec

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNextTick(t *testing.T) {
	now := time.Date(2030, time.January, 15, 12, 0, 0, 0, time.UTC)
	created := now.Add(-time.Hour - 3*time.Second)
	for spec, want := range map[string]string{
		"0 1 * * *":                    "2030-01-16 01:00:00",
		"0 1 * * * *":                  "2030-01-15 12:01:00",
		"*/15 * * * * *":               "2030-01-15 12:00:15",
		"@monthly":                     "2030-02-01 00:00:00",
		"0 0 29 2 *":                   "2032-02-29 00:00:00",
		"CRON_TZ=Asia/Tokyo 0 1 * * *": "2030-01-15 16:00:00",
		"@every 10s":                   "2030-01-15 12:00:07",
		"@every 2h":                    "2030-01-15 12:59:57",
		"@every 1ms":                   "2030-01-15 12:00:01",
	} {
		schedule, err := Parse(spec, created)
		require.NoError(t, err, spec)
		assert.Equal(t, want, schedule.Next(now).UTC().Format(time.DateTime), spec)
	}
	assert.Equal(t, now.Add(time.Minute), interval{origin: now, length: time.Minute}.Next(now.Add(-time.Hour)), "a clock that lags")
}

func TestSchedulesThatWouldNeverFireAreRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"":                         "empty",
		"* * *":                    "expected 5 to 6 fields",
		"61 * * * *":               "above maximum",
		"@sometimes":               "unrecognized",
		"TZ=":                      "time zone",
		"CRON_TZ=UTC":              "time zone",
		"TZ=Nowhere/Land @daily":   "bad location",
		"0 0 30 2 *":               "no time in the next five years",
		", * * * * *":              "empty list",
		strings.Repeat("1,", 1000): "limit of 1024 bytes",
	} {
		_, err := Parse(spec, time.Now())
		assert.ErrorContains(t, err, want, spec)
	}
}
