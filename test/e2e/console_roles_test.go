package e2e

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var teamRoles = []string{"caller", "viewer", "developer", "owner"}

// These take the place of a role for the routes that concern no tenant.
const (
	anyone     = "anyone"
	anyToken   = "any token"
	anOperator = "an operator"
)

// permission is the least role of a route, and its status for whoever has that. Each request names what does not exist,
// or has no body, and so changes nothing.
type permission struct {
	least  string
	status int
}

var permissions = map[string]permission{
	"GET /openapi.json": {anyone, 200}, "GET /info": {anyone, 200}, "POST /auth": {anyone, 400},
	"POST /auth/login": {anyone, 400}, "POST /auth/token": {anyone, 400}, "POST /auth/kubernetes": {anyone, 400},
	"GET /me": {anyToken, 200}, "POST /invitations/inspect": {anyToken, 400}, "POST /invitations/accept": {anyToken, 400},

	"GET /ns/status": {"caller", 200}, "POST /functions/{name}/invoke": {"caller", 404}, "GET /fn/{name}": {"caller", 404},

	"GET /usage": {"viewer", 200}, "GET /usage/history": {"viewer", 200}, "GET /audit": {"viewer", 200}, "GET /secrets": {"viewer", 200},
	"GET /keys": {"viewer", 200}, "GET /members": {"viewer", 200}, "GET /invitations": {"viewer", 200},
	"GET /functions": {"viewer", 200}, "GET /function-summaries": {"viewer", 200}, "GET /environments": {"viewer", 200},
	"GET /packages": {"viewer", 200}, "GET /httptriggers": {"viewer", 200}, "GET /timetriggers": {"viewer", 200},
	"GET /timetriggers/{name}": {"viewer", 404}, "GET /functions/{name}": {"viewer", 404}, "GET /functions/{name}/timetriggers": {"viewer", 404},
	"GET /functions/{name}/releases": {"viewer", 404}, "GET /functions/{name}/releases/{number}": {"viewer", 404},
	"GET /functions/{name}/archive": {"viewer", 404}, "GET /functions/{name}/files": {"viewer", 404},
	"GET /functions/{name}/logs": {"viewer", 404}, "GET /functions/{name}/invocations": {"viewer", 404}, "GET /functions/{name}/metrics": {"viewer", 404},

	"POST /functions": {"developer", 400}, "PUT /functions/{name}": {"developer", 400}, "DELETE /functions/{name}": {"developer", 404},
	"PUT /functions/{name}/settings": {"developer", 404}, "PUT /functions/{name}/code": {"developer", 400}, "PUT /functions/{name}/archive": {"developer", 400},
	"PUT /functions/{name}/files": {"developer", 400}, "PUT /functions/{name}/timeout": {"developer", 400}, "POST /functions/{name}/preview": {"developer", 400},
	"POST /functions/{name}/rollback": {"developer", 404}, "PUT /functions/{name}/traffic": {"developer", 400},
	"DELETE /functions/{name}/releases/{number}": {"developer", 404}, "POST /ai/lint-archive": {"developer", 400},
	"PUT /secrets/{secret}": {"developer", 400}, "DELETE /secrets/{secret}": {"developer", 404},
	"POST /timetriggers": {"developer", 400}, "PUT /timetriggers/{name}": {"developer", 404}, "DELETE /timetriggers/{name}": {"developer", 404},

	"POST /keys": {"owner", 400}, "DELETE /keys/{name}": {"owner", 404}, "PUT /members/{id}": {"owner", 400}, "DELETE /members/{id}": {"owner", 404},
	"POST /invitations": {"owner", 400}, "DELETE /invitations/{id}": {"owner", 404},
	// The test sends this with a field that it does not take, and at its end without.
	"DELETE /ns": {"owner", 400},

	"GET /operator/tenants": {anOperator, 404}, "PUT /operator/tenants/{namespace}": {anOperator, 404},
	"GET /operator/usage": {anOperator, 404}, "GET /operator/audit": {anOperator, 404},
	"GET /operator/tenants/{namespace}/functions/{name}/logs":        {anOperator, 404},
	"GET /operator/tenants/{namespace}/functions/{name}/invocations": {anOperator, 404},
	"GET /operator/tenants/{namespace}/functions/{name}/metrics":     {anOperator, 404},
}

