// Package fairshare divides something that tenants share, such as a role's memory, so that no setting is needed
// to keep one of them, or a few, from taking it all.
//
// Equal shares would waste most of it, since most tenants are idle. So a holder may grow while it holds no more than
// four times what stays free: one alone gets 70%, the next 14%, and so on. The last eighth is kept for
// those that hold very little, which is what an ordinary tenant does while others are flooded.
package fairshare

import (
	"errors"
	"sync"
)

const (
	// heldPerFree is how much a holder may have for each unit that stays free outside the reserve.
	heldPerFree = 4
	// The reserve is 1/reserveDivisor of the capacity, and is for holders of at most 1/smallDivisor.
	reserveDivisor = 8
	smallDivisor   = 256
)

var (
	// ErrLimit means that the holder is at the limit which was given for it.
	ErrLimit = errors.New("over the holder's limit")
	// ErrShare means that the holder is within its limit, but the rest of the capacity is kept for others.
	ErrShare = errors.New("over the holder's share")
)

// Budget is safe for concurrent use. It remembers only those who hold something.
type Budget[K comparable] struct {
	capacity int64

	mu      sync.Mutex
	used    int64
	holders map[K]holding
}

type holding struct {
	count  int
	amount int64
}

// New returns an unused budget.
func New[K comparable](capacity int64) *Budget[K] {
	return &Budget[K]{capacity: capacity, holders: map[K]holding{}}
}

// Acquire takes an amount for the key, which may have up to limit acquisitions at once. It never waits.
// Each call that returns nil needs a [Budget.Release] of the same amount.
func (b *Budget[K]) Acquire(key K, amount int64, limit int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	held := b.holders[key]
	if held.count >= limit {
		return ErrLimit
	}
	held.count++
	held.amount += amount
	if !b.allows(held.amount, b.capacity-b.used-amount) {
		return ErrShare
	}
	b.holders[key] = held
	b.used += amount
	return nil
}

// allows takes what the holder would have, and what would then be free.
func (b *Budget[K]) allows(held, free int64) bool {
	if held <= b.capacity/smallDivisor {
		return free >= 0
	}
	return held <= heldPerFree*(free-b.capacity/reserveDivisor)
}

// Release undoes one [Budget.Acquire].
func (b *Budget[K]) Release(key K, amount int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= amount
	held := b.holders[key]
	held.count--
	held.amount -= amount
	if held.count == 0 {
		delete(b.holders, key)
	} else {
		b.holders[key] = held
	}
}
