package pods

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
)

const (
	// includedHead is the memory for a response's head that every call has paid for.
	includedHead = 16 << 10
	// lineCost is about what a header takes in the maps of the pod's response and of the client's.
	lineCost = 200
)

// ErrHeadTooLarge is the error of a response whose headers are past a limit.
var ErrHeadTooLarge = fmt.Errorf("a response's headers are limited to %d KiB and %d lines, and to the namespace's share of this router's memory",
	connlimit.MaxHeaderBytes>>10, connlimit.MaxHeaderLines)

// Memory is a tenant's share of the router's memory.
type Memory interface {
	// Hold takes so many bytes until the call ends, if there is room.
	Hold(bytes int64) bool
}

// head bounds a response's status line and headers, which a tenant's code writes.
type head struct {
	memory       Memory
	bytes, lines int
	// held is how much of memory has been taken for it.
	held int64
}

func (h *head) add(piece []byte) {
	h.bytes += len(piece)
	h.lines += bytes.Count(piece, []byte{'\n'})
}

// complete is the last check. The last piece may have held the start of the body, so it counts the headers themselves.
func (h *head) complete(header http.Header) error {
	parsed := head{memory: h.memory, held: h.held}
	for name, values := range header {
		for _, value := range values {
			parsed.bytes += len(name) + len(value)
			parsed.lines++
		}
	}
	return parsed.check()
}

func (h *head) check() error {
	if h.bytes > connlimit.MaxHeaderBytes || h.lines > connlimit.MaxHeaderLines {
		return ErrHeadTooLarge
	}
	if more := int64(2*h.bytes+lineCost*h.lines) - includedHead - h.held; more > 0 {
		if !h.memory.Hold(more) {
			return ErrHeadTooLarge
		}
		h.held += more
	}
	return nil
}