// withKey is the same tenant, with a new key in the place of the token.
func (u *user) withKey(name, role string) *user {
	u.t.Helper()
	key := u.expect(http.StatusCreated, "POST /keys", object{"name": name, "role": role})["key"].(string)
	return &user{t: u.t, origin: u.origin, token: key, namespace: u.namespace}
}

// invite returns a new person who has joined the tenant, and their id.
func (u *user) invite(role string) (member *user, id string) {
	u.t.Helper()
	code := u.expect(http.StatusCreated, "POST /invitations", object{"role": role})["code"]
	member = newUser(u.t).at(u.origin)
	member.expect(http.StatusOK, "POST /invitations/accept", object{"code": code})
	return member, member.expect(http.StatusOK, "GET /me", nil)["id"].(string)
}

// doPaced waits out the tenant's rate.
func (u *user) doPaced(request string, headers ...string) answer {
	got := u.do(request, nil, headers...)
	if got.status == http.StatusTooManyRequests {
		eventually(u.t, func(c *assert.CollectT) {
			var err error
			got, err = u.try(request, nil, headers...)
			require.NoError(c, err)
			require.NotEqual(c, http.StatusTooManyRequests, got.status)
		})
	}
	return got
}

func TestEveryRouteHoldsEveryRoleAStrangerAndARevokedKeyToTheTable(t *testing.T) {
	t.Parallel()
	founder, stranger := newUser(t), newUser(t)
	require.ElementsMatch(t, append(founder.routes(), "GET /fn/{name}"), slices.Collect(maps.Keys(permissions)), "each route needs a row in the table")

	holders := map[string][]*user{}
	for _, role := range teamRoles {
		member, _ := founder.invite(role)
		holders[role] = []*user{member, founder.withKey(role, role)}
	}
	revoked := founder.withKey("revoked", "owner")
	founder.expect(http.StatusOK, "DELETE /keys/revoked", nil)

	fill := strings.NewReplacer("{name}", "none", "{number}", "1", "{secret}", "NONE", "{id}", "none", "{namespace}", founder.namespace, "DELETE /ns", "DELETE /ns?dry=run")
	for route, p := range permissions {
		check := func(who string, u *user, status int, cause string) {
			got := u.doPaced(fill.Replace(route), "X-Tenant", founder.namespace)
			assert.Equal(t, status, got.status, "%s as %s: %.200s", route, who, got.body)
			assert.Contains(t, got.body, cause, "%s as %s", route, who)
		}
		for rank, role := range teamRoles {
			for _, u := range holders[role] {
				switch {
				case p.least == anOperator:
					check(role, u, p.status, "no such route")
				case rank < slices.Index(teamRoles, p.least):
					check(role, u, http.StatusForbidden, "takes the role "+p.least)
				default:
					check(role, u, p.status, "")
				}
			}
		}
		switch {
		case p.least == anyone:
			check("a stranger", stranger, p.status, "")
			check("a revoked key", revoked, p.status, "")
			continue
		case slices.Contains(teamRoles, p.least), route == "GET /me":
			check("a stranger", stranger, http.StatusNotFound, "you have no tenant")
		default:
			check("a stranger", stranger, p.status, "")
		}
		check("a revoked key", revoked, http.StatusUnauthorized, "revoked")
	}

	for _, role := range teamRoles {
		assertNoNamespace(t, holders[role][0].namespace)
	}
	assert.Equal(t, http.StatusOK, holders["owner"][0].doPaced("DELETE /ns", "X-Tenant", founder.namespace).status)
	eventually(t, func(c *assert.CollectT) { assertNoNamespace(c, founder.namespace) })
	eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, read[[]object](c, founder, "/keys"), "a new tenant of the same name")
	})
	holders["owner"][1].refused(http.StatusUnauthorized, "revoked", "GET /functions", nil)
	holders["owner"][0].refused(http.StatusNotFound, "you have no tenant", "GET /functions", nil, "X-Tenant", founder.namespace)
}

