package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

const rosterName = "fission-console-roster"

// key is the same tenant, with a new key in the place of the token.
func (u *user) key(fields object) *user {
	u.t.Helper()
	holder := *u
	holder.token = u.expect(http.StatusCreated, "POST /keys", fields)["key"].(string)
	return &holder
}

func (u *user) invitation(fields object) object {
	u.t.Helper()
	return object{"code": u.expect(http.StatusCreated, "POST /invitations", fields)["code"]}
}

// member is a new person who has joined the tenant, and names it in each request.
func (u *user) member(role string) (member *user, path string) {
	u.t.Helper()
	member = u.replica.stranger(u.t)
	member.expect(http.StatusOK, "POST /invitations/accept", u.invitation(object{"role": role}))
	return member.with("X-Tenant", u.namespace), member.ownPath()
}

func (u *user) ownPath() string { return fmt.Sprint("/members/", u.get(u.t, "/me")["id"]) }

func TestAKeyIsStoredHashedAndEndsWhenItExpiresOrIsSpoilt(t *testing.T) {
	clock := newTimeline()
	r := startReplica(t, clock.use)
	u, other := r.user(t), r.user(t)
	key := u.key(object{"name": "ci", "role": "developer", "expires_at": clock.Now().Add(time.Hour)})
	require.Regexp(t, `^fmt_key_`, key.token)
	key.create("f")
	assert.Equal(t, "key:ci", key.list("GET /functions/f/releases")[0]["author"])
	assert.Equal(t, u.namespace, key.expect(http.StatusOK, "POST /auth", object{"token": key.token + "\r\n"})["namespace"])
	assert.Equal(t, http.StatusOK, key.with("X-Auth-Token", "").with("Authorization", "Bearer "+key.token).do("GET /functions", nil).status)
	key.with("X-Tenant", other.namespace).refused(http.StatusNotFound, "no tenant", "GET /functions", nil)

	stored, err := cluster.Kube.CoreV1().ConfigMaps(u.namespace).Get(t.Context(), rosterName, metav1.GetOptions{})
	require.NoError(t, err)
	secret := key.token[strings.LastIndex(key.token, "_")+1:]
	for _, text := range []string{stored.String(), u.do("GET /keys", nil).body, r.log()} {
		assert.NotContains(t, text, secret)
	}

	u.refused(http.StatusConflict, "taken", "POST /keys", object{"name": "ci", "role": "viewer"})
	u.refused(http.StatusBadRequest, "role", "POST /keys", object{"name": "a", "role": "admin"})
	u.refused(http.StatusBadRequest, "past", "POST /keys", object{"name": "a", "role": "viewer", "expires_at": "2020-01-01T00:00:00Z"})
	// In demo mode each of these would otherwise get a tenant of its own.
	for _, spoilt := range []string{
		key.token[:30], key.token + "A", `"` + key.token + `"`, "Bearer " + key.token, strings.ToUpper(key.token), "fmt_key_",
		strings.Replace(key.token, u.namespace[8:], other.namespace[8:], 1),
	} {
		key.with("X-Auth-Token", spoilt).refused(http.StatusUnauthorized, "revoked, or is malformed", "GET /functions", nil)
	}
	u.with("X-Auth-Token", u.invitation(object{"role": "owner"})["code"].(string)).refused(http.StatusUnauthorized, "invitation", "GET /functions", nil)

	clock.Step(time.Hour)
	key.refused(http.StatusUnauthorized, "ci has expired", "GET /functions", nil)
	assert.Equal(t, true, u.list("GET /keys")[0]["expired"])
}

