package faults_test

import (
	"net/http"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestAPodIsHandedItsCodeFilesAndVariablesAnewWhenTheyChange(t *testing.T) {
	n := startPlane(t, quickTakeOver).tenant("f")
	ctx, core := t.Context(), cluster.Kube.CoreV1()
	secret, err := core.Secrets(n.name).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"PASSWORD": "first"},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = core.ConfigMaps(n.name).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "files"}, Data: map[string]string{"text": "é"}, BinaryData: map[string][]byte{"latin1": {0xe9}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	n.patchFunctionMetadata(`{"annotations": {"fission.io/env-from": "secret/db"}}`)
	n.patch("functions", "f", `{"configmaps": [{"namespace": "`+n.name+`", "name": "files"}]}`)
	n.awaitCondition("functions", "f", "Ready", "Available")

	requests := make(chan agentapi.SpecializeRequest, 2)
	n.inAgent = func(request agentapi.SpecializeRequest) *agentapi.Error {
		requests <- request
		return nil
	}
	password := func(value string) []agentapi.Object {
		return []agentapi.Object{{Kind: agentapi.Secret, Name: "db", Data: map[string][]byte{"PASSWORD": []byte(value)}}}
	}
	n.addPod()
	n.assertServes("f")
	request := <-requests
	assert.Equal(t, agentapi.Archive{Literal: []byte("f")}, request.Archive)
	assert.Equal(t, []agentapi.Object{{Kind: agentapi.ConfigMap, Name: "files", Data: map[string][]byte{"text": []byte("é"), "latin1": {0xe9}}}}, request.Files)
	assert.Equal(t, password("first"), request.Variables)

	n.awaitServedPods(1)
	secret.StringData = map[string]string{"PASSWORD": "second"}
	_, err = core.Secrets(n.name).Update(ctx, secret, metav1.UpdateOptions{})
	require.NoError(t, err)
	n.awaitServedPods(0)
	n.addPod()
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, n.own("f"), n.call(c, "f"))
		assert.Len(c, requests, 1)
	})
	assert.Equal(t, password("second"), (<-requests).Variables)
}

func TestAnAgentsErrorBecomesTheConditionAndCostsOnePod(t *testing.T) {
	p := startPlane(t)
	for code, want := range map[agentapi.Code]string{
		agentapi.LoadFailed:           "SpecializationFailed: first line\nsecond line",
		agentapi.VariablesUnsupported: "VariablesUnsupported: first line",
	} {
		n := p.tenant("f")
		n.inAgent = func(agentapi.SpecializeRequest) *agentapi.Error {
			return &agentapi.Error{Code: code, Message: "first line\nsecond line"}
		}
		n.addPod()
		n.addPod()
		refused := <-n.callInBackground("f", "")
		assert.Equal(t, http.StatusInternalServerError, refused.status)
		assert.NotContains(t, refused.body, "first line")
		n.awaitCondition("functions", "f", "Ready", want)
		harness.Eventually(t, func(c *assert.CollectT) { assert.Len(c, n.pods(c), 1) })
	}
}

func TestAKillForMemoryIsAConditionAndOneEventUntilTheFunctionChanges(t *testing.T) {
	p := startPlane(t)
	n := p.tenant("f")
	n.patch("environments", "node", `{"resources": {"limits": {"memory": "64Mi"}}}`)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, n.pool(c).Spec.Template.Spec.Containers[0].Resources.Limits)
	})
	n.addPod()
	n.assertServes("f")
	n.awaitServedPods(1)

	pod := n.servedPods(t)[0]
	pod.Status.ContainerStatuses[0].RestartCount = 1
	pod.Status.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{
		ExitCode: 137, Reason: "OOMKilled", FinishedAt: metav1.NewTime(time.Now()),
	}
	pod.ResourceVersion = ""
	_, err := cluster.Kube.CoreV1().Pods(n.name).UpdateStatus(t.Context(), &pod, metav1.UpdateOptions{})
	require.NoError(t, err)
	const cause = "the function was killed for using more than its memory limit of 64Mi"
	n.awaitCondition("functions", "f", "WithinMemoryLimit", "OutOfMemory: "+cause)

	// A new leader keeps it, although the pod is gone.
	harness.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, n.pods(c)) })
	p.stop(p.executor)
	p.start(p.executor)
	n.patchFunctionMetadata(`{"annotations": {"fission.io/env-from": "secret/missing"}}`)
	n.awaitCondition("functions", "f", "Ready", "SecretNotFound")
	n.awaitCondition("functions", "f", "WithinMemoryLimit", cause)
	events, err := cluster.Kube.CoreV1().Events(n.name).List(t.Context(), metav1.ListOptions{FieldSelector: "involvedObject.kind=Function"})
	require.NoError(t, err)
	require.Len(t, events.Items, 1)
	assert.Equal(t, "Warning OutOfMemory f", events.Items[0].Type+" "+events.Items[0].Reason+" "+events.Items[0].InvolvedObject.Name)
	assert.Contains(t, events.Items[0].Message, cause)

	n.patch("functions", "f", `{"functionTimeout": 5}`)
	harness.Eventually(t, func(c *assert.CollectT) {
		fn, err := cluster.Fission.CoreV1().Functions(n.name).Get(t.Context(), "f", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Nil(c, meta.FindStatusCondition(fn.Status.Conditions, "WithinMemoryLimit"))
	})
}

func TestTheGrantsThatEarlierReleasesGaveToPodsAreRevoked(t *testing.T) {
	n := startPlane(t).namespace()
	for account, grantee := range map[string]string{fv1.FissionFetcherSA: "fetcher", fv1.FissionBuilderSA: "builder"} {
		_, err := cluster.Kube.RbacV1().RoleBindings(n.name).Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "fission-tenant-" + grantee, Labels: map[string]string{"fission.io/provisioned": "true"}},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: account + "-tenant-workload"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: n.name, Name: account}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	n.label()
	n.awaitProvisioned()
}
