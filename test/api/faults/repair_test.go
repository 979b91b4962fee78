package faults_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestWhatWasProvisionedIsRepairedWithoutWaitingForTheCheck(t *testing.T) {
	p := startPlane(t)
	n := p.tenant()
	// No more than one periodic check falls within this time, and each repair waits for the one before.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	const deletion = ""
	accounts, secrets := corev1.SchemeGroupVersion.WithResource("serviceaccounts"), corev1.SchemeGroupVersion.WithResource("secrets")
	bindings, deployments := rbacv1.SchemeGroupVersion.WithResource("rolebindings"), appsv1.SchemeGroupVersion.WithResource("deployments")
	for _, damage := range []struct {
		resource           schema.GroupVersionResource
		name, field, patch string
	}{
		{deployments, n.pool(t).Name, "spec", deletion},
		{deployments, n.pool(t).Name, "spec", `{"spec": {"replicas": 9}}`},
		{deployments, n.pool(t).Name, "spec", `{"metadata": {"labels": null}}`},
		{bindings, "fission-tenant-router", "subjects", deletion},
		{bindings, "fission-tenant-executor", "subjects", deletion},
		{bindings, "fission-tenant-kubewatcher", "subjects", `{"subjects": [{"kind": "ServiceAccount", "name": "default"}]}`},
		{bindings, "fission-tenant-timer", "subjects", `{"metadata": {"labels": null}}`},
		{secrets, fv1.TenantAuthKeysSecret, "data", deletion},
		{secrets, fv1.TenantAuthKeysSecret, "data", `{"data": {"fetcherKey": "AAAA"}}`},
		{secrets, fv1.TenantAuthKeysSecret, "data", `{"metadata": {"labels": null}, "data": {"added": "AAAA"}}`},
		{secrets, fv1.TenantAuthKeysSecret, "data", `{"immutable": true, "data": null}`},
		{accounts, "fission-fetcher", "automountServiceAccountToken", `{"automountServiceAccountToken": true}`},
		{accounts, "fission-fetcher", "automountServiceAccountToken", deletion},
		{accounts, "fission-builder", "automountServiceAccountToken", deletion},
	} {
		client := cluster.Dynamic.Resource(damage.resource).Namespace(n.name)
		intact, err := client.Get(ctx, damage.name, metav1.GetOptions{})
		require.NoError(t, err)
		require.NotNil(t, intact.Object[damage.field])
		if damage.patch == deletion {
			err = client.Delete(ctx, damage.name, metav1.DeleteOptions{})
		} else {
			_, err = client.Patch(ctx, damage.name, types.MergePatchType, []byte(damage.patch), metav1.PatchOptions{})
		}
		require.NoError(t, err)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			repaired, err := client.Get(ctx, damage.name, metav1.GetOptions{})
			require.NoError(c, err)
			assert.Equal(c, intact.Object[damage.field], repaired.Object[damage.field])
			assert.Equal(c, intact.GetLabels(), repaired.GetLabels())
		}, harness.Timeout, harness.Tick, "%v", damage)
	}
	n.awaitProvisioned()
}

func TestAPlatformsOwnAccountIsUsedAndLeft(t *testing.T) {
	p := startPlane(t)
	n := p.namespace()
	accounts := cluster.Kube.CoreV1().ServiceAccounts(n.name)
	theirs, err := accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "fission-fetcher"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	n.label()
	n.awaitProvisioned()
	n.unlabel()
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, map[string]int{"serviceaccounts": 1}, n.objectCounts(c)) })
	left, err := accounts.Get(t.Context(), theirs.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, theirs, left)
}

func TestANewExecutorAdoptsWhatLivesAndCleansTheRest(t *testing.T) {
	ctx, p := t.Context(), startPlane(t)
	living, emptied, departed := p.tenant("kept", "dropped"), p.tenant("f"), p.tenant("f")
	for _, n := range []*tenant{living, emptied, departed} {
		for function := range n.functions {
			n.addPod()
			n.assertServes(function)
		}
		n.awaitServedPods(len(n.functions))
	}
	spare, pool := living.addPod(), living.pool(t)

	// No garbage collector runs here, as if the objects had no owners.
	p.stop(p.all()...)
	fission := cluster.Fission.CoreV1()
	require.NoError(t, fission.Functions(living.name).Delete(ctx, "dropped", metav1.DeleteOptions{}))
	require.NoError(t, fission.Functions(emptied.name).Delete(ctx, "f", metav1.DeleteOptions{}))
	require.NoError(t, fission.Environments(emptied.name).Delete(ctx, "node", metav1.DeleteOptions{}))
	departed.unlabel()
	p.start(p.all()...)

	p.executor.Logs.Await(t, "adopted workloads", living.name, `"adopted":3,"cleaned":1`)
	p.executor.Logs.Await(t, "adopted workloads", emptied.name, `"adopted":0,"cleaned":2`)
	p.executor.Logs.Await(t, "adoption finished", `"tenants":3,"adopted":3,"cleaned":3,"unfinished":0`)
	departed.awaitNothingLeft()
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, emptied.pods(c))
		assert.Zero(c, emptied.objectCounts(c)["deployments"])
		assert.Len(c, living.pods(c), 2)
	})
	living.assertServes("kept")
	assert.Empty(t, living.codeOf(spare.Name), "the warm pod answered")
	assert.Equal(t, pool.ResourceVersion, living.pool(t).ResourceVersion)
}

// No controller runs here, so the rollout never ends.
func TestThePodsOfStockDeploymentsServeUntilTheyAreReplaced(t *testing.T) {
	p := startPlane(t)
	n := p.namespace("newdeploy", "container")
	n.patch("functions", "container", `{"podspec": {"containers": [{"name": "container", "image": "own", "ports": [{"containerPort": 8081}]}]}}`)
	for executor, port := range map[string]int{"newdeploy": 8888, "container": 8081} {
		n.patch("functions", executor, `{"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "`+executor+`", "MinScale": 1, "MaxScale": 1}}}`)
		pod, err := cluster.Kube.CoreV1().Pods(n.name).Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: executor, Labels: map[string]string{fv1.EXECUTOR_TYPE: executor, fv1.FUNCTION_UID: string(n.functions[executor])}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "stock", Image: "stock"}}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		ip := harness.LoopbackIP()
		harness.Serve(t, ip, port, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, n.own(executor).body) }))
		cluster.MarkRunning(t, pod, ip)
	}

	n.label()
	n.assertServes("newdeploy")
	n.assertServes("container")
}
