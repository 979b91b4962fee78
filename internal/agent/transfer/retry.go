package transfer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	firstDelay = 50 * time.Millisecond
	// maxDelay is short, so that a cold start goes on soon after its server is back.
	maxDelay = time.Second
)

// Timeouts say how long the agent bears with a server.
type Timeouts struct {
	// Dial is for one connection.
	Dial time.Duration
	// Stall is how long no byte may move.
	Stall time.Duration
	// Retry is how long after the first failure the tries go on.
	Retry time.Duration
}

// Policy has the timeouts for each kind of transfer.
type Policy struct {
	// Stored and Upload are for the storage service.
	Stored, Upload Timeouts
	// Foreign and Push are for other servers and for registries.
	Foreign, Push Timeouts
}

// DefaultPolicy outlasts a restart of the storage service. Other servers get less, but enough for a CNI that refuses a
// new pod's connections at first. A server that has taken an upload may be silent for long, while it stores it.
func DefaultPolicy() Policy {
	return Policy{
		Stored:  Timeouts{Dial: 2 * time.Second, Stall: 30 * time.Second, Retry: time.Minute},
		Upload:  Timeouts{Dial: 2 * time.Second, Stall: 2 * time.Minute, Retry: time.Minute},
		Foreign: Timeouts{Dial: 10 * time.Second, Stall: 30 * time.Second, Retry: 10 * time.Second},
		Push:    Timeouts{Dial: 10 * time.Second, Stall: 2 * time.Minute, Retry: 10 * time.Second},
	}
}

// Retry calls try until its error is no longer [agentapi.Unavailable], or the time since its first failure is up.
func Retry(ctx context.Context, timeout time.Duration, try func() error) error {
	var end time.Time
	for delay := firstDelay; ; delay = min(2*delay, maxDelay) {
		err := try()
		switch {
		case !agentapi.HasCode(err, agentapi.Unavailable):
			return err
		case end.IsZero():
			end = time.Now().Add(timeout)
		case time.Now().After(end):
			return fmt.Errorf("%w (tried for %s)", err, timeout)
		}
		select {
		case <-ctx.Done():
			return err
		// Pods that failed together do not all come back together.
		case <-time.After(delay - rand.N(delay/4)): //nolint:gosec // Jitter is no secret.
		}
	}
}

// CodeOf returns the code for an HTTP status that is not a success.
func CodeOf(status int) agentapi.Code {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return agentapi.Unavailable
	default:
		return agentapi.Refused
	}
}
