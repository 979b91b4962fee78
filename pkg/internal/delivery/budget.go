package delivery

import "sync"

// budget is an amount, of bytes or of calls, that all tenants share. A tenant may hold no more than is still free, so
// one busy tenant gets half, and n busy tenants get 1/(n+1) each.
//
// Unlike a fairshare.Budget, it never refuses a tenant that is below the floor, even if that overdraws it. A request
// can be refused, but a trigger's call has nobody to send it again.
type budget struct {
	// floor is what each tenant can have even if others have used the budget up.
	floor int

	mu   sync.Mutex
	free int
}

// tryAcquire takes more for a tenant that holds some already, and reports whether that was within its share.
func (b *budget) tryAcquire(held, more int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if held+more > max(b.free, b.floor) {
		return false
	}
	b.free -= more
	return true
}

// forceAcquire takes an amount whatever the tenant's share.
func (b *budget) forceAcquire(amount int) { b.release(-amount) }

func (b *budget) release(amount int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += amount
}
