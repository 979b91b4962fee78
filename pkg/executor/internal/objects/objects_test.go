package objects

import (
	"encoding/json"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/role"
)

func fixtures(executor fv1.ExecutorType) (*Builder, *fv1.Environment, *fv1.Function) {
	builder := NewBuilder(role.Pods{})
	env := &fv1.Environment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "node", UID: "env-uid"},
		Spec:       fv1.EnvironmentSpec{Version: 3, Poolsize: 2, Runtime: fv1.Runtime{Image: "node"}},
	}
	fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "hello", UID: "fn-uid", Generation: 4}}
	fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = executor
	return builder, env, fn
}

func TestPoolSize(t *testing.T) {
	for wanted, spec := range map[int32]fv1.EnvironmentSpec{
		0: {Version: 3, Poolsize: -1},
		1: {Version: 3, Poolsize: 5, AllowedFunctionsPerContainer: fv1.AllowedFunctionsPerContainerInfinite},
		3: {Version: 2, Poolsize: 5},
		5: {Version: 3, Poolsize: 5},
	} {
		assert.Equal(t, wanted, PoolSize(&fv1.Environment{Spec: spec}))
	}
}

func TestATenantsLabelsCannotMakeAPoolPodPoseAsAFunctions(t *testing.T) {
	builder, env, _ := fixtures(fv1.ExecutorTypePoolmgr)
	env.Labels = map[string]string{"team": "a", fv1.FUNCTION_UID: "fn-uid", fv1.SERVED_LABEL: fv1.SERVED_VALUE, "owner": "buildermgr"}
	env.Annotations = map[string]string{"note": "b", "fission.io/port": "22", "loaded.fission.io/fn-uid": "1/x", "deployment.kubernetes.io/revision": "7"}
	pool, err := builder.Pool(env, "credentials", podpolicy.Policy{})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"team": "a", "executorType": "poolmgr", "managed": "true",
		"environmentName": "node", "environmentNamespace": "team", "environmentUid": "env-uid",
	}, pool.Spec.Template.Labels)
	assert.Equal(t, map[string]string{"note": "b"}, pool.Annotations)
	assert.NotContains(t, pool.Spec.Template.Annotations, "fission.io/port")
}

func TestASharedPodDrainsAsLongAsARequestMayTake(t *testing.T) {
	builder, env, _ := fixtures(fv1.ExecutorTypePoolmgr)
	env.Spec.TerminationGracePeriod, env.Spec.AllowedFunctionsPerContainer = 360, fv1.AllowedFunctionsPerContainerInfinite
	pool, err := builder.Pool(env, "credentials", podpolicy.Policy{})
	require.NoError(t, err)
	assert.EqualValues(t, 360, pool.Spec.Template.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds)
}

func TestOnlyWhatAFunctionCanNoticeChangesTheEnvironmentsHash(t *testing.T) {
	_, env, _ := fixtures(fv1.ExecutorTypePoolmgr)
	before := EnvironmentHash(env)
	env.Spec.Poolsize, env.Spec.Builder.Image, env.ResourceVersion = 9, "builder", "77"
	assert.Equal(t, before, EnvironmentHash(env))
	env.Spec.Runtime.Image = "node:2"
	assert.NotEqual(t, before, EnvironmentHash(env))
}

func TestAFunctionsResourcesOverlayItsEnvironments(t *testing.T) {
	builder, env, fn := fixtures(fv1.ExecutorTypeNewdeploy)
	quantities := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	env.Spec.Resources.Limits, fn.Spec.Resources.Limits = quantities("1", "1Gi"), quantities("0", "2Gi")
	deployment, err := builder.NewDeploy(fn, env, Inputs{}, "credentials", "revision", podpolicy.Policy{})
	require.NoError(t, err)
	assert.Equal(t, quantities("1", "2Gi"), deployment.Spec.Template.Spec.Containers[0].Resources.Limits)
	assert.Equal(t, quantities("1", "1Gi"), env.Spec.Resources.Limits, "the cached object is left alone")
}

func TestAnAutoscalerFollowsTheRuntimeAloneAndNeverScalesToZero(t *testing.T) {
	builder, env, fn := fixtures(fv1.ExecutorTypeNewdeploy)
	fn.Spec.InvokeStrategy.ExecutionStrategy.TargetCPUPercent = 60
	deployment, err := builder.NewDeploy(fn, env, Inputs{}, "credentials", "revision", podpolicy.Policy{})
	require.NoError(t, err)
	spec := Autoscaler(fn, deployment).Spec
	assert.Equal(t, []int32{1, 1}, []int32{*spec.MinReplicas, spec.MaxReplicas})
	require.Len(t, spec.Metrics, 1)
	assert.Equal(t, &autoscalingv2.ContainerResourceMetricSource{
		Name: corev1.ResourceCPU, Container: "node",
		Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(60))},
	}, spec.Metrics[0].ContainerResource)
}

