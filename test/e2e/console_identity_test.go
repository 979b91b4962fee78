package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	k8srand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// issuer is an OIDC server, and keeps each token that it has signed.
type issuer struct {
	t        *testing.T
	url, ca  string
	key      *rsa.PrivateKey
	signings []string
}

func newKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key
}

func newIssuer(t *testing.T) *issuer {
	key := newKey(t)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "one", Algorithm: oidc.RS256}}}
	server := httptest.NewTLSServer(provider)
	t.Cleanup(server.Close)
	provider.SetIssuer(server.URL)
	return &issuer{t: t, url: server.URL, key: key, ca: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
}

func (i *issuer) signWith(method jwt.SigningMethod, key any, subject string, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": i.url, "aud": "fission", "sub": subject, "email": subject + "@example.test", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = "one"
	signed, err := token.SignedString(key)
	require.NoError(i.t, err)
	i.signings = append(i.signings, signed)
	return signed
}

func (i *issuer) sign(subject string, changes jwt.MapClaims) string {
	return i.signWith(jwt.SigningMethodRS256, i.key, subject, changes)
}

func (i *issuer) assertNoTokenIn(log string) {
	for _, token := range i.signings {
		for part := range strings.SplitSeq(strings.TrimSuffix(token, "."), ".") {
			assert.NotContains(i.t, log, part)
		}
	}
}

func withStands(t *testing.T, stands object, variables ...string) *spare {
	text, err := json.Marshal(stands)
	require.NoError(t, err)
	return newSpare(t, append(variables, "CONSOLE_STANDS="+string(text))...)
}

func TestConsoleAcceptsOnlyValidOIDCTokens(t *testing.T) {
	t.Parallel()
	i, subject := newIssuer(t), "sub-"+k8srand.String(10)
	keyless, nowhere := httptest.NewUnstartedServer(nil), "http://"+harness.FreeAddress(t)
	keyless.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(object{"issuer": keyless.URL, "jwks_uri": nowhere}))
	})
	keyless.Start()
	defer keyless.Close()
	console := withStands(t, object{
		"prod": object{"issuer": i.url, "audience": "fission", "caBundle": i.ca},
		"test": object{"issuer": i.url, "audience": "fission", "caBundle": i.ca},
		"dev":  object{"issuer": keyless.URL, "audience": "fission"},
	})
	u := userOf(t, console.origin, i.sign(subject, nil), subject)

	assert.Equal(t, object{"ok": true, "env": "prod", "namespace": u.namespace, "email": subject + "@example.test"},
		u.expect(http.StatusOK, "POST /auth", object{"token": u.token, "env": "prod"}))
	u.refused(http.StatusUnauthorized, "another stand", "POST /auth", object{"token": u.token})
	u.refused(http.StatusUnauthorized, "prod and test share", "POST /auth", object{"token": u.token, "env": "dev"})
	route := u.create("echo", "nodejs", echo)["route"].(string)
	got := u.do("GET /fn"+route, nil, "Authorization", "Bearer "+u.token)
	assert.Equal(t, http.StatusOK, got.status, got.body)
	i.assertNoTokenIn(got.body)

	for cause, token := range map[string]string{
		"expired":                    i.sign(subject, jwt.MapClaims{"exp": time.Now().Add(-time.Minute).Unix()}),
		"token is expired":           i.sign(subject, jwt.MapClaims{"exp": nil}),
		"not valid yet":              i.sign(subject, jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}),
		"not signed":                 i.signWith(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, subject, nil),
		"failed to verify signature": i.signWith(jwt.SigningMethodRS256, newKey(t), subject, nil),
		"algorithm":                  i.signWith(jwt.SigningMethodHS256, []byte(i.ca), subject, nil),
		"audience":                   i.sign(subject, jwt.MapClaims{"aud": "another"}),
		"issuer":                     i.sign(subject, jwt.MapClaims{"iss": "https://another.test"}),
		"sub":                        i.sign("", nil),
		"malformed":                  u.token[:strings.LastIndex(u.token, ".")],
	} {
		u.refused(http.StatusUnauthorized, cause, "POST /auth", object{"token": token, "env": "prod"})
		u.refused(http.StatusUnauthorized, cause, "GET /functions", nil, "X-Auth-Token", token)
		u.refused(http.StatusUnauthorized, cause, "GET /fn"+route, nil, "X-Auth-Token", token)
	}

	u.refused(http.StatusBadGateway, "issuer of the stand dev", "GET /functions", nil, "X-Auth-Token", i.sign(subject, jwt.MapClaims{"iss": keyless.URL}))

	// Beside real stands, a demo token that spells a subject is someone else.
	demo := userOf(t, console.origin, subject, "demo:"+subject)
	assert.Equal(t, demo.namespace, demo.expect(http.StatusOK, "POST /auth", object{"token": subject})["namespace"])
	u.at(consoleURL).refused(http.StatusUnauthorized, "another stand", "GET /functions", nil, "X-Auth-Token", subject)
	u.at(consoleURL).refused(http.StatusUnauthorized, "no stand", "GET /functions", nil)

	older := userOf(t, console.origin, i.sign("older-"+subject, nil), "older-"+subject)
	namedNamespace(t, older.namespace).kubectl("label", "namespace", older.namespace, "managed-by=fission-console", "fission.io/managed=true")
	older.refused(http.StatusUnauthorized, "another stand", "POST /auth", object{"token": older.token, "env": "test"})
	eventually(t, func(c *assert.CollectT) {
		require.Equal(c, http.StatusOK, older.do("POST /auth", object{"token": older.token, "env": "prod"}).status)
		assert.Contains(c, older.do("GET /usage", nil).body, `"limit":"20"`, "it gets the profile too")
	})

	require.Contains(t, console.log(), "demo mode is on")
	i.assertNoTokenIn(console.log())
	assert.NotContains(t, console.log(), subject)
}

