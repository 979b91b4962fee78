package plan

import (
	"fmt"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func TestStart(t *testing.T) {
	submitted := func(options ...option) func(*world) { return func(w *world) { w.submit("f", options...) } }
	withFirstEnvironment := []string{"patch packages/f-pkg", "create environments/python-env", "create functions/f-r1"}
	runCases(t, map[string]planCase{
		"the first of its language": {given: submitted(), want: withFirstEnvironment},
		"the second":                {given: steps(deployed("g"), submitted()), want: []string{"patch packages/f-pkg", "create functions/f-r1"}},
		"it has started":            {given: begun("f")},
		"its stand-in is missing": {
			given: steps(submitted(), func(w *world) { w.apply(uncommitted(w.must(Start(w.Snapshot, w.next("f"), w.now)))) }),
			want:  []string{"create functions/f-r1"},
		},
		"the function's Environment is missing": {
			given: steps(deployed("f"), func(w *world) { w.Remove(Environments, "python-env") }, submitted()),
			want:  []string{"patch packages/f-pkg-2", "create environments/python-env", "create functions/f-r2"},
		},
		"its builder is missing": {
			given: steps(deployed("g"), submitted(dependencies), func(w *world) { w.Remove(Environments, "python-build") }),
			want:  []string{"patch packages/f-pkg", "create environments/python-build", "create functions/f-r1"},
		},
		"the Environment that both builds and runs it is": {
			given: steps(submitted(language("go")), func(w *world) { w.Remove(Environments, "go-env") }),
			want:  []string{"patch packages/f-pkg", "create environments/go-env", "create functions/f-r1"},
		},

		"the deploy that was to create the function has failed": {
			given: steps(begun("f"), submitted(mode(objects.UpdateOnly)), func(w *world) { w.fail("f") }), refusal: "404",
		},
		"the deploy before it has made its ETag stale": {
			given: steps(deployed("f"), begun("f"), func(w *world) {
				w.submit("f", ifMatch(objects.FunctionETag(w.Function("f"))))
				w.apply(w.planCommit("f"))
			}),
			refusal: "412",
		},
		"the code that it has copied was replaced with kubectl": {
			given: steps(deployed("f"), submitted(noCode, timeout(5)), func(w *world) {
				w.addPackage("own")
				w.givePackage("f", "own")
			}),
			refusal: "409 the function was changed",
		},
	}, func(w *world, _ ...option) (Plan, error) { return Start(w.Snapshot, w.next("f"), w.now) })
}

func TestCommit(t *testing.T) {
	oneWrite := []string{"patch functions/f"}
	editTimeout := func(w *world) { kubectl(w, "functions/f", func(fn *fv1.Function) { fn.Spec.FunctionTimeout = 7 }) }
	runCases(t, map[string]planCase{
		"a first release":  {given: begun("f", at("/shop")), want: []string{"create httptriggers/f-route", "create functions/f"}},
		"a later one":      {given: steps(deployed("f"), begun("f")), want: oneWrite},
		"one with a share": {given: steps(deployed("f"), begun("f", traffic(10))), want: oneWrite},
		"it replaces an operator's Package": {
			given: steps(deployed("f"), func(w *world) { w.byOperator("packages/f-pkg") }, begun("f")),
			want:  []string{"patch packages/f-pkg", "patch functions/f"},
		},
		"it would undo an edit with kubectl": {given: steps(deployed("f"), begun("f"), editTimeout), refusal: "409 the function was changed"},
		"it names what that edit changed":    {given: steps(deployed("f"), begun("f", timeout(5)), editTimeout), want: oneWrite},
		"someone has taken the name with kubectl": {
			given:   steps(begun("f", mode(objects.CreateOnly)), func(w *world) { w.apply(Plan{create(Functions, objects.NewFunction("", "f"))}) }),
			refusal: "409 the name",
		},
	}, func(w *world, _ ...option) (Plan, error) { return Commit(w.Snapshot, w.next("f"), w.now) })
}

func TestANewFunctionsObjectsHoldWhatWasAskedFor(t *testing.T) {
	w := newWorld(t)
	w.deploy("built", language("go"), code("code"))
	w.begin("script", code("code"), ttl(1500*time.Millisecond))
	w.now = w.now.Add(time.Minute)
	standIn := w.StandInOf(w.next("script"))
	w.apply(w.planCommit("script"))

	fn := w.Function("script")
	assert.Equal(t, w.now.Add(2*time.Second), objects.Expiry(fn), "from the commit, and rounded up")
	assert.Zero(t, objects.Expiry(w.Function("built")))
	assert.Equal(t, standIn.Spec, fn.Spec, "it runs what was proved")
	assert.EqualValues(t, standIn.UID, fn.Annotations[wellknown.TakeOverAnnotation])
	assert.Equal(t, "main.main", fn.Spec.Package.FunctionName)
	assert.Equal(t, "/0123456789ab/script", w.Trigger("script").Spec.RelativeURL)
	assert.Equal(t, "code", string(w.Get(Packages, "script-pkg").(*fv1.Package).Spec.Deployment.Literal))
	assert.Equal(t, "code", string(w.Get(Packages, "built-pkg").(*fv1.Package).Spec.Source.Literal))
}

func TestAChangeOfAFunctionSetsOnlyWhatIsGiven(t *testing.T) {
	w := newWorld(t)
	w.deploy("f", variable("A", "1"), func(d *Deploy) { d.Code.ArchiveName = "first.zip" })
	kubectl(w, "functions/f", func(fn *fv1.Function) { fn.Spec.Concurrency = 3 })
	shown := func() string {
		fn := w.Function("f")
		return fmt.Sprintf("%s %d %q %s", fn.Spec.Package.FunctionName, fn.Spec.FunctionTimeout, fn.Annotations[objects.ArchiveAnnotation], fn.Annotations[wellknown.EnvAnnotation])
	}
	w.deploy("f", noCode, timeout(5))
	assert.Equal(t, `main.main 5 "first.zip" {"A":"1"}`, shown())
	w.deploy("f", func(d *Deploy) { d.Entrypoint = new("app.run") })
	assert.Equal(t, `app.run 5 "" {"A":"1"}`, shown())
	w.deploy("f", noCode, whole)
	assert.Equal(t, `main.main 60 "" `, shown())
	assert.Equal(t, 3, w.Function("f").Spec.Concurrency, "an operator's setting")
}

func TestAQueuedDeployBuildsOnThoseBeforeItThatSucceeded(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.begin("f", timeout(5), public)
	w.submit("f", variable("A", "1"), at("/shop"))
	w.submit("f")
	w.fail("f")
	w.finish("f")

	assert.Equal(t, "1 kept, 2 failed, 3 kept, 4 current", w.releases("f"))
	assert.Equal(t, 60, w.running("f").Timeout)
	assert.Equal(t, map[string]string{"A": "1"}, w.running("f").Env)
	assert.Equal(t, objects.Exposure{Route: "/shop", Methods: []string{"GET"}}, objects.ExposureOf(w.Trigger("f")))
}

func TestAFailedReleaseLeavesOnlyItsRecord(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	fn, trigger, names := w.Function("f"), w.Trigger("f"), w.names()
	w.begin("f", dependencies, memory("256Mi"), at("/shop"), ttl(time.Minute))
	w.fail("f")
	w.cleanUp()

	assert.Same(t, fn, w.Function("f"))
	assert.Same(t, trigger, w.Trigger("f"))
	assert.Equal(t, append(names, "packages/f-pkg-2"), w.names())
	assert.Equal(t, &objects.Failure{Status: 422, Message: "broken", At: w.now}, w.History("f")[1].Failure)
}

func TestTheETagChangesWithAllThatAUserCanChange(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	seen := sets.New(objects.FunctionETag(w.Function("f")))
	for i, options := range [][]option{{}, {noCode, variable("A", "1")}, {noCode, public}, {noCode, private}, {noCode, ttl(time.Hour)}, {traffic(10)}} {
		w.deploy("f", options...)
		assert.Len(t, seen.Insert(objects.FunctionETag(w.Function("f"))), i+2)
	}
}

// Kubernetes may collect the Package at any moment, so no Function may come to run it.
func TestTheReleasesOfADeletedFunctionAreNotThoseOfTheNextOne(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.begin("f")
	w.Remove(Functions, "f")
	assert.Empty(t, w.Pending())

	w.apply(Plan{create(Functions, objects.NewFunction("", "f"))})
	assert.Empty(t, w.History("f"))
	assert.Subset(t, w.cleanUp(), []string{"delete packages/f-pkg", "delete packages/f-pkg-2", "delete functions/f-r2"})
}

func TestAnOperatorsPackageIsTheReleaseBeforeTheDeployThatReplacesIt(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.addPackage("own")
	w.givePackage("f", "own")
	w.begin("f")
	assert.Equal(t, "1 kept, 2 current, 3 pending", w.releases("f"))
	assert.Empty(t, w.Get(Packages, "own").GetLabels())
	w.finish("f")
	w.shift("f", 0, 100)
	assert.Equal(t, "own", objects.PackageOf(w.Function("f")))
}

func TestAnOperatorsPackageThatWasSharedAtADeployIsNeverDeletedForIt(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("g")
	w.byOperator("packages/f-pkg")
	w.givePackage("g", "f-pkg")
	w.deploy("f")
	w.givePackage("g", "g-pkg")
	w.apply(w.planDelete("f"))
	w.cleanUp()
	assert.Contains(t, w.names(), "packages/f-pkg")
}

func TestAReleaseThatAnotherFunctionRunsStaysItsOwnFunctions(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("f")
	w.deploy("g")
	w.givePackage("g", "f-pkg")
	w.cleanUp()
	assert.Equal(t, "1 kept, 2 current", w.releases("f"))
	_, err := DeleteRelease(w.Snapshot, "f", 1)
	assertRefusal(t, "409", err)
	w.deploy("g")
	assert.Equal(t, "1 kept, 2 current", w.releases("f"))
}
