package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// quietAttempts is how many attempts may fail before the trigger's conditions say so, since the router takes a moment
// to hear of a new function.
const quietAttempts = 3

var retries = backoff.Exponential{Initial: 250 * time.Millisecond, Max: 30 * time.Second}

// deliver sends one message, and retries only while it is certain not to have reached the function.
//
// failures is the number of failed attempts to start from. Take a timer that ticks each second while the router is
// away: each tick is superseded by the next after one attempt. If each began anew, the delay would never grow and the
// failure would never show. So a superseded message returns its count, for the next one to go on from.
func (o *Outbox) deliver(message Message, failures int) (carriedOver int) {
	ctx := o.ctx
	if !message.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, message.Deadline)
		defer cancel()
	}
	var (
		route    *invoke.Route
		function string
		got      result
	)
	for attempt := failures + 1; ; attempt++ {
		if err := o.prepare(ctx, message); err != nil {
			if o.ctx.Err() == nil {
				o.finish(message, result{outcome: undelivered, cause: cmp.Or(got.cause, err.Error())})
			}
			return 0
		}
		if current := o.currentRoute(); current != route {
			route = current
			function = route.Pick()
		}
		// The message is rendered only while it holds a slot, which bounds the memory for bodies.
		header, body := message.Render()
		var known bool
		got, known = o.dispatcher.call(o.trigger, function, *route, header, body)
		if !known {
			return 0
		}
		if !got.retryable || got.wrongKey || attempt > quietAttempts {
			o.noteResult(function, got)
		}
		if !got.retryable {
			o.finish(message, got)
			return 0
		}

		if message.NotSent != nil {
			message.NotSent()
		}
		select {
		case <-time.After(retryDelay(attempt, got.retryAfter)):
		case <-o.rerouted:
		case <-ctx.Done():
		}
		if message.Superseded != nil && ctx.Err() == nil && o.hasWaiting() {
			o.dispatcher.caller.count(dropped)
			message.Superseded()
			return attempt
		}
	}
}

// prepare acquires a slot for one attempt, and then calls the message's BeforeAttempt. After an error it holds no slot.
func (o *Outbox) prepare(ctx context.Context, message Message) error {
	if ctx.Err() != nil {
		return errors.New("it waited too long for the call before it")
	}
	if err := o.dispatcher.slots.acquire(ctx); err != nil {
		return fmt.Errorf("it waited too long for one of the namespace's %d calls at a time", maxCalls)
	}
	if message.BeforeAttempt == nil {
		return nil
	}
	err := message.BeforeAttempt(ctx)
	if err != nil {
		o.dispatcher.slots.release()
	}
	return err
}

func (o *Outbox) finish(message Message, got result) {
	o.dispatcher.caller.count(got.outcome)
	switch {
	case message.Done == nil:
	case got.outcome == undelivered:
		message.Done(errors.New(got.cause))
	default:
		message.Done(nil)
	}
}

// retryDelay is the back-off after that attempt, or the router's Retry-After if that is longer. All calls of one tick
// get a Retry-After at the same moment, so it is stretched at random to bring them back apart.
func retryDelay(attempt int, retryAfter time.Duration) time.Duration {
	wait := max(retries.Delay(attempt), retryAfter)
	if retryAfter > 0 {
		wait += rand.N(wait) //nolint:gosec // A delay is no secret.
	}
	return wait
}
