package keys

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
)

// A signature covers the body, which is therefore held in memory before anyone knows who sent it.
const (
	bodyTimeout = 30 * time.Second
	// largestInAll is how many bodies of the largest size a listener has room for.
	largestInAll = 2
	// AssuredBytes of each body need no room, so that a flood of large ones stops no ordinary call. They count
	// against the limit on connections instead.
	AssuredBytes = 256 << 10
)

var errNoRoom = errors.New("no room for the body")

// Refusal says why a request was not admitted, in words that are safe for any caller.
type Refusal struct {
	Status          int
	Reason, Message string
}

// Verify returns a handler that admits only requests signed with either key, with bodies up to maxBody bytes.
// It bounds the time and the memory that bodies take until they are verified.
func Verify(keys Source, maxBody int64, next http.Handler) http.Handler {
	return VerifyOr(keys, maxBody, next, func(w http.ResponseWriter, _ *http.Request, refusal Refusal) {
		http.Error(w, refusal.Message, refusal.Status)
	})
}

// VerifyOr is [Verify] for a listener that has its own form of error replies.
func VerifyOr(keys Source, maxBody int64, next http.Handler, refuse func(http.ResponseWriter, *http.Request, Refusal)) http.Handler {
	g := &gate{keys: keys, maxBody: maxBody}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connection, hasBody := http.NewResponseController(w), r.ContentLength != 0
		if hasBody {
			_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		admitted, refusal := g.check(r)
		if admitted == nil {
			if hasBody {
				// Otherwise the server would wait for the rest of the body before it replies.
				w.Header().Set("Connection", "close")
			}
			refuse(w, r, refusal)
			return
		}
		if hasBody {
			_ = connection.SetReadDeadline(time.Time{})
		}
		connlimit.Accept(r.Context())
		next.ServeHTTP(w, admitted)
	})
}

// heldBody is the body of a request that has been verified.
type heldBody struct {
	io.ReadCloser
	size int64
}

// HeldBody returns how many bytes of the request's body were read into memory to verify it.
func HeldBody(r *http.Request) int64 {
	body, _ := r.Body.(heldBody)
	return body.size
}

// gate is what one listener's requests share.
type gate struct {
	keys    Source
	maxBody int64
	held    atomic.Int64
}

// check returns the request with its body in memory, or nil and why not.
func (g *gate) check(r *http.Request) (*http.Request, Refusal) {
	if r.ContentLength > g.maxBody {
		return nil, g.tooLarge()
	}
	body, got, metered := &meter{ReadCloser: r.Body, gate: g}, &verdict{}, *r
	defer func() { g.held.Add(-body.charged) }()
	metered.Body = body
	pair, admit := g.keys.Now(), http.HandlerFunc(func(_ http.ResponseWriter, verified *http.Request) { got.admitted = verified })
	hmac.VerifierFromKey(pair.Current, pair.Old, hmac.VerifierOpts{MaxBodyBytes: g.maxBody})(admit).ServeHTTP(got, &metered)
	switch {
	case got.admitted != nil:
		got.admitted.Body = heldBody{got.admitted.Body, body.read}
		return got.admitted, Refusal{}
	case got.status == http.StatusRequestEntityTooLarge:
		return nil, g.tooLarge()
	case errors.Is(body.err, errNoRoom):
		return nil, Refusal{http.StatusServiceUnavailable, "overloaded", "the bodies that are not yet verified are limited to " + size(largestInAll*g.maxBody) + " in all"}
	case errors.Is(body.err, os.ErrDeadlineExceeded):
		return nil, Refusal{http.StatusRequestTimeout, "body_timeout", fmt.Sprintf("the body of a signed call must arrive within %s", bodyTimeout)}
	default:
		return nil, Refusal{http.StatusUnauthorized, "unauthorized", "the call has no valid signature: the master keys differ, or the clocks do by over a minute"}
	}
}

func (g *gate) tooLarge() Refusal {
	return Refusal{http.StatusRequestEntityTooLarge, "body_too_large", "the body of a signed call is limited to " + size(g.maxBody)}
}

func size(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// meter charges for the bytes that have arrived, so announcing a large body takes nothing from others.
type meter struct {
	io.ReadCloser
	gate          *gate
	read, charged int64
	err           error
}

func (m *meter) Read(p []byte) (n int, err error) {
	n, m.err = m.ReadCloser.Read(p)
	m.read += int64(n)
	if more := m.read - AssuredBytes - m.charged; more > 0 {
		m.charged += more
		if m.gate.held.Add(more) > largestInAll*m.gate.maxBody {
			m.err = errNoRoom
		}
	}
	return n, m.err
}

// verdict takes the verifier's answer, which is a bare status.
type verdict struct {
	status   int
	admitted *http.Request
}

func (*verdict) Header() http.Header         { return http.Header{} }
func (*verdict) Write(p []byte) (int, error) { return len(p), nil }
func (v *verdict) WriteHeader(status int)    { v.status = status }
