package delivery

import (
	"context"
	"slices"
	"sync"
)

const (
	// minCalls is how many calls a tenant can always have under way, whatever the others hold.
	minCalls = 4
	// maxCalls is the most calls that a tenant has under way.
	maxCalls = 128
	// callBytes is about the memory that a call under way takes.
	callBytes = 64 << 10
)

// callSlots is a semaphore for one tenant's calls under way. It has no fixed size, since each slot also comes out of
// the budget that all tenants share.
type callSlots struct {
	shared *budget

	mu   sync.Mutex
	held int
	// waiters has a channel for each call that waits, oldest first. Closing the channel grants the slot.
	waiters []chan struct{}
}

// acquire waits for a slot until ctx ends.
func (s *callSlots) acquire(ctx context.Context) error {
	granted := make(chan struct{})
	s.mu.Lock()
	s.waiters = append(s.waiters, granted)
	s.grantLocked()
	s.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	at := slices.Index(s.waiters, granted)
	if at >= 0 {
		s.waiters = slices.Delete(s.waiters, at, at+1)
	}
	s.mu.Unlock()
	if at < 0 {
		// The slot was granted just as ctx ended.
		s.release()
	}
	return ctx.Err()
}

func (s *callSlots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held--
	s.shared.release(1)
	s.grantLocked()
}

// grantLocked gives slots to as many waiters as it can. Nothing calls it when another tenant frees a slot, and nothing
// has to: a tenant can always have minCalls, so a waiter has calls of its own tenant ahead of it, whose end calls this.
func (s *callSlots) grantLocked() {
	for len(s.waiters) > 0 && s.held < maxCalls {
		if !s.shared.tryAcquire(s.held, 1) {
			return
		}
		s.held++
		close(s.waiters[0])
		s.waiters = s.waiters[1:]
	}
}
