package console_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/console/consoletest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// fill gives a tenant three rows of each kind, whose texts have its mark. All tenants' rows have the same times and names.
func (d *database) fill(tenant consoletest.Tenant, mark string, at time.Time) {
	d.write(func(w *consoletest.Writer) {
		for range 3 {
			for _, function := range []string{"f", "only-" + mark} {
				w.Line(tenant, consoletest.Line{Function: function, Time: at, Text: mark, Invocation: "call", Level: consoletest.LevelError, Retention: consoletest.Week})
				w.Call(tenant, &consoletest.Call{
					Function: function, ID: mark, Time: at, Ran: true, Trigger: "schedule", TriggerName: "t", Status: 500, Error: true, Sampled: true, Retention: consoletest.Week,
				})
			}
			w.Audit(tenant, consoletest.AuditEntry{Time: at, Action: "deleteFunction", Function: "f", Detail: mark})
		}
	})
}

func TestNoRouteFilterOrCursorShowsAnotherTenantsRecords(t *testing.T) {
	db := newDatabase(t)
	r := startReplica(t, db.use)
	u, other, at := r.user(t), r.user(t), time.Now()
	earlier := u.tenant()
	db.fill(earlier, "earlier-life", at)
	db.fill(other.tenant(), "neighbour", at)
	paged := map[string]string{"/functions/f/logs?tail=1": "earlier", "/functions/f/invocations?limit=1": "next", "/audit?limit=1": "next"}
	var cursors []string
	for _, owner := range []*user{u, other} {
		cursors = append(cursors, owner.get(t, "/functions/f/logs")["newer"].(string))
		for path, field := range paged {
			cursors = append(cursors, owner.get(t, path)[field].(string))
		}
	}
	cursors = append(cursors, r.operator(t).get(t, "/operator/audit?limit=1")["next"].(string))
	for _, forged := range []string{`{"n": true}`, `{"u": "` + string(earlier.UID) + `", "f": "only-neighbour", "t": "9999-01-01T00:00:00Z"}`} {
		cursors = append(cursors, base64.RawURLEncoding.EncodeToString([]byte(forged)))
	}

	cluster.DeleteNamespace(t, u.namespace)
	u.with("X-Create-Tenant", "false").await(http.StatusGone, "GET /functions")
	cluster.NamedNamespace(t, u.namespace)
	u.provision()
	u.handToConsole()
	u.await(http.StatusOK, "GET /functions")
	u.refused(http.StatusNotFound, "no function", "GET /functions/f/logs", nil)
	assert.Empty(t, u.get(t, "/audit")["entries"])
	u.create("f")
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	assert.Equal(t, []any{}, u.get(t, "/timetriggers/t")["last_runs"])
	db.fill(u.tenant(), "mine", at)

	assertOnlyMine := func(path string) (body string) {
		got := u.do("GET "+path, nil)
		assert.Equal(t, http.StatusOK, got.status, "%s: %s", path, got.body)
		assert.NotRegexp(t, "earlier-life|neighbour", got.body, path)
		return got.body
	}
	for _, path := range []string{
		"/functions/f/logs?level=error", "/functions/f/logs?invocation=call", "/functions/f/logs?search=I", "/functions/f/logs?after=2001-01-01T00:00:00Z",
		"/functions/f/invocations?failed=true", "/functions/f/invocations?trigger=schedule&trigger_name=t", "/audit?function=f",
		"/timetriggers/t", "/functions/f/timetriggers",
	} {
		assert.Equal(t, 3, strings.Count(assertOnlyMine(path), `"mine"`), path)
	}
	assert.Contains(t, assertOnlyMine("/functions/f/metrics"), `"calls":3,"errors":3`)
	assert.Contains(t, assertOnlyMine("/usage/history?from="+at.UTC().Format(time.DateOnly)), `"total":{"invocations":6,`)
	assert.Equal(t, []string{"mine", "mine", "mine"}, u.follow("/functions/f/logs?follow=true").next(3))
	for path := range paged {
		for _, cursor := range cursors {
			assertOnlyMine(path + "&cursor=" + cursor)
		}
		u.refused(http.StatusBadRequest, "cursor", "GET "+path+"&cursor=1'--", nil)
	}
	for _, route := range []string{"logs", "logs?follow=true", "invocations", "metrics"} {
		u.refused(http.StatusNotFound, "no function", "GET /functions/only-neighbour/"+route, nil)
		u.refused(http.StatusNotFound, "no function", "GET /functions/only-earlier-life/"+route, nil)
		u.refused(http.StatusNotFound, "no such route", "GET /operator/tenants/"+other.namespace+"/functions/f/"+route, nil)
	}
	for _, route := range []string{"GET /operator/usage", "GET /operator/audit?format=csv", "PUT /operator/tenants/" + u.namespace} {
		u.refused(http.StatusNotFound, "no such route", route, nil)
	}
	u.refused(http.StatusBadRequest, "namespace", "GET /audit?namespace="+other.namespace, nil)
	// The function has no object, as if it had been deleted.
	assert.Len(t, u.get(t, "/functions/only-mine/logs")["lines"], 3)
	assert.Equal(t, []string{"mine", "mine", "mine"}, column(r.operator(t).get(t, "/operator/tenants/"+u.namespace+"/functions/f/logs")["lines"], "text"))
}

