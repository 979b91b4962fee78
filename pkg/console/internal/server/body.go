package server

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/limits"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	maxCallBody = 6 << 20
	// overhead is the room for a body without code.
	overhead = 64 << 10
	// escapeFactor is how much longer than itself a byte can be in JSON.
	escapeFactor = 6

	bodyTimeout = 30 * time.Second
	// A file takes long on a slow line, so it may have up to transferTimeout while it never stands still for stallTimeout.
	stallTimeout    = 30 * time.Second
	transferTimeout = 30 * time.Minute
	// formMemory is about what the text fields of a form take while they are decoded.
	formMemory = 2 * input.MaxFormText

	// A body that is refused is still taken, and thrown away, for so long and up to so many bytes.
	discardTimeout = 2 * time.Second
	maxDiscarded   = 128 << 20
)

// Sizes are the operator's limits, in bytes.
type Sizes struct{ Code, Archive, Unpacked int64 }

// bodyLimit is how long a body may be, and the refusal of a longer one.
type bodyLimit struct {
	bytes   int64
	refusal error
}

func (z Sizes) limitFor(needs Need, encoding input.Encoding) bodyLimit {
	switch {
	case encoding == input.AnyBody:
		return bodyLimit{maxCallBody, problem.TooLarge("the body", maxCallBody)}
	case encoding == input.Form:
		return bodyLimit{z.Archive + input.MaxFormText, problem.TooLarge("the archive", z.Archive)}
	case encoding == input.JSON && needs != Nothing:
		return bodyLimit{z.Code*escapeFactor + input.MaxFormText, problem.TooLarge("the code", z.Code)}
	default:
		return bodyLimit{overhead, problem.TooLarge("the body", overhead)}
	}
}

// read counts the body against the reservation. A caller without a token has none, and its connection is charged instead.
func (l bodyLimit) read(w http.ResponseWriter, r *http.Request, reservation *limits.Reservation) (body []byte, err error) {
	if r.ContentLength == 0 {
		return nil, nil
	} else if r.ContentLength > l.bytes {
		return nil, l.refusal
	}
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout))
	source := http.MaxBytesReader(w, r.Body, l.bytes)
	if reservation != nil {
		body, err = reservation.ReadAll(source, r.ContentLength)
	} else {
		body, err = io.ReadAll(source)
	}
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	_, noMemory := errors.AsType[*problem.Problem](err)
	switch {
	case tooLong:
		return nil, l.refusal
	case noMemory:
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problem.Invalid("the body must arrive within %s", bodyTimeout)
	case err != nil:
		return nil, problem.Invalid("the body is cut short or malformed: %v", err)
	}
	markRead(connection, r)
	return body, nil
}

// stream returns a body that is read as it arrives. Its errors are problems.
func (l bodyLimit) stream(w http.ResponseWriter, r *http.Request, reservation *limits.Reservation) (io.Reader, error) {
	return &streamedBody{
		request: r, source: http.MaxBytesReader(w, r.Body, l.bytes), connection: http.NewResponseController(w),
		end: time.Now().Add(transferTimeout), tooLong: l.refusal,
	}, reservation.Grow(formMemory)
}

type streamedBody struct {
	request    *http.Request
	source     io.Reader
	connection *http.ResponseController
	end        time.Time
	tooLong    error
}

func (b *streamedBody) Read(buffer []byte) (int, error) {
	_ = b.connection.SetReadDeadline(time.Now().Add(min(stallTimeout, time.Until(b.end))))
	n, err := b.source.Read(buffer)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		markRead(b.connection, b.request)
	case tooLong:
		err = b.tooLong
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = problem.Invalid("the upload stood still for %s, or took over %s in all; send it again", stallTimeout, transferTimeout)
	default:
		err = problem.Invalid("the body is cut short or malformed: %v", err)
	}
	return n, err
}

// markRead is for a body that has been read to its end.
func markRead(connection *http.ResponseController, r *http.Request) {
	// The server goes on reading, to notice a caller who leaves, and a deadline would look like one.
	_ = connection.SetReadDeadline(time.Time{})
	r.Body = http.NoBody
}

// withUnreadBody sends a refusal at once. Many clients read it only after they have sent all of their body, and
// would otherwise see a broken connection in its place.
func withUnreadBody(w http.ResponseWriter, r *http.Request, refuse func()) {
	connection := http.NewResponseController(w)
	if r.Body == http.NoBody || connection.EnableFullDuplex() != nil {
		refuse()
		return
	}
	w.Header().Set("Connection", "close")
	refuse()
	_ = connection.Flush()
	_ = connection.SetReadDeadline(time.Now().Add(discardTimeout))
	_, _ = io.CopyN(io.Discard, r.Body, maxDiscarded)
}
