package profile

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// configMapName is in the install namespace, and holds the profiles under configMapKey.
	configMapName = "fission-profiles"
	configMapKey  = "profiles.yaml"
)

// Book holds the profiles that are in force. The zero Book, and a nil one, has only the built-in default.
type Book struct {
	set atomic.Pointer[Set]
}

var builtIn = sync.OnceValue(func() Set {
	// An empty text is always valid.
	set, _ := Parse("")
	return set
})

// Use puts the profiles in force.
func (b *Book) Use(set Set) { b.set.Store(&set) }

// Find returns the tenant's profile. If its Namespace names an unknown one, it returns a stand-in and an error.
func (b *Book) Find(tenant *tenancy.Tenant) (*Profile, error) {
	return b.FindByNamespace(tenant.Namespace())
}

// FindByNamespace is [Book.Find] for a role that runs no manager.
func (b *Book) FindByNamespace(namespace *corev1.Namespace) (*Profile, error) {
	set := builtIn()
	if b != nil && b.set.Load() != nil {
		set = *b.set.Load()
	}
	name := cmp.Or(namespace.Annotations[Annotation], DefaultName)
	if found := set[name]; found != nil {
		return found, nil
	}
	standIn := *set[DefaultName]
	standIn.Unknown = true
	return &standIn, fmt.Errorf("the annotation %s names the profile %q, which tenancy.profiles lacks", Annotation, name)
}

// Of is [Book.Find] for those who leave it to the executor to report an unknown profile. It is cheap enough
// for each request. A subscriber that keeps the result gets a resync when it may have changed.
func (b *Book) Of(tenant *tenancy.Tenant) *Profile {
	found, _ := b.Find(tenant)
	return found
}

// Follow keeps the book in step with the ConfigMap until ctx ends, and calls changed after each reading. With
// no ConfigMap the last profiles stay in force, and at start-up the built-in default does. One that is broken is
// no reading: the last profiles stay in force, and at start-up there are none to serve tenants by.
func (b *Book) Follow(ctx context.Context, kube kubernetes.Interface, namespace string, log logr.Logger, changed func()) {
	kind := tenancy.Kind[*corev1.ConfigMap]{
		Resource:      "configmaps",
		Client:        tenancy.ClientFor(kube.CoreV1().ConfigMaps),
		FieldSelector: "metadata.name=" + configMapName,
	}
	var exists bool
	tenancy.Follow(ctx, kind, namespace, log, func(_, after *corev1.ConfigMap) {
		if exists = after != nil; !exists {
			// Only a process that is held up by a broken one has anything to learn from this.
			changed()
			return
		}
		set, err := Parse(after.Data[configMapKey])
		if err != nil {
			log.Error(err, "cannot read the profiles", "configMap", configMapName)
			return
		}
		b.Use(set)
		changed()
	}, func() {
		if !exists {
			changed()
		}
	})
}
