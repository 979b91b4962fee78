package functions

import (
	"fmt"
	"math"
)

// A cold start takes a turn, of which the profile says how many there are. All of this needs the lock.

func (t *tenant) freeTurns() int {
	if t.mostStarts == 0 {
		return math.MaxInt
	}
	return max(t.mostStarts-t.turns, 0)
}

// endTurn lets the demands that wait for one try again.
func (t *tenant) endTurn() {
	t.turns--
	t.wake()
	if t.mostStarts > 0 {
		t.reconcileFunctions(func(f *function) bool { return f.demands > 0 && !pooled(f.Function) })
	}
}

// beginWaking reports whether the function's Deployment may be scaled up from zero now.
func (t *tenant) beginWaking(f *function) bool {
	if !f.waking && t.freeTurns() > 0 {
		f.waking = true
		t.turns++
	}
	return f.waking
}

func (t *tenant) endWaking(f *function) {
	if f.waking {
		f.waking = false
		t.endTurn()
	}
}

func (t *tenant) noTurn() *problem {
	message := fmt.Sprintf("the limit of %d cold starts at once (the profile's coldStarts) is reached", t.mostStarts)
	return pending(reasonAtCapacity, message, message)
}