func TestAContainerFunctionNeedsOnePortAndGetsNoToken(t *testing.T) {
	builder, _, fn := fixtures(fv1.ExecutorTypeContainer)
	_, err := builder.Container(fn, Inputs{}, "revision", podpolicy.Policy{})
	require.ErrorContains(t, err, "needs a container")
	fn.Spec.PodSpec = &corev1.PodSpec{AutomountServiceAccountToken: new(true), Containers: []corev1.Container{{Name: "hello", Image: "hello"}}}
	_, err = builder.Container(fn, Inputs{}, "revision", podpolicy.Policy{})
	require.ErrorContains(t, err, "exactly one port")

	fn.Spec.PodSpec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 9000}}
	deployment, err := builder.Container(fn, Inputs{}, "revision", podpolicy.Policy{})
	require.NoError(t, err)
	assert.False(t, *deployment.Spec.Template.Spec.AutomountServiceAccountToken)
	assert.EqualValues(t, 9000, Service(deployment).Spec.Ports[0].TargetPort.IntVal)
	assert.Equal(t, []string{"spec.podspec.automountServiceAccountToken"}, IgnoredOfFunction(fn, false, false))
}

func TestAnUnknownProfileMakesNoPodAndEndsNone(t *testing.T) {
	builder, env, _ := fixtures(fv1.ExecutorTypePoolmgr)
	unknown := podpolicy.For(&profile.Profile{PodSecurity: "restricted", Unknown: true}, &corev1.Namespace{})
	_, err := builder.Pool(env, "credentials", unknown)
	require.ErrorContains(t, err, "profile does not exist")
	assert.False(t, unknown.Forbids(nil, err))
}

func TestTargetCPUOf100ReachesTheAutoscaler(t *testing.T) {
	fn := &fv1.Function{Spec: specFrom[fv1.FunctionSpec](t, `{InvokeStrategy: {ExecutionStrategy: {TargetCPUPercent: 100}}}`)}
	var deployment appsv1.Deployment
	deployment.Spec.Template.Annotations = map[string]string{wellknown.MainContainerAnnotation: "main"}
	metrics := Autoscaler(fn, &deployment).Spec.Metrics
	require.Len(t, metrics, 1)
	assert.Equal(t, new(int32(100)), metrics[0].ContainerResource.Target.AverageUtilization)
}

func TestADeploymentGetsTheFunctionsOwnVariablesButNotTheirAnnotation(t *testing.T) {
	builder, env, fn := fixtures(fv1.ExecutorTypeContainer)
	fn.Annotations = map[string]string{wellknown.EnvAnnotation: `{"EXACT": "$(HOME)", "SET": "overridden"}`}
	fn.Spec.PodSpec = &corev1.PodSpec{Containers: []corev1.Container{{
		Name: "hello", Image: "hello", Ports: []corev1.ContainerPort{{ContainerPort: 9000}}, Env: []corev1.EnvVar{{Name: "SET", Value: "own"}},
	}}}
	variables, err := fnspec.Env(fn)
	require.NoError(t, err)

	container, err := builder.Container(fn, Inputs{Variables: variables}, "revision", podpolicy.Policy{})
	require.NoError(t, err)
	main := container.Spec.Template.Spec.Containers[0]
	assert.Equal(t, []corev1.EnvVar{{Name: "EXACT", Value: "$$(HOME)"}, {Name: "SET", Value: "own"}}, main.Env)
	assert.Empty(t, main.EnvFrom)

	newdeploy, err := builder.NewDeploy(fn, env, Inputs{Variables: variables}, "credentials", "revision", podpolicy.Policy{})
	require.NoError(t, err)
	var config agentapi.Config
	require.NoError(t, json.Unmarshal([]byte(newdeploy.Spec.Template.Spec.Containers[1].Command[2]), &config))
	assert.Equal(t, variables, config.Specialize.Variables)
	for _, volume := range newdeploy.Spec.Template.Spec.Volumes {
		assert.Nil(t, volume.ConfigMap, "there is nothing to mount")
	}

	for _, deployment := range []*appsv1.Deployment{container, newdeploy} {
		assert.NotContains(t, deployment.Annotations, wellknown.EnvAnnotation)
		assert.NotContains(t, deployment.Spec.Template.Annotations, wellknown.EnvAnnotation)
	}
}

func TestAStandInIsLoadedUnderItsFunctionsName(t *testing.T) {
	_, env, fn := fixtures(fv1.ExecutorTypePoolmgr)
	fn.Labels = map[string]string{annotation.StandInLabel: "shop"}
	assert.JSONEq(t, `{"name": "shop", "namespace": "team", "uid": "fn-uid"}`, string(SpecializeRequest(fn, env, Inputs{}).Metadata))
}
