package console_test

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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8srand "k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// issuer is an OIDC server, and remembers each token that it has signed.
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

func withStands(t *testing.T, stands object) func(*replica) {
	text, err := json.Marshal(stands)
	require.NoError(t, err)
	return func(r *replica) { r.cfg.Stands = string(text) }
}

func (r *replica) log() string { return strings.Join(r.Logs.Matching(), "\n") }

// signUp has the console create the tenant, and then provisions it.
func (u *user) signUp() {
	u.expect(http.StatusOK, "GET /ns/status", nil)
	u.provision()
}

func TestOnlyValidOIDCTokensAreAccepted(t *testing.T) {
	i, subject := newIssuer(t), "sub-"+k8srand.String(10)
	keyless, nowhere := httptest.NewUnstartedServer(nil), "http://"+harness.FreeAddress(t)
	keyless.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(object{"issuer": keyless.URL, "jwks_uri": nowhere}))
	})
	keyless.Start()
	defer keyless.Close()
	echoHeaders := func(r *replica) {
		r.router = func(w http.ResponseWriter, r *http.Request) { assert.NoError(t, r.Header.Write(w)) }
	}
	console := startReplica(t, echoHeaders, withStands(t, object{
		"prod": object{"issuer": i.url, "audience": "fission", "caBundle": i.ca},
		"test": object{"issuer": i.url, "audience": "fission", "caBundle": i.ca},
		"dev":  object{"issuer": keyless.URL, "audience": "fission"},
	}))
	u := console.subject(t, subject, i.sign(subject, nil))
	u.with("X-Auth-Env", "prod").signUp()

	assert.Equal(t, object{"ok": true, "env": "prod", "namespace": u.namespace, "email": subject + "@example.test"},
		u.expect(http.StatusOK, "POST /auth", object{"token": u.token, "env": "prod"}))
	u.refused(http.StatusUnauthorized, "another stand", "POST /auth", object{"token": u.token})
	u.refused(http.StatusUnauthorized, "prod and test share", "POST /auth", object{"token": u.token, "env": "dev"})
	call := u.create("f")
	got := u.with("Authorization", "Bearer "+u.token).do(call, nil)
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
		u.with("X-Auth-Token", token).refused(http.StatusUnauthorized, cause, "GET /functions", nil)
		u.with("X-Auth-Token", token).refused(http.StatusUnauthorized, cause, call, nil)
	}

	u.with("X-Auth-Token", i.sign(subject, jwt.MapClaims{"iss": keyless.URL})).refused(http.StatusBadGateway, "issuer of the stand dev", "GET /functions", nil)

	// Beside real stands, a demo token that spells a subject is someone else.
	demo := console.subject(t, "demo:"+subject, subject)
	demo.signUp()
	assert.Equal(t, demo.namespace, demo.expect(http.StatusOK, "POST /auth", object{"token": subject})["namespace"])
	demoOnly := startReplica(t)
	u.at(demoOnly).with("X-Auth-Token", subject).refused(http.StatusUnauthorized, "another stand", "GET /functions", nil)
	u.at(demoOnly).refused(http.StatusUnauthorized, "no stand", "GET /functions", nil)

	older := console.subject(t, "older-"+subject, i.sign("older-"+subject, nil))
	cluster.NamedNamespace(t, older.namespace)
	older.provision()
	older.handToConsole()
	older.refused(http.StatusUnauthorized, "another stand", "POST /auth", object{"token": older.token, "env": "test"})
	harness.Eventually(t, func(c *assert.CollectT) {
		require.Equal(c, http.StatusOK, older.do("POST /auth", object{"token": older.token, "env": "prod"}).status)
		namespace, err := cluster.Kube.CoreV1().Namespaces().Get(t.Context(), older.namespace, metav1.GetOptions{})
		require.NoError(c, err)
		assert.Subset(c, namespace.Annotations, map[string]string{"fission-console/stand": "prod", "fission.io/profile": "console"})
	})

	require.Contains(t, console.log(), "demo mode is on")
	i.assertNoTokenIn(console.log())
	assert.NotContains(t, console.log(), subject)
}

func TestAValidationEndpointIsAskedAndNobodyGetsInWithoutIt(t *testing.T) {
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
	console := startReplica(t, func(r *replica) { r.cfg.Demo = false }, withStands(t, object{
		"dev": object{"issuer": i.url, "validationURL": endpoint.URL}, "prod": object{"issuer": down, "audience": "fission"},
	}))
	u := console.subject(t, subject, valid)
	lint := func(token string) int {
		return u.with("X-Auth-Token", token).do("POST /ai/lint-archive", upload{archive: zipped(t, "a.go", "package a")}).status
	}

	assert.Equal(t, []int{http.StatusOK, http.StatusOK}, []int{lint(valid), lint(valid)})
	assert.EqualValues(t, 1, asked.Load(), "the answer is cached")
	u.signUp()
	assert.Equal(t, "dev", u.expect(http.StatusOK, "POST /auth", object{"token": valid})["env"])
	assert.Equal(t, http.StatusUnauthorized, lint(revoked), "a login page's 200 does not count")
	assert.Equal(t, http.StatusUnauthorized, lint("a-demo-token"))
	assert.Equal(t, http.StatusBadGateway, lint(unseen))
	assert.Equal(t, http.StatusBadGateway, lint(i.sign(subject, jwt.MapClaims{"iss": down})))

	endpoint.Close()
	assert.Equal(t, http.StatusBadGateway, lint(unseen))
	require.Contains(t, console.log(), "validation endpoint")
	i.assertNoTokenIn(console.log())
}