func TestTheLastOwnerCannotLeaveAndARemovedMemberIsOutWithinTwoSeconds(t *testing.T) {
	t.Parallel()
	origins := replicas(t)
	founder := newUser(t).at(origins[0])
	in := []string{"X-Tenant", founder.namespace}
	founderID := founder.expect(http.StatusOK, "GET /me", nil)["id"].(string)
	developer, developerID := founder.invite("developer")
	developer, key := developer.at(origins[1]), founder.withKey("ci", "owner").at(origins[1])
	developer.expect(http.StatusCreated, "POST /functions", function("f", "nodejs", echo), in...)
	called := founder.withKey("app", "caller").at(origins[1]).do("GET /fn"+founder.prefix()+"/f", nil, in...)
	assert.Equal(t, http.StatusOK, called.status, called.body)
	assert.NotRegexp(t, `fmt_key_|x-tenant`, called.body)

	founder.refused(http.StatusConflict, "last owner", "DELETE /members/"+founderID, nil)
	founder.refused(http.StatusConflict, "last owner", "PUT /members/"+founderID, object{"role": "developer"})
	key.refused(http.StatusConflict, "last owner", "DELETE /members/"+founderID, nil)

	// What is under way ends too.
	ended := make(chan string, 2)
	for _, follower := range []*user{developer, key} {
		out, err := http.NewRequestWithContext(t.Context(), http.MethodGet, origins[1]+api+"/functions/f/logs?follow=true", nil)
		require.NoError(t, err)
		out.Header = http.Header{"X-Auth-Token": {follower.token}, "X-Tenant": {founder.namespace}}
		response, err := http.DefaultClient.Do(out) //nolint:bodyclose // The goroutine closes it.
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode)
		go func() {
			defer response.Body.Close()
			_, _ = io.Copy(io.Discard, response.Body)
			ended <- follower.token
		}()
	}
	for _, removal := range []struct {
		request string
		of      *user
		status  int
	}{{"DELETE /members/" + developerID, developer, http.StatusNotFound}, {"DELETE /keys/ci", key, http.StatusUnauthorized}} {
		founder.expect(http.StatusOK, removal.request, nil)
		deadline := time.After(2 * time.Second)
		assert.Equal(t, removal.status, removal.of.do("GET /fn"+founder.prefix()+"/f", nil, in...).status, "the very next call, at the other replica")
		select {
		case token := <-ended:
			assert.Equal(t, removal.of.token, token)
		case <-deadline:
			t.Fatalf("a followed log outlasts %s", removal.request)
		}
	}

	heir, heirID := founder.invite("owner")
	founder.expect(http.StatusOK, "DELETE /members/"+founderID, nil)
	founder.at(origins[1]).refused(http.StatusNotFound, "no longer a member", "GET /functions", nil)
	assert.Equal(t, "left", founder.expect(http.StatusOK, "GET /me", nil)["tenant"])
	heir.refused(http.StatusConflict, "last owner", "DELETE /members/"+heirID, nil, in...)

	eventually(t, func(c *assert.CollectT) {
		got, err := heir.try("GET /audit", nil, in...)
		require.NoError(c, err)
		assert.Regexp(c, `"actor":"demo:`+developer.namespace+`","action":"createFunction"`, got.body)
		assert.Regexp(c, `"actor":"key:ci","action":"removeMember","object":"`+founderID+`","status":409`, got.body)
		assert.Regexp(c, `"actor":"demo:`+heir.namespace+`","action":"acceptInvitation"`, got.body)
		assert.NotContains(c, got.body, "fmt_")
	})
}
