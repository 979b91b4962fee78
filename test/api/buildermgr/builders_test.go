package buildermgr_test

import (
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestBuilders(t *testing.T) {
	runAll(t, map[string]func(*tenant){
		"the pod holds no more than it needs":  podShape,
		"drift is repaired":                    drift,
		"orphans are deleted":                  orphans,
		"a new account replaces the pod":       newAccount,
		"the longest name works":               longestName,
		"an invalid builder fails its package": invalidBuilder,
	})
}

func hasImage(image string) func(*assert.CollectT, *appsv1.Deployment) {
	return func(collect *assert.CollectT, deployment *appsv1.Deployment) {
		assert.Equal(collect, image, deployment.Spec.Template.Spec.Containers[0].Image)
	}
}

func (t *tenant) awaitServices(count int) (services []corev1.Service) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		list, err := cluster.Kube.CoreV1().Services(t.namespace.Name).List(t.Context(), metav1.ListOptions{LabelSelector: "owner=buildermgr"})
		require.NoError(collect, err)
		services = list.Items
		assert.Len(collect, services, count)
	})
	return services
}

func podShape(t *tenant) {
	env := t.createEnvironment(func(env *fv1.Environment) {
		env.Annotations = map[string]string{"team": "a"}
		env.Spec.Builder.Container = &corev1.Container{Env: []corev1.EnvVar{{Name: "PIP_INDEX_URL", Value: "mirror"}}}
		env.Spec.Builder.PodSpec = &corev1.PodSpec{
			AutomountServiceAccountToken: new(true),
			InitContainers:               []corev1.Container{{Name: "init", Image: "init"}},
			Containers:                   []corev1.Container{{Name: "builder"}},
		}
	})
	deployment := t.awaitDeployment()
	template := deployment.Spec.Template
	assert.Equal(t, env.UID, metav1.GetControllerOf(deployment).UID)
	assert.Subset(t, template.Labels, map[string]string{"owner": "buildermgr", "envName": envName, "envNamespace": env.Namespace})
	assert.Equal(t, "a", template.Annotations["team"])
	assert.Len(t, template.Spec.InitContainers, 1)
	assert.Equal(t, fv1.FissionBuilderSA, template.Spec.ServiceAccountName)
	assert.False(t, *template.Spec.AutomountServiceAccountToken)
	assert.NotContains(t, template.String(), "FISSION_INTERNAL_AUTH_SECRET")

	main := template.Spec.Containers[0]
	variables := map[string]corev1.EnvVar{}
	for _, variable := range main.Env {
		variables[variable.Name] = variable
	}
	assert.Equal(t, "mirror", variables["PIP_INDEX_URL"].Value)
	assert.False(t, *variables["FISSION_BUILDER_KEY"].ValueFrom.SecretKeyRef.Optional)
	for _, mount := range main.VolumeMounts {
		assert.NotContains(t, mount.MountPath, "serviceaccount")
	}
	service := t.awaitServices(1)[0]
	assert.True(t, strings.HasPrefix(service.Name, envName+"-"))
	assert.Subset(t, template.Labels, service.Spec.Selector)

	t.editEnvironment(func(env *fv1.Environment) { env.Spec.Runtime.Image, env.Spec.Poolsize = "newer", 5 })
	t.startPod()
	t.createSource("app", copySource)
	t.awaitBuilt("app", copySource)
	assert.Equal(t, deployment.ResourceVersion, t.awaitDeployment().ResourceVersion, "a change of the runtime replaced the builder")
}

func drift(t *tenant) {
	t.createEnvironment()
	name, deployments := t.awaitDeployment().Name, cluster.Kube.AppsV1().Deployments(t.namespace.Name)
	for _, damage := range []func(*appsv1.Deployment){
		func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(0)) },
		func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "other" },
		func(d *appsv1.Deployment) { d.Labels = nil },
	} {
		edit(t, name, deployments.Get, deployments.Update, damage)
		t.awaitDeployment(hasImage("builder"), func(collect *assert.CollectT, d *appsv1.Deployment) {
			assert.EqualValues(collect, 1, *d.Spec.Replicas)
			assert.Equal(collect, "buildermgr", d.Labels["owner"])
		})
	}
	require.NoError(t, deployments.Delete(t.Context(), name, metav1.DeleteOptions{}))
	t.awaitDeployment()

	services := cluster.Kube.CoreV1().Services(t.namespace.Name)
	edit(t, t.awaitServices(1)[0].Name, services.Get, services.Update, func(s *corev1.Service) { s.Labels = nil })
	require.NoError(t, services.Delete(t.Context(), t.awaitServices(1)[0].Name, metav1.DeleteOptions{}))
	t.awaitServices(1)
}

func orphans(t *tenant) {
	labels := map[string]string{"owner": "buildermgr", "envName": envName, "envResourceVersion": "42"}
	deployments := cluster.Kube.AppsV1().Deployments(t.namespace.Name)
	stock, err := deployments.Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: envName + "-42", Labels: labels},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "builder", Image: "stock"}}},
		}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.createEnvironment()
	assert.NotEqual(t, stock.Name, t.awaitDeployment(hasImage("builder")).Name)
	t.awaitServices(1)

	require.NoError(t, t.envs.Delete(t.Context(), envName, metav1.DeleteOptions{}))
	t.awaitServices(0)
	t.awaitNoDeployment()
}

func newAccount(t *tenant) {
	t.createEnvironment()
	const credentials = "fission.io/credentials"
	before := t.awaitDeployment().Spec.Template.Annotations[credentials]
	require.NoError(t, cluster.Kube.CoreV1().ServiceAccounts(t.namespace.Name).Delete(t.Context(), fv1.FissionBuilderSA, metav1.DeleteOptions{}))
	t.createSource("app", copySource)
	t.await("app", fv1.BuildStatusPending, "ServiceAccount fission-builder does not exist")
	t.createAccount()
	t.awaitDeployment(func(collect *assert.CollectT, d *appsv1.Deployment) {
		assert.NotEqual(collect, before, d.Spec.Template.Annotations[credentials])
	})
}

func longestName(t *tenant) {
	t.createEnvironment(func(env *fv1.Environment) { env.Name = strings.Repeat("3.13.", 50) + "env" })
	t.awaitDeployment()
	t.awaitServices(1)
}

func invalidBuilder(t *tenant) {
	t.createEnvironment(func(env *fv1.Environment) {
		env.Spec.Builder.Container = &corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: "absent", MountPath: "/cache"}}}
	})
	t.createSource("app", copySource)
	t.await("app", fv1.BuildStatusFailed, "NoBuilder", "absent")
	t.editEnvironment(func(env *fv1.Environment) { env.Spec.Builder.Container = nil })
	t.startPod()
	t.awaitBuilt("app", copySource)
}
