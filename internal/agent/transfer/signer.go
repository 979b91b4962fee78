package transfer

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Signer signs requests in upstream's scheme. Upstream's own signer would hold the body in memory.
//
// It signs each hop by itself, as the storage service's redirect needs, and none once a redirect has left the first host.
type Signer struct {
	Next      http.RoundTripper
	Namespace string
	Key       []byte
	// BodyDigest is the SHA-256 of the request's body.
	BodyDigest []byte
}

// RoundTrip implements [http.RoundTripper].
func (s *Signer) RoundTrip(request *http.Request) (*http.Response, error) {
	for hop := request; hop.Response != nil; hop = hop.Response.Request {
		if before := hop.Response.Request.URL; before.Scheme != request.URL.Scheme || before.Host != request.URL.Host {
			return s.Next.RoundTrip(request)
		}
	}
	now := time.Now().Unix()
	mac := hmac.New(sha256.New, s.Key)
	_, _ = fmt.Fprintf(mac, "%s\n%s\n%x\n%d", request.Method, request.URL.RequestURI(), s.BodyDigest, now-now%60)

	signed := request.Clone(request.Context())
	signed.Header.Set("X-Fission-Auth-Namespace", s.Namespace)
	signed.Header.Set("X-Fission-Auth-Timestamp", strconv.FormatInt(now, 10))
	signed.Header.Set("X-Fission-Auth-Signature", hex.EncodeToString(mac.Sum(nil)))
	return s.Next.RoundTrip(signed)
}
