package plan

import (
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Snapshot is all that a plan depends on: one tenant's objects and limits, and the operator's settings.
type Snapshot struct {
	Tenant    tenants.Tenant
	Languages objects.Languages
	Limits    Limits

	// stored holds the objects by resource and name. Of Secrets only the metadata is read. So it is of Packages, but for
	// those that a Function runs and that are no releases yet.
	stored map[key]metav1.Object
}

type key struct {
	resource Resource
	name     string
}

// Put adds an object, or replaces the one of its name.
func (s *Snapshot) Put(resource Resource, object metav1.Object) {
	if s.stored == nil {
		s.stored = map[key]metav1.Object{}
	}
	s.stored[key{resource, object.GetName()}] = object
}

// Remove takes an object out.
func (s *Snapshot) Remove(resource Resource, name string) { delete(s.stored, key{resource, name}) }

// Get returns nil if there is no such object.
func (s *Snapshot) Get(resource Resource, name string) metav1.Object {
	return s.stored[key{resource, name}]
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

// Trigger returns the function's HTTPTrigger, or nil.
func (s *Snapshot) Trigger(function string) *fv1.HTTPTrigger {
	return objects.TriggerOf(function, list[*fv1.HTTPTrigger](s, HTTPTriggers))
}

// History returns the function's releases.
func (s *Snapshot) History(function string) objects.History {
	return objects.HistoryOf(function, s.Function(function), list[metav1.Object](s, Packages), s.Languages)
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

// labelled returns the releases whose Packages are labelled with the state.
func (s *Snapshot) labelled(state objects.State) (releases objects.History) {
	for _, pkg := range list[metav1.Object](s, Packages) {
		if pkg.GetLabels()[objects.StateLabel] != string(state) {
			continue
		}
		if release, ok := objects.ReleaseOf(pkg); ok {
			releases = append(releases, release)
		}
	}
	return releases
}

// list returns the objects of a resource in order of name, so that the same snapshot always gives the same plan.
func list[T metav1.Object](s *Snapshot, resource Resource) []T {
	var found []T
	for key, object := range s.stored {
		if typed, ok := object.(T); ok && key.resource == resource {
			found = append(found, typed)
		}
	}
	slices.SortFunc(found, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return found
}

// without returns the snapshot as it will be after the deletions.
func (s *Snapshot) without(deletions Plan) *Snapshot {
	after := *s
	after.stored = maps.Clone(s.stored)
	for _, action := range deletions {
		after.Remove(action.Resource, action.Object.GetName())
	}
	return &after
}
