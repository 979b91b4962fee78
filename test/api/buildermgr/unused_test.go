package buildermgr_test

import (
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const shortGrace = 200 * time.Millisecond

func generatedName(stem string) string { return stem + "-" + string(uuid.NewUUID()) }

func (t *tenant) createCode(object metav1.ObjectMeta) string {
	_, err := t.packages.Create(t.Context(), &fv1.Package{ObjectMeta: object, Spec: fv1.PackageSpec{
		Environment: fv1.EnvironmentReference{Namespace: t.namespace.Name, Name: envName}, Deployment: literal("code"),
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	return object.Name
}

func (t *tenant) createFunction(name, pkg string) string {
	_, err := cluster.Fission.CoreV1().Functions(t.namespace.Name).Create(t.Context(), &fv1.Function{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: fv1.FunctionSpec{
			Environment: fv1.EnvironmentReference{Namespace: t.namespace.Name, Name: envName},
			Package:     fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Namespace: t.namespace.Name, Name: pkg}},
			InvokeStrategy: fv1.InvokeStrategy{
				StrategyType: fv1.StrategyTypeExecution, ExecutionStrategy: fv1.ExecutionStrategy{ExecutorType: fv1.ExecutorTypePoolmgr},
			},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return pkg
}

// fnCreate does what `fission fn create --code` does, and returns the Package's name.
func (t *tenant) fnCreate(name string) string {
	return t.createFunction(name, t.createCode(metav1.ObjectMeta{Name: generatedName(name[:min(len(name), 26)])}))
}

func (t *tenant) fnDelete(names ...string) {
	for _, name := range names {
		require.NoError(t, cluster.Fission.CoreV1().Functions(t.namespace.Name).Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
}

func isMarked(pkg *fv1.Package) bool {
	return meta.IsStatusConditionTrue(pkg.Status.Conditions, "GeneratedForFunction")
}

func (t *tenant) awaitMarked(name string) (pkg *fv1.Package) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		var err error
		pkg, err = t.packages.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(collect, err)
		assert.True(collect, isMarked(pkg))
	})
	return pkg
}

func (t *tenant) awaitPackages(want ...string) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		list, err := t.packages.List(t.Context(), metav1.ListOptions{})
		require.NoError(collect, err)
		var names []string
		for _, pkg := range list.Items {
			names = append(names, pkg.Name)
		}
		assert.ElementsMatch(collect, want, names)
	})
}

func TestOnlyGeneratedPackagesFollowTheirFunctions(t *testing.T) {
	m := newManager(t)
	m.config.UnusedPackageGrace = shortGrace
	stop := m.start(t)
	tn := m.tenant(t)
	remaining := []string{tn.createFunction("named", tn.createCode(metav1.ObjectMeta{Name: "named-pkg"}))}
	tn.await("named-pkg", fv1.BuildStatusNone)
	assert.Empty(t, m.Requests.Matching("/namespaces/"+tn.namespace.Name+"/functions"), "watched with no generated package")

	remaining = append(remaining,
		tn.createCode(metav1.ObjectMeta{Name: generatedName("never-used")}),
		tn.createFunction("lookalike", tn.createCode(metav1.ObjectMeta{Name: generatedName("release")})),
		tn.createFunction("spec", tn.createCode(metav1.ObjectMeta{Name: generatedName("spec"), Annotations: map[string]string{"fission-uid": "1"}})),
		tn.createFunction("labelled", tn.createCode(metav1.ObjectMeta{Name: generatedName("labelled"), Labels: map[string]string{"keep": ""}})),
	)
	long := strings.Repeat("long", 10)
	shared := tn.createFunction("borrower", tn.fnCreate("lender"))
	for _, name := range []string{shared, tn.fnCreate("hello"), tn.fnCreate(long)} {
		assert.EqualValues(t, 1, tn.awaitMarked(name).Generation)
	}
	tn.fnDelete("named", "lookalike", "spec", "labelled", "lender", "hello", long)
	tn.awaitPackages(append(remaining, shared)...)

	stop()
	tn.fnDelete("borrower")
	m.start(t)
	tn.awaitPackages(remaining...)
}

func TestMarkingStartsNoBuild(t *testing.T) {
	m := newManager(t)
	m.config.UnusedPackageGrace = shortGrace
	m.start(t)
	tn := m.tenant(t)
	tn.createEnvironment()
	pod, name := tn.startPod(), generatedName("app")
	tn.createSource(name, copySource)
	built := tn.awaitBuilt(name, copySource)
	tn.createFunction("app", name)
	marked := tn.awaitMarked(name)
	meta.RemoveStatusCondition(&marked.Status.Conditions, "GeneratedForFunction")
	assert.Equal(t, built.Status, marked.Status)

	tn.setSource(name, copySource+" # updated")
	assert.True(t, isMarked(tn.awaitBuilt(name, copySource+" # updated")))
	assert.EqualValues(t, 2, pod.builds.Load())
}

func TestANewFunctionsPackageIsLeftAloneAndAnUnusedOneGetsItsGrace(t *testing.T) {
	m := newManager(t)
	m.config.UnusedPackageGrace = time.Hour
	m.start(t)
	tn := m.tenant(t)
	fresh := tn.await(tn.fnCreate("fresh"), fv1.BuildStatusNone)
	var left []string
	// Each of these marks shows that the Functions before it were seen.
	for _, name := range []string{"first", "second"} {
		pkg := tn.fnCreate(name)
		harness.Eventually(t, func(collect *assert.CollectT) {
			tn.fnDelete(name)
			current, err := tn.packages.Get(t.Context(), pkg, metav1.GetOptions{})
			tn.createFunction(name, pkg)
			require.NoError(collect, err)
			assert.True(collect, isMarked(current))
		})
		tn.fnDelete(name)
		left = append(left, pkg)
	}
	tn.awaitPackages(append(left, fresh.Name)...)
	_, err := tn.packages.Update(t.Context(), fresh, metav1.UpdateOptions{})
	require.NoError(t, err, "fn update would have met a conflict")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAPackageThatIsWantedAtTheLastMomentStays(t *testing.T) {
	m := newManager(t)
	m.config.UnusedPackageGrace = shortGrace
	tn := m.tenant(t)
	var beforeList, beforeDelete atomic.Pointer[func()]
	m.Config.Kube.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			var interfere *func()
			switch {
			case !strings.Contains(r.URL.Path, "/"+tn.namespace.Name+"/"):
			case r.Method == http.MethodDelete:
				interfere = beforeDelete.Swap(nil)
			case path.Base(r.URL.Path) == "functions" && !r.URL.Query().Has("watch"):
				interfere = beforeList.Swap(nil)
			}
			if interfere != nil {
				(*interfere)()
			}
			return next.RoundTrip(r)
		})
	})
	m.start(t)
	reused, labelled, last := tn.fnCreate("reused"), tn.fnCreate("labelled"), tn.fnCreate("last")
	for _, name := range []string{reused, labelled, last} {
		tn.awaitMarked(name)
	}
	deleteWith := func(function string, hook *atomic.Pointer[func()], interfere func()) {
		hook.Store(&interfere)
		tn.fnDelete(function)
		harness.Eventually(t, func(collect *assert.CollectT) { assert.Nil(collect, hook.Load()) })
	}
	deleteWith("reused", &beforeList, func() { tn.createFunction("successor", reused) })
	deleteWith("labelled", &beforeDelete, func() {
		edit(tn, labelled, tn.packages.Get, tn.packages.Update, func(pkg *fv1.Package) { pkg.Labels = map[string]string{"keep": ""} })
	})
	tn.fnDelete("last")
	tn.awaitPackages(reused, labelled)
}
