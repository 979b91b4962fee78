package buildermgr_test

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestBuildersGetTheOperatorsRegistriesUnlessTheyNameTheirOwn(t *testing.T) {
	m := newManager(t)
	m.config.NPMRegistry, m.config.PipRegistry, m.config.GoRegistry = "https://npm.test/", "http://pypi.test:81/simple", "https://go.test"
	m.start(t)
	tn := m.tenant(t)
	awaitVariables := func(want map[string]string) {
		tn.awaitDeployment(func(collect *assert.CollectT, deployment *appsv1.Deployment) {
			got := map[string]string{}
			for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
				if variable.Value != "" {
					got[variable.Name] = variable.Value
				}
			}
			assert.Equal(collect, want, got)
		})
	}
	tn.createEnvironment()
	awaitVariables(map[string]string{
		"NPM_CONFIG_REGISTRY": "https://npm.test/", "PIP_INDEX_URL": "http://pypi.test:81/simple", "PIP_TRUSTED_HOST": "pypi.test:81", "GOPROXY": "https://go.test",
	})

	tn.editEnvironment(func(env *fv1.Environment) {
		env.Spec.Builder.Container = &corev1.Container{Env: []corev1.EnvVar{{Name: "npm_config_registry", Value: "mine"}}}
		env.Spec.Builder.PodSpec = &corev1.PodSpec{Containers: []corev1.Container{{Name: "builder", Env: []corev1.EnvVar{{Name: "PIP_INDEX_URL", Value: "mine"}}}}}
	})
	awaitVariables(map[string]string{"npm_config_registry": "mine", "PIP_INDEX_URL": "mine", "GOPROXY": "https://go.test"})
}

// buildFrom builds a Package that names an earlier one, and returns the name of the Package whose result the build was given.
// Its own result can be reused if record is set.
func (t *tenant) buildFrom(earlier, name string, record bool) (given string) {
	t.Helper()
	script := `cat "$SRC_PKG.cache/name" 2>/dev/null; mkdir "$DEPLOY_PKG"; cd "$DEPLOY_PKG"; printf ` + name + ` >name`
	if record {
		script += "; touch .fission-dependencies.json"
	}
	_, err := t.packages.Create(t.Context(), &fv1.Package{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"fission.io/build-cache": earlier}},
		Spec:       fv1.PackageSpec{Environment: fv1.EnvironmentReference{Namespace: t.namespace.Name, Name: envName}, Source: literal(script)},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return t.await(name, fv1.BuildStatusSucceeded).Status.BuildLog
}

func zipsResults(env *fv1.Environment) { env.Spec.KeepArchive = false }

func earlierResult(t *tenant) {
	t.createEnvironment(zipsResults)
	pod := t.startPod()
	assert.Empty(t, t.buildFrom("missing", "first", true))

	t.deletePod(pod)
	t.startPod()
	assert.Equal(t, "first\n", t.buildFrom("first", "in-another-pod", false))
	assert.Empty(t, t.buildFrom("in-another-pod", "after-no-record", true))

	t.editSpec("after-no-record", func(spec *fv1.PackageSpec) {
		spec.Deployment = t.await("first", fv1.BuildStatusSucceeded).Spec.Deployment
	})
	t.await("after-no-record", fv1.BuildStatusNone)
	assert.Empty(t, t.buildFrom("after-no-record", "after-a-supplied-one", true))

	t.manager.storage.lose(t, t.await("first", fv1.BuildStatusSucceeded).Spec.Deployment.URL)
	assert.Empty(t, t.buildFrom("first", "after-a-lost-one", true))

	t.editEnvironment(func(env *fv1.Environment) { env.Spec.Builder.Image = "newer" })
	t.awaitDeployment(hasImage("newer"))
	pod = t.startPod()
	assert.Empty(t, t.buildFrom("after-a-lost-one", "by-another-image", true))

	t.deletePod(pod)
	pulled := t.createPod()
	pulled, err := cluster.Kube.CoreV1().Pods(t.namespace.Name).Patch(t.Context(), pulled.Name, types.StrategicMergePatchType,
		[]byte(`{"spec": {"containers": [{"name": "builder", "image": "newer@sha256:moved"}]}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	t.run(pulled)
	assert.Empty(t, t.buildFrom("by-another-image", "after-the-tag-moved", true))
}
