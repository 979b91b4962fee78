package podhttp

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"
)

// Outcome is how a call has ended whose client had left. The zero Outcome says that this is not known.
type Outcome struct {
	// Status is that of the function's response, if it gave one.
	Status int
	// TimedOut says that it was still running at its timeout, and Broken that the pod has ended the connection.
	TimedOut, Broken bool
}

// noteUnattended tells the caller if the function goes on without its client. It does not if its response arrived
// just as the client left.
func (x *exchange) noteUnattended(caller Caller) {
	if check := x.check.Load(); check != nil && check.unattended != nil && x.head.bytes == 0 {
		caller.ContinuesUntil(check.unattended)
	}
}

// awaitOutcome reads no more of the response than its status.
func (c *recoveryCheck) awaitOutcome(deadline time.Time) Outcome {
	const protocol = "HTTP/1.1 "
	var start [len(protocol + "200")]byte
	_ = c.call.SetReadDeadline(deadline)
	_, err := io.ReadFull(c.call, start[:])
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Outcome{TimedOut: true}
	case errors.Is(err, os.ErrClosed):
		// The tenant has ended, or the router is stopping.
		return Outcome{}
	case err != nil:
		return Outcome{Broken: true}
	}
	status, _ := strconv.Atoi(string(start[len(protocol):]))
	if !bytes.HasPrefix(start[:], []byte("HTTP/")) || status < http.StatusOK {
		return Outcome{}
	}
	return Outcome{Status: status}
}
