package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// Earlier releases stored the same objects as this one, but without owners. The notes are as they wrote them.

func TestAnEarlierReleasesPartsGetOwnersAndKeepTheirSpecs(t *testing.T) {
	u := startReplica(t).user(t)
	u.expect(http.StatusCreated, "POST /functions", with(function("f"), u.chosenRoute()))
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	current, version := u.stored(t), u.version("f")
	u.disown()
	require.NotEqual(t, current, u.stored(t))

	u.setNote(`{"settings":"0123456789"}`)
	u.awaitStored(current...)
	assert.Equal(t, version, u.version("f"))
	for resource, name := range map[string]string{"packages": "f-pkg", "environments": "python-env"} {
		part, err := u.resource(resource).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.EqualValues(t, 1, part.GetGeneration(), "a new generation of the %s would rebuild it or roll its pods", resource)
	}
}

func TestAChangeThatAnEarlierReleaseLeftHalfDoneIsFinished(t *testing.T) {
	clock := newTimeline()
	u := startReplica(t, clock.use).user(t)
	u.halfRestore()
	before := u.stored(t)
	u.expect(http.StatusCreated, "POST /functions", with(function("f"), u.chosenRoute()))
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	u.disown()
	u.deleteFunctionObject("f")
	left := u.stored(t)

	spareUntil := clock.Now().Add(time.Minute).UTC().Format(time.RFC3339)
	u.setNote(`{"leftovers":[{"function":"f","package":"f-pkg","environment":"python-env"}],"spareUntil":"` + spareUntil + `","settings":"0123456789"}`)
	u.refused(http.StatusNotFound, "no function", "DELETE /functions/other", nil)
	assert.Equal(t, left, u.stored(t), "its Function may yet arrive")

	// A replica has died while it held the lock.
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, u.lock(c).Annotations[noteAnnotation], `"settings"`) })
	u.patchLock(fmt.Sprintf(`{"spec": {"holderIdentity": "dead", "acquireTime": %q}}`, clock.Now().UTC().Format(metav1.RFC3339Micro)))
	clock.runUntil(t, func(c *assert.CollectT) { u.assertIdle(c) })
	assert.Equal(t, before, u.stored(t))
}

func TestANoteThatNamesNoFunctionIsReadAndDeletesNothing(t *testing.T) {
	u := startReplica(t).user(t)
	u.halfRestore()
	before := u.stored(t)
	due := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	u.setNote(fmt.Sprintf(`{"due":%q,"untidy":true,"spareUntil":"2020-01-01T00:00:00Z","failures":1,"settings":"earlier"}`, due))

	u.refused(http.StatusNotFound, "no function", "DELETE /functions/missing", nil)
	assert.Equal(t, before, u.stored(t))
	assert.Contains(t, u.lock(t).Annotations[noteAnnotation], due)
}

func TestARestoreThatKubernetesWouldCollectIsRefused(t *testing.T) {
	u := startReplica(t).user(t)
	u.create("f")
	backup, err := u.resource("packages").Get(t.Context(), "f-pkg", metav1.GetOptions{})
	require.NoError(t, err)
	u.expect(http.StatusOK, "DELETE /functions/f", nil)

	backup.SetResourceVersion("")
	_, err = u.resource("packages").Create(t.Context(), backup, metav1.CreateOptions{})
	require.ErrorContains(t, err, "without metadata.ownerReferences")
	backup.SetOwnerReferences(nil)
	_, err = u.resource("packages").Create(t.Context(), backup, metav1.CreateOptions{})
	require.NoError(t, err)
	u.createWithKubectl("f", "f-pkg", "python-env")
	u.expect(http.StatusCreated, "POST /timetriggers", schedule("t", "f"))
	assert.Contains(t, u.stored(t), "packages/f-pkg of f", "the next change gives it its new owner")
}

