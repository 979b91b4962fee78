package logs

import (
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records/query"
)

const (
	// rateWindow is the time over which a tenant's rate of lines is taken, so that it may print ten seconds' worth at once.
	rateWindow = 10 * time.Second
	// maxWindows are remembered.
	maxWindows = 1000
	// volumePause is how long a pod is not read once its tenant's volume is used up.
	volumePause = time.Minute
	day         = 24 * time.Hour
)

// cut says that a pod's lines are dropped from here on, and why.
type cut struct {
	until  time.Time
	reason string
}

// budget holds all pods of one tenant to its profile's rate and volume. It is safe for concurrent use.
type budget struct {
	mu sync.Mutex
	// lines counts by the lines' own times. What was printed within the rate is thus kept, however late it is read.
	lines map[time.Time]int
	// spent is the bytes of the daily volume that were in use at spentAt. They come back evenly over a day, so a
	// flood costs a tenant its lines while it lasts, and not until midnight.
	spent   float64
	spentAt time.Time
}

// takeLine counts a line against the rate.
func (b *budget) takeLine(printed time.Time, limits profile.Limits) *cut {
	b.mu.Lock()
	defer b.mu.Unlock()
	window := printed.Truncate(rateWindow).UTC()
	if b.lines[window] >= linesPerWindow(limits) {
		return &cut{until: window.Add(rateWindow), reason: fmt.Sprintf(
			"the namespace's functions have printed more than %d lines in %s (logLinesPerSecond)", linesPerWindow(limits), rateWindow)}
	}
	if b.lines == nil || len(b.lines) > maxWindows {
		b.lines = map[time.Time]int{window: b.lines[window]}
	}
	b.lines[window]++
	return nil
}

func linesPerWindow(limits profile.Limits) int {
	return min(limits.LogLinesPerSecond, math.MaxInt32) * int(rateWindow/time.Second)
}

// takeBytes counts a line against the volume.
func (b *budget) takeBytes(size int, now time.Time, limits profile.Limits) *cut {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = refunded(b.spent, now.Sub(b.spentAt), limits)
	b.spentAt = now
	if b.spent+float64(size) > dailyBytes(limits) {
		return &cut{until: now.Add(volumePause), reason: fmt.Sprintf(
			"the namespace's functions have printed more than %d MiB in a day (logMiBPerDay)", limits.LogMiBPerDay)}
	}
	b.spent += float64(size)
	return nil
}

// restore counts in what earlier leaders have stored.
func (b *budget) restore(hours []query.HourVolume, now time.Time, limits profile.Limits) {
	var spent float64
	var at time.Time
	for _, hour := range hours {
		spent = refunded(spent, hour.Hour.Sub(at), limits) + float64(hour.Bytes)
		at = hour.Hour
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = max(refunded(b.spent, now.Sub(b.spentAt), limits), refunded(spent, now.Sub(at), limits))
	b.spentAt = now
}

func dailyBytes(limits profile.Limits) float64 { return float64(limits.LogMiBPerDay) * (1 << 20) }

// refunded is what is still spent after that time. It is at most a day's volume, also after that has been lowered.
func refunded(spent float64, elapsed time.Duration, limits profile.Limits) float64 {
	return max(min(spent, dailyBytes(limits))-dailyBytes(limits)*max(elapsed, 0).Seconds()/day.Seconds(), 0)
}
