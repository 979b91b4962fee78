package buildermgr_test

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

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
	at := func(url string) fv1.Archive {
		return fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: url + "/v1/archive?id=a"}
	}
	foreign := at("http://" + harness.FreeAddress(t))
	t.createPackage("source", fv1.PackageSpec{Source: foreign})
	t.await("source", fv1.BuildStatusFailed, "ForeignArchiveURL", "spec.source.url")
	t.createPackage("deployed", fv1.PackageSpec{Deployment: foreign})
	t.await("deployed", fv1.BuildStatusFailed, "ForeignArchiveURL", "spec.deployment.url")
	t.editSpec("deployed", func(spec *fv1.PackageSpec) { spec.Deployment = at(t.manager.storage.url) })
	t.await("deployed", fv1.BuildStatusNone)
}