func TestUsersTextStaysTextInQueriesAndSpreadsheets(t *testing.T) {
	db := newDatabase(t)
	r := startReplica(t, db.use)
	u, operator := r.user(t), r.operator(t)
	tenant := u.tenant()
	texts := []string{`' OR '1'='1`, `100%`, `a_c`, `back\slash`, `"; DROP TABLE records.logs; --`, `@tenant $1`, `=cmd()`, "nul\x00"}
	db.print(tenant, append(texts, "1000", "abc", "bad\xff")...)
	db.write(func(w *consoletest.Writer) {
		w.Status(tenant, consoletest.TenantStatus{Time: time.Now(), State: "active", Owner: `=cmd("a,b")`, Plan: "console"})
		w.Call(tenant, &consoletest.Call{Function: "f", Time: time.Now(), Ran: true, Sampled: true, Retention: consoletest.Week})
		w.Audit(tenant, consoletest.AuditEntry{Time: time.Now(), Actor: "@a", Action: "putSecret", Object: "-1", Status: 400, Detail: "+1\x00\xff\n=2"})
	})

	for _, text := range texts {
		escaped := url.QueryEscape(text)
		assert.Equal(t, []string{strings.ReplaceAll(text, "\x00", "\uFFFD")}, column(u.get(t, "/functions/f/logs?search="+escaped)["lines"], "text"))
		assert.Empty(t, u.get(t, "/functions/f/logs?invocation="+escaped)["lines"], text)
		assert.Empty(t, u.get(t, "/functions/f/invocations?trigger_name="+escaped)["invocations"], text)
		assert.Empty(t, u.get(t, "/audit?function="+escaped)["entries"], text)
		assert.Empty(t, operator.get(t, "/operator/usage?namespace="+escaped)["rows"], text)
		assert.Empty(t, operator.get(t, "/operator/audit?namespace="+escaped)["entries"], text)
	}
	assert.Equal(t, []string{"bad\uFFFD"}, column(u.get(t, "/functions/f/logs?tail=1")["lines"], "text"))
	for path, cause := range map[string]string{
		"/functions/f/logs?search=%ff": "UTF-8", "/functions/f/logs?level=loud": "level", "/functions/f/logs?tail=2001": "tail",
		"/functions/f/metrics?from=2001-01-01T00:00:00Z": "92 days", "/functions/f/metrics?to=0000-01-01T00:00:00Z": "years",
		"/usage/history?from=yesterday": "2027-01-31", "/usage/history?from=2027-02-01&to=2027-01-01": "before", "/audit?limit=501": "limit",
	} {
		u.refused(http.StatusBadRequest, cause, "GET "+path, nil)
	}

	party := []string{string(tenant.UID), u.namespace, `'=cmd("a,b")`}
	assert.Equal(t, [][]string{
		{"tenant_uid", "namespace", "owner", "plan", "function", "invocations", "errors", "execution_seconds", "memory_gib_seconds", "stored_bytes"},
		append(party, "console", "f", "1", "0", "0", "0", "0"),
	}, operator.sheet("/operator/usage?format=csv&by=function&from=2020-01-01"))
	assert.Equal(t, append(party, "'@a", "putSecret", "", "'-1", "400", "'+1\uFFFD\uFFFD\n'=2"), operator.sheet("/operator/audit?format=csv")[1][1:])
}

