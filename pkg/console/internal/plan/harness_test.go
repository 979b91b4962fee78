package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
)

const pendingTime = CommitTimeout + maxWriteDelay

// world is a tenant in memory, on which plans are carried out.
type world struct {
	*Snapshot
	t    require.TestingT
	now  time.Time
	uids int
}

func newWorld(t require.TestingT) *world {
	return &world{t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Snapshot: &Snapshot{
		Tenant:    tenants.Tenant{Name: "fission-0123456789abcdef", UID: "tenant"},
		Languages: objects.Languages{"python": {Image: "python"}, "go": {Image: "go", BuilderImage: "builder"}, "php": {}},
		Limits:    Limits{Profile: profile.Limits{Routes: 100, Timers: 100}},
	}}
}

// apply does what the API server would.
func (w *world) apply(plan Plan) {
	for _, action := range plan {
		name := action.Object.GetName()
		stored := w.Get(action.Resource, name)
		switch action.Verb {
		case Create:
			require.Nil(w.t, stored, "%s", action)
			w.uids++
			action.Object.SetUID(types.UID(fmt.Sprint("uid-", w.uids)))
			w.Put(action.Resource, action.Object)
		case Update:
			w.Put(action.Resource, action.Object)
		case Patch:
			require.NotNil(w.t, stored, "%s", action)
			w.Put(action.Resource, w.merged(stored, action.Patch))
		case Delete:
			w.Remove(action.Resource, name)
		}
	}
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

func draft(name string, edits ...func(*objects.Draft)) objects.Draft {
	d := objects.Draft{Name: name, Language: "python", Source: objects.Source{Content: []byte("code")}}
	for _, edit := range edits {
		edit(&d)
	}
	return d
}

func route(path string) func(*objects.Draft) { return func(d *objects.Draft) { d.Route = path } }

func (w *world) planCreate(name string, edits ...func(*objects.Draft)) Plan {
	return w.must(CreateFunction(w.Snapshot, draft(name, edits...), w.now))
}

func (w *world) planDeploy(name, pkg string) Plan {
	return w.must(Deploy(w.Snapshot, name, pkg, objects.Source{Content: []byte("new")}, Settings{}, w.now))
}

func (w *world) create(name string, edits ...func(*objects.Draft)) {
	w.apply(w.planCreate(name, edits...))
	w.cleanUp()
}

func (w *world) schedule(name, function string) {
	w.apply(w.must(CreateSchedule(w.Snapshot, name, ScheduleEdit{Function: function, Cron: "@daily"}, w.now)))
}

// disown leaves all objects as an earlier release stored them, or as a restore from backup brings them.
func (w *world) disown() {
	for _, p := range w.parts() {
		p.SetOwnerReferences(nil)
	}
}

// byOperator makes the objects look as if they had been made with kubectl.
func (w *world) byOperator(names ...string) {
	for _, name := range names {
		resource, name, _ := strings.Cut(name, "/")
		object := w.Get(Resource(resource), name)
		object.SetLabels(nil)
		object.SetOwnerReferences(nil)
	}
}

func (w *world) addEnvironment(name string) {
	w.apply(Plan{create(Environments, &fv1.Environment{ObjectMeta: metav1.ObjectMeta{Name: name}})})
}

func (w *world) limit(r Resource, count int64) {
	w.Limits.Quota = corev1.ResourceList{r.QuotaName(): *resource.NewQuantity(count, resource.DecimalSI)}
}

func nameOf(resource Resource, object metav1.Object) string {
	if resource == RouteLocks {
		return "lock" + object.GetAnnotations()["fission-console/route"]
	}
	return string(resource) + "/" + object.GetName()
}

func (w *world) names() (names []string) {
	for key, object := range w.stored {
		names = append(names, nameOf(key.resource, object))
	}
	slices.Sort(names)
	return names
}

func (w *world) owners(resource Resource, name string) (names []string) {
	for _, owner := range w.Get(resource, name).GetOwnerReferences() {
		names = append(names, owner.Name)
	}
	return names
}

func writes(plan Plan) (lines []string) {
	for _, action := range plan {
		lines = append(lines, string(action.Verb)+" "+nameOf(action.Resource, action.Object))
	}
	return lines
}
