package pace

import (
	"context"

	"k8s.io/client-go/util/flowcontrol"
)

// RateLimiter is the rate limiter of an API client that all tenants share.
type RateLimiter struct {
	flowcontrol.RateLimiter
	// Expedited is a second rate for cold starts, so that they never wait behind background work.
	Expedited flowcontrol.RateLimiter
}

// NewRateLimiter gives each of the two rates that many requests a second, and that burst.
func NewRateLimiter(qps float32, burst int) RateLimiter {
	return RateLimiter{
		RateLimiter: flowcontrol.NewTokenBucketRateLimiter(qps, burst),
		Expedited:   flowcontrol.NewTokenBucketRateLimiter(qps, burst),
	}
}

// Wait returns when one request of the context's [Work] may go.
func (l RateLimiter) Wait(ctx context.Context) error {
	work := WorkOf(ctx)
	if work.Rate != nil {
		if work.Rate.Tokens() < 1 {
			// The tenant has used up its own share, and must not hold up others while it waits for more.
			work.Slot.Release()
		}
		if err := work.Rate.Wait(ctx); err != nil {
			return err
		}
	}

	// From here on the request waits because of other tenants.
	defer Pause(ctx)()
	if work.Priority.expedited() {
		return l.Expedited.Wait(ctx)
	}
	if err := l.RateLimiter.Wait(ctx); err != nil {
		return err
	}
	// The hold comes last. When there is much to do, most requests are waiting for the rate as a cold start begins.
	if work.Slot != nil || work.timeout != nil {
		work.Priority.awaitOthersColdStart(ctx)
	}
	return ctx.Err()
}
