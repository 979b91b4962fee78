package keys

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
)

// Signer is a transport that signs requests with the current key. If the receiver refuses that, it tries the old key,
// since the receiver may not have the new one yet. It holds each request's body in memory.
type Signer struct {
	Keys Source
	Next http.RoundTripper
	// Relayed, if set, reports whether a 401 came from someone behind the receiver, such as a function behind the
	// router. That one has had the request, so it is not sent again.
	Relayed func(*http.Response) bool
}

// RoundTrip implements http.RoundTripper.
func (s Signer) RoundTrip(request *http.Request) (*http.Response, error) {
	pair := s.Keys.Now()
	if len(pair.Old) == 0 {
		return hmac.NewSigner(pair.Current, s.Next, time.Now).RoundTrip(request)
	}

	var body []byte
	if request.Body != nil {
		var err error
		body, err = io.ReadAll(request.Body)
		if err := errors.Join(err, request.Body.Close()); err != nil {
			return nil, err
		}
	}
	send := func(key []byte) (*http.Response, error) {
		attempt := request.Clone(request.Context())
		if request.Body != nil {
			attempt.Body = io.NopCloser(bytes.NewReader(body))
		}
		return hmac.NewSigner(key, s.Next, time.Now).RoundTrip(attempt)
	}
	response, err := send(pair.Current)
	if err != nil || response.StatusCode != http.StatusUnauthorized || s.Relayed != nil && s.Relayed(response) {
		return response, err
	}
	_ = response.Body.Close()
	return send(pair.Old)
}
