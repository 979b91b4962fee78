package console_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"
)

// The browser's tests sign in at a real issuer. This has what that one does not: a client secret, another audience, and failures.
func TestTheConsoleRedeemsCodesWithItsSecretAndReturnsATokenThatItsStandAccepts(t *testing.T) {
	i := &issuer{t: t, key: newKey(t)}
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: i.key.Public(), KeyID: "one", Algorithm: oidc.RS256}}}
	var idToken, accessToken string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			provider.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		reply := object{"id_token": idToken, "access_token": accessToken, "refresh_token": "next"}
		client, secret, _ := r.BasicAuth()
		switch grant := r.FormValue("code") + " " + r.FormValue("code_verifier") + " " + r.FormValue("refresh_token"); {
		case grant == "  down":
			w.WriteHeader(http.StatusServiceUnavailable)
		case client != "page" || secret != "hush" || grant != "good verifier " && grant != "  first":
			w.WriteHeader(http.StatusBadRequest)
			reply = object{"error": "invalid_grant"}
		}
		assert.NoError(t, json.NewEncoder(w).Encode(reply))
	}))
	defer server.Close()
	provider.SetIssuer(server.URL)
	i.url = server.URL
	idToken, accessToken = i.sign("ada", jwt.MapClaims{"aud": "page"}), i.sign("ada", nil)
	r := startReplica(t, func(r *replica) { r.cfg.ProdClientSecret = "hush\n" }, withStands(t, object{
		"prod": object{"issuer": i.url, "audience": "fission", "clientID": "page", "loginParameters": object{"audience": "fission", "prompt": "consent"}},
		"dev":  object{"issuer": "https://other.test", "audience": "fission"},
	}))
	u := r.stranger(t).with("X-Auth-Token", "")
	assert.Equal(t, []string{"prod"}, column(u.get(t, "/info")["logins"], "stand"))

	begin := object{"redirect_uri": "https://console.test/console/callback", "state": "s&t", "fresh": true, "code_challenge": strings.Repeat("c", 43)}
	page, err := url.Parse(u.expect(http.StatusOK, "POST /auth/login", begin)["url"].(string))
	require.NoError(t, err)
	assert.Equal(t, url.Values{
		"client_id": {"page"}, "response_type": {"code"}, "redirect_uri": {"https://console.test/console/callback"}, "scope": {"openid"}, "state": {"s&t"},
		"code_challenge": {strings.Repeat("c", 43)}, "code_challenge_method": {"S256"}, "audience": {"fission"}, "prompt": {"consent login"},
	}, page.Query())
	u.refused(http.StatusBadRequest, "logins", "POST /auth/login", with(begin, object{"env": "dev"}))

	code := object{"code": "good", "code_verifier": "verifier", "redirect_uri": "https://console.test/console/callback"}
	for _, grant := range []object{code, {"refresh_token": "first"}} {
		assert.Subset(t, u.expect(http.StatusOK, "POST /auth/token", grant), object{"token": accessToken, "refresh_token": "next"})
	}
	u.refused(http.StatusUnauthorized, "invalid_grant", "POST /auth/token", with(code, object{"code_verifier": "another"}))
	u.refused(http.StatusBadRequest, "code_verifier", "POST /auth/token", object{"code": "good"})
	u.refused(http.StatusBadGateway, "issuer of the stand prod", "POST /auth/token", object{"refresh_token": "down"})
	i.assertNoTokenIn(r.log())
	assert.NotContains(t, r.log(), "hush")
}

func TestTheCallbackLeadsOnlyToThePageOrToLoopback(t *testing.T) {
	r := startReplica(t)
	for state, want := range map[string]string{
		"abc": "/console/#/callback?", "cli.50123.abc": "http://127.0.0.1:50123/callback?",
		"cli.80.abc": "/console/#/callback?", "cli.5000@evil.test.abc": "/console/#/callback?",
	} {
		query := url.Values{"code": {"a#b"}, "state": {state}}.Encode()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.cfg.Addr+"/console/callback?"+query, nil)
		require.NoError(t, err)
		request.Close = true
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(t, err)
		assert.NoError(t, response.Body.Close())
		assert.Equal(t, want+query, response.Header.Get("Location"))
	}
}

func TestAStandMayChooseItsSubjectClaimAndAnOperatorsClaimMayBeNested(t *testing.T) {
	i, id := newIssuer(t), "oid-"+rand.String(10)
	r := startReplica(t, withStands(t, object{"prod": object{"issuer": i.url, "audience": "fission", "caBundle": i.ca, "subjectClaim": "oid"}}),
		func(r *replica) {
			r.cfg.Operators = `[{"stand": "prod", "claim": "realm_access.roles", "value": "admin"}]`
		})
	for sub, roles := range map[string][]string{"for-one-client": {"admin"}, "for-another": {"user"}} {
		me := r.subject(t, id, i.sign(sub, jwt.MapClaims{"oid": id, "realm_access": object{"roles": roles}})).get(t, "/me")
		assert.Subset(t, me, object{"namespace": namespaceOf(id), "operator": roles[0] == "admin"})
	}
	r.subject(t, id, i.sign(id, nil)).refused(http.StatusUnauthorized, "no claim oid", "GET /me", nil)
}
