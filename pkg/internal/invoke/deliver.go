package invoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	firstPause = 250 * time.Millisecond
	maxPause   = 30 * time.Second
	// quietAttempts may fail without a word, since a new function takes a moment to reach the router.
	quietAttempts = 3
)

// deliver repeats the call only while it is certain not to have reached the function. A message that is
// superseded hands its number of failed attempts on to the next, so that the pauses still grow and the failure shows.
func (o *Outbox) deliver(message Message, failures int) (handedOn int) {
	ctx := o.open
	if !message.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, message.Deadline)
		defer cancel()
	}
	var (
		route    *Route
		function string
		got      result
	)
	for attempt := failures + 1; ; attempt++ {
		if err := o.prepare(ctx, message); err != nil {
			if o.open.Err() == nil {
				o.finish(message, result{outcome: undelivered, cause: cmp.Or(got.cause, err.Error())})
			}
			return 0
		}
		if current := o.currentRoute(); current != route {
			route, function = current, current.pick()
		}
		// The message is rendered only while it holds a slot, which bounds the memory for bodies.
		header, body := message.Render()
		var known bool
		got, known = o.dispatcher.call(function, *route, header, body)
		if !known {
			return 0
		}
		if !got.passing || got.wrongKey || attempt > quietAttempts {
			o.noteResult(function, got)
		}
		if !got.passing {
			o.finish(message, got)
			return 0
		}

		if message.Release != nil {
			message.Release()
		}
		select {
		case <-time.After(pause(attempt, got.retryAfter)):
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

// prepare gets a slot and then the message's claim. After an error it holds neither.
func (o *Outbox) prepare(ctx context.Context, message Message) error {
	if ctx.Err() != nil {
		return errors.New("it waited too long for the call before it")
	}
	if o.dispatcher.acquireSlot(ctx) != nil {
		return fmt.Errorf("it waited too long for one of the namespace's %d calls at a time", tenantCalls)
	}
	if message.Claim == nil {
		return nil
	}
	err := message.Claim(ctx)
	if err != nil {
		o.dispatcher.releaseSlot()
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

// pause spreads the calls that were told to wait, since those of one tick are all told at once.
func pause(attempt int, retryAfter time.Duration) time.Duration {
	wait := max(min(firstPause<<min(attempt-1, 16), maxPause), retryAfter)
	if retryAfter > 0 {
		wait += rand.N(wait) //nolint:gosec // A pause is no secret.
	}
	return wait
}
