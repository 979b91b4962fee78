package buildermgr_test

import (
	"fmt"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBuilds(t *testing.T) {
	runAll(t, map[string]func(*tenant){
		"a pod that keeps dying fails the build":  podDiesEachTime,
		"a dead source is named":                  deadSource,
		"a pod that dies is replaced":             podDies,
		"packages that need no build":             noBuild,
		"each change is built once":               eachChangeOnce,
		"a failure is final until asked again":    failureIsFinal,
		"rapid updates converge on the last":      rapidUpdates,
		"a supplied deployment ends the build":    suppliedDeployment,
		"everything comes late":                   everythingLate,
		"a busy tenant holds up only its builds":  busyTenant,
		"another namespace's environment":         foreignEnvironment,
		"a long and hostile log is made harmless": hostileLog,
		"the log grows while a build runs":        growingLog,
		"an earlier result is given if it fits":   earlierResult,
	})
}

func noBuild(t *tenant) {
	t.createPackage("code", fv1.PackageSpec{Deployment: literal("one")})
	t.await("code", fv1.BuildStatusNone)
	t.editSpec("code", func(spec *fv1.PackageSpec) { spec.Deployment = literal("two") })
	assert.EqualValues(t, 2, t.await("code", fv1.BuildStatusNone).Generation)
	// The CLI does this for `fn update --env`, with source or without.
	t.setStatus("code", fv1.BuildStatusPending)
	t.await("code", fv1.BuildStatusNone)

	t.createPackage("empty", fv1.PackageSpec{})
	t.await("empty", fv1.BuildStatusFailed, "neither a source nor a deployment")
	t.editSpec("empty", func(spec *fv1.PackageSpec) { spec.Deployment = literal("one") })
	assert.Empty(t, t.await("empty", fv1.BuildStatusNone).Status.BuildLog)

	assert.Empty(t, t.manager.Requests.Matching("/namespaces/"+t.namespace.Name+"/deployments"), "watched with no environment")
}

func eachChangeOnce(t *tenant) {
	t.createEnvironment()
	pod := t.startPod()
	name := strings.Repeat("long.", 50) + "pkg"
	first := "echo compiling; " + copySource
	t.createSource(name, first)
	built := t.awaitBuilt(name, first)
	assert.Equal(t, "compiling\n", built.Status.BuildLog)
	assert.NotEmpty(t, built.Spec.Deployment.Checksum.Sum)
	assert.Empty(t, built.Annotations, "spec apply would take an annotation for a change")

	// kubectl changes the source alone.
	t.setSource(name, copySource)
	t.awaitBuilt(name, copySource)
	// spec apply erases the deployment.
	t.editSpec(name, func(spec *fv1.PackageSpec) { spec.Deployment = fv1.Archive{} })
	t.awaitBuilt(name, copySource)
	assert.EqualValues(t, 3, pod.builds.Load())

	// The CLI changes the source, and then asks for a build.
	slow, finish := t.slowSource()
	t.setSource(name, slow)
	t.awaitCount(&pod.builds, 4)
	t.setStatus(name, fv1.BuildStatusPending)
	t.await(name, fv1.BuildStatusRunning)
	finish()
	t.awaitBuilt(name, slow)
	assert.EqualValues(t, 4, pod.builds.Load())

	t.editSpec(name, func(spec *fv1.PackageSpec) { spec.BuildCommand = "false" })
	t.await(name, fv1.BuildStatusFailed)
}

func failureIsFinal(t *tenant) {
	t.createEnvironment()
	pod := t.startPod()
	t.createSource("broken", "echo no such module; exit 1")
	assert.Contains(t, t.await("broken", fv1.BuildStatusFailed, "the build command failed").Status.BuildLog, "no such module")
	t.createSource("sound", copySource)
	t.awaitBuilt("sound", copySource)
	assert.EqualValues(t, 2, pod.builds.Load())

	t.setStatus("broken", fv1.BuildStatusPending)
	t.await("broken", fv1.BuildStatusFailed)
	assert.EqualValues(t, 3, pod.builds.Load())
	t.setSource("broken", copySource)
	t.awaitBuilt("broken", copySource)
}

func rapidUpdates(t *tenant) {
	t.createEnvironment()
	pod := t.startPod()
	slow, _ := t.slowSource()
	t.createSource("app", slow)
	t.awaitCount(&pod.builds, 1)
	t.setSource("app", copySource)
	t.awaitCount(&pod.abandoned, 1)

	var last string
	for i := range 10 {
		last = fmt.Sprintf("%s # %d", copySource, i)
		t.setSource("app", last)
	}
	t.awaitBuilt("app", last)
}

func suppliedDeployment(t *tenant) {
	t.createEnvironment()
	pod := t.startPod()
	slow, _ := t.slowSource()
	t.createSource("app", slow)
	t.awaitCount(&pod.builds, 1)
	t.editSpec("app", func(spec *fv1.PackageSpec) { spec.Deployment = literal("made by hand") })
	assert.Equal(t, literal("made by hand"), t.await("app", fv1.BuildStatusNone).Spec.Deployment)
	t.awaitCount(&pod.abandoned, 1)
}

func everythingLate(t *tenant) {
	t.createSource("app", copySource)
	t.await("app", fv1.BuildStatusPending, "EnvironmentNotFound", envName)
	t.createEnvironment(func(env *fv1.Environment) { env.Spec.Builder.Image = "" })
	assert.Contains(t, t.await("app", fv1.BuildStatusFailed, "has no builder image").Status.BuildLog, "has no builder image")
	t.editEnvironment(func(env *fv1.Environment) { env.Spec.Builder.Image = "mistyped" })
	t.await("app", fv1.BuildStatusPending, "it is starting")

	pod := t.createPod()
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "builder", Image: "mistyped", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}},
	}}
	_, err := cluster.Kube.CoreV1().Pods(pod.Namespace).UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	require.NoError(t, err)
	t.await("app", fv1.BuildStatusPending, `cannot pull the image "mistyped"`)

	t.editEnvironment(func(env *fv1.Environment) { env.Spec.Builder.Image = "builder" })
	t.awaitDeployment(hasImage("builder"))
	outdated := t.run(pod)
	t.startPod()
	t.awaitBuilt("app", copySource)
	assert.Zero(t, outdated.builds.Load())
}

