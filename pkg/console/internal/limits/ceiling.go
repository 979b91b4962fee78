package limits

import "sync"

// The fair share of memory gives a holder up to 70%, the next 14% and the third 3%. One tenant is three holders, and
// without these ceilings would take all but the reserve.
const (
	// callsPercent is for a tenant's calls and WebSockets together.
	callsPercent = 70
	// tenantPercent is for all its requests. The difference lets it fix a function whose calls hang.
	tenantPercent = 75
)

// ceilings bound the sum of what the holders of each account have. They are safe for concurrent use.
type ceilings struct {
	limit sums

	mu sync.Mutex
	// held has only the accounts that hold something.
	held map[string]sums
}

// sums are in bytes.
type sums struct{ calls, all int64 }

func newCeilings(capacity int64) *ceilings {
	return &ceilings{limit: sums{calls: capacity * callsPercent / 100, all: capacity * tenantPercent / 100}, held: map[string]sums{}}
}

// add counts the bytes if they fit, and reports whether they did. A negative amount gives bytes back.
func (c *ceilings) add(holder Holder, bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.held[holder.Account]
	held.all += bytes
	if holder.Calls {
		held.calls += bytes
	}
	switch {
	case held.calls > c.limit.calls, held.all > c.limit.all:
		return false
	case held.all == 0:
		delete(c.held, holder.Account)
	default:
		c.held[holder.Account] = held
	}
	return true
}
