package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// configMapName is in the install namespace, and holds the profiles under configMapKey.
	configMapName = "fission-profiles"
	configMapKey  = "profiles.yaml"
)

var errNoDefault = errors.New(`the key ` + configMapKey + ` lacks the profile "default"`)

// Store holds the profiles that are in force. The zero Book, and a nil one, has only the built-in default.
type Store struct {
	edition atomic.Pointer[edition]
	// last holds the *Profile that each live *tenancy.Tenant last had.
	last sync.Map
}

// edition is one reading of the profiles. Its set is empty if the process started without any.
type edition struct {
	set     Set
	standIn *Profile
}

var builtIn = sync.OnceValue(func() *edition {
	// An empty text is always valid.
	set, _ := Parse("")
	return &edition{set, set.standIn()}
})

// Use puts the profiles in force.
func (b *Store) Use(set Set) { b.edition.Store(&edition{set, set.standIn()}) }

// Find returns the tenant's profile. If there is none of that name, it returns an error and a stand-in, which has the
// tenant's last limits, or the strictest if it never had any in this process.
func (b *Store) Find(tenant *tenancy.Tenant) (*Profile, error) {
	found, err := b.FindByNamespace(tenant.Namespace())
	if b == nil {
		return found, err
	}
	stored, _ := b.last.Load(tenant)
	last, known := stored.(*Profile)
	switch {
	case err != nil && known:
		found = new(*last)
		found.Unknown = true
	case err == nil && found != last:
		b.last.Store(tenant, found)
		if !known {
			context.AfterFunc(tenant.Context(), func() { b.last.Delete(tenant) })
		}
	}
	return found, err
}

// FindByNamespace is [Store.Find] for a role that runs no manager. Its stand-in is always the strictest.
func (b *Store) FindByNamespace(namespace *corev1.Namespace) (*Profile, error) {
	current := builtIn()
	if b != nil {
		current = cmp.Or(b.edition.Load(), current)
	}
	name := cmp.Or(namespace.Annotations[Annotation], DefaultName)
	switch found := current.set[name]; {
	case found != nil:
		return found, nil
	case len(current.set) == 0:
		return current.standIn, fmt.Errorf("the ConfigMap %s of the install namespace is missing, or %w", configMapName, errNoDefault)
	default:
		return current.standIn, fmt.Errorf("the annotation %s names the profile %q, which tenancy.profiles lacks", Annotation, name)
	}
}

// Of is [Store.Find] for those who leave it to the executor to report an unknown profile. It is cheap enough
// for each request. A subscriber that keeps the result gets a resync when it may have changed.
func (b *Store) Of(tenant *tenancy.Tenant) *Profile {
	found, _ := b.Find(tenant)
	return found
}

// Follow keeps the book in step with the ConfigMap until ctx ends, and calls changed after each reading.
//
// While the ConfigMap is missing, emptied or broken, the last profiles stay in force. A process that starts has none.
// If the ConfigMap is missing or emptied, every tenant then gets the stand-in. If it is broken, changed is not
// called, so that a rollout with bad values stops, and leaves the replicas that have the last profiles at work.
func (b *Store) Follow(ctx context.Context, kube kubernetes.Interface, namespace string, log logr.Logger, changed func()) {
	kind := tenancy.Kind[*corev1.ConfigMap]{
		Resource:      "configmaps",
		Client:        tenancy.ClientFor(kube.CoreV1().ConfigMaps),
		FieldSelector: "metadata.name=" + configMapName,
	}
	log = log.WithValues("configMap", configMapName)
	absent := func(cause error) {
		log.Error(cause, "cannot read the profiles")
		b.edition.CompareAndSwap(nil, &edition{standIn: Set{}.standIn()})
		changed()
	}
	errMissing := errors.New("the ConfigMap is missing")
	var exists bool
	informer.Follow(ctx, kind, namespace, log, func(_, after *corev1.ConfigMap) {
		exists = after != nil
		if !exists {
			absent(errMissing)
			return
		}
		switch set, err := parseWhole(after.Data[configMapKey]); {
		case errors.Is(err, errNoDefault):
			absent(err)
		case err != nil:
			log.Error(err, "cannot read the profiles")
		default:
			b.Use(set)
			changed()
		}
	}, func() {
		if !exists {
			absent(errMissing)
		}
	})
}

// parseWhole is [Parse] for a text that must define the default profile itself. The built-in one has no quota, and
// would lift those of all tenants if it took the place of one that was lost.
func parseWhole(text string) (Set, error) {
	set, err := Parse(text)
	if err != nil {
		return nil, err
	}
	var written map[string]any
	if err := yaml.Unmarshal([]byte(text), &written); err != nil {
		return nil, err
	}
	if _, defined := written[DefaultName]; !defined {
		return nil, errNoDefault
	}
	return set, nil
}
