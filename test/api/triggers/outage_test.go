package triggers_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

func daily(at time.Time, function string) fv1.TimeTriggerSpec {
	at = at.UTC()
	return fv1.TimeTriggerSpec{Cron: fmt.Sprintf("CRON_TZ=UTC %d %d %d * * *", at.Second(), at.Minute(), at.Hour()), FunctionReference: named(function)}
}

// throughProxy makes the replica reach the API server by way of a proxy that can fail.
func throughProxy(t *testing.T, replica *harness.Replica) *faults.Proxy {
	proxy := cluster.Proxy(t)
	proxy.Intercept(replica)
	return proxy.Proxy
}

func TestATickDuringAnOutageRunsOnceAndLate(t *testing.T) {
	r, tenant := newRouter(t), cluster.Tenant(t, "timer")
	replica := cluster.Replica(t, "timer")
	proxy := throughProxy(t, replica)
	replica.Config.LeaseDuration = 6 * time.Second
	stop := runTimer(t, replica, r)
	replica.Logs.Await(t, "registered namespace", tenant.Name)
	// The Lease is lost no sooner than 4 s after the API server goes, and so near the tick or after it.
	due := time.Now().Add(5 * time.Second)
	createTimeTrigger(t, tenant, "daily", daily(due, "daily"))
	awaitScheduled(t, tenant, "daily", metav1.ConditionTrue, "CronRegistered", "")

	proxy.Set(func(faults.Request) faults.Fault { return faults.Drop })
	replica.Logs.Await(t, "ceased to lead")
	harness.Eventually(t, func(collect *assert.CollectT) { assert.True(collect, time.Now().After(due)) })
	var lost atomic.Int32
	proxy.Set(func(request faults.Request) faults.Fault {
		if request.Namespace == tenant.Name && request.Method == http.MethodPut && lost.Add(1) <= 2 {
			return faults.DropAnswer
		}
		return faults.None
	})
	got := r.await(t, tenant, "daily", 1)[0]
	assert.Equal(t, due.UTC().Format(time.RFC3339), got.header.Get("X-Fission-Timer-Tick"))

	// A timer that has sent the witness two ticks has had its chance to repeat the first.
	stop()
	createTimeTrigger(t, tenant, "witness", eachSecond("witness"))
	runTimer(t, replica, r)
	r.await(t, tenant, "witness", 2)
	assert.Len(t, r.callsOf(tenant, "daily"), 1)
}

func TestANewKubewatcherSendsWhatChangedWhileNoneLed(t *testing.T) {
	w := watched{Namespace: cluster.Tenant(t, "kubewatcher"), t: t, router: newRouter(t)}
	_, stop := startKubewatcher(t, w.router)
	for _, name := range []string{"changed", "deleted", "replaced", "same"} {
		w.createPod(name)
	}
	w.createTrigger("f", "pod")
	before := []string{"ADDED Pod changed", "ADDED Pod deleted", "ADDED Pod replaced", "ADDED Pod same"}
	w.requireEvents("f", before...)
	stop()

	w.labelPod("changed", "web")
	for _, name := range []string{"deleted", "replaced"} {
		require.NoError(t, cluster.Kube.CoreV1().Pods(w.Name).Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
	w.createPod("replaced")
	w.createPod("young")
	startKubewatcher(t, w.router)
	w.requireEvents("f", append(before,
		"DELETED Pod deleted", "DELETED Pod replaced", "MODIFIED Pod changed", "ADDED Pod replaced", "ADDED Pod young")...)
}

func TestAMasterKeyThatDiffersFromTheRoutersIsNamed(t *testing.T) {
	r, tenant := newRouter(t), cluster.Tenant(t, "timer")
	replica := cluster.Replica(t, "timer")
	replica.Config.MasterKey, replica.Config.MasterKeySecret = []byte("another-"+harness.MasterKey), ""
	runTimer(t, replica, r)
	createTimeTrigger(t, tenant, "t", eachSecond("f"))
	replica.Logs.Await(t, "the master keys of the timer and the router differ")
	// Any change of the trigger has its conditions written at once, and not only after some seconds.
	_, err := cluster.Fission.CoreV1().TimeTriggers(tenant.Name).Patch(t.Context(), "t", types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"touched":"true"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(collect *assert.CollectT) {
		trigger, err := cluster.Fission.CoreV1().TimeTriggers(tenant.Name).Get(t.Context(), "t", metav1.GetOptions{})
		require.NoError(collect, err)
		conditions := fmt.Sprint(trigger.Status.Conditions)
		assert.NotContains(t, conditions, "the function answers")
		assert.Contains(collect, conditions, "the master keys of the timer and the router differ")
	})
}
