package console_test

import (
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestOnlyTheProfileBoundsAFunctionsPods(t *testing.T) {
	u := startReplica(t).user(t)
	functions := cluster.Fission.CoreV1().Functions(u.namespace)
	patch := func(name, content string) {
		_, err := functions.Patch(t.Context(), name, types.MergePatchType, []byte(content), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	podsOf := func(c require.TestingT, name string) int {
		fn, err := functions.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(c, err)
		return fn.GetConcurrency()
	}
	for _, name := range []string{"new", "stored", "chosen"} {
		u.create(name)
	}
	assert.Equal(t, fv1.DefaultConcurrency, podsOf(t, "new"))

	// An operator's own choice, and a Function and a lock as the previous release left them.
	patch("chosen", `{"spec": {"concurrency": 10}}`)
	patch("stored", `{"metadata": {"annotations": {"fission-console/format": null}}, "spec": {"concurrency": 10}}`)
	u.setNote(`{"settings": "earlier"}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, fv1.DefaultConcurrency, podsOf(c, "stored")) })
	// A change waits for the leader's visit to end.
	u.expect(http.StatusOK, "DELETE /functions/new", nil)
	assert.Equal(t, 10, podsOf(t, "chosen"))
}

func TestNoTriggerIsMadeThatTheProfileWouldLeaveOutOfForce(t *testing.T) {
	u := startReplica(t, func(r *replica) { r.profile = `{"routes": 1, "timers": 1}` }).user(t)
	u.create("f")
	u.refused(http.StatusForbidden, "httptriggers .*limit is 1.*routes", "POST /functions", object{"name": "g", "language": "python", "code": hello})
	schedule := object{"name": "t", "functionName": "f", "cron": "@daily"}
	u.expect(http.StatusCreated, "POST /timetriggers", schedule)
	u.refused(http.StatusForbidden, "timetriggers .*limit is 1.*timers", "POST /timetriggers", with(schedule, object{"name": "u"}))
}

func TestASuspendedTenantKeepsItsChosenRoutes(t *testing.T) {
	r := startReplica(t)
	owner, rival := r.user(t), r.user(t)
	draft := object{"name": "f", "language": "python", "code": hello, "route": "/" + owner.namespace}
	owner.expect(http.StatusCreated, "POST /functions", draft)
	cluster.Unlabel(t, owner.namespace)
	owner.await(http.StatusForbidden, "GET /fn/"+owner.namespace)
	rival.refused(http.StatusConflict, "taken", "POST /functions", draft)
	cluster.Label(t, owner.namespace)
	owner.await(http.StatusOK, "GET /fn/"+owner.namespace)
}
