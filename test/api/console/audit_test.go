package console_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestTheAuditTrailHasEachChangeAndNoValue(t *testing.T) {
	const value = "hunter2"
	db := newDatabase(t)
	r := startReplica(t, db.use)
	u, operator := r.user(t), r.operator(t)
	u.expect(http.StatusOK, "POST /auth", object{"token": u.token})
	u.expect(http.StatusOK, "PUT /secrets/KEY", object{"value": value})
	u.refused(http.StatusBadRequest, value, "PUT /secrets/KEY="+value, object{"value": value})
	u.expect(http.StatusCreated, "POST /functions", with(function("f"), object{"env": object{"A": value}, "secrets": []string{"KEY"}}))
	u.refused(http.StatusConflict, "taken", "POST /functions", form{"name", "f", "language", "python"})
	u.refused(http.StatusBadRequest, value, "POST /functions", with(function("g"), object{value: 1}))
	u.refused(http.StatusBadRequest, value, "PUT /functions/f/settings", object{"env": object{"A=" + value: ""}})
	u.hold("f", 2).refuse("NameError: " + value)
	u.refused(http.StatusUnprocessableEntity, value, "PUT /functions/f/code", object{"code": value})
	u.expect(http.StatusOK, "POST /functions/f/rollback", object{"release": 1})
	u.expect(http.StatusOK, "POST /functions/f/invoke", nil)
	u.do("POST /ai/lint-archive", form{})
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	u.refused(http.StatusBadRequest, "cron", "PUT /timetriggers/t", object{"cron": "never"})
	u.expect(http.StatusOK, "DELETE /timetriggers/t", nil)
	u.refused(http.StatusConflict, "KEY", "DELETE /secrets/KEY", nil)
	u.expect(http.StatusOK, "DELETE /functions/f", nil)
	u.refused(http.StatusNotFound, "function", "DELETE /functions/f", nil)
	operator.expect(http.StatusOK, "PUT /operator/tenants/"+u.namespace, object{"suspended": true})
	u.await(http.StatusForbidden, "GET /functions")
	u.refused(http.StatusForbidden, "suspended", "POST /functions", function("h"))
	operator.expect(http.StatusOK, "PUT /operator/tenants/"+u.namespace, object{"suspended": false, "quota": "pods=3"})
	u.awaitTrail(
		"putSecret KEY 200",
		"putSecret 400 the input is invalid",
		"createFunction f 201 release 1",
		`createFunction f 409 the name "f" is taken: update that function, delete it, or choose another name`,
		"createFunction g 400 the input is invalid",
		"updateSettings f 400 the field env is invalid",
		"updateCode f 422 the code failed to load",
		"rollBack f 200 release 1 gets 100% of the calls",
		"createTimeTrigger f t 201",
		"updateTimeTrigger f t 400 the field cron is invalid",
		"deleteTimeTrigger f t 200",
		"deleteSecret KEY 409 the secret KEY is in use; first take it out of the secrets of f",
		"deleteFunction f 200",
		"deleteFunction f 404 there is no such object",
		"updateTenant "+u.namespace+" 200 suspended true",
		"createFunction h 403 the operator has suspended your tenant",
		"updateTenant "+u.namespace+` 200 quota "pods=3", suspended false`,
	)

	assert.Equal(t, []string{"operator updateTenant"}, column(u.get(t, "/audit?limit=1")["entries"], "actor", "action"), "a tenant does not learn who its operators are")

	// The last entry is stored although the replica stops at once.
	u.expect(http.StatusOK, "DELETE /ns", nil)
	client.CloseIdleConnections()
	r.stop()
	r.start(t)
	all := operator.do("GET /operator/audit?namespace="+u.namespace, nil).body
	assert.NotRegexp(t, strings.Join([]string{value, u.token, operatorToken}, "|"), all)
	assert.Equal(t, []string{"demo:" + u.namespace + " deleteTenant 200", "demo:" + operator.namespace + " updateTenant 200"},
		column(operator.get(t, "/operator/audit?limit=2")["entries"], "actor", "action", "status"))
}

func TestTheAuditTrailHasWhatHappensAfterTheReply(t *testing.T) {
	db, clock := newDatabase(t), newTimeline()
	u := startReplica(t, db.use, clock.use).user(t)
	first, second := u.hold("f", 1), u.hold("f", 2)
	creating := u.later("POST /functions", with(function("f"), object{"ttl": "30m"}))
	first.await(1)
	clock.Step(time.Minute)
	require.Equal(t, http.StatusAccepted, (<-creating).status)
	first.accept()
	// The release is live a moment before its entry is made, so waiting for that would leave the entries' order open.
	u.awaitTrail("createFunction f 202 release 1", "finishDeploy f 200 release 1")
	u.awaitReleases("f", "1 live 100")
	u.expect(http.StatusAccepted, "PUT /functions/f/code?wait=false", object{"code": "broken"})
	second.refuse("SyntaxError: broken")
	u.awaitReleases("f", "2 failed, 1 live 100")
	clock.runUntil(t, func(c *assert.CollectT) { assert.Empty(c, u.stored(c)) })
	u.awaitTrail(
		"createFunction f 202 release 1", "finishDeploy f 200 release 1",
		"updateCode f 202 release 2", "finishDeploy f 422 release 2: the code failed to load",
		"expireFunction f 0 its TTL has run out",
	)
	actor := "demo:" + u.namespace
	assert.Equal(t, []string{"", actor, actor, actor, actor}, column(u.get(t, "/audit")["entries"], "actor"))
}

func TestChangesPastTheBudgetAreRefusedAndNotedOnce(t *testing.T) {
	const budget, senders = 5000, 2
	db, clock := newDatabase(t), newTimeline()
	r := startReplica(t, db.use, clock.use, func(r *replica) { r.cfg.RequestsPerSecond = 1e6 })
	u, other, operator := r.user(t), r.user(t), r.operator(t)
	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			for range budget / senders {
				assert.Equal(t, http.StatusBadRequest, u.do("PUT /secrets/1", nil).status)
			}
		})
	}
	sending.Wait()
	for range 3 {
		u.refused(http.StatusTooManyRequests, "5000 changes a day", "PUT /secrets/A", object{"value": "a"})
	}
	assert.Empty(t, u.list("GET /secrets"))
	other.expect(http.StatusOK, "PUT /secrets/A", object{"value": "a"})
	// Keys and members have a budget of their own, as have the changes that a role is too low for.
	u.key(object{"name": "app", "role": "caller"}).refused(http.StatusForbidden, "takes the role", "PUT /secrets/A", nil)
	operator.expect(http.StatusOK, "PUT /operator/tenants/"+u.namespace, object{"quota": "pods=1"})
	clock.Step(18 * time.Second)
	u.expect(http.StatusOK, "PUT /secrets/A", object{"value": "a"})

	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"putSecret 200", "updateTenant 200", "putSecret 403", "createKey 201", "putSecret 429", "putSecret 400"}, column(u.get(c, "/audit?limit=6")["entries"], "action", "status"))
	})
	assert.Len(t, operator.sheet("/operator/audit?format=csv&namespace="+u.namespace), 1+budget+5)
}
