package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

const pendingTime = CommitTimeout + maxWriteDelay

// world is a tenant in memory, on which plans are carried out.
type world struct {
	*Snapshot
	t   require.TestingT
	now time.Time
	// serial makes UIDs, versions and code unique.
	serial int
}

func newWorld(t require.TestingT) *world {
	memory := corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("128Mi")}}
	return &world{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Snapshot: &Snapshot{
		Tenant: tenants.Tenant{Name: "fission-0123456789abcdef", UID: "tenant"},
		Languages: objects.Languages{
			"python": {Image: "python", BuilderImage: "pip", Resources: memory}, "go": {Image: "go", BuilderImage: "builder"}, "php": {},
		},
		Limits: Limits{Profile: profile.Limits{Routes: 1000, Timers: 100}},
	}}
}

// apply does what the API server would.
func (w *world) apply(plan Plan) {
	for _, action := range withoutDryRuns(plan) {
		w.serial++
		stored := w.Get(action.Resource, action.Object.GetName())
		var object metav1.Object
		switch action.Verb {
		case Create:
			require.Nil(w.t, stored, "%s", action)
			object = copyOf(action.Object)
			object.SetUID(types.UID(fmt.Sprint("uid-", w.serial)))
			if action.CodeFrom != "" {
				object.(*fv1.Package).Spec = w.Get(Packages, action.CodeFrom).(*fv1.Package).Spec
			}
		case Update:
			object = copyOf(action.Object)
		case Patch:
			require.NotNil(w.t, stored, "%s", action)
			object = w.merged(stored, action.Patch)
		case Delete:
			w.Remove(action.Resource, action.Object.GetName())
			continue
		}
		if fn, changed := stored.(*fv1.Function); changed && !reflect.DeepEqual(fn.Spec, object.(*fv1.Function).Spec) {
			object.SetGeneration(fn.Generation + 1)
		}
		object.SetResourceVersion(fmt.Sprint(w.serial))
		w.Put(action.Resource, object)
	}
}

func copyOf(object metav1.Object) metav1.Object {
	return object.(runtime.Object).DeepCopyObject().(metav1.Object)
}

func (w *world) merged(object metav1.Object, patch fields) metav1.Object {
	original, err := json.Marshal(object)
	require.NoError(w.t, err)
	changes, err := json.Marshal(patch)
	require.NoError(w.t, err)
	content, err := jsonpatch.MergePatch(original, changes)
	require.NoError(w.t, err)
	patched := reflect.New(reflect.TypeOf(object).Elem()).Interface().(metav1.Object)
	require.NoError(w.t, json.Unmarshal(content, patched))
	require.Equal(w.t, object.GetUID(), patched.GetUID())
	return patched
}

// cleanUp returns the writes that it made, and requires that nothing is left to do.
func (w *world) cleanUp() (made []string) {
	for range MaxCleanupRounds {
		for _, plan := range Cleanup(w.Snapshot, w.now) {
			w.apply(plan)
			made = append(made, writes(plan)...)
		}
	}
	require.Empty(w.t, Cleanup(w.Snapshot, w.now))
	return made
}

func (w *world) must(plan Plan, err error) Plan {
	require.NoError(w.t, err)
	return plan
}

// pass lets time go by, and cleans up.
func (w *world) pass(d time.Duration) []string {
	w.now = w.now.Add(d)
	return w.cleanUp()
}

// option changes a request.
type option = func(*Deploy)

func code(text string) option {
	return func(d *Deploy) {
		d.Code = &objects.Code{Digest: objects.FileDigest([]byte(text))}
		d.Source = fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte(text)}
	}
}

func noCode(d *Deploy)       { d.Code, d.Source = nil, fv1.Archive{} }
func whole(d *Deploy)        { d.Edit = d.Whole() }
func public(d *Deploy)       { d.Public = new(true) }
func private(d *Deploy)      { d.Public = new(false) }
func withCORS(d *Deploy)     { d.CORS = &objects.CORS{Origins: []string{"*"}} }
func dependencies(d *Deploy) { d.Uninstalled = []string{"python"} }

func mode(m objects.Mode) option     { return func(d *Deploy) { d.Mode = m } }
func at(path route.Route) option     { return func(d *Deploy) { d.Route = &path } }
func methods(names ...string) option { return func(d *Deploy) { d.Methods = names } }
func language(name string) option    { return func(d *Deploy) { d.Language = name } }
func environment(name string) option { return func(d *Deploy) { d.Language, d.Environment = "", name } }
func timeout(seconds int) option     { return func(d *Deploy) { d.Timeout = seconds } }
func memory(size string) option      { return func(d *Deploy) { d.Memory = &size } }
func secrets(names ...string) option {
	return func(d *Deploy) { d.Secrets = append([]string{}, names...) }
}
func variable(name, v string) option  { return func(d *Deploy) { d.Env = map[string]string{name: v} } }
func ttl(length time.Duration) option { return func(d *Deploy) { d.TTL = length } }
func traffic(percent int) option      { return func(d *Deploy) { d.Traffic = &percent } }
func ifMatch(etag string) option      { return func(d *Deploy) { d.Match = []string{etag} } }

