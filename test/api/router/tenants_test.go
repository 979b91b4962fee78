package router_test

import (
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestTheLabelAloneDecidesWhetherANamespaceIsRouted(t *testing.T) {
	namespace := cluster.Namespace(t).Name
	cluster.Grant(t, namespace, "router")
	deploy(t, namespace, "hello")
	trigger := createTrigger(t, namespace, "hello", "hello", "/hello")
	r := start(t)

	assert.Equal(t, http.StatusNotFound, r.get(t, "/hello").status)
	assert.Empty(t, r.Requests.Matching("/namespaces/"+namespace+"/"), "nothing of it is even read")

	for range 2 {
		cluster.Label(t, namespace)
		cluster.AwaitCondition(t, namespace, "fission.io/router", corev1.ConditionTrue)
		assert.Equal(t, namespace+"/hello /?a=b;c", r.get(t, "/hello?a=b;c").body)
		awaitReady(t, trigger)
		assert.Contains(t, r.metrics(t),
			`fission_function_calls_total{code="200",function_name="hello",function_namespace="`+namespace+`",method="GET",path="/hello"}`)

		cluster.Unlabel(t, namespace)
		assert.Equal(t, "router", r.await(t, "/hello", http.StatusNotFound).header.Get("X-Fission-Component"))
		assert.Equal(t, http.StatusNotFound, r.signed(t, "/fission-function/"+namespace+"/hello").status)
		cluster.AwaitNoCondition(t, namespace, "fission.io/router")
		assert.NotContains(t, r.metrics(t), "hello")
	}
	assert.Zero(t, r.ensured.Load(), "a warm function needs no executor")
	assert.Len(t, r.Requests.Matching("PATCH", "/httptriggers/"), 4, "the conditions are written once for each change of the label")
}

func TestPodsAreWatchedFromTheFirstFunctionOn(t *testing.T) {
	namespace := cluster.Tenant(t, "router")
	r := start(t)
	cluster.AwaitCondition(t, namespace.Name, "fission.io/router", corev1.ConditionTrue)
	assert.Empty(t, r.Requests.Matching(namespace.Name+"/pods"))

	fn := createFunction(t, namespace.Name, "hello")
	createTrigger(t, namespace.Name, "hello", "hello", "/hello")
	r.ensure.Store(new(func(object) (int, any) {
		return http.StatusInternalServerError, object{"reason": "specialization_failed", "message": "secret", "hint": "the build failed"}
	}))
	cold := r.await(t, "/hello", http.StatusInternalServerError)
	assert.Contains(t, cold.body, "the build failed")
	assert.NotContains(t, cold.body, "secret")

	pod := createPod(t, fn, echo(fn))
	r.await(t, "/hello", http.StatusOK)
	pod.Status.ContainerStatuses[0].RestartCount++
	_, err := cluster.Kube.CoreV1().Pods(pod.Namespace).UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	require.NoError(t, err)
	r.await(t, "/hello", http.StatusInternalServerError)

	started := harness.Serve(t, harness.LoopbackIP(), 0, echo(fn))
	r.ensure.Store(new(func(request object) (int, any) {
		assert.Equal(t, object{
			"namespace": fn.Namespace, "namespaceUID": string(namespace.UID), "name": "hello", "uid": string(fn.UID), "generation": 1.0,
		}, request["function"])
		return http.StatusOK, object{"endpoints": []object{{"function": fn.UID, "generation": 1, "pod": "new", "address": started.Listener.Addr().String()}}}
	}))
	assert.Equal(t, http.StatusOK, r.get(t, "/hello").status)
}

func TestATenantWithoutAccessCostsNoOther(t *testing.T) {
	r := start(t)
	locked, open := cluster.Tenant(t).Name, cluster.Tenant(t, "router").Name
	deploy(t, open, "hello")
	createTrigger(t, open, "hello", "hello", "/open")
	deploy(t, locked, "hello")
	createTrigger(t, locked, "hello", "hello", "/locked")

	r.await(t, "/open", http.StatusOK)
	assert.Equal(t, http.StatusNotFound, r.get(t, "/locked").status)
	cluster.Grant(t, locked, "router")
	r.await(t, "/locked", http.StatusOK)
}

func TestEveryReplicaServesAndOneWrites(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	entered, proceed := make(chan struct{}), make(chan struct{})
	createPod(t, createFunction(t, namespace, "slow"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(entered)
		<-proceed
		_, _ = io.WriteString(w, "finished")
	}))
	finish := sync.OnceFunc(func() { close(proceed) })
	defer finish()
	deploy(t, namespace, "hello")
	leader := start(t)
	awaitReady(t, createTrigger(t, namespace, "slow", "slow", "/slow"))
	follower := start(t)
	awaitReady(t, createTrigger(t, namespace, "hello", "hello", "/hello"))
	follower.await(t, "/hello", http.StatusOK)
	assert.Empty(t, follower.Requests.Matching("PATCH"))

	answered := leader.getLater("/slow")
	<-entered
	go leader.stop()
	awaitReady(t, createTrigger(t, namespace, "later", "hello", "/later"))
	harness.Eventually(t, func(c *assert.CollectT) {
		lease, err := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace).Get(t.Context(), "fission-mt-router", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Contains(c, *lease.Spec.HolderIdentity, follower.Config.PodName)
	})
	awaitReady(t, createTrigger(t, namespace, "last", "hello", "/last"))
	finish()
	assert.Equal(t, "finished", (<-answered).body, "a replica that stops lets its requests finish")
}
