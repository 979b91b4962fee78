package podhttp

import (
	"context"
	"errors"
	"io"
	"time"
)

// probeRequest is no valid request, so any HTTP server refuses it without calling the function.
const probeRequest = "PING\r\n\r\n"

// goneTimeout is how long a runtime may take to show whether it is there. Where a worker was killed, its supervisor holds
// the port for a moment longer.
const goneTimeout = time.Second

// RuntimeIsGone tells, after a call has broken off, a runtime that has ended from one that only dropped a connection.
func (c *Client) RuntimeIsGone(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, goneTimeout)
	defer cancel()
	// A runtime that hangs up on the probe may be closing its port, or may treat all nonsense so. The next one tells.
	for range 2 {
		connected, err := c.sendProbe(ctx)
		switch {
		case !connected:
			return !errors.Is(ctx.Err(), context.Canceled)
		case err == nil, ctx.Err() != nil:
			return false
		}
	}
	return false
}

// sendProbe returns once the pod has reacted in any way, or ctx has ended. The error is nil if it has answered.
func (c *Client) sendProbe(ctx context.Context) (connected bool, err error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return false, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.WriteString(conn, probeRequest)
	_, err = conn.Read(make([]byte, 1))
	return true, err
}