func TestAnInvitationAdmitsOnePersonOnceAndMakesThemNoTenant(t *testing.T) {
	i, clock := newIssuer(t), newTimeline()
	r := startReplica(t, clock.use, withStands(t, object{"prod": object{"issuer": i.url, "audience": "fission", "caBundle": i.ca}}))
	person := func(changes jwt.MapClaims) *user {
		subject := "sub-" + rand.String(10)
		return r.subject(t, subject, i.sign(subject, changes))
	}
	u := person(nil)
	u.signUp()
	ada := person(jwt.MapClaims{"email": "Ada@Example.test"})

	made := u.expect(http.StatusCreated, "POST /invitations", object{"role": "viewer", "email": " ada@example.test "})
	link := object{"code": fmt.Sprint(made["url"], "\n")}
	person(nil).refused(http.StatusForbidden, "for ada@example.test", "POST /invitations/accept", link)
	person(jwt.MapClaims{"email": "ada@example.test", "email_verified": false}).refused(http.StatusForbidden, "for ada", "POST /invitations/accept", link)
	u.refused(http.StatusConflict, "already", "POST /invitations/accept", link)
	u.key(object{"name": "k", "role": "owner"}).refused(http.StatusForbidden, "only a person", "POST /invitations/accept", link)
	assert.Equal(t, "viewer", ada.expect(http.StatusOK, "POST /invitations/inspect", link)["role"])
	ada.with("X-Tenant", u.namespace).refused(http.StatusNotFound, "no tenant", "GET /functions", nil)
	ada.expect(http.StatusOK, "POST /invitations/accept", link)
	ada.refused(http.StatusNotFound, "no such invitation", "POST /invitations/accept", link)
	assert.Equal(t, []string{ada.namespace + " owner none", u.namespace + " viewer active"}, column(ada.get(t, "/me")["tenants"], "namespace", "role", "state"))
	assert.Empty(t, ada.with("X-Tenant", u.namespace).list("GET /functions"))

	open := u.invitation(object{"role": "caller"})
	racers, accepted := []*user{person(nil), person(nil), person(nil)}, make([]int, 3)
	var racing sync.WaitGroup
	for n, racer := range racers {
		racing.Go(func() { accepted[n] = racer.do("POST /invitations/accept", open).status })
	}
	racing.Wait()
	assert.ElementsMatch(t, []int{http.StatusOK, http.StatusNotFound, http.StatusNotFound}, accepted)

	withdrawn, expired := u.invitation(object{"role": "owner"}), u.invitation(object{"role": "owner"})
	u.expect(http.StatusOK, fmt.Sprint("DELETE /invitations/", u.list("GET /invitations")[0]["id"]), nil)
	person(nil).refused(http.StatusNotFound, "no such invitation", "POST /invitations/accept", withdrawn)
	clock.Step(7 * 24 * time.Hour)
	person(nil).refused(http.StatusNotFound, "no such invitation", "POST /invitations/accept", expired)
	assert.Empty(t, u.list("GET /invitations"))
}

func TestOwnersWhoRemoveEachOtherAtOnceLeaveOne(t *testing.T) {
	first, second := startReplica(t), startReplica(t)
	first.joinService(t)
	second.joinService(t)
	u := first.user(t)
	own := u.ownPath()
	u.at(second).await(http.StatusOK, "GET /functions")
	rival, theirs := u.member("owner")
	one, two := u.later("DELETE "+theirs, nil), rival.at(second).later("DELETE "+own, nil)
	statuses := []int{(<-one).status, (<-two).status}
	assert.Contains(t, statuses, http.StatusOK)
	assert.NotEqual(t, statuses[0], statuses[1])
}

