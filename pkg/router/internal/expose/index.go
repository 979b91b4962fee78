package expose

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// ownerIndex finds cached objects by their trigger. It leaves out those that are being deleted.
type ownerIndex struct {
	mu sync.Mutex
	// objects is keyed by the trigger's namespace, and then by its name. It has no empty entry.
	objects map[string]map[string][]*unstructured.Unstructured
}

func newOwnerIndex() *ownerIndex {
	return &ownerIndex{objects: map[string]map[string][]*unstructured.Unstructured{}}
}

func (i *ownerIndex) update(before, after *unstructured.Unstructured) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if before != nil {
		i.removeLocked(before)
	}
	if after == nil || after.GetDeletionTimestamp() != nil {
		return
	}
	trigger := owner(after)
	if i.objects[trigger.Namespace] == nil {
		i.objects[trigger.Namespace] = map[string][]*unstructured.Unstructured{}
	}
	byName := i.objects[trigger.Namespace]
	byName[trigger.Name] = append(byName[trigger.Name], after)
}

func (i *ownerIndex) removeLocked(object *unstructured.Unstructured) {
	trigger := owner(object)
	byName := i.objects[trigger.Namespace]
	others := slices.DeleteFunc(byName[trigger.Name], func(other *unstructured.Unstructured) bool { return other.GetName() == object.GetName() })
	if len(others) > 0 {
		byName[trigger.Name] = others
		return
	}
	delete(byName, trigger.Name)
	if len(byName) == 0 {
		delete(i.objects, trigger.Namespace)
	}
}

func (i *ownerIndex) namespaces() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Collect(maps.Keys(i.objects))
}

func (i *ownerIndex) triggersIn(namespace string) []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Collect(maps.Keys(i.objects[namespace]))
}

func (i *ownerIndex) objectsOf(trigger types.NamespacedName) []*unstructured.Unstructured {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.objects[trigger.Namespace][trigger.Name])
}
