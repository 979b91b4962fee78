package netprobe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"
)

const (
	// roundsToAgree is how many rounds in a row must give a verdict, so that no lost packet decides it.
	roundsToAgree = 3
	// callTimeout is long enough for a lost SYN to be sent again.
	callTimeout = 1500 * time.Millisecond
	roundDelay  = 250 * time.Millisecond
	// maxGreetingBytes bounds what is read from a stranger.
	maxGreetingBytes = 256
)

// errBlocked marks a connection that was not made. CNIs differ in whether they drop it or refuse it.
var errBlocked = errors.New("no connection")

type client struct {
	Config
	control, closed netip.AddrPort
	dial            func(ctx context.Context, network, address string) (net.Conn, error)
	// settled is zero until the control port has answered.
	settled time.Time
}

func newClient(cfg Config) *client {
	return &client{
		Config:  cfg,
		control: netip.AddrPortFrom(cfg.Server, ControlPort),
		closed:  netip.AddrPortFrom(cfg.Server, ClosedPort),
		dial:    new(net.Dialer).DialContext,
	}
}

// run repeats rounds until enough of them agree, or the time is up.
func (c *client) run(ctx context.Context) Result {
	deadline := time.Now().Add(c.Timeout)
	var last Result
	var agreeing int
	for {
		result := c.round(ctx)
		if result != last {
			agreeing = 0
		}
		last = result
		agreeing++
		switch timeIsUp := time.Now().After(deadline); {
		case result.Verdict == Inconclusive && timeIsUp, result.Verdict != Inconclusive && agreeing == roundsToAgree:
			return result
		case timeIsUp:
			return Result{Inconclusive, "the closed port answered only at times"}
		}
		select {
		case <-ctx.Done():
			return Result{Inconclusive, "the client was stopped"}
		case <-time.After(roundDelay):
		}
	}
}

// round calls the closed port between two calls of the control port. Those show that it is the port which is blocked,
// and not the whole server, as it is while some CNIs learn of a new pod.
func (c *client) round(ctx context.Context) Result {
	if err := c.call(ctx, c.control); err != nil {
		return Result{Inconclusive, "the control port: " + err.Error()}
	}
	if c.settled.IsZero() {
		c.settled = time.Now().Add(c.Settle)
	}
	closedErr := c.call(ctx, c.closed)
	if err := c.call(ctx, c.control); err != nil {
		return Result{Inconclusive, "the control port: " + err.Error()}
	}
	switch {
	case errors.Is(closedErr, errBlocked):
		return Result{Verdict: Enforced}
	case closedErr != nil:
		return Result{Inconclusive, "the closed port: " + closedErr.Error()}
	case time.Now().Before(c.settled):
		return Result{Inconclusive, "the server was reached too late for the policy to have settled"}
	default:
		return Result{Verdict: NotEnforced}
	}
}

// call succeeds if this probe's server answers, with no proxy in between.
func (c *client) call(ctx context.Context, address netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := c.dial(ctx, "tcp", address.String())
	if err != nil {
		return fmt.Errorf("%w: %w", errBlocked, err)
	}
	defer func() { _ = conn.Close() }()
	if err := conn.SetReadDeadline(time.Now().Add(callTimeout)); err != nil {
		return err
	}
	// An error leaves the answer short, which is all that matters of it.
	answer, _ := io.ReadAll(io.LimitReader(conn, maxGreetingBytes))
	if string(answer) != greeting(c.ID, conn.LocalAddr()) {
		return fmt.Errorf("something else than the server took the call, such as a service mesh, and answered %q", answer)
	}
	return nil
}
