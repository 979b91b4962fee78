package fairshare

import (
	"math"
	"sync"
)

// Reservation is what one request holds of a budget, which it may take step by step. It is safe for concurrent use.
type Reservation[K comparable] struct {
	budget *Budget[K]
	key    K

	mu       sync.Mutex
	amounts  []int64
	released bool
}

// Reserve returns a reservation that holds nothing yet.
func (b *Budget[K]) Reserve(key K) *Reservation[K] { return &Reservation[K]{budget: b, key: key} }

// Hold takes that much more, if the holder's share has room.
func (r *Reservation[K]) Hold(amount int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.released || r.budget.Acquire(r.key, amount, math.MaxInt) != nil {
		return false
	}
	r.amounts = append(r.amounts, amount)
	return true
}

// Release gives all of it back. Nothing can be held afterwards.
func (r *Reservation[K]) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, amount := range r.amounts {
		r.budget.Release(r.key, amount)
	}
	r.amounts = nil
	r.released = true
}
