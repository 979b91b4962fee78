package pods

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

const (
	firstPenalty   = 100 * time.Millisecond
	longestPenalty = 5 * time.Second
)

// endpoint is one pod of one function. The pool's lock guards the plain fields.
type endpoint struct {
	podstatus.Endpoint
	*connections
	// order differs between replicas, so that they do not all fill the same pod first.
	order uint32
	// timeouts counts the calls that timed out one after another, with no response in between.
	timeouts atomic.Int32

	// busy counts the requests that hold a slot, and lingering those that have given theirs up.
	busy, detached int
	// unconfirmedUntil is zero once the watch has shown the pod.
	unconfirmedUntil time.Time
	failures         int
	ejectedUntil     time.Time
	// listed is set while the endpoint is in the pool's active list, and used if it belongs in the next report.
	listed, used bool
}

func newEndpoint(known podstatus.Endpoint, options *Options) *endpoint {
	return &endpoint{
		Endpoint: known, connections: &connections{address: known.Address, options: options},
		order: rand.Uint32(), //nolint:gosec // Spreads load; guards nothing.
	}
}

func (e *endpoint) load() int { return e.busy + e.detached }

// penalty is how long a pod is left alone after so many failed connections in a row.
func penalty(failures int) time.Duration {
	return min(firstPenalty<<min(failures-1, 10), longestPenalty)
}
