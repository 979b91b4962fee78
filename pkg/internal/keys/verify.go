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
	// maxHeldBodies is how many bodies of the largest size a listener has room for.
	maxHeldBodies = 2
	// UncountedBytes of each body need no room, so that a flood of large ones stops no ordinary call. They count
	// against the limit on connections instead.
	UncountedBytes = 256 << 10
)

var errNoRoom = errors.New("no room for the body")

// Refusal says why a request is not served, in words that are safe for any caller.
type Refusal struct {
	Status          int
	Reason, Message string
}

// Verify returns a handler that passes on only requests signed with either key, with bodies up to maxBody bytes.
// It bounds the time and the memory that bodies take until they are verified.
func Verify(keys Source, maxBody int64, next http.Handler) http.Handler {
	return VerifyOr(keys, maxBody, next, func(w http.ResponseWriter, _ *http.Request, refusal Refusal) {
		http.Error(w, refusal.Message, refusal.Status)
	})
}

// VerifyOr is [Verify] for a listener that has its own form of error replies.
func VerifyOr(keys Source, maxBody int64, next http.Handler, refuse func(http.ResponseWriter, *http.Request, Refusal)) http.Handler {
	v := &verifier{keys: keys, maxBody: maxBody}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connection := http.NewResponseController(w)
		hasBody := r.ContentLength != 0
		if hasBody {
			_ = connection.SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		verified, refusal := v.check(r)
		if verified == nil {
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
		next.ServeHTTP(w, verified)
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

// verifier checks the requests of one listener. held is the memory that their unverified bodies take together.
type verifier struct {
	keys    Source
	maxBody int64
	held    atomic.Int64
}

// check returns the request with its body in memory, or nil and why not.
func (v *verifier) check(r *http.Request) (*http.Request, Refusal) {
	if r.ContentLength > v.maxBody {
		return nil, v.tooLarge()
	}
	body := &countingBody{ReadCloser: r.Body, verifier: v}
	defer func() { v.held.Add(-body.charged) }()
	counted := *r
	counted.Body = body

	// Upstream's verifier is a middleware, so this records whether it calls the next handler, or else what it answers.
	result := &statusRecorder{}
	pair := v.keys.Now()
	record := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { result.verified = r })
	hmac.VerifierFromKey(pair.Current, pair.Old, hmac.VerifierOpts{MaxBodyBytes: v.maxBody})(record).ServeHTTP(result, &counted)
	switch {
	case result.verified != nil:
		result.verified.Body = heldBody{result.verified.Body, body.read}
		return result.verified, Refusal{}
	case result.status == http.StatusRequestEntityTooLarge:
		return nil, v.tooLarge()
	case errors.Is(body.err, errNoRoom):
		return nil, Refusal{http.StatusServiceUnavailable, "overloaded", "the bodies that are not yet verified are limited to " + size(maxHeldBodies*v.maxBody) + " in all"}
	case errors.Is(body.err, os.ErrDeadlineExceeded):
		return nil, Refusal{http.StatusRequestTimeout, "body_timeout", fmt.Sprintf("the body of a signed call must arrive within %s", bodyTimeout)}
	default:
		return nil, Refusal{http.StatusUnauthorized, "unauthorized", "the call has no valid signature: the master keys differ, or the clocks do by over a minute"}
	}
}

func (v *verifier) tooLarge() Refusal {
	return Refusal{http.StatusRequestEntityTooLarge, "body_too_large", "the body of a signed call is limited to " + size(v.maxBody)}
}

func size(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// countingBody counts the bytes that have arrived, so that announcing a large body takes nothing from others.
type countingBody struct {
	io.ReadCloser
	verifier      *verifier
	read, charged int64
	err           error
}

func (b *countingBody) Read(p []byte) (n int, err error) {
	n, b.err = b.ReadCloser.Read(p)
	b.read += int64(n)
	if more := b.read - UncountedBytes - b.charged; more > 0 {
		b.charged += more
		held := b.verifier.held.Add(more)
		if held > maxHeldBodies*b.verifier.maxBody {
			b.err = errNoRoom
		}
	}
	return n, b.err
}

// statusRecorder takes the answer of upstream's verifier, which is a bare status.
type statusRecorder struct {
	status   int
	verified *http.Request
}

func (*statusRecorder) Header() http.Header         { return http.Header{} }
func (*statusRecorder) Write(p []byte) (int, error) { return len(p), nil }
func (s *statusRecorder) WriteHeader(status int)    { s.status = status }
