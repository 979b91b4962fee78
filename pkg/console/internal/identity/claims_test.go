package identity

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAClaimIsFoundAsIssuersWriteIt(t *testing.T) {
	var c claims
	require.NoError(t, json.Unmarshal([]byte(`{"groups": ["a", {"x": 1}], "realm_access": {"roles": ["b"]}, "https://example.com/roles": "c",
		"resource_access": {"my.app": {"roles": ["d"]}}, "email": "e", "object": {"f": true}}`), &c))
	for name, value := range map[string]string{"groups": "a", "realm_access.roles": "b", "https://example.com/roles": "c", "resource_access.my.app.roles": "d"} {
		assert.True(t, c.has(name, value), name)
		assert.False(t, c.has(name, "other"), name)
	}
	for name, value := range map[string]string{"roles": "b", "realm_access": "b", "groups.0": "a", "email": "e", "object": "f", ".": ""} {
		assert.False(t, c.has(name, value), name)
	}
}

func TestAnAddressIsASubjectOnlyIfItIsVerified(t *testing.T) {
	byEmail := Stand{SubjectClaim: "email"}
	subject, err := byEmail.subjectOf(claims{"email": "ada@example.com", "email_verified": true})
	require.NoError(t, err)
	assert.Equal(t, "ada@example.com", subject)
	_, err = byEmail.subjectOf(claims{"email": "ada@example.com"})
	assert.ErrorContains(t, err, "not verified")
}

// inProcess answers every request itself, whatever its host.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func TestBothSpellingsOfGooglesIssuerAreOneStand(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), Algorithm: oidc.RS256}}}
	provider.SetIssuer(googleIssuer)
	spellings := []string{googleIssuer, "accounts.google.com"}
	for _, configured := range spellings {
		v, err := NewVerifier(map[string]Stand{"prod": {Issuer: configured, Audience: "a", ClientID: "a"}}, false, Operators{})
		require.NoError(t, err)
		v.stands["prod"].login.issuer.client.Transport = inProcess{provider}
		for _, claimed := range spellings {
			token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{"iss": claimed, "aud": "a", "sub": "1", "exp": time.Now().Add(time.Hour).Unix()}).SignedString(key)
			require.NoError(t, err)
			who, err := v.Verify(t.Context(), Attempt{Token: token, Tenant: func(string) (string, bool) { return "", false }})
			require.NoError(t, err, "%s for %s", claimed, configured)
			assert.Equal(t, Namespace("1"), who.Namespace)
		}
	}
}