func podDies(t *tenant) {
	t.createEnvironment()
	pod := t.startPod()
	slow, finish := t.slowSource()
	t.createSource("app", slow)
	t.awaitCount(&pod.builds, 1)
	// Its connection stays open, as when a node is lost.
	require.NoError(t, cluster.Kube.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	t.await("app", fv1.BuildStatusPending)
	finish()
	t.startPod()
	t.awaitBuilt("app", slow)
}

func podDiesEachTime(t *tenant) {
	t.createEnvironment()
	t.startPod().builder.Close()
	t.createSource("app", copySource)
	t.await("app", fv1.BuildStatusFailed, "interrupted 4 times", "connection refused")
}

func busyTenant(t *tenant) {
	t.createEnvironment()
	pod := t.startPod()
	slow, finish := t.slowSource()
	t.createSource("first", slow)
	t.createSource("second", slow)
	t.awaitCount(&pod.builds, 2)
	t.createSource("third", copySource)
	t.await("third", fv1.BuildStatusPending, "at most 2 at once")

	t.createPackage("code", fv1.PackageSpec{Deployment: literal("ready")})
	t.await("code", fv1.BuildStatusNone)
	other := t.manager.tenant(t.T)
	other.createEnvironment()
	other.startPod()
	other.createSource("app", copySource)
	other.awaitBuilt("app", copySource)

	assert.EqualValues(t, 2, pod.builds.Load())
	finish()
	t.awaitBuilt("third", copySource)
}

func foreignEnvironment(t *tenant) {
	t.createEnvironment()
	pod := t.startPod()
	t.createPackage("app", fv1.PackageSpec{Source: literal(copySource), Environment: fv1.EnvironmentReference{Namespace: "other", Name: envName}})
	t.await("app", fv1.BuildStatusFailed, "CrossNamespaceReference", `"other"`)
	assert.Zero(t, pod.builds.Load())
	t.editSpec("app", func(spec *fv1.PackageSpec) { spec.Environment.Namespace = "" })
	t.awaitBuilt("app", copySource)
}

func hostileLog(t *tenant) {
	t.createEnvironment()
	t.startPod()
	script := `printf '%50000s\n' $(seq 30); printf '\033[31mthe\a end\033[0m\n'; ` + copySource
	t.createSource("app", script)
	log := t.awaitBuilt("app", script).Status.BuildLog
	assert.Less(t, len(log), 65<<10)
	assert.Equal(t, " 30\nthe end\n", log[len(log)-12:])
}