func TestAnExportHasEveryRowOnce(t *testing.T) {
	const rows = 2100
	db := newDatabase(t)
	operator := startReplica(t, db.use).operator(t)
	gone, began := consoletest.Tenant{UID: uuid.NewUUID(), Namespace: "gone"}, time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	db.write(func(w *consoletest.Writer) {
		for i := range rows {
			at := began.Add(time.Duration(i/3) * time.Hour)
			w.Call(gone, &consoletest.Call{Function: fmt.Sprint("f", i%3), Time: at, Ran: true, Execution: time.Second / 4})
			w.Audit(gone, consoletest.AuditEntry{Time: at, Detail: fmt.Sprint(i)})
		}
	})
	distinct := func(sheet [][]string) int {
		seen := sets.New[string]()
		for _, row := range sheet[1:] {
			seen.Insert(strings.Join(row, ","))
		}
		assert.Len(t, sheet, 1+seen.Len())
		return seen.Len()
	}
	const march = "/operator/usage?from=2026-03-01&to=2026-04-01"
	for by, want := range map[string]int{"hour": rows, "day": 90, "function": 3, "tenant": 1} {
		assert.Equal(t, want, distinct(operator.sheet(march+"&format=csv&by="+by)), by)
	}
	assert.Equal(t, rows, distinct(operator.sheet("/operator/audit?format=csv&namespace=gone")))
	assert.Zero(t, distinct(operator.sheet("/operator/usage?to=2026-03-01&format=csv")))
	assert.Equal(t, []string{"gone 2100 525"}, column(operator.get(t, march)["rows"], "namespace", "invocations", "execution_seconds"))
	next := operator.get(t, march+"&by=function&limit=2")["next"].(string)
	assert.Equal(t, []string{"f2"}, column(operator.get(t, march+"&by=function&cursor="+next)["rows"], "function"))
	operator.refused(http.StatusBadRequest, "all rows", "GET "+march+"&format=csv&limit=1", nil)
}

func TestAFollowedLogEndsWithItsTenantOrItsReplica(t *testing.T) {
	db := newDatabase(t)
	r := startReplica(t, db.use)
	u, other := r.user(t), r.user(t)
	db.print(u.tenant(), "skipped", "one")
	db.print(other.tenant(), "theirs")
	var streams []stream
	for range 8 {
		streams = append(streams, u.follow("/functions/f/logs?follow=true&tail=1"))
	}
	u.refused(http.StatusTooManyRequests, "at most 8", "GET /functions/f/logs?follow=true", nil)
	others := other.follow("/functions/f/logs?follow=true")
	assert.Len(t, u.get(t, "/functions/f/logs")["lines"], 2, "streams hold up no other request")

	db.print(u.tenant(), "two", "three")
	for _, s := range streams {
		assert.Equal(t, []string{"one", "two", "three"}, s.next(3))
	}
	cluster.Unlabel(t, u.namespace)
	for _, s := range streams {
		assert.Empty(t, s.next(untilItEnds))
	}
	client.CloseIdleConnections()
	r.stop()
	assert.Equal(t, []string{"theirs"}, others.next(untilItEnds))
}

