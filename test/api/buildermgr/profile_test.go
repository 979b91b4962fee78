package buildermgr_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestProfiles(t *testing.T) {
	cluster.SetProfiles(t, "{one: {builds: 1}, three: {builds: 3}, strict: {podSecurity: restricted}}")
	runAll(t, map[string]func(*tenant){
		"builds wait for a slot":             buildsShareSlots,
		"a stricter profile ends a builder":  stricterProfile,
		"a builder gets only its own key":    onlyItsOwnKey,
		"no signature goes to a foreign URL": foreignURL,
	})
}

func (t *tenant) useProfile(name string) {
	cluster.Annotate(t, t.namespace.Name, "fission.io/profile", name)
}

func buildsShareSlots(t *tenant) {
	t.useProfile("one")
	t.createEnvironment()
	t.startPod()
	slow, _ := t.slowSource()
	t.createSource("first", slow)
	t.await("first", fv1.BuildStatusRunning)
	t.createSource("second", copySource)
	t.await("second", fv1.BuildStatusPending, "BuildQueued", "at most 1")
	t.useProfile("three")
	t.awaitBuilt("second", copySource)
}

func stricterProfile(t *tenant) {
	t.createEnvironment(func(env *fv1.Environment) {
		env.Spec.Builder.Container = &corev1.Container{SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0))}}
	})
	t.awaitDeployment()
	t.createSource("app", copySource)
	t.useProfile("strict")
	t.await("app", fv1.BuildStatusFailed, "NoBuilder", "runAsUser=0")
	t.awaitNoDeployment()

	t.editEnvironment(func(env *fv1.Environment) { env.Spec.Builder.Container = nil })
	t.awaitDeployment(func(collect *assert.CollectT, d *appsv1.Deployment) {
		assert.Equal(collect, new(true), d.Spec.Template.Spec.Containers[0].SecurityContext.RunAsNonRoot)
	})
	t.startPod()
	t.awaitBuilt("app", copySource)
}

func onlyItsOwnKey(t *tenant) {
	t.createEnvironment(func(env *fv1.Environment) {
		env.Spec.Builder.Container = &corev1.Container{Env: []corev1.EnvVar{{Name: "KEY", ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: fv1.TenantAuthKeysSecret}, Key: fv1.TenantAuthFetcherKey},
		}}}}
	})
	t.createSource("app", copySource)
	t.await("app", fv1.BuildStatusFailed, "containers[builder].env[KEY]")
}

func foreignURL(t *tenant) {
	t.createEnvironment()
	t.startPod()
	server := harness.Serve(t, harness.LoopbackIP(), 0, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get(hmac.HeaderSignature))
		_, _ = io.WriteString(w, copySource)
	}))
	t.createRemoteSource("app", server.URL+"/v1/archive?id=a")
	t.awaitBuilt("app", copySource)
}

func TestABuilderThatServesStrangersIsHaltedUntilTheProfileIsOpen(t *testing.T) {
	cluster.SetProfiles(t, "open: {network: open}")
	results := cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace)
	result, err := results.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "fission-network-probe"}, Data: map[string]string{"networkPolicies": "NotEnforced"},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, results.Delete(context.Background(), result.Name, metav1.DeleteOptions{})) })
	m := newManager(t)
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	tn.createSource("app", copySource)
	replicas := func(count int32) func(*assert.CollectT, *appsv1.Deployment) {
		return func(c *assert.CollectT, d *appsv1.Deployment) { assert.Equal(c, count, *d.Spec.Replicas) }
	}

	pod := tn.createPod()
	assert.Contains(t, pod.Spec.Containers[1].Command[2], `"requireAuthentication":true`)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "fetcher", State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: `{"code": "Unauthenticated"}`},
	}}}
	_, err = cluster.Kube.CoreV1().Pods(pod.Namespace).UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	require.NoError(t, err)
	tn.await("app", fv1.BuildStatusFailed, "NoBuilder", "a CNI that enforces NetworkPolicies", "network: open")
	tn.awaitDeployment(replicas(0))

	tn.useProfile("open")
	tn.awaitDeployment(replicas(1))
	tn.startPod()
	tn.awaitBuilt("app", copySource)
}
