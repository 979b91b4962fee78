package pods

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/workload"
)

const (
	// dialTimeout outlasts one lost SYN.
	dialTimeout = 2 * time.Second
	// idleTimeout is below the 5 s after which Node.js hangs up, which a request could run into.
	idleTimeout    = 4 * time.Second
	maxHeaderBytes = 1 << 20

	firstPenalty   = 100 * time.Millisecond
	longestPenalty = 5 * time.Second
)

// DialError means that no connection was made, so the request may be sent elsewhere.
type DialError struct {
	Err error
}

func (e *DialError) Error() string { return e.Err.Error() }

func (e *DialError) Unwrap() error { return e.Err }

// endpoint is one pod of one function. Its connections are its own, so none outlives it to be mistaken for
// one to the next pod at that address. The pool's lock guards the plain fields.
type endpoint struct {
	workload.Endpoint
	transport *http.Transport
	// order differs between replicas, so that they do not all fill the same pod first.
	order   uint32
	retired atomic.Bool

	// busy counts the requests that hold a slot, and lingering those that have given theirs up.
	busy, lingering int
	// unconfirmedUntil is zero once the watch has shown the pod.
	unconfirmedUntil time.Time
	failures         int
	shunnedUntil     time.Time
	// listed is set while the endpoint is in the pool's active list, and used if it belongs in the next report.
	listed, used bool
}

func newEndpoint(known workload.Endpoint, options Options) *endpoint {
	e := &endpoint{Endpoint: known, order: rand.Uint32()} //nolint:gosec // Spreads load; guards nothing.
	dialer := &net.Dialer{Timeout: dialTimeout, KeepAlive: options.KeepAlive}
	e.transport = &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			if e.retired.Load() {
				return nil, &DialError{errors.New("the pod has left")}
			}
			conn, err := dialer.DialContext(ctx, "tcp", known.Address)
			if err != nil {
				return nil, &DialError{err}
			}
			tcp, _ := conn.(*net.TCPConn)
			return &connection{TCPConn: tcp}, nil
		},
		DisableKeepAlives:      options.DisableKeepAlive,
		DisableCompression:     true,
		MaxIdleConnsPerHost:    options.IdleConnections,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	return e
}

func (e *endpoint) load() int { return e.busy + e.lingering }

func (e *endpoint) retire() {
	e.retired.Store(true)
	e.transport.CloseIdleConnections()
}

// penalty is how long a pod is left alone after so many failed connections in a row.
func penalty(failures int) time.Duration {
	return min(firstPenalty<<min(failures-1, 10), longestPenalty)
}
