package podhttp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// dialTimeout outlasts one lost SYN.
const dialTimeout = 2 * time.Second

// Options are the same for all pods.
type Options struct {
	// KeepAlive is the interval of TCP keep-alive probes.
	KeepAlive time.Duration
	// DisableKeepAlive makes a new connection for each request.
	DisableKeepAlive bool
	// IdleConnections is how many idle connections may stay open to each pod.
	IdleConnections int
	// RecoveryTimeout is how long a call may run past its timeout before its pod counts as stuck. Zero means 5 s.
	RecoveryTimeout time.Duration
}

// Caller is what the client needs from the sender of one request.
type Caller interface {
	sender
	// ReadAhead is called before a wait for the pod in which nothing reads the request's body.
	ReadAhead()
	// CanResend reports whether the request is still wanted, and nothing of its body has been read.
	CanResend() bool
	// ContinuesUntil is called before an error is returned for a request whose client has left, if the pod is still at
	// work on it. The channel gets the outcome, at the latest at the call's timeout.
	ContinuesUntil(ended <-chan Outcome)
}

// sender is the part of a Caller that one exchange needs.
type sender interface {
	// HoldMemory charges so many bytes to the tenant until the call ends. It reports false if they do not fit.
	HoldMemory(bytes int64) bool
	// IsUploading reports whether some of the request's body has yet to come from the client, so that reading it may block.
	IsUploading() bool
}

// DialError means that no connection was made, or that the pod has not shown whose it is. No byte of the request has
// left, so it may be sent to another pod.
type DialError struct {
	Err error
}

func (e *DialError) Error() string { return e.Err.Error() }

func (e *DialError) Unwrap() error { return e.Err }

// Client calls one pod. It belongs to the pod and not to its address, so a connection to a pod that has gone is never
// taken for one to the next pod with that address.
type Client struct {
	address    string
	options    *Options
	supervisor Supervisor
	dial       func(context.Context) (socket, error)
	idle       idleConns
	// open ends when the client is closed.
	open    context.Context
	endOpen context.CancelFunc
	// describe is nil if the pod has no agent. Otherwise identity is nil until it has answered.
	describe DescribeFunc
	identity atomic.Pointer[identity]
	// timeouts counts the calls that timed out one after another, with no response in between.
	timeouts atomic.Int32
}

// NewClient returns a client for the pod at the address. It must be closed. describe is nil for a pod without our agent.
func NewClient(address string, options *Options, supervisor Supervisor, describe DescribeFunc) *Client {
	c := &Client{address: address, options: options, supervisor: supervisor, describe: describe}
	c.open, c.endOpen = context.WithCancel(context.Background())
	c.dial = func(ctx context.Context) (socket, error) {
		dialer := net.Dialer{Timeout: dialTimeout, KeepAlive: options.KeepAlive}
		dialled, err := dialer.DialContext(ctx, "tcp", address)
		tcp, _ := dialled.(socket)
		return tcp, err
	}
	return c
}

// Close closes the idle connections, and lets the requests that have been sent finish. Others get a [*DialError].
func (c *Client) Close() {
	c.idle.close()
	c.endOpen()
}

// RoundTrip sends the request to the pod, whatever host it names. The request's context must end after the response
// has been used, since that is what closes a connection which cannot be reused. It sets the token in the
// request's own header.
//
// A pod may close an idle connection just as a request is sent on it. If nothing could be written, the request is
// sent on the next connection. If it was written, nobody can tell whether the pod has run it, so it is repeated only
// if it is idempotent, and only once.
func (c *Client) RoundTrip(r *http.Request, caller Caller) (*http.Response, error) {
	id, err := c.identify(r.Context(), caller)
	if err != nil {
		return nil, err
	}
	id.present(r.Header)
	for {
		conn, err := c.connect(r.Context(), id, caller)
		if err != nil {
			return nil, err
		}
		x := c.newExchange(caller)
		response, err := x.run(r, conn)
		x.noteUnattended(caller)
		switch {
		case err == nil, !x.reused, r.Context().Err() != nil:
			return response, err
		case x.sent && x.head.bytes == 0 && isIdempotent(r):
			return c.repeat(r, id, caller)
		case x.sent:
			return nil, err
		case !caller.CanResend():
			return nil, fmt.Errorf("the pod had closed the connection: %w", err)
		}
		// Each round uses up an idle connection, and a new one tells whether the pod is still there.
	}
}

func (c *Client) repeat(r *http.Request, id *identity, caller Caller) (response *http.Response, err error) {
	conn, err := c.connect(r.Context(), id, caller)
	if err == nil {
		x := c.newExchange(caller)
		response, err = x.run(r, conn)
		x.noteUnattended(caller)
	}
	if err != nil {
		// The cause is not wrapped: a DialError would send a request that may have killed this pod on to the next.
		return nil, errors.New("the pod took the request twice without an answer, or once and then no connection: " + err.Error())
	}
	return response, nil
}

// isIdempotent is false for every request with a body, which could not be read a second time.
func isIdempotent(r *http.Request) bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return r.Body == nil
	default:
		return r.Body == nil && (r.Header["Idempotency-Key"] != nil || r.Header["X-Idempotency-Key"] != nil)
	}
}

// connect returns an idle connection that is still usable, or else a new one on which the runtime has proved itself.
func (c *Client) connect(ctx context.Context, id *identity, caller Caller) (*conn, error) {
	for idle := c.idle.pop(); idle != nil; idle = c.idle.pop() {
		if idle.isSilent() {
			return idle, nil
		}
		idle.close()
	}
	if c.idle.closed.Load() {
		return nil, &DialError{errPodLeft}
	}
	dialled, err := c.dial(ctx)
	if err != nil {
		return nil, &DialError{err}
	}
	fresh := newConn(dialled)
	if id.credential != nil {
		caller.ReadAhead()
		if err := c.handshake(ctx, fresh, id.credential); err != nil {
			return nil, &DialError{err}
		}
	}
	return fresh, nil
}
