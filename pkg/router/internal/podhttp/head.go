package podhttp

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
)

const (
	// prepaidHead is the memory for a response's head that is part of every call's fixed cost.
	prepaidHead = 16 << 10
	// lineCost is about what a header takes in the maps of the pod's response and of the client's.
	lineCost = 200
)

// ErrHeadTooLarge is the error of a response whose headers are past a limit.
var ErrHeadTooLarge = fmt.Errorf("a response's headers are limited to %d KiB and %d lines, and to the namespace's share of this router's memory",
	connlimit.MaxHeaderBytes>>10, connlimit.MaxHeaderLines)

// headMeter counts and limits a response's head: its status line and headers, and any 1xx responses before it.
type headMeter struct {
	caller       sender
	bytes, lines int
	// held is how much memory has been charged to the caller so far.
	held int64
}

func (h *headMeter) add(piece []byte) {
	h.bytes += len(piece)
	h.lines += bytes.Count(piece, []byte{'\n'})
}

func (h *headMeter) check() error {
	if h.bytes > connlimit.MaxHeaderBytes || h.lines > connlimit.MaxHeaderLines {
		return ErrHeadTooLarge
	}
	if more := int64(2*h.bytes+lineCost*h.lines) - prepaidHead - h.held; more > 0 {
		if !h.caller.HoldMemory(more) {
			return ErrHeadTooLarge
		}
		h.held += more
	}
	return nil
}

// checkParsed is the last check. The last piece that was read may hold the start of the body, so it counts the parsed
// headers instead. Each name that the Trailer header announces counts as a line, since it too is an entry in a map.
func (h *headMeter) checkParsed(response *http.Response) error {
	parsed := headMeter{caller: h.caller, held: h.held}
	for name := range response.Trailer {
		parsed.bytes += len(name)
		parsed.lines++
	}
	for name, values := range response.Header {
		for _, value := range values {
			parsed.bytes += len(name) + len(value)
			parsed.lines++
		}
	}
	return parsed.check()
}
