package identity

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// keyRefetchInterval is how soon an issuer's keys are fetched again, and so the longest that a new key can go unknown.
	keyRefetchInterval = 10 * time.Second
	maxKeySet          = 1 << 20
)

// keyCache is the transport for an issuer's keys. The OIDC library fetches them for every token that none of them
// has signed, which anyone can make up. This repeats the last answer until it is time to ask again.
type keyCache struct {
	client *http.Client

	mu       sync.Mutex
	until    time.Time
	response *http.Response
	body     []byte
	err      error
}

func (k *keyCache) RoundTrip(request *http.Request) (*http.Response, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !time.Now().Before(k.until) {
		k.err = k.fetchLocked(request)
		k.until = time.Now().Add(keyRefetchInterval)
		if k.err != nil || k.response.StatusCode != http.StatusOK {
			k.until = time.Now().Add(rediscoveryDelay)
		}
	}
	if k.err != nil {
		return nil, k.err
	}
	repeated := *k.response
	repeated.Body = io.NopCloser(bytes.NewReader(k.body))
	return &repeated, nil
}

func (k *keyCache) fetchLocked(request *http.Request) error {
	response, err := k.client.Do(request) //nolint:gosec // The operator's issuer names the URL.
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	k.response = response
	k.body, err = io.ReadAll(io.LimitReader(response.Body, maxKeySet))
	return err
}
