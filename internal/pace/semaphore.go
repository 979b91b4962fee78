package pace

import (
	"context"
	"time"
)

// MaxSlotTime is how long a slot can be held, not counting a [Pause].
const MaxSlotTime = time.Second

// Semaphore bounds how many tenants do one kind of work at once. Waiters get their slots in order of arrival.
type Semaphore chan struct{}

// NewSemaphore returns one with that many slots.
func NewSemaphore(slots int) Semaphore { return make(Semaphore, slots) }

// Acquire waits for a slot. It returns nil if ctx ends first.
func (s Semaphore) Acquire(ctx context.Context) *Slot { return s.AcquireUnless(ctx, nil) }

// AcquireUnless is [Semaphore.Acquire] that also gives up when it can receive from giveUp. A free slot always wins.
func (s Semaphore) AcquireUnless(ctx context.Context, giveUp <-chan struct{}) *Slot {
	if slot := s.TryAcquire(); slot != nil {
		return slot
	}
	select {
	case s <- struct{}{}:
		return s.newSlot(func() {})
	case <-giveUp:
	case <-ctx.Done():
	}
	return nil
}

// AcquireThen is [Semaphore.Acquire], and calls done once: when the slot is released, or when it gets none.
func (s Semaphore) AcquireThen(ctx context.Context, done func()) *Slot {
	select {
	case s <- struct{}{}:
		return s.newSlot(done)
	case <-ctx.Done():
		done()
		return nil
	}
}

// TryAcquire returns nil if no slot is free.
func (s Semaphore) TryAcquire() *Slot {
	select {
	case s <- struct{}{}:
		return s.newSlot(func() {})
	default:
		return nil
	}
}

func (s Semaphore) newSlot(released func()) *Slot {
	return (*Slot)(startCountdown(MaxSlotTime, func() {
		<-s
		released()
	}))
}

// Slot is one place in a [Semaphore]. It releases itself after [MaxSlotTime].
type Slot countdown

// Release lets the next waiter go ahead. It may be called more than once, and on a nil Slot.
func (s *Slot) Release() { s.clock().finish() }

func (s *Slot) clock() *countdown { return (*countdown)(s) }
