package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reporter prints as many lines as it is asked for. When a schedule calls it, it fails.
func reporter(mark string) string {
	return `module.exports = async ({request}) => {
		if (request.method === "PUT") throw new Error("the disk of ` + mark + ` is full");
		for (let i = 0; i < Number(request.query.lines ?? 1); i++) console.log("` + mark + ` " + i);
		return {body: "done"};
	};`
}

// What the tests read of the console's records.
type (
	consoleLog struct {
		Lines          []struct{ Text string }
		Earlier, Newer string
	}
	consoleTrail struct {
		Entries []struct {
			Actor, Action, Function string
			Status                  int
		}
	}
	listedTenant struct {
		Owner, Profile, Phase string
		Month                 struct{ Invocations int }
	}
)

// wholeLog loads the function's log page by page, and gives what its calls printed.
func (u *user) wholeLog(t require.TestingT, function string) (texts []string) {
	for cursor := ""; ; {
		page := read[consoleLog](t, u, "/functions/"+function+"/logs?tail=500&cursor="+cursor)
		var earlier []string
		for _, line := range page.Lines {
			if _, text, ofCall := strings.Cut(line.Text, "] "); ofCall {
				earlier = append(earlier, text)
			}
		}
		texts = append(earlier, texts...)
		if page.Earlier == "" {
			return texts
		}
		cursor = page.Earlier
	}
}

func (u *user) billedCalls(t require.TestingT) int {
	return read[struct{ Total struct{ Invocations int } }](t, u, "/usage/history").Total.Invocations
}

func (u *user) listed(t require.TestingT, namespace string) listedTenant {
	found := read[struct{ Tenants []listedTenant }](t, u, "/operator/tenants?search="+namespace).Tenants
	require.Len(t, found, 1)
	return found[0]
}

func TestConsoleKeepsEachTenantsRecordsForItAlone(t *testing.T) {
	t.Parallel()
	u, neighbour := newUser(t), newUser(t)
	operator := &user{t: t, origin: consoleURL, token: "local-operator"}
	neighbour.create("job", "nodejs", reporter("neighbour"))
	u.create("job", "nodejs", reporter("first"))
	neighbour.invoke("job")

	// A long log can be loaded whole.
	var printed []string
	for i := range 1200 {
		printed = append(printed, fmt.Sprint("first ", i))
	}
	u.expect(http.StatusOK, "POST /functions/job/invoke?lines=1200", nil)
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, printed, u.wholeLog(c, "job"))
		assert.Equal(c, 1, u.billedCalls(c))
	})
	firstPage := read[consoleLog](t, u, "/functions/job/logs")

	// A schedule that fails shows its run, and that leads to its lines, also once the function has gone.
	neighbour.expect(http.StatusCreated, "POST /timetriggers", object{"name": "nightly", "functionName": "job", "cron": "@every 1s", "method": "PUT"})
	var run object
	eventually(t, func(c *assert.CollectT) {
		runs, _ := read[object](c, neighbour, "/timetriggers/nightly")["last_runs"].([]any)
		require.NotEmpty(c, runs)
		run = runs[0].(object)
	})
	assert.Subset(t, run, object{"trigger": "schedule", "trigger_name": "nightly", "status": 500.0, "release": 1.0})
	neighbour.expect(http.StatusOK, "DELETE /functions/job", nil)
	neighbour.operator().awaitPods("functionName=job", 0)
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, fmt.Sprint(read[consoleLog](c, neighbour, fmt.Sprint("/functions/job/logs?invocation=", run["id"]))), "the disk of neighbour is full")
	})
	assert.Empty(t, read[consoleLog](t, u, fmt.Sprint("/functions/job/logs?invocation=", run["id"])).Lines)

	// A suspended tenant of either kind is listed with its owner, and keeps its usage.
	const formula = "=cmd()"
	labelled, put := newTenant(t), "PUT /operator/tenants/"+u.namespace
	labelled.kubectl("annotate", "--overwrite", "namespace", labelled.name, u.namespace, "fission.io/owner="+formula)
	labelled.unlabel()
	operator.expect(http.StatusOK, put, object{"suspended": true, "profile": "e2e-plan", "quota": "functions=7"})
	eventually(t, func(c *assert.CollectT) {
		want := listedTenant{Owner: formula, Profile: "default", Phase: "suspended"}
		assert.Equal(c, want, operator.listed(c, labelled.name))
		want.Profile, want.Month.Invocations = "e2e-plan", 1
		assert.Equal(c, want, operator.listed(c, u.namespace))
	})
	u.refused(http.StatusForbidden, "suspended", "DELETE /functions/job", nil)
	operator.expect(http.StatusOK, put, object{"suspended": false})
	eventually(t, func(c *assert.CollectT) {
		quota := read[struct{ Quota map[string]object }](c, u, "/usage").Quota
		assert.Equal(c, []any{"7", "60"}, []any{quota["functions"]["limit"], quota["pods"]["limit"]})
		assert.Equal(c, 1, u.billedCalls(c))
		var actions []string
		for _, entry := range read[consoleTrail](c, u, "/audit").Entries {
			actions = append(actions, strings.TrimSpace(fmt.Sprint(entry.Action, " ", entry.Status, " ", entry.Function)))
		}
		assert.ElementsMatch(c, []string{
			"tenantCreated 0", "createFunction 201 job", "ownerChanged 0", "updateTenant 200", "planChanged 0", "quotaChanged 0", "tenantSuspended 0",
			"deleteFunction 403 job", "updateTenant 200", "tenantResumed 0",
		}, actions)
	})

	// The next tenant of that name has nothing of the first, whatever cursor it brings.
	u.expect(http.StatusOK, "DELETE /ns", nil)
	eventually(t, func(c *assert.CollectT) {
		for _, origin := range replicas(t) {
			assert.Equal(c, "none", read[object](c, u.at(origin), "/me")["tenant"])
		}
	})
	u.refused(http.StatusNotFound, "no function", "GET /functions/job/logs", nil)
	u.create("job", "nodejs", reporter("second"))
	u.invoke("job")
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"second 0"}, u.wholeLog(c, "job"))
		assert.Len(c, read[object](c, u, "/functions/job/invocations")["invocations"], 1)
		assert.Subset(c, read[object](c, u, "/functions/job/metrics")["total"], object{"calls": 1.0})
		assert.Equal(c, 1, u.billedCalls(c))
		assert.Len(c, read[consoleTrail](c, u, "/audit").Entries, 2)
	})
	for _, cursor := range []string{firstPage.Earlier, firstPage.Newer, read[consoleLog](t, neighbour, "/functions/job/logs?tail=1").Earlier} {
		assert.NotRegexp(t, "first|neighbour", fmt.Sprint(read[consoleLog](t, u, "/functions/job/logs?cursor="+cursor).Lines))
	}

	// The operator can bill both.
	rows, err := csv.NewReader(strings.NewReader(operator.do("GET /operator/usage?format=csv&namespace="+u.namespace, nil).body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	assert.ElementsMatch(t, [][]string{{"'" + formula, "e2e-plan", "1"}, {"demo:" + u.namespace, "console", "1"}}, [][]string{rows[1][2:5], rows[2][2:5]})
	eventually(t, func(c *assert.CollectT) {
		trail := operator.do("GET /operator/audit?format=csv&namespace="+u.namespace, nil).body
		assert.Contains(c, trail, ",demo:"+u.namespace+",deleteTenant,")
		assert.Contains(c, trail, ",tenantDeleted,")
	})
}