func TestANamespaceThatIsHandedToTheConsoleLosesOnlyWhatItsUserDeletes(t *testing.T) {
	r := startReplica(t)
	u, rival := r.stranger(t), r.user(t)
	cluster.NamedNamespace(t, u.namespace)
	fission := cluster.Fission.CoreV1()
	_, err := fission.Environments(u.namespace).Create(t.Context(), &fv1.Environment{
		ObjectMeta: metav1.ObjectMeta{Name: "node"}, Spec: fv1.EnvironmentSpec{Version: 3, Runtime: fv1.Runtime{Image: "node"}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	// The last is as from a restore whose Function is yet to come.
	for name, labels := range map[string]map[string]string{"old-code": nil, "f-pkg": nil, "restored-pkg": {"managed-by": "fission-console"}} {
		_, err := fission.Packages(u.namespace).Create(t.Context(), &fv1.Package{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: fv1.PackageSpec{
			Environment: fv1.EnvironmentReference{Namespace: u.namespace, Name: "node"},
			Deployment:  fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte("code")},
		}}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	u.createWithKubectl("old", "old-code", "node")
	_, err = fission.HTTPTriggers(u.namespace).Create(t.Context(), &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: fv1.HTTPTriggerSpec{
		RelativeURL: "/" + u.namespace, Methods: []string{http.MethodGet},
		FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: "old"},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	u.provision()
	u.handToConsole()

	u.await(http.StatusOK, "GET /fn/"+u.namespace)
	u.awaitStored("functions/old runs old-code", "environments/node", "packages/f-pkg", "packages/old-code", "packages/restored-pkg", "httptriggers/old", "lock /chosen")
	rival.refused(http.StatusConflict, "taken", "POST /functions", with(function("f"), u.chosenRoute()))

	u.create("f")
	u.expect(http.StatusOK, "DELETE /functions/old", nil)
	u.expect(http.StatusOK, "DELETE /functions/f", nil)
	assert.Equal(t, []string{"environments/node", "packages/restored-pkg"}, u.stored(t))
}

func TestAFunctionFromBeforeReleasesStaysPrivateAndIsRelease1(t *testing.T) {
	u := startReplica(t).user(t)
	meta := func(name string, annotations object) object {
		return object{"name": name, "labels": object{"managed-by": "fission-console"}, "annotations": annotations}
	}
	environment := object{"namespace": u.namespace, "name": "python-env"}
	for kind, stored := range map[string]object{
		"Environment": {"metadata": meta("python-env", nil), "spec": object{"version": 3, "runtime": object{"image": "python"}}},
		"Package": {"metadata": meta("f-pkg", nil), "spec": object{
			"environment": environment, "deployment": object{"type": "literal", "literal": []byte(hello)},
		}},
		"HTTPTrigger": {"metadata": meta("f-route", object{"fission.io/visibility": "private"}), "spec": object{
			"relativeurl": u.prefix() + "/f", "methods": []string{"GET"}, "functionref": object{"type": "name", "name": "f"},
		}},
		"Function": {"metadata": meta("f", object{"fission-console/format": "2", "fission.io/newest-only": "true"}), "spec": object{
			"environment": environment, "functionTimeout": 60,
			"package":        object{"functionName": "main.main", "packageref": object{"namespace": u.namespace, "name": "f-pkg"}},
			"InvokeStrategy": object{"StrategyType": "execution", "ExecutionStrategy": object{"ExecutorType": "poolmgr", "SpecializationTimeout": 120}},
		}},
	} {
		content := with(stored, object{"apiVersion": "fission.io/v1", "kind": kind})
		_, err := u.resource(strings.ToLower(kind)+"s").Create(t.Context(), &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	version := u.version("f")
	isUntouched := func() {
		assert.Subset(t, u.read("f"), object{"access": "private", "release": 1.0, "code": hello, "url": u.callURL() + u.prefix() + "/f"})
		assert.Equal(t, "1 live 100", u.releases("f"))
		assert.Equal(t, answer{http.StatusOK, version}, u.do("GET /fn"+u.prefix()+"/f", nil))
		assert.Equal(t, version, u.version("f"))
	}
	isUntouched()

	u.setNote(`{"settings":"0123456789"}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, u.stored(c), "packages/f-pkg of f") })
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": hello})
	isUntouched()

	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "new"})
	u.expect(http.StatusOK, "POST /functions/f/rollback", nil)
	assert.Equal(t, "2 ready, 1 live 100", u.releases("f"))
	assert.Subset(t, u.read("f"), object{"access": "private", "code": hello})
}
