package process

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
)

// tenantsPerClient is how many tenants at their full rate take all of a client's rate and burst.
const tenantsPerClient = 5

// RateLimiter is one tenant's share of the API clients' rate, so that a flood of edits delays only that tenant.
type RateLimiter struct{ limiter *rate.Limiter }

// NewRateLimiter returns one with its whole burst.
func (p *Process) NewRateLimiter() RateLimiter {
	return RateLimiter{rate.NewLimiter(rate.Limit(p.cfg.Kube.QPS/tenantsPerClient), max(p.cfg.Kube.Burst/tenantsPerClient, 1))}
}

// Context returns a context whose requests, by any of the process's paced clients, wait for this limiter first.
func (l RateLimiter) Context(ctx context.Context) context.Context {
	work := pace.WorkOf(ctx)
	work.Rate = l.limiter
	return work.Context(ctx)
}

// Limit is [RateLimiter.Context] for each call of a reconciler.
func (l RateLimiter) Limit(work reconcile.Func) reconcile.Func {
	return func(ctx context.Context, name string) (time.Duration, error) { return work(l.Context(ctx), name) }
}

// pacedConfigs returns the settings of a client that follows the rules of package pace, and of one that uses only its
// rate for cold starts. A client without a rate is left as it is, since there is then nothing to share.
func pacedConfigs(config *rest.Config) (paced, coldStart *rest.Config) {
	paced = rest.CopyConfig(config)
	coldStart = rest.CopyConfig(config)
	if config.QPS > 0 {
		limiter := pace.NewRateLimiter(config.QPS, config.Burst)
		paced.RateLimiter = limiter
		// A tenant's own share holds here too, so that its burst of cold starts delays no other tenant's.
		coldStart.RateLimiter = pace.RateLimiter{RateLimiter: limiter.Expedited, Expedited: limiter.Expedited}
	}
	return paced, coldStart
}
