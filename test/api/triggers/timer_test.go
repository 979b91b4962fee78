package triggers_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/timer"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func runTimer(t *testing.T, replica *harness.Replica, r *router) (stop func()) {
	return replica.Run(t, func(ctx context.Context, common role.Config) error {
		return timer.Run(ctx, common, timer.Config{RouterURL: r.url})
	})
}

func startTimer(t *testing.T, r *router) (replica *harness.Replica, stop func()) {
	replica = cluster.Replica(t, role.Timer)
	return replica, runTimer(t, replica, r)
}

func createTimeTrigger(t *testing.T, tenant *corev1.Namespace, name string, spec fv1.TimeTriggerSpec) {
	trigger := &fv1.TimeTrigger{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	_, err := cluster.Fission.CoreV1().TimeTriggers(tenant.Name).Create(t.Context(), trigger, metav1.CreateOptions{})
	require.NoError(t, err)
}

func eachSecond(function string) fv1.TimeTriggerSpec {
	return fv1.TimeTriggerSpec{Cron: "@every 1s", FunctionReference: named(function)}
}

func awaitScheduled(t *testing.T, tenant *corev1.Namespace, name string, status metav1.ConditionStatus, reason, message string) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		trigger, err := cluster.Fission.CoreV1().TimeTriggers(tenant.Name).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(collect, err)
		requireConditions(collect, trigger.Status.Conditions, "Scheduled", trigger.Generation, status, reason, message)
		assert.Equal(collect, trigger.Generation, trigger.Status.ObservedGeneration)
	})
}

func TestTimer(t *testing.T) {
	t.Parallel()
	r := newRouter(t)
	leader, stopLeader := startTimer(t, r)

	t.Run("calls as the trigger says, and follows an edit", func(t *testing.T) {
		tenant, longName := cluster.Tenant(t, "timer"), strings.Repeat("t.", 126)+"t"
		createTimeTrigger(t, tenant, longName, eachSecond("first"))
		awaitScheduled(t, tenant, longName, metav1.ConditionTrue, "CronRegistered", "@every 1s")
		got := r.await(t, tenant, "first", 1)[0]
		assert.Equal(t, http.MethodPost, got.method)
		assert.Equal(t, longName, got.header.Get("X-Fission-Timer-Name"))
		assert.Empty(t, got.body)
		assert.Len(t, leader.Requests.Matching("PATCH", tenant.Name+"/timetriggers"), 1)

		edit := `{"spec":{"method":"PUT","subpath":"a b?c=d","functionref":{"type":"function-weights","functionweights":{"first":0,"second":100}}}}`
		_, err := cluster.Fission.CoreV1().TimeTriggers(tenant.Name).Patch(t.Context(), longName, types.MergePatchType, []byte(edit), metav1.PatchOptions{})
		require.NoError(t, err)
		awaitScheduled(t, tenant, longName, metav1.ConditionTrue, "CronRegistered", "")
		got = r.await(t, tenant, "second", 1)[0]
		assert.Equal(t, http.MethodPut, got.method)
		assert.Equal(t, "/fission-invoke/"+tenant.Name+"/"+string(tenant.UID)+"/second/a%20b?c=d", got.uri)
	})

	t.Run("a bad trigger says why, and costs only itself", func(t *testing.T) {
		tenant, escaping := cluster.Tenant(t, "timer"), eachSecond("bad")
		escaping.Subpath = "/../../../other/uid/function"
		createTimeTrigger(t, tenant, "subpath", escaping)
		createTimeTrigger(t, tenant, "zone", fv1.TimeTriggerSpec{Cron: "TZ=", FunctionReference: named("bad")})
		createTimeTrigger(t, tenant, "never", fv1.TimeTriggerSpec{Cron: "0 0 30 2 *", FunctionReference: named("bad")})
		createTimeTrigger(t, tenant, "good", eachSecond("good"))
		awaitScheduled(t, tenant, "subpath", metav1.ConditionFalse, "InvalidSpec", "subpath")
		awaitScheduled(t, tenant, "zone", metav1.ConditionFalse, "InvalidCron", "time zone")
		awaitScheduled(t, tenant, "never", metav1.ConditionFalse, "InvalidCron", "February has no day 30")
		r.await(t, tenant, "good", 1)
		assert.Empty(t, r.callsOf(tenant, "bad"))
	})

	t.Run("fires only while the label is on", func(t *testing.T) {
		tenant, clock := cluster.Namespace(t), cluster.Tenant(t, "timer")
		cluster.Grant(t, tenant.Name, "timer")
		createTimeTrigger(t, tenant, "t", eachSecond("f"))
		createTimeTrigger(t, clock, "t", eachSecond("f"))
		awaitTicks := func(ticks int) { r.await(t, clock, "f", len(r.callsOf(clock, "f"))+ticks) }

		cluster.Label(t, tenant.Name)
		r.await(t, tenant, "f", 1)
		cluster.Unlabel(t, tenant.Name)
		leader.Logs.Await(t, "deregistered namespace", tenant.Name)
		awaitTicks(1)
		calls := len(r.callsOf(tenant, "f"))
		awaitTicks(2)
		assert.Len(t, r.callsOf(tenant, "f"), calls)

		cluster.Label(t, tenant.Name)
		r.await(t, tenant, "f", calls+1)
	})

	t.Run("one replica fires, and the other takes over", func(t *testing.T) {
		tenant, standbysRouter := cluster.Tenant(t, "timer"), newRouter(t)
		standby, _ := startTimer(t, standbysRouter)
		createTimeTrigger(t, tenant, "t", eachSecond("f"))
		r.await(t, tenant, "f", 2)
		assert.Empty(t, standbysRouter.callsOf(tenant, "f"))
		// The other trigger may have a tick skipped by the change of leader, which its status then shows.
		createTimeTrigger(t, tenant, "quiet", fv1.TimeTriggerSpec{Cron: "@every 24h", FunctionReference: named("quiet")})
		awaitScheduled(t, tenant, "quiet", metav1.ConditionTrue, "CronRegistered", "")

		stopLeader()
		standbysRouter.await(t, tenant, "f", 2)
		assert.Empty(t, standby.Requests.Matching("PATCH", tenant.Name+"/timetriggers/quiet"))
	})

	t.Run("two replicas that restart more often than the interval fire each tick at most once", func(t *testing.T) {
		const restartEvery, ticks = 1500 * time.Millisecond, 3
		tenant := cluster.Tenant(t, "timer")
		_, stopOlder := startTimer(t, r)
		_, stopYounger := startTimer(t, r)
		createTimeTrigger(t, tenant, "t", fv1.TimeTriggerSpec{Cron: "@every 2s", FunctionReference: named("f")})

		restarts := time.NewTicker(restartEvery)
		defer restarts.Stop()
		harness.Eventually(t, func(collect *assert.CollectT) {
			select {
			case <-restarts.C:
				stopOlder()
				stopOlder = stopYounger
				_, stopYounger = startTimer(t, r)
			default:
			}
			assert.GreaterOrEqual(collect, len(r.callsOf(tenant, "f")), ticks)
		})
		fired := map[string]int{}
		for _, call := range r.callsOf(tenant, "f") {
			tick := call.header.Get("X-Fission-Timer-Tick")
			fired[tick]++
			assert.Equal(t, 1, fired[tick], "the tick at %s", tick)
		}
	})
}
