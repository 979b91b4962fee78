package invoke

import "sync"

// pool is an amount, of bytes or of calls, that all tenants share. A tenant may hold no more than is still free, so
// one busy tenant gets half, and n busy tenants get 1/(n+1) each.
type pool struct {
	// floor is what each tenant can have even if others have used the pool up.
	floor int

	mu   sync.Mutex
	free int
}

// take gives more to a tenant that holds some already, if that is within its share.
func (p *pool) take(held, more int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if held+more > max(p.free, p.floor) {
		return false
	}
	p.free -= more
	return true
}

// force takes an amount whatever the tenant's share.
func (p *pool) force(amount int) { p.give(-amount) }

func (p *pool) give(amount int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free += amount
}