// request has new code, which is Python for a new function. Its Package's name ends in the release's number.
func (w *world) request(name string, options ...option) Deploy {
	history := w.History(name)
	d := Deploy{Function: name, Request: objects.Request{Mode: objects.CreateOrReplace}, Suffix: fmt.Sprint(history.NextNumber(w.Function(name)))}
	if w.Function(name) == nil {
		d.Language = "python"
	}
	code(fmt.Sprint("code ", w.serial))(&d)
	for _, apply := range options {
		apply(&d)
	}
	return d
}

func (w *world) planSubmit(name string, options ...option) (Plan, error) {
	submission, err := Submit(w.Snapshot, w.request(name, options...), w.now)
	return submission.Plan, err
}

func (w *world) submit(name string, options ...option) {
	w.apply(w.must(w.planSubmit(name, options...)))
}

func (w *world) next(name string) objects.Release {
	release, pending := Next(w.Snapshot, name)
	require.True(w.t, pending, "%s has no pending release", name)
	return release
}

func (w *world) start(name string) { w.apply(w.must(Start(w.Snapshot, w.next(name), w.now))) }

// begin takes a deploy as far as its proof.
func (w *world) begin(name string, options ...option) {
	w.submit(name, options...)
	w.start(name)
	w.cleanUp()
}

func (w *world) planCommit(name string) Plan { return w.must(Commit(w.Snapshot, w.next(name), w.now)) }

func (w *world) fail(name string) {
	w.apply(Plan{Fail(w.next(name), problem.New(422, "broken"), w.now)})
}

// finish takes the pending releases to their end, and waits until their stand-ins have gone.
func (w *world) finish(name string) {
	for range w.History(name).In(objects.Pending) {
		w.start(name)
		w.apply(w.planCommit(name))
	}
	w.cleanUp()
	w.pass(standInLinger)
}

func (w *world) deploy(name string, options ...option) {
	w.submit(name, options...)
	w.finish(name)
}

// planShift first prepares a release that needs a proof.
func (w *world) planShift(shift Shift) (Plan, error) {
	release, err := shift.Target(w.Snapshot)
	if err != nil {
		return nil, err
	}
	if shift.NeedsProof(w.Snapshot, release) {
		preparation, err := PrepareShift(w.Snapshot, release, w.now)
		if err != nil {
			return nil, err
		}
		w.apply(preparation)
		w.cleanUp()
	}
	return CommitShift(w.Snapshot, shift, release, w.now)
}

func (w *world) shift(name string, release, percent int) {
	w.apply(w.must(w.planShift(Shift{Function: name, Release: release, Percent: percent})))
	w.cleanUp()
}

func (w *world) planDelete(name string) Plan {
	return w.must(DeleteFunction(w.Snapshot, name, objects.Precondition{}))
}

func (w *world) putSecret(name, value string) { w.apply(w.must(PutSecret(w.Snapshot, name, value))) }

func uncommitted(plan Plan) Plan { return plan[:len(plan)-1] }

// kubectl edits an object, which is named as in "functions/f".
func kubectl[T metav1.Object](w *world, name string, edit func(T)) {
	resource, name, _ := strings.Cut(name, "/")
	object := copyOf(w.Get(Resource(resource), name))
	edit(object.(T))
	w.Put(Resource(resource), object)
}

func (w *world) givePackage(function, pkg string) {
	kubectl(w, "functions/"+function, func(fn *fv1.Function) { fn.Spec.Package.PackageRef.Name = pkg })
}

// splitRoute has f's trigger call another function too.
func (w *world) splitRoute(other string) {
	kubectl(w, "httptriggers/f-route", func(trigger *fv1.HTTPTrigger) {
		trigger.Spec.FunctionReference = fv1.FunctionReference{
			Type: fv1.FunctionReferenceTypeFunctionWeights, FunctionWeights: map[string]int{"f": 50, other: 50},
		}
	})
}

// collectGarbage deletes what has lost all its owners, whether or not it is in use, as Kubernetes does.
func (w *world) collectGarbage() {
	exists := func(owner metav1.OwnerReference) bool {
		stored := w.Get(Resource(strings.ToLower(owner.Kind)+"s"), owner.Name)
		return stored != nil && stored.GetUID() == owner.UID
	}
	for _, resource := range []Resource{HTTPTriggers, TimeTriggers, Packages, Environments, Functions} {
		for _, object := range list[metav1.Object](w.Snapshot, resource) {
			if owners := object.GetOwnerReferences(); len(owners) > 0 && !slices.ContainsFunc(owners, exists) {
				w.Remove(resource, object.GetName())
			}
		}
	}
}

func (w *world) schedule(name, function string) {
	w.apply(w.must(CreateSchedule(w.Snapshot, name, ScheduleEdit{Function: function, Cron: "@daily"}, w.now)))
}

