// Package rosters stores each tenant's [access.Roster], and keeps them all in memory.
//
// A roster is a ConfigMap in its tenant's namespace. So it needs no database, is backed up with the tenant, and ends
// with it. One watch brings those of all tenants, and checking a key costs the API server nothing.
package rosters

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

var errNotListed = problem.New(http.StatusServiceUnavailable, "this replica has yet to read who belongs to the tenants; try again")

// Cache is safe for concurrent use.
type Cache struct {
	client   typedcorev1.ConfigMapsGetter
	log      logr.Logger
	informer *informer.Informer[*corev1.ConfigMap]

	mu          sync.RWMutex
	byNamespace map[string]entry
	// byMember holds the namespaces of which a person is a member.
	byMember map[string]sets.Set[string]
}

type entry struct {
	object *corev1.ConfigMap
	// roster is empty if err is set.
	roster *access.Roster
	err    error
	// ahead says that it has been fetched, and that the watch has yet to bring this version.
	ahead bool
}

// NewCache returns one that must be run.
func NewCache(client typedcorev1.ConfigMapsGetter, log logr.Logger) *Cache {
	c := &Cache{client: client, log: log, byNamespace: map[string]entry{}, byMember: map[string]sets.Set[string]{}}
	c.informer = informer.New(informer.Kind[*corev1.ConfigMap]{
		Resource: "rosters", Client: informer.ClientFor(client.ConfigMaps), FieldSelector: "metadata.name=" + annotation.RosterName,
		Trim: func(object *corev1.ConfigMap) {
			// Anyone with a namespace of their own could store a megabyte under that name.
			if !tenants.HasConsoleName(object.Namespace) {
				object.Data, object.BinaryData, object.Labels, object.Annotations = nil, nil, nil, nil
			}
		},
	}, informer.Options[*corev1.ConfigMap]{Log: log, Handle: c.observe})
	return c
}

// Run follows the rosters until ctx ends.
func (c *Cache) Run(ctx context.Context) error {
	c.informer.Run(ctx)
	return nil
}

// HasSynced reports whether the rosters have been listed.
func (c *Cache) HasSynced() bool { return c.informer.HasSynced() }

// Of returns the namespace's roster, which must not be changed. It is nil if there is none, or no namespace.
func (c *Cache) Of(namespace *corev1.Namespace) (*access.Roster, error) {
	if !c.HasSynced() {
		return nil, errNotListed
	} else if namespace == nil {
		return nil, nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	e, exists := c.byNamespace[namespace.Name]
	// The two watches are not in step, so this one may still show the roster of an earlier namespace of that name.
	if !exists || e.object.CreationTimestamp.Before(&namespace.CreationTimestamp) {
		return nil, nil
	}
	return e.roster, e.err
}

// NamespacesOf returns those whose rosters list the member, in order.
func (c *Cache) NamespacesOf(member string) []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return sets.List(c.byMember[member])
}

func (c *Cache) observe(before, after *corev1.ConfigMap) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if after == nil {
		c.removeLocked(before.Namespace)
		return
	}
	held := c.byNamespace[after.Namespace]
	if tenants.HasConsoleName(after.Namespace) && (!held.ahead || !isOlder(after.ResourceVersion, held.object.ResourceVersion)) {
		c.putLocked(after, false)
	}
}

func (c *Cache) putLocked(object *corev1.ConfigMap, ahead bool) {
	c.removeLocked(object.Namespace)
	e := entry{object: object, ahead: ahead}
	if e.roster, e.err = decode(object); e.err != nil {
		e.roster = &access.Roster{}
	}
	c.byNamespace[object.Namespace] = e
	for _, member := range e.roster.Members {
		if c.byMember[member.ID] == nil {
			c.byMember[member.ID] = sets.New[string]()
		}
		c.byMember[member.ID].Insert(object.Namespace)
	}
}

func (c *Cache) removeLocked(namespace string) {
	e, exists := c.byNamespace[namespace]
	if !exists {
		return
	}
	delete(c.byNamespace, namespace)
	for _, member := range e.roster.Members {
		if c.byMember[member.ID].Delete(namespace).Len() == 0 {
			delete(c.byMember, member.ID)
		}
	}
}

// decode lets nobody in by a roster that it cannot read, not even the founder, who may have been removed.
func decode(object *corev1.ConfigMap) (*access.Roster, error) {
	roster, err := access.Decode(object.Data[annotation.RosterKey])
	if err != nil {
		return nil, &problem.Problem{
			Status: http.StatusServiceUnavailable, Message: "the tenant's list of members and keys cannot be read; ask the operator",
			Cause: fmt.Errorf("the ConfigMap %s/%s: %w", object.Namespace, object.Name, err),
		}
	}
	return roster, nil
}

func isOlder(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}
