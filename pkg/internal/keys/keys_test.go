package keys_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

func master(current, old string) keys.Pair {
	return keys.Pair{Current: []byte(current), Old: []byte(old)}
}

func TestNoTwoPurposesShareAKey(t *testing.T) {
	m, seen := master("new", ""), map[string]bool{"new": true}
	for i, derived := range []keys.Pair{
		m.Service(hmac.ServiceFetcher),
		m.Service(hmac.ServiceExecutor),
		m.Tenant(hmac.ServiceFetcher, "a", "1"),
		m.Tenant(hmac.ServiceFetcher, "a", "2"),
		m.Tenant(hmac.ServiceFetcher, "b", "1"),
		m.Tenant(hmac.ServiceStoragesvc, "a", "1"),
		{Current: hmac.DeriveServiceKeyNS(m.Current, hmac.ServiceFetcher, "a")},
	} {
		assert.NotEmpty(t, derived.Current, i)
		assert.Nil(t, derived.Old, i)
		assert.False(t, seen[string(derived.Current)], i)
		seen[string(derived.Current)] = true
	}
}

func TestVerifyAdmitsOnlyTheCurrentAndTheOldKey(t *testing.T) {
	server := httptest.NewServer(keys.Verify(master("new", "old").Service(hmac.ServiceExecutor), 8, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	defer server.Close()
	signed := func(key string, service hmac.Service) http.RoundTripper {
		return keys.Signer{Keys: master(key, "").Service(service), Next: server.Client().Transport}
	}
	for name, c := range map[string]struct {
		transport http.RoundTripper
		body      string
		want      int
	}{
		"current key":     {signed("new", hmac.ServiceExecutor), "body", http.StatusOK},
		"old key":         {signed("old", hmac.ServiceExecutor), "body", http.StatusOK},
		"another key":     {signed("other", hmac.ServiceExecutor), "body", http.StatusUnauthorized},
		"another service": {signed("new", hmac.ServiceFetcher), "body", http.StatusUnauthorized},
		"unsigned":        {server.Client().Transport, "body", http.StatusUnauthorized},
		"too long":        {signed("new", hmac.ServiceExecutor), "a longer body", http.StatusRequestEntityTooLarge},
	} {
		response, err := (&http.Client{Transport: c.transport}).Post(server.URL+"/path?query", "", strings.NewReader(c.body))
		require.NoError(t, err, name)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, c.want, response.StatusCode, name)
	}
}

func TestFingerprintFollowsKeyTenantAndAccount(t *testing.T) {
	original := master("new", "").Fingerprint("a", "1", "account")
	assert.Equal(t, original, master("new", "old").Fingerprint("a", "1", "account"), "the end of a rotation replaces no pod")
	assert.NotEqual(t, original, master("newer", "new").Fingerprint("a", "1", "account"))
	assert.NotEqual(t, original, master("new", "").Fingerprint("a", "2", "account"))
	assert.NotEqual(t, original, master("new", "").Fingerprint("a", "1", "successor"))
}
