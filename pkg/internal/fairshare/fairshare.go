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

// New returns an unused pool.
func New[K comparable](capacity int64) *Budget[K] {
	return &Budget[K]{capacity: capacity, holders: map[K]holding{}}
}

// Acquire takes an amount for the key, which may have up to limit acquisitions at once. It never waits.
// Each call that returns nil needs a [Budget.Release] of the same amount.
func (p *Budget[K]) Acquire(key K, amount int64, limit int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.holders[key]
	if held.count >= limit {
		return ErrLimit
	}
	held.count++
	held.amount += amount
	if !p.allows(held.amount, p.capacity-p.used-amount) {
		return ErrShare
	}
	p.holders[key] = held
	p.used += amount
	return nil
}

// allows takes what the holder would have, and what would then be free.
func (p *Budget[K]) allows(held, free int64) bool {
	if held <= p.capacity/smallDivisor {
		return free >= 0
	}
	return held <= heldPerFree*(free-p.capacity/reserveDivisor)
}

// Release undoes one [Budget.Acquire].
func (p *Budget[K]) Release(key K, amount int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used -= amount
	held := p.holders[key]
	held.count--
	held.amount -= amount
	if held.count == 0 {
		delete(p.holders, key)
	} else {
		p.holders[key] = held
	}
}
