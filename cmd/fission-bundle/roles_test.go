package main

import (
	"context"
	"net"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/IBM/sarama"
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

const static = "default"

func TestTheChartsControlPlaneServesTenants(t *testing.T) {
	chart := fullChart(t)
	var probes []string
	for _, name := range role.Names(role.Core, role.Trigger, role.Standalone) {
		probes = append(probes, startPod(t, chart, name, "STORAGE_ROOT="+t.TempDir(), "WEBHOOK_CERT_DIR="+certificateDir(t, chart)))
	}
	for _, address := range probes {
		for _, path := range []string{"/readyz", "/healthz", "/metrics"} {
			harness.Eventually(t, func(collect *assert.CollectT) {
				response, err := http.Get("http://" + address + path)
				require.NoError(collect, err)
				defer response.Body.Close()
				assert.Equal(collect, http.StatusOK, response.StatusCode, path)
			})
		}
	}
	cluster.AwaitCondition(t, static, tenancy.ReadyCondition, corev1.ConditionTrue)
	cluster.AwaitCondition(t, cluster.Tenant(t).Name, tenancy.ReadyCondition, corev1.ConditionTrue)
}

func TestUpstreamsRolesWorkWithTheChartsRights(t *testing.T) {
	chart := fullChart(t)
	for name, check := range map[string]func(*testing.T, helmtest.Objects){
		"canary": checkCanary, "kafka": checkKafka, "keda": checkKEDA, "mcp": checkMCP,
	} {
		t.Run(name, func(t *testing.T) { check(t, chart) })
	}
}

func fresh() metav1.ObjectMeta { return metav1.ObjectMeta{GenerateName: "t"} }

func checkCanary(t *testing.T, chart helmtest.Objects) {
	ctx, fission := t.Context(), cluster.Fission.CoreV1()
	// One step moves all the traffic, so Prometheus is never asked.
	host, port, err := net.SplitHostPort(harness.Serve(t, harness.LoopbackIP(), 0, http.NotFoundHandler()).Listener.Addr().String())
	require.NoError(t, err)
	startPod(t, chart, "canaryconfig", "PROMETHEUS_SERVER_SERVICE_HOST="+host, "PROMETHEUS_SERVER_SERVICE_PORT="+port)

	trigger, err := fission.HTTPTriggers(static).Create(ctx, &fv1.HTTPTrigger{ObjectMeta: fresh(), Spec: fv1.HTTPTriggerSpec{
		RelativeURL: "/canary", Methods: []string{http.MethodGet},
		FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionWeights, FunctionWeights: map[string]int{"old": 100, "new": 0}},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	canary, err := fission.CanaryConfigs(static).Create(ctx, &fv1.CanaryConfig{ObjectMeta: fresh(), Spec: fv1.CanaryConfigSpec{
		Trigger: trigger.Name, OldFunction: "old", NewFunction: "new",
		WeightIncrement: 100, WeightIncrementDuration: "1s", FailureThreshold: 10, FailureType: fv1.FailureTypeStatusCode,
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(collect *assert.CollectT) {
		current, err := fission.CanaryConfigs(static).Get(ctx, canary.Name, metav1.GetOptions{})
		require.NoError(collect, err)
		assert.Equal(collect, fv1.CanaryConfigStatusSucceeded, current.Status.Status)
	})
}

func createQueueTrigger(t *testing.T, kind, secret string) *fv1.MessageQueueTrigger {
	t.Helper()
	triggers := cluster.Fission.CoreV1().MessageQueueTriggers(static)
	trigger, err := triggers.Create(t.Context(), &fv1.MessageQueueTrigger{ObjectMeta: fresh(), Spec: fv1.MessageQueueTriggerSpec{
		MqtKind: kind, MessageQueueType: fv1.MessageQueueTypeKafka, Topic: "orders", Secret: secret, Metadata: map[string]string{"topic": "orders"},
		FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: "hello"},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	// Upstream's Kafka role takes KEDA's triggers too, and cannot stop while it waits for a broker that ignores one.
	t.Cleanup(func() { assert.NoError(t, triggers.Delete(context.Background(), trigger.Name, metav1.DeleteOptions{})) })
	return trigger
}

func checkKafka(t *testing.T, chart helmtest.Objects) {
	broker := sarama.NewMockBrokerAddr(t, 1, harness.FreeAddress(t))
	t.Cleanup(broker.Close)
	trigger := createQueueTrigger(t, "fission", "")
	broker.SetHandlerByMap(map[string]sarama.MockResponse{
		"ApiVersionsRequest":     sarama.NewMockApiVersionsResponse(t),
		"MetadataRequest":        sarama.NewMockMetadataResponse(t).SetBroker(broker.Addr(), 1).SetLeader("orders", 0, 1),
		"FindCoordinatorRequest": sarama.NewMockFindCoordinatorResponse(t).SetCoordinator(sarama.CoordinatorGroup, string(trigger.UID), broker),
		"JoinGroupRequest":       sarama.NewMockJoinGroupResponse(t).SetGroupProtocol(sarama.RangeBalanceStrategyName).SetMemberId("m"),
		"SyncGroupRequest":       sarama.NewMockSyncGroupResponse(t),
		"HeartbeatRequest":       sarama.NewMockHeartbeatResponse(t),
		"LeaveGroupRequest":      sarama.NewMockLeaveGroupResponse(t),
	})
	startPod(t, chart, "mqtrigger-kafka", "MESSAGE_QUEUE_URL="+broker.Addr())
	harness.Eventually(t, func(collect *assert.CollectT) {
		current, err := cluster.Fission.CoreV1().MessageQueueTriggers(static).Get(t.Context(), trigger.Name, metav1.GetOptions{})
		require.NoError(collect, err)
		assert.True(collect, meta.IsStatusConditionTrue(current.Status.Conditions, "Ready"), "%v", current.Status.Conditions)
	})
}

func checkKEDA(t *testing.T, chart helmtest.Objects) {
	crds := filepath.Join(helmtest.ModuleDir(t, "github.com/kedacore/keda/v2"), "config", "crd", "bases")
	_, err := envtest.InstallCRDs(cluster.Admin, envtest.CRDInstallOptions{MaxTime: harness.Timeout, ErrorIfPathMissing: true, Paths: []string{
		filepath.Join(crds, "keda.sh_scaledobjects.yaml"), filepath.Join(crds, "keda.sh_triggerauthentications.yaml"),
	}})
	require.NoError(t, err)
	secret, err := cluster.Kube.CoreV1().Secrets(static).Create(t.Context(),
		&corev1.Secret{ObjectMeta: fresh(), StringData: map[string]string{"password": "hush"}}, metav1.CreateOptions{})
	require.NoError(t, err)

	startPod(t, chart, "mqtrigger-keda")
	name := createQueueTrigger(t, "keda", secret.Name).Name
	scaledObjects := cluster.Dynamic.Resource(schema.GroupVersionResource{Group: "keda.sh", Version: "v1alpha1", Resource: "scaledobjects"})
	harness.Eventually(t, func(collect *assert.CollectT) {
		_, err := scaledObjects.Namespace(static).Get(t.Context(), name, metav1.GetOptions{})
		assert.NoError(collect, err)
	})
	connector, err := cluster.Kube.AppsV1().Deployments(static).Get(t.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Contains(t, connector.Spec.Template.Spec.Containers[0].Image, "keda-kafka-http-connector")
}

func checkMCP(t *testing.T, chart helmtest.Objects) {
	startPod(t, chart, "mcp")
	functions := cluster.Fission.CoreV1().Functions(static)
	function, err := functions.Create(t.Context(), &fv1.Function{ObjectMeta: fresh(), Spec: fv1.FunctionSpec{
		Environment: fv1.EnvironmentReference{Namespace: static, Name: "node"},
		Package:     fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Namespace: static, Name: "hello"}},
		Tool:        &fv1.ToolConfig{Description: "Greets."},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(collect *assert.CollectT) {
		current, err := functions.Get(t.Context(), function.Name, metav1.GetOptions{})
		require.NoError(collect, err)
		assert.True(collect, meta.IsStatusConditionTrue(current.Status.Conditions, fv1.FunctionConditionToolExposed))
	})
}
