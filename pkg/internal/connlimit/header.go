package connlimit

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	// MaxHeaderBytes bounds a request's line and headers together.
	MaxHeaderBytes = 64 << 10
	// MaxHeaderLines is needed too, since a short line takes far more memory than its bytes.
	MaxHeaderLines = 500

	// lineCost is about what a header's entry in a map takes.
	lineCost = 100
	// readSize is the most that net/http reads ahead.
	readSize = 4 << 10
)

// HeaderCost is about the memory that the request's line and headers take.
func HeaderCost(r *http.Request) int64 {
	size, lines := measure(r)
	return int64(size + lines*lineCost)
}

func measure(r *http.Request) (size, lines int) {
	size = len(r.Method) + len(r.RequestURI) + len(r.Host)
	for name, values := range r.Header {
		lines += len(values)
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return size, lines
}

// refusal is a reply that ends its connection.
type refusal struct {
	status  int
	message string
	// wire is the whole reply, for a connection whose request net/http has not read yet. It is rendered once, since
	// refusals are many just when memory is short.
	wire []byte
}

var (
	headerTooLarge = newRefusal(http.StatusRequestHeaderFieldsTooLarge,
		fmt.Sprintf("a request's line and headers are limited to %d KiB and %d lines\n", MaxHeaderBytes>>10, MaxHeaderLines))
	tooManyPending = newRefusal(http.StatusServiceUnavailable,
		"this replica is at its limit of connections that have not finished a request, and this one had waited longest\n")
)

func newRefusal(status int, message string) refusal {
	reply := http.Response{
		StatusCode: status, ProtoMajor: 1, ProtoMinor: 1, Close: true,
		Header:        http.Header{"Content-Type": {"text/plain; charset=utf-8"}},
		ContentLength: int64(len(message)), Body: io.NopCloser(strings.NewReader(message)),
	}
	var wire bytes.Buffer
	// A buffer takes every write.
	_ = reply.Write(&wire)
	return refusal{status: status, message: message, wire: wire.Bytes()}
}

func (r refusal) reply(w http.ResponseWriter) {
	w.Header().Set("Connection", "close")
	http.Error(w, strings.TrimSpace(r.message), r.status)
}
