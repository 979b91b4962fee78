package fairshare

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fill takes one unit after another until the key is refused.
func fill(budget *Budget[int], key, limit int) (taken int, err error) {
	for ; err == nil; taken++ {
		err = budget.Acquire(key, 1, limit)
	}
	return taken - 1, err
}

func TestAHolderStopsAtItsLimitUntilItReleases(t *testing.T) {
	budget := New[int](4096)
	taken, err := fill(budget, 1, 100)
	assert.Equal(t, 100, taken)
	assert.ErrorIs(t, err, ErrLimit)
	budget.Release(1, 1)
	assert.NoError(t, budget.Acquire(1, 1, 100))
}

func TestEachFloodGetsLessAndLeavesRoomForOthers(t *testing.T) {
	budget := New[int](4096)
	var shares []int
	for key := range 30 {
		taken, err := fill(budget, key, math.MaxInt)
		require.ErrorIs(t, err, ErrShare)
		shares = append(shares, taken)
	}
	assert.Equal(t, []int{2867, 573, 115, 23, 16, 16}, shares[:6])
	assert.NoError(t, budget.Acquire(-1, 16, 1), "a bystander beside 30 floods")
}

func TestTheCapacityIsNeverPassedAndAllComesBack(t *testing.T) {
	const capacity = 10_000
	type acquisition struct {
		key    int
		amount int64
	}
	random, budget := rand.New(rand.NewPCG(1, 2)), New[int](capacity)
	var held []acquisition
	var sum int64
	for range 20_000 {
		next := acquisition{random.IntN(400), 1 + random.Int64N(50)}
		if budget.Acquire(next.key, next.amount, 5) == nil {
			held = append(held, next)
			sum += next.amount
		}
		require.LessOrEqual(t, sum, int64(capacity))
		if len(held) > 0 && random.IntN(5) == 0 {
			budget.Release(held[0].key, held[0].amount)
			sum -= held[0].amount
			held = held[1:]
		}
	}
	for _, last := range held {
		budget.Release(last.key, last.amount)
	}
	assert.Zero(t, budget.used)
	assert.Empty(t, budget.holders)
}