func TestConsoleAsksAValidationEndpointAndIsClosedWithoutIt(t *testing.T) {
	t.Parallel()
	i, subject := newIssuer(t), "sub-"+k8srand.String(10)
	valid, revoked, unseen := i.sign(subject, nil), i.sign(subject, jwt.MapClaims{"jti": "1"}), i.sign(subject, jwt.MapClaims{"jti": "2"})
	var asked atomic.Int64
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		switch r.Header.Get("Authorization") {
		case "Bearer " + valid:
		case "Bearer " + unseen:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			if r.URL.Path != "/login" {
				http.Redirect(w, r, "/login", http.StatusFound)
			}
		}
	}))
	defer endpoint.Close()
	down := "http://" + harness.FreeAddress(t)
	console := withStands(t, object{
		"dev": object{"issuer": i.url, "validationURL": endpoint.URL}, "prod": object{"issuer": down, "audience": "fission"},
	}, "CONSOLE_DEMO=false", "CONSOLE_DEMO_OPERATOR=")
	u := userOf(t, console.origin, valid, subject)
	lint := func(token string) int {
		return u.do("POST /ai/lint-archive", form{"archive": zipped(t, "a.go", "package a")}, "X-Auth-Token", token).status
	}

	assert.Equal(t, []int{http.StatusOK, http.StatusOK}, []int{lint(valid), lint(valid)})
	assert.EqualValues(t, 1, asked.Load(), "the verdict is cached")
	assert.Equal(t, "dev", u.expect(http.StatusOK, "POST /auth", object{"token": valid})["env"])
	assert.Equal(t, http.StatusUnauthorized, lint(revoked), "a login page's 200 does not count")
	assert.Equal(t, http.StatusUnauthorized, lint("a-demo-token"))
	assert.Equal(t, http.StatusBadGateway, lint(unseen))
	assert.Equal(t, http.StatusBadGateway, lint(i.sign(subject, jwt.MapClaims{"iss": down})))

	endpoint.Close()
	assert.Equal(t, http.StatusBadGateway, lint(unseen))
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, http.StatusBadGateway, lint(valid), "once the verdict has run out")
	})
	require.Contains(t, console.log(), "validation endpoint")
	i.assertNoTokenIn(console.log())
}