// backUp returns what creates all the tenant's objects again, by resource, as a restore does: with new UIDs and no owners.
func (w *world) backUp() map[Resource]Plan {
	backup := map[Resource]Plan{}
	for _, resource := range []Resource{Functions, Environments, Packages, HTTPTriggers, TimeTriggers} {
		for _, object := range list[metav1.Object](w.Snapshot, resource) {
			object = copyOf(object)
			object.SetOwnerReferences(nil)
			backup[resource] = append(backup[resource], create(resource, object))
		}
	}
	return backup
}

// disown leaves all objects as a restore from backup brings them.
func (w *world) disown() {
	for resource, creations := range w.backUp() {
		for _, creation := range creations {
			w.Remove(resource, creation.Object.GetName())
		}
		w.apply(creations)
	}
}

// byOperator makes the objects look as if they had been made with kubectl.
func (w *world) byOperator(names ...string) {
	for _, name := range names {
		kubectl(w, name, func(object metav1.Object) {
			object.SetLabels(nil)
			object.SetAnnotations(nil)
			object.SetOwnerReferences(nil)
		})
	}
}

func (w *world) addPackage(name string) {
	w.apply(Plan{create(Packages, &fv1.Package{ObjectMeta: metav1.ObjectMeta{Name: name}})})
}

func (w *world) addEnvironment(name string) {
	w.apply(Plan{create(Environments, &fv1.Environment{ObjectMeta: metav1.ObjectMeta{Name: name}})})
}

func (w *world) limit(r Resource, count int64) {
	w.Limits.Quota = corev1.ResourceList{r.QuotaName(): *resource.NewQuantity(count, resource.DecimalSI)}
}

// nameOf leaves out the part of a stand-in's name that makes it unique.
func nameOf(resource Resource, object metav1.Object) string {
	switch name := object.GetName(); {
	case resource == RouteLocks:
		return "lock" + object.GetAnnotations()[objects.RouteAnnotation]
	case resource == Secrets:
		return "secrets/" + objects.SecretOf(object).Name
	case objects.IsStandIn(object):
		return "functions/" + name[:strings.LastIndex(name, "-")]
	default:
		return string(resource) + "/" + name
	}
}

func (w *world) names() (names []string) {
	for resource, entries := range w.stored {
		for _, e := range entries {
			names = append(names, nameOf(resource, e.object))
		}
	}
	slices.Sort(names)
	return names
}

// releases shows a function's history, as in "1 kept, 2 current 90%, 3 kept 10%".
func (w *world) releases(function string) string {
	var shown []string
	for _, release := range w.History(function) {
		text := fmt.Sprint(release.Number, " ", release.State)
		if share := w.Share(release); share != 0 && share != allCalls {
			text += fmt.Sprintf(" %d%%", share)
		}
		shown = append(shown, text)
	}
	return strings.Join(shown, ", ")
}

func (w *world) owners(resource Resource, name string) (names []string) {
	for _, owner := range w.Get(resource, name).GetOwnerReferences() {
		names = append(names, owner.Name)
	}
	return names
}

func withoutDryRuns(plan Plan) Plan {
	return slices.DeleteFunc(slices.Clone(plan), func(action Action) bool { return action.DryRun })
}

func writes(plan Plan) (lines []string) {
	for _, action := range withoutDryRuns(plan) {
		lines = append(lines, string(action.Verb)+" "+nameOf(action.Resource, action.Object))
	}
	return lines
}

// planCase wants either the writes, or a refusal that matches "<status> <message>".
type planCase struct {
	given   func(*world)
	options []option
	want    []string
	refusal string
}

func with(options ...option) []option { return options }

func runCases(t *testing.T, cases map[string]planCase, planner func(*world, ...option) (Plan, error)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if c.given != nil {
				c.given(w)
			}
			before := w.backUp()
			plan, err := planner(w, c.options...)
			assert.Equal(t, before, w.backUp(), "planning changes nothing")
			assert.Equal(t, c.want, writes(plan))
			assertRefusal(t, c.refusal, err)
		})
	}
}

// assertRefusal takes an empty pattern for no error.
func assertRefusal(t *testing.T, pattern string, err error) {
	t.Helper()
	if pattern == "" {
		assert.NoError(t, err)
	} else if assert.Error(t, err, pattern) {
		assert.Regexp(t, pattern, fmt.Sprint(problem.Of(err).Status, " ", err))
	}
}

func submitF(w *world, options ...option) (Plan, error) { return w.planSubmit("f", options...) }

func deployed(name string, options ...option) func(*world) {
	return func(w *world) { w.deploy(name, options...) }
}

func begun(name string, options ...option) func(*world) {
	return func(w *world) { w.begin(name, options...) }
}

func steps(all ...func(*world)) func(*world) {
	return func(w *world) {
		for _, step := range all {
			step(w)
		}
	}
}
