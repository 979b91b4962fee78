package buildermgr_test

import (
	"io"
	"log"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fission-mt/fission-mt/pkg/buildermgr"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestRestartEndsBuildsAndRepeatsNone(t *testing.T) {
	m := newManager(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	// What stock Fission left behind.
	tn.createPackage("built", fv1.PackageSpec{Source: literal(copySource), Deployment: literal("by stock")})
	tn.setStatus("built", fv1.BuildStatusSucceeded)
	tn.createSource("failed", copySource)
	tn.setStatus("failed", fv1.BuildStatusFailed)

	stop := m.start(t)
	pod := tn.startPod()
	adopted := tn.await("built", fv1.BuildStatusSucceeded)
	assert.Equal(t, literal("by stock"), adopted.Spec.Deployment)
	tn.await("failed", fv1.BuildStatusFailed)
	tn.createSource("edited", copySource)
	tn.awaitBuilt("edited", copySource)
	slow, finish := tn.slowSource()
	tn.createSource("under-way", slow)
	tn.awaitCount(&pod.builds, 2)
	deployment := tn.awaitDeployment()

	stop()
	finish()
	tn.setSource("edited", copySource+" # while down")
	m.start(t)
	tn.awaitBuilt("under-way", slow)
	tn.awaitBuilt("edited", copySource+" # while down")
	assert.EqualValues(t, 4, pod.builds.Load())
	assert.Equal(t, adopted.ResourceVersion, tn.await("built", fv1.BuildStatusSucceeded).ResourceVersion)
	assert.Equal(t, deployment.ResourceVersion, tn.awaitDeployment().ResourceVersion)
}

func TestUnlabellingEndsBuildsUntilTheLabelIsBack(t *testing.T) {
	m := newManager(t)
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	pod := tn.startPod()
	slow, finish := tn.slowSource()
	tn.createSource("app", slow)
	tn.awaitCount(&pod.builds, 1)

	cluster.Unlabel(t, tn.namespace.Name)
	tn.awaitCount(&pod.abandoned, 1)
	finish()
	cluster.Label(t, tn.namespace.Name)
	tn.awaitBuilt("app", slow)
	cluster.AwaitCondition(t, tn.namespace.Name, "fission.io/buildermgr", corev1.ConditionTrue)
}

func TestTimeoutNamesTheLimit(t *testing.T) {
	m := newManager(t)
	m.config.BuildTimeout = 300 * time.Millisecond
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	tn.startPod()
	slow, _ := tn.slowSource()
	tn.createSource("app", slow)
	tn.await("app", fv1.BuildStatusFailed, "300ms", "BUILDERMGR_BUILD_TIMEOUT")
}

func TestBuildsArePublishedAsImages(t *testing.T) {
	images := harness.Serve(t, "127.0.0.1", 0, registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	host := strings.TrimPrefix(images.URL, "http://")
	m := newManager(t)
	m.config.RegistryEnabled, m.config.RegistryFallback = true, true
	m.config.RegistryPrefix, m.config.RegistryInsecureHosts, m.config.RegistryPullSecret = host+"/packages/", []string{host}, "pull"
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment(zipsResults)
	tn.startPod()

	const tree = `mkdir "$DEPLOY_PKG"; cp "$SRC_PKG" "$DEPLOY_PKG/main"`
	tn.createSource("app", tree)
	pkg := tn.await("app", fv1.BuildStatusSucceeded)
	require.NotNil(t, pkg.Spec.Deployment.OCI, pkg.Status.Conditions)
	assert.Contains(t, pkg.Spec.Deployment.OCI.Image, host+"/packages/"+tn.namespace.Name+"/app")
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "pull"}}, pkg.Spec.Deployment.OCI.ImagePullSecrets)
	assert.True(t, meta.IsStatusConditionTrue(pkg.Status.Conditions, fv1.PackageConditionOCIPublished))

	tn.buildFrom("", "first", true)
	assert.Equal(t, "first\n", tn.buildFrom("first", "second", false), "an image serves as a cache")

	// A lone file cannot be published.
	tn.setSource("app", copySource)
	pkg = tn.await("app", fv1.BuildStatusSucceeded)
	assert.Nil(t, pkg.Spec.Deployment.OCI)
	assert.True(t, meta.IsStatusConditionFalse(pkg.Status.Conditions, fv1.PackageConditionOCIPublished))

	edit(tn, "app", tn.packages.Get, tn.packages.Update, func(pkg *fv1.Package) {
		pkg.Annotations, pkg.Spec.Source = map[string]string{"fission.io/package-delivery": "tarball"}, literal(tree)
	})
	pkg = tn.await("app", fv1.BuildStatusSucceeded)
	assert.NotEmpty(t, pkg.Spec.Deployment.URL)
	assert.Nil(t, meta.FindStatusCondition(pkg.Status.Conditions, fv1.PackageConditionOCIPublished))
}

func TestBadSettingsAreNamed(t *testing.T) {
	err := buildermgr.Run(t.Context(), cluster.Replica(t, "buildermgr").Config, buildermgr.Config{
		RegistryEnabled: true, RetryPeriod: -1, UnusedPackageGrace: -1,
		NPMRegistry: "https://me:hunter2@npm.test", PipRegistry: "https://pypi.test/?token=hunter2", GoRegistry: "me:hunter2@go.test",
	})
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
	for _, name := range []string{
		"--storageSvcUrl", "BUILDERMGR_PACKAGE_CONCURRENCY", "BUILDERMGR_BUILD_TIMEOUT", "PACKAGE_REGISTRY_REPOSITORY_PREFIX",
		"BUILDERMGR_RETRY_PERIOD", "BUILDERMGR_UNUSED_PACKAGE_GRACE",
		"BUILDERMGR_NPM_REGISTRY must have no credentials", "BUILDERMGR_PIP_REGISTRY must have no credentials", "BUILDERMGR_GO_REGISTRY must be one",
	} {
		require.ErrorContains(t, err, name)
	}
}
