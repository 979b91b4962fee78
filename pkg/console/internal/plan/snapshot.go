package plan

import (
	"maps"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Snapshot is all that a plan depends on: one tenant's objects and limits, and the operator's settings.
type Snapshot struct {
	Tenant    tenants.Tenant
	Languages objects.Languages
	Limits    Limits

	// stored holds the objects by resource and name. Of Packages and route locks, only the metadata is read.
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

// Function returns nil if there is none of that name.
func (s *Snapshot) Function(name string) *fv1.Function {
	fn, _ := s.Get(Functions, name).(*fv1.Function)
	return fn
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