func TestOneTenantsSlowQueriesDelayNoOther(t *testing.T) {
	db := newDatabase(t)
	r := startReplica(t, db.use)
	busy, quiet := r.user(t), r.user(t)
	db.fill(busy.tenant(), "busy", time.Now())
	db.print(quiet.tenant(), "quiet")
	// A query of metrics now lasts for as long as the test holds a lock.
	_, err := db.pool.Exec(t.Context(), `ALTER TABLE records.metrics RENAME TO kept;
		CREATE VIEW records.metrics AS SELECT * FROM records.kept WHERE pg_advisory_xact_lock_shared(1)::text = ''`)
	require.NoError(t, err)
	blocking, err := db.pool.Begin(t.Context())
	require.NoError(t, err)
	defer func() { _ = blocking.Rollback(t.Context()) }()
	_, err = blocking.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)")
	require.NoError(t, err)
	waiting := func(c require.TestingT) (count int) {
		require.NoError(c, db.pool.QueryRow(t.Context(), "SELECT count(*) FROM pg_locks WHERE NOT granted").Scan(&count))
		return count
	}

	var slow []<-chan answer
	for range 20 {
		slow = append(slow, busy.later("GET /functions/f/metrics", nil))
	}
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 2, waiting(c)) })
	assert.Len(t, quiet.get(t, "/functions/f/logs")["lines"], 1)
	assert.Empty(t, busy.list("GET /function-summaries"))
	assert.Equal(t, 2, waiting(t))
	require.NoError(t, blocking.Rollback(t.Context()))
	for _, answered := range slow {
		assert.Equal(t, http.StatusOK, (<-answered).status)
	}
}

var routesOfRecords = []string{"/functions/f/logs", "/functions/f/logs?follow=true", "/functions/f/invocations", "/functions/f/metrics", "/usage/history", "/audit"}

// assertWorksWithoutRecords makes four changes.
func (u *user) assertWorksWithoutRecords(operator *user, cause string) {
	u.expect(http.StatusOK, "POST /auth", object{"token": u.token})
	assert.Equal(u.t, http.StatusOK, u.do(u.create("f"), nil).status)
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	for _, shown := range []object{u.get(u.t, "/timetriggers/t"), u.list("GET /functions/f/timetriggers")[0]} {
		assert.NotContains(u.t, shown, "last_runs")
		assert.Contains(u.t, shown["last_runs_error"], "database")
		u.expect(http.StatusOK, "PUT /timetriggers/t", shown)
	}
	member, path := u.member("viewer")
	assert.Len(u.t, member.list("GET /functions"), 1)
	u.key(object{"name": "ci", "role": "owner"}).expect(http.StatusOK, "DELETE "+path, nil)
	member.refused(http.StatusNotFound, "no tenant", "GET /functions", nil)
	page := operator.get(u.t, "/operator/tenants?search="+u.namespace)
	assert.Equal(u.t, []string{u.namespace}, column(page["tenants"], "namespace", "month"))
	assert.Contains(u.t, page["month_error"], "database")
	for _, path := range routesOfRecords {
		u.refused(http.StatusServiceUnavailable, cause, "GET "+path, nil)
	}
	operator.refused(http.StatusServiceUnavailable, cause, "GET /operator/usage?format=csv", nil)
}

func TestAllButRecordsWorksWhileTheDatabaseIsAway(t *testing.T) {
	for name, takeAway := range map[string]func(t *testing.T, gate *sync.RWMutex) (bringBack func()){
		"it hangs":   func(_ *testing.T, gate *sync.RWMutex) func() { gate.Lock(); return gate.Unlock },
		"it is down": func(t *testing.T, _ *sync.RWMutex) func() { return databases.Crash(t) },
	} {
		t.Run(name, func(t *testing.T) {
			db := newDatabase(t)
			gate := db.behindGate()
			r := startReplica(t, db.use)
			u, operator := r.user(t), r.operator(t)
			bringBack := sync.OnceFunc(takeAway(t, gate))
			defer bringBack()
			u.assertWorksWithoutRecords(operator, "cannot be reached")

			bringBack()
			harness.Eventually(t, func(c *assert.CollectT) {
				assert.Equal(c, []string{
					"removeMember 200", "createKey 201", "acceptInvitation 200", "invite 201",
					"updateTimeTrigger 200", "updateTimeTrigger 200", "createTimeTrigger 201", "createFunction 201",
				}, column(u.get(c, "/audit")["entries"], "action", "status"))
			})
		})
	}
}

func TestAConsoleWithoutADatabaseSaysSo(t *testing.T) {
	r := startReplica(t, func(r *replica) { r.cfg.DemoOperator = operatorToken })
	r.user(t).assertWorksWithoutRecords(r.operator(t), "DATABASE_URL")
}
