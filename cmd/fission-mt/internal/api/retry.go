package api

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/internal/backoff"
)

const (
	maxAttempts = 6
	// maxRetryAfter is the longest that a server can make a command wait. If it asks for more, the command fails.
	maxRetryAfter = 30 * time.Second
)

var retries = backoff.Exponential{Initial: 200 * time.Millisecond, Max: 3 * time.Second}

func (c *Client) sendWithRetries(ctx context.Context, r *request, token string) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := c.sendOnce(ctx, r, token)
		if err == nil || attempt == maxAttempts || ctx.Err() != nil {
			return response, err
		}
		wait, safe := mayRetry(r, err)
		if !safe {
			return nil, err
		}
		if c.OnRetry != nil {
			c.OnRetry(err)
		}
		select {
		case <-time.After(max(wait, retries.Delay(attempt))):
		case <-ctx.Done():
			return nil, c.unreachable(ctx.Err())
		}
	}
}

// mayRetry allows it if the request has certainly had no effect, or may have its effect twice.
func mayRetry(r *request, err error) (wait time.Duration, safe bool) {
	if failure.KindOf(err) != failure.Unavailable {
		return 0, false
	}
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.retryAfter > 0 {
		return refusal.retryAfter, refusal.retryAfter <= maxRetryAfter
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return 0, false
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		// Each attempt that times out has kept the user waiting long enough.
		return 0, !network.Timeout()
	}
	return 0, r.repeatable
}
