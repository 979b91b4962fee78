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

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// configMapName is in the install namespace, and holds the profiles under configMapKey.
	configMapName = "fission-profiles"
	configMapKey  = "profiles.yaml"
)

var errNoDefault = errors.New(`the key ` + configMapKey + ` lacks the profile "default"`)

// Store holds the profiles that are in force. The zero Store, and a nil one, has only the built-in default.
type Store struct {
	snapshot atomic.Pointer[snapshot]
	// last holds the *Profile that each live *tenancy.Tenant last had.
	last sync.Map
	// enforcement is nil until the network probe's result has been read.
	enforcement atomic.Pointer[Enforcement]
}

// snapshot is one reading of the profiles. Its set is empty if the process started without any.
type snapshot struct {
	set      Set
	fallback *Profile
}

var builtIn = sync.OnceValue(func() *snapshot {
	// An empty text is always valid.
	set, _ := Parse("")
	return &snapshot{set, set.fallback()}
})

// Use puts the profiles in force.
func (s *Store) Use(set Set) { s.snapshot.Store(&snapshot{set, set.fallback()}) }

// Find returns the tenant's profile. If there is none of that name, it returns an error and a fallback, which has the
// tenant's last limits, or the strictest if it never had any in this process.
func (s *Store) Find(tenant *tenancy.Tenant) (*Profile, error) {
	found, err := s.FindByNamespace(tenant.Namespace())
	if s == nil {
		return found, err
	}
	stored, _ := s.last.Load(tenant)
	last, known := stored.(*Profile)
	switch {
	case err != nil && known:
		found = new(*last)
		found.Unknown = true
	case err == nil && found != last:
		s.last.Store(tenant, found)
		if !known {
			context.AfterFunc(tenant.Context(), func() { s.last.Delete(tenant) })
		}
	}
	return found, err
}

// FindByNamespace is [Store.Find] for a role that runs no manager. Its fallback is always the strictest.
func (s *Store) FindByNamespace(namespace *corev1.Namespace) (*Profile, error) {
	current := builtIn()
	if s != nil {
		current = cmp.Or(s.snapshot.Load(), current)
	}
	name := cmp.Or(namespace.Annotations[annotation.Profile], DefaultName)
	switch found := current.set[name]; {
	case found != nil:
		return found, nil
	case len(current.set) == 0:
		return current.fallback, fmt.Errorf("the ConfigMap %s of the install namespace is missing, or %w", configMapName, errNoDefault)
	default:
		return current.fallback, fmt.Errorf("the annotation %s names the profile %q, which tenancy.profiles lacks", annotation.Profile, name)
	}
}

// Of is [Store.Find] for callers that leave it to the executor to report an unknown profile. It is cheap enough for
// each request. A subscriber that holds on to the result gets a resync when it may have changed.
func (s *Store) Of(tenant *tenancy.Tenant) *Profile {
	found, _ := s.Find(tenant)
	return found
}

// Follow keeps the store in step with the ConfigMap until ctx ends, and calls changed after each reading.
//
// While the ConfigMap is missing, emptied or broken, the last profiles stay in force. A process that starts has none.
// If the ConfigMap is missing or emptied, every tenant then gets the fallback. If it is broken, changed is not
// called, so that a rollout with bad values stops, and leaves the replicas that have the last profiles at work.
func (s *Store) Follow(ctx context.Context, kube kubernetes.Interface, namespace string, log logr.Logger, changed func()) {
	kind := tenancy.Kind[*corev1.ConfigMap]{
		Resource:      "configmaps",
		Client:        tenancy.ClientFor(kube.CoreV1().ConfigMaps),
		FieldSelector: "metadata.name=" + configMapName,
	}
	log = log.WithValues("configMap", configMapName)
	absent := func(cause error) {
		log.Error(cause, "cannot read the profiles")
		s.snapshot.CompareAndSwap(nil, &snapshot{fallback: Set{}.fallback()})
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
		switch set, err := parseWithDefault(after.Data[configMapKey]); {
		case errors.Is(err, errNoDefault):
			absent(err)
		case err != nil:
			log.Error(err, "cannot read the profiles")
		default:
			s.Use(set)
			changed()
		}
	}, func() {
		if !exists {
			absent(errMissing)
		}
	})
}

// parseWithDefault is [Parse] for a text that must define the default profile itself. The built-in one has no quota, and
// would lift those of all tenants if it took the place of one that was lost.
func parseWithDefault(text string) (Set, error) {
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
