package process

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// allowancesPerClient is how many allowances in full use take all of a client's rate and burst.
const allowancesPerClient = 5

// RateLimiter is a share of the API clients' rate. With one for each tenant, a flood of edits delays only its own.
type RateLimiter struct{ limiter *rate.Limiter }

type allowanceKey struct{}

// NewRateLimiter returns a full one.
func (p *Process) NewRateLimiter() RateLimiter {
	return RateLimiter{rate.NewLimiter(rate.Limit(p.cfg.Kube.QPS/allowancesPerClient), max(p.cfg.Kube.Burst/allowancesPerClient, 1))}
}

// Context returns a context whose requests, by [Process.Kube] and [Process.Fission], wait for the allowance first.
func (a RateLimiter) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowanceKey{}, a.limiter)
}

// Limit is [RateLimiter.Context] for each call of a reconciler.
func (a RateLimiter) Limit(work reconcile.Func) reconcile.Func {
	return func(ctx context.Context, name string) (time.Duration, error) { return work(a.Context(ctx), name) }
}

// honouringAllowances leaves a client without a rate as it is, since there is then nothing to use up.
func honouringAllowances(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	if config.QPS > 0 {
		config.RateLimiter = sharedLimiter{
			RateLimiter: flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst),
			urgent:      flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst),
		}
	}
	return config
}

// sharedLimiter is a client's rate limiter, which all tenants share.
type sharedLimiter struct {
	flowcontrol.RateLimiter
	// urgent is a second rate for cold starts, so that they never wait behind background work.
	urgent flowcontrol.RateLimiter
}

func (s sharedLimiter) Wait(ctx context.Context) error {
	if own, charged := ctx.Value(allowanceKey{}).(*rate.Limiter); charged {
		if own.Tokens() < 1 {
			// A tenant that has used up its allowance must not hold up others while it waits.
			tenancy.EndTurn(ctx)
		}
		if err := own.Wait(ctx); err != nil {
			return err
		}
	}
	return tenancy.Throttled(ctx, func(urgent bool) error {
		if urgent {
			return s.urgent.Wait(ctx)
		}
		return s.RateLimiter.Wait(ctx)
	})
}
