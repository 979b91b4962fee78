package identity

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// verify returns the status that the token gets. Only the subject "member" has a tenant.
func verify(t *testing.T, v *Verifier, token, address string) int {
	_, err := v.Verify(t.Context(), Attempt{Token: token, Address: address, Tenant: func(namespace string) (string, bool) {
		return "", namespace == Namespace("member")
	}})
	if err != nil {
		return problem.Of(err).Status
	}
	return http.StatusOK
}

func sign(t *testing.T, method jwt.SigningMethod, key any, keyID string, claims jwt.MapClaims) string {
	claims["aud"], claims["exp"] = "fission", time.Now().Add(time.Hour).Unix()
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = keyID
	signed, err := token.SignedString(key)
	require.NoError(t, err)
	return signed
}

func TestMadeUpTokensDoNotMakeTheIssuersKeysBeFetchedAgain(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "one", Algorithm: oidc.RS256}}}
	var fetches atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/keys" {
			fetches.Add(1)
		}
		provider.ServeHTTP(w, r)
	}))
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	v, err := NewVerifier(map[string]Stand{"prod": {Issuer: issuer.URL, Audience: "fission"}}, false, Operators{})
	require.NoError(t, err)

	began := time.Now()
	for i := range 30 {
		madeUp := sign(t, jwt.SigningMethodRS256, key, fmt.Sprint("key-", i), jwt.MapClaims{"iss": issuer.URL, "sub": "x"})
		assert.Equal(t, http.StatusUnauthorized, verify(t, v, madeUp, ""))
	}
	assert.LessOrEqual(t, fetches.Load(), 1+int64(time.Since(began)/(10*time.Second)))

	large := sign(t, jwt.SigningMethodRS256, key, "one", jwt.MapClaims{"iss": issuer.URL, "sub": "x", "groups": strings.Repeat("g", 15<<10)})
	assert.Equal(t, http.StatusOK, verify(t, v, large, ""), "a token of 20 KB")
}

func TestMadeUpTokensLeaveAValidationEndpointsConnectionsToItsUsers(t *testing.T) {
	token := func(subject, id string) string {
		return sign(t, jwt.SigningMethodHS256, []byte("key"), "", jwt.MapClaims{"iss": "cloud", "sub": subject, "jti": id})
	}
	member := token("member", "valid")
	var stuck atomic.Int64
	unstick := make(chan struct{})
	cloud := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+member {
			stuck.Add(1)
			<-unstick
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer cloud.Close()
	v, err := NewVerifier(map[string]Stand{"prod": {Issuer: "cloud", ValidationURL: cloud.URL}}, false, Operators{})
	require.NoError(t, err)

	var flood sync.WaitGroup
	defer flood.Wait()
	defer close(unstick)
	var refusals atomic.Int64
	for i := range 200 {
		madeUp := token(fmt.Sprint("nobody-", i), "")
		flood.Go(func() {
			if verify(t, v, madeUp, "ingress") == http.StatusTooManyRequests {
				refusals.Add(1)
			}
		})
	}
	require.Eventually(t, func() bool { return refusals.Load() > 0 || stuck.Load() >= 32 }, time.Minute, time.Millisecond)
	assert.Less(t, stuck.Load(), int64(32))
	assert.Equal(t, http.StatusOK, verify(t, v, member, "ingress"))
}
