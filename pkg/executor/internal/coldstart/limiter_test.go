package coldstart

import (
	"math"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

func TestALimiterRefusesBeyondItsLimit(t *testing.T) {
	var l Limiter
	assert.True(t, l.SetLimit(2))
	assert.False(t, l.SetLimit(2))
	assert.Equal(t, []bool{true, true, false}, []bool{l.TryAcquire(), l.TryAcquire(), l.TryAcquire()})
	assert.Zero(t, l.Free())
	assert.Equal(t, []bool{true, false}, []bool{l.Release(), l.Release()}, "only the first release can be waited for")
	assert.Equal(t, 2, l.Free())
}

func TestALimiterCountsWhatWasAcquiredUnderAnotherLimit(t *testing.T) {
	var l Limiter
	for range 3 {
		require.True(t, l.TryAcquire())
	}
	assert.Equal(t, math.MaxInt, l.Free())

	l.SetLimit(2)
	assert.Zero(t, l.Free())
	l.Release()
	assert.False(t, l.TryAcquire(), "two are still held")
	assert.True(t, l.Release())
	assert.Equal(t, 1, l.Free())

	l.SetLimit(0)
	assert.False(t, l.Release())
}

func TestALimiterGivesEachSlotOnce(t *testing.T) {
	var l Limiter
	l.SetLimit(10)
	var acquired atomic.Int32
	var callers sync.WaitGroup
	for range 100 {
		callers.Go(func() {
			if l.TryAcquire() {
				acquired.Add(1)
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 10, acquired.Load())
}

func TestAWakeUpReachesOnlyItsFunctionAndWaitsThere(t *testing.T) {
	var w Wakeups
	first, leaveFirst := w.subscribe("f")
	second, leaveSecond := w.subscribe("f")
	other, leaveOther := w.subscribe("g")
	w.Wake("f")
	w.Wake("f")
	assert.Equal(t, []int{1, 1, 0}, []int{len(first), len(second), len(other)})

	<-first
	leaveFirst()
	w.WakeAll()
	assert.Equal(t, []int{0, 1, 1}, []int{len(first), len(second), len(other)})
	leaveSecond()
	leaveOther()
	assert.Empty(t, w.byFunction)
}

func TestWaitersForAFirstPodAreCountedByFunction(t *testing.T) {
	f := executorapi.PodRequest{Function: executorapi.Function{UID: "f"}}
	g := executorapi.PodRequest{Function: executorapi.Function{UID: "g"}}
	first, second, other := &waiter{request: f}, &waiter{request: f, reserve: true}, &waiter{request: g}
	var ws waiters
	for _, w := range []*waiter{first, second, other} {
		ws.add(w)
		assert.False(t, ws.setPool(w, "node"))
	}
	assert.Equal(t, progress{waiters: 2, reservers: 1}, ws.of("f"))
	assert.Equal(t, 2, ws.waitingForFirstPod("node", first))
	assert.Equal(t, 1, ws.waitingForFirstPod("node", other), "no pod is held back from a request for its own sake")
	assert.Zero(t, ws.waitingForFirstPod("python", first))

	assert.Equal(t, []bool{false, true, true}, []bool{ws.setPool(first, ""), ws.setPool(second, ""), ws.setPool(other, "")})
	ws.countStart("f", "revision", 1)
	for _, w := range []*waiter{first, second, other} {
		ws.remove(w)
	}
	assert.Equal(t, map[string]int{"revision": 1}, ws.of("f").starts, "a start outlives its requests")
	ws.countStart("f", "revision", -1)
	assert.Empty(t, ws.byFunction)
	assert.Empty(t, ws.byPool)
}
