package console_test

import (
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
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
	for _, name := range []string{"new", "stored", "warm", "chosen"} {
		u.create(name)
	}
	assert.Equal(t, fv1.DefaultConcurrency, podsOf(t, "new"))

	// An operator's own choice, and a Function and a lock as the previous release left them.
	patch("chosen", `{"spec": {"concurrency": 10}}`)
	for _, name := range []string{"stored", "warm"} {
		patch(name, `{"metadata": {"annotations": {"fission-console/format": null}}, "spec": {"concurrency": 10}}`)
	}
	warm, err := functions.Get(t.Context(), "warm", metav1.GetOptions{})
	require.NoError(t, err)
	pods := cluster.Kube.CoreV1().Pods(u.namespace)
	_, err = pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "earlier", Labels: map[string]string{fv1.FUNCTION_UID: string(warm.UID), fv1.SERVED_LABEL: fv1.SERVED_VALUE}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "fetcher", Image: "fetcher"}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	u.setNote(`{"settings": "earlier"}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, fv1.DefaultConcurrency, podsOf(c, "stored")) })
	// A change waits for the leader's visit to end.
	u.expect(http.StatusOK, "DELETE /functions/new", nil)
	assert.Equal(t, 10, podsOf(t, "chosen"))
	assert.Equal(t, 10, podsOf(t, "warm"), "a change would retire the pod from before the upgrade")

	require.NoError(t, pods.Delete(t.Context(), "earlier", metav1.DeleteOptions{}))
	u.setNote(`{"settings": "earlier"}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, fv1.DefaultConcurrency, podsOf(c, "warm")) })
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
