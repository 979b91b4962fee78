package api

import (
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	longestCall = 6 << 20
	// overhead is the room for all of a body but its code or archive.
	overhead = 64 << 10
	// escapeFactor is how much longer than itself a byte can be in JSON.
	escapeFactor = 6

	bodyTimeout = 30 * time.Second
	// A body that is refused is still taken, and thrown away, for so long and up to so many bytes.
	discardTimeout = 2 * time.Second
	mostDiscarded  = 128 << 20
)

// bodyLimit is how long a body may be, and the refusal of a longer one.
type bodyLimit struct {
	bytes   int64
	refusal error
}

func tooLarge(what string, limit int64) error {
	return problem.New(http.StatusRequestEntityTooLarge, "%s is larger than the limit of %d bytes", what, limit)
}

func (s *server) limitOf(op operation, e encoding) bodyLimit {
	switch {
	case e == anyBody:
		return bodyLimit{longestCall, tooLarge("the body", longestCall)}
	case e == formBody:
		return bodyLimit{s.Limits.Archive + overhead, tooLarge("the archive", s.Limits.Archive)}
	case e == jsonBody && op.needs != nothing:
		return bodyLimit{s.Limits.Code*escapeFactor + overhead, tooLarge("the code", s.Limits.Code)}
	default:
		return bodyLimit{overhead, tooLarge("the body", overhead)}
	}
}

// read counts the body against the hold. A caller without a token has none, and its connection is charged instead.
func (l bodyLimit) read(w http.ResponseWriter, r *http.Request, held *hold) (body []byte, err error) {
	if r.ContentLength == 0 {
		return nil, nil
	} else if r.ContentLength > l.bytes {
		return nil, l.refusal
	}
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout))
	if source := http.MaxBytesReader(w, r.Body, l.bytes); held != nil {
		body, err = held.readAll(source, r.ContentLength)
	} else {
		body, err = io.ReadAll(source)
	}
	switch _, long := errors.AsType[*http.MaxBytesError](err); {
	case long:
		return nil, l.refusal
	case held != nil && errors.Is(err, held.holds.noRoom):
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problem.Invalid("the body must arrive within %s", bodyTimeout)
	case err != nil:
		return nil, problem.Invalid("the body is cut short or malformed: %v", err)
	}
	// The server goes on reading, to notice a caller who leaves, and a deadline would look like one.
	_ = connection.SetReadDeadline(time.Time{})
	r.Body = http.NoBody
	return body, nil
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
	_, _ = io.CopyN(io.Discard, r.Body, mostDiscarded)
}
