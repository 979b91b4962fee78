package pace

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"
)

// Work says on whose behalf the requests of a context are made. Each field may be nil.
type Work struct {
	// Priority is the tenant's.
	Priority *Priority
	// Slot is the one that the work holds.
	Slot *Slot
	// Rate is the tenant's share of the client's rate.
	Rate *rate.Limiter

	timeout *countdown
}

type workKey struct{}

// WorkOf returns the zero Work for a context that has none.
func WorkOf(ctx context.Context) Work {
	work, _ := ctx.Value(workKey{}).(Work)
	return work
}

// Context returns a context whose requests belong to this work, and to no other.
func (w Work) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, workKey{}, w)
}

// Pause stops the clocks of the context's slot and timeout until resume is called. It is for a wait behind other
// tenants' work, which is no fault of this one.
func Pause(ctx context.Context) (resume func()) {
	work := WorkOf(ctx)
	work.Slot.clock().pause()
	work.timeout.pause()
	return func() {
		work.timeout.resume()
		work.Slot.clock().resume()
	}
}

// WithTimeout is context.WithTimeout with a clock that [Pause] can stop. The context reports no deadline, because the
// deadline moves, and a rate limiter refuses at once to wait past one.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	work := WorkOf(ctx)
	work.timeout = startCountdown(timeout, func() { cancel(context.DeadlineExceeded) })
	return timeoutContext{work.Context(ctx)}, func() {
		cancel(context.Canceled)
		work.timeout.finish()
	}
}

// timeoutContext ends with the same error as a context with a deadline.
type timeoutContext struct{ context.Context }

func (c timeoutContext) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}
