package podstate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

func TestReportsCoverOnlyWhatEveryRouterHasTold(t *testing.T) {
	var reports RouterReports
	began := time.Now()
	at := func(second int) time.Time { return began.Add(time.Duration(second) * time.Second) }
	report := func(router string, sequence int64, second int) {
		reports.Record(executorapi.Activity{Router: router, Sequence: sequence}, at(second))
	}
	cover := func(then, now time.Time) bool {
		return Tenant{reportedUntil: reports.CompleteUntil(now)}.Reported(then)
	}

	assert.False(t, cover(at(0), at(0)), "no router is known")
	report("a", 1, 1)
	assert.False(t, cover(at(0), at(1)), "one report may be of any age")
	report("a", 2, 4)
	assert.True(t, cover(at(1), at(4)))
	assert.False(t, cover(at(2), at(4)), "the second may have been slow")
	report("a", 4, 5)
	assert.False(t, cover(at(2), at(5)), "the router gave up on the one before")

	report("b", 7, 5)
	report("a", 5, 6)
	assert.False(t, cover(at(5), at(6)), "b is silent")
	reports.Record(executorapi.Activity{Router: "b", Stopped: true}, at(6))
	assert.True(t, cover(at(5), at(6)))

	report("c", 1, 6)
	report("a", 6, 600)
	assert.False(t, cover(at(6), at(600)))
	assert.True(t, cover(at(6), at(7).Add(routerTTL)), "c is taken to be gone")
}
