package plan

import (
	"iter"
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
)

// Snapshot is all that a plan depends on: one tenant's objects and limits, and the operator's settings.
type Snapshot struct {
	Tenant    tenants.Tenant
	Languages objects.Languages
	Limits    Limits

	// stored holds the objects by resource and name. Of Secrets only the metadata is read. So it is of Packages, but for
	// those that a Function runs and that are no releases yet.
	stored map[Resource]map[string]entry
	// groups holds the names of the objects that belong together, so that a plan finds those of one function without a
	// search through all the tenant's. See [groupOf].
	groups map[key]sets.Set[string]
}

type key struct {
	resource Resource
	name     string
}

// entry is an object with what is read from it only once.
type entry struct {
	object metav1.Object
	group  key
	// record is nil unless it is a Package that is a release.
	record *objects.Release
}

// groupOf groups releases and HTTPTriggers by their function, and Functions by their Package.
func groupOf(resource Resource, object metav1.Object) key {
	switch object := object.(type) {
	case *fv1.Function:
		return key{resource, objects.PackageOf(object)}
	case *fv1.HTTPTrigger:
		return key{resource, object.Spec.FunctionReference.Name}
	default:
		return key{resource, object.GetLabels()[objects.ReleaseOfLabel]}
	}
}

// Put adds an object, or replaces the one of its name. The object must not be changed afterwards.
func (s *Snapshot) Put(resource Resource, object metav1.Object) {
	e := entry{object: object, group: groupOf(resource, object)}
	if resource == Packages && e.group.name != "" {
		if record, ok := objects.ReleaseOf(object); ok {
			e.record = &record
		}
	}
	s.Remove(resource, object.GetName())
	s.add(e)
}

func (s *Snapshot) add(e entry) {
	if s.stored == nil {
		s.stored, s.groups = map[Resource]map[string]entry{}, map[key]sets.Set[string]{}
	}
	resource, name := e.group.resource, e.object.GetName()
	if s.stored[resource] == nil {
		s.stored[resource] = map[string]entry{}
	}
	if s.groups[e.group] == nil {
		s.groups[e.group] = sets.New[string]()
	}
	s.stored[resource][name] = e
	s.groups[e.group].Insert(name)
}

// Remove takes an object out.
func (s *Snapshot) Remove(resource Resource, name string) {
	delete(s.groups[s.stored[resource][name].group], name)
	delete(s.stored[resource], name)
}

// Get returns nil if there is no such object.
func (s *Snapshot) Get(resource Resource, name string) metav1.Object {
	return s.stored[resource][name].object
}

// Function returns nil if there is none of that name, or only a stand-in.
func (s *Snapshot) Function(name string) *fv1.Function {
	fn, exists := s.Get(Functions, name).(*fv1.Function)
	if !exists || objects.IsStandIn(fn) {
		return nil
	}
	return fn
}

// Functions leaves out the stand-ins.
func (s *Snapshot) Functions() []*fv1.Function {
	return slices.DeleteFunc(list[*fv1.Function](s, Functions), func(fn *fv1.Function) bool { return objects.IsStandIn(fn) })
}

// Trigger returns the function's HTTPTrigger, or nil. It is never a foreign one.
func (s *Snapshot) Trigger(function string) *fv1.HTTPTrigger {
	triggers := group[*fv1.HTTPTrigger](s, HTTPTriggers, function)
	return objects.TriggerOf(function, slices.DeleteFunc(triggers, func(trigger *fv1.HTTPTrigger) bool { return isForeign(s, trigger) }))
}

// History returns the function's releases.
func (s *Snapshot) History(function string) objects.History {
	fn := s.Function(function)
	var recorded objects.History
	for _, pkg := range group[metav1.Object](s, Packages, naming.LabelValue(function)) {
		if record := s.stored[Packages][pkg.GetName()].record; record != nil && belongsTo(pkg, fn) {
			recorded = append(recorded, *record)
		}
	}
	var running metav1.Object
	if fn != nil {
		running = s.Get(Packages, objects.PackageOf(fn))
	}
	return objects.HistoryOf(fn, recorded, running, s.Languages)
}

// running returns the function's current release as it really runs, or the zero value if there is no such function.
func (s *Snapshot) running(function string) objects.Release {
	fn := s.Function(function)
	if fn == nil {
		return objects.Release{}
	}
	return s.History(function).Running(fn, s.Languages)
}

// belongsTo takes a Package that is labelled as a release of the function, which is nil if there is none. It is false
// for one of a deleted function of the same name, which Kubernetes may collect at any moment.
func belongsTo(pkg metav1.Object, fn *fv1.Function) bool {
	return !slices.ContainsFunc(pkg.GetOwnerReferences(), isFunction) || fn != nil && (ownedBy(pkg, fn) || objects.PackageOf(fn) == pkg.GetName())
}

// Pending returns the releases of all functions that are under way, in order of function and number.
func (s *Snapshot) Pending() (pending objects.History) {
	functions := sets.New[string]()
	for _, release := range s.labelled(objects.Pending) {
		functions.Insert(release.Function)
	}
	for _, function := range sets.List(functions) {
		pending = append(pending, s.History(function).In(objects.Pending)...)
	}
	return pending
}

// labelled returns the releases whose Packages are labelled with the state, in order of those Packages' names.
func (s *Snapshot) labelled(state objects.State) (releases objects.History) {
	for _, e := range s.stored[Packages] {
		if e.record != nil && e.record.State == state {
			releases = append(releases, *e.record)
		}
	}
	slices.SortFunc(releases, func(a, b objects.Release) int { return strings.Compare(a.Package.GetName(), b.Package.GetName()) })
	return releases
}

// list returns the objects of a resource in order of name, so that the same snapshot always gives the same plan.
func list[T metav1.Object](s *Snapshot, resource Resource) []T {
	return named[T](s, resource, maps.Keys(s.stored[resource]))
}

// group is [list] for the objects to which [groupOf] gives that name.
func group[T metav1.Object](s *Snapshot, resource Resource, name string) []T {
	return named[T](s, resource, maps.Keys(s.groups[key{resource, name}]))
}

func named[T metav1.Object](s *Snapshot, resource Resource, names iter.Seq[string]) (found []T) {
	for _, name := range slices.Sorted(names) {
		if typed, ok := s.Get(resource, name).(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// runners returns the functions that have the Package as their code. Stand-ins are not among them.
func (s *Snapshot) runners(pkg string) []*fv1.Function {
	return slices.DeleteFunc(group[*fv1.Function](s, Functions, pkg), func(fn *fv1.Function) bool { return objects.IsStandIn(fn) })
}

// without returns the snapshot as it will be after the deletions.
func (s *Snapshot) without(deletions Plan) *Snapshot {
	after := &Snapshot{Tenant: s.Tenant, Languages: s.Languages, Limits: s.Limits}
	for _, entries := range s.stored {
		for _, e := range entries {
			after.add(e)
		}
	}
	for _, action := range deletions {
		after.Remove(action.Resource, action.Object.GetName())
	}
	return after
}