func TestAFormerOwnerCannotComeBackByWhatTheyMade(t *testing.T) {
	r := startReplica(t)
	u := r.user(t)
	u.key(object{"name": "mine", "role": "owner"})
	for method, body := range map[string]any{"DELETE": nil, "PUT": object{"role": "viewer"}} {
		leaver, path := u.member("owner")
		// They hide behind a key that is gone.
		first := leaver.key(object{"name": "first", "role": "owner"})
		second, pipeline := first.key(object{"name": "second", "role": "owner"}), first.key(object{"name": "pipeline", "role": "developer"})
		backDoors := []object{leaver.invitation(object{"role": "owner"}), second.invitation(object{"role": "owner"})}
		second.expect(http.StatusOK, "DELETE /keys/first", nil)

		assert.Subset(t, u.expect(http.StatusOK, method+" "+path, body), object{"revoked_keys": []any{"second"}, "keys": []any{"pipeline"}})
		second.refused(http.StatusUnauthorized, "revoked", "GET /functions", nil)
		for _, invitation := range backDoors {
			r.stranger(t).refused(http.StatusNotFound, "no such invitation", "POST /invitations/accept", invitation)
		}
		assert.Empty(t, pipeline.list("GET /functions"))
		u.expect(http.StatusOK, "DELETE /keys/pipeline", nil)
	}

	soon := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	brief := u.key(object{"name": "brief", "role": "owner", "expires_at": soon})
	assert.Equal(t, soon, brief.expect(http.StatusCreated, "POST /keys", object{"name": "lasting", "role": "owner"})["expires_at"])
	assert.Equal(t, soon, brief.expect(http.StatusCreated, "POST /invitations", object{"role": "owner"})["expires_at"])

	caller, path := u.member("caller")
	caller.expect(http.StatusOK, "DELETE "+path, nil)
	assert.Len(t, u.list("GET /members"), 2)
}

func TestARevocationReachesAReplicaWhoseWatchHangsAndEndsItsCalls(t *testing.T) {
	arrived := make(chan struct{})
	first, second := startReplica(t), startReplica(t, func(r *replica) {
		r.router = func(_ http.ResponseWriter, r *http.Request) {
			close(arrived)
			<-r.Context().Done()
		}
	})
	second.joinService(t)
	u := first.user(t)
	call := u.create("f")
	u.at(second).await(http.StatusOK, "GET /functions")
	ofRosters := func(r faults.Request) bool { return r.Resource == "configmaps" && r.Namespace == "" }
	second.proxy.Set(func(r faults.Request) faults.Fault {
		return map[bool]faults.Fault{true: faults.Hold}[ofRosters(r)]
	})
	second.proxy.CutWatches(ofRosters)

	key := u.key(object{"name": "app", "role": "caller"}).at(second)
	hanging := key.later(call, nil)
	<-arrived
	u.expect(http.StatusOK, "DELETE /keys/app", nil)
	key.refused(http.StatusUnauthorized, "revoked", call, nil)
	assert.Equal(t, http.StatusUnauthorized, (<-hanging).status)
}

func TestAKeyThatUsesUpTheTenantsRateCanBeRevoked(t *testing.T) {
	u := startReplica(t, func(r *replica) { r.cfg.RequestsPerSecond = 5 }).user(t)
	key := u.key(object{"name": "leaked", "role": "viewer"})
	for key.do("GET /ns/status", nil).status != http.StatusTooManyRequests {
		continue
	}
	assert.Len(t, u.list("GET /keys"), 1)
	u.expect(http.StatusOK, "DELETE /keys/leaked", nil)
}

func TestARosterThatCannotBeReadLetsNobodyInAndASuspendedTenantKeepsItsOwn(t *testing.T) {
	r := startReplica(t)
	u, other := r.user(t), r.user(t)
	member, _ := u.member("developer")
	key := u.key(object{"name": "ci", "role": "owner"})

	cluster.Unlabel(t, u.namespace)
	for _, caller := range []*user{u, member, key} {
		caller.await(http.StatusForbidden, "GET /functions")
	}
	key.refused(http.StatusForbidden, "suspended", "DELETE /ns", nil)
	assert.Equal(t, "suspended", member.get(t, "/me")["tenant"])
	cluster.Label(t, u.namespace)
	member.await(http.StatusOK, "GET /functions")

	_, err := cluster.Kube.CoreV1().ConfigMaps(u.namespace).Patch(t.Context(), rosterName, types.MergePatchType, []byte(`{"data": {"roster.json": "{"}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	for _, caller := range []*user{u, member, key} {
		caller.await(http.StatusServiceUnavailable, "GET /functions")
	}
	assert.Empty(t, other.list("GET /functions"))
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, r.log(), u.namespace+"/"+rosterName) })
}
