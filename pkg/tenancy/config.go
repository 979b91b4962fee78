package tenancy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/internal/backoff"
)

// ManagedLabel makes a namespace a tenant when its value is "true".
const ManagedLabel = "fission.io/managed"

const (
	callTimeout    = 30 * time.Second
	resyncInterval = 60 * time.Second
	// attemptsBeforeReady take about five seconds of back-off.
	attemptsBeforeReady = 11
)

var retryBackoff = backoff.Exponential{Initial: 5 * time.Millisecond, Max: 30 * time.Second}

// RemovalStrategy says what becomes of a namespace that stops being a tenant.
type RemovalStrategy string

const (
	// DispatchRemove stops serving, and has each subscriber delete what it made.
	DispatchRemove RemovalStrategy = "dispatch-remove"
	// TrackOnly stops serving, and deletes nothing.
	TrackOnly RemovalStrategy = "track-only"
)

// WatchScope says how a tenant's objects reach its subscribers, who cannot tell the difference.
type WatchScope string

const (
	// NamespaceScope watches each kind once in each tenant, and needs no right outside the tenants.
	NamespaceScope WatchScope = "namespace"
	// ClusterScope watches each kind once in all namespaces, and hands each tenant its share.
	ClusterScope WatchScope = "cluster"
)

// Config says which namespaces are tenants.
type Config struct {
	// InstallNamespace holds the control plane. The label has no effect on it.
	InstallNamespace string
	// StaticNamespaces are tenants whenever they exist, labelled or not.
	StaticNamespaces []string
	// RemovalStrategy defaults to [DispatchRemove].
	RemovalStrategy RemovalStrategy
	// WatchScope defaults to [NamespaceScope].
	WatchScope WatchScope
	// CacheLimit, if set, says how many bytes of a labelled tenant's objects one watch may hold, once they are trimmed.
	// Beyond that the part fails. It is called for each change, and must not wait.
	CacheLimit func(*Tenant) int
}

// Validate names each setting that is wrong.
func (c Config) Validate() error {
	var errs []error
	switch c.RemovalStrategy {
	case "", DispatchRemove, TrackOnly:
	default:
		errs = append(errs, fmt.Errorf("removal strategy %q is neither %q nor %q", c.RemovalStrategy, DispatchRemove, TrackOnly))
	}
	switch c.WatchScope {
	case "", NamespaceScope, ClusterScope:
	default:
		errs = append(errs, fmt.Errorf("watch scope %q is neither %q nor %q", c.WatchScope, NamespaceScope, ClusterScope))
	}
	for _, name := range c.StaticNamespaces {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			errs = append(errs, fmt.Errorf("static namespace %q: %s", name, strings.Join(problems, "; ")))
		}
	}
	return errors.Join(errs...)
}

// Wants reports whether the namespace should be a tenant.
func (c Config) Wants(namespace *corev1.Namespace) bool {
	switch name := namespace.Name; {
	case namespace.DeletionTimestamp != nil:
		return false
	case slices.Contains(c.StaticNamespaces, name):
		return true
	case name == c.InstallNamespace, strings.HasPrefix(name, "kube-"):
		return false
	default:
		return namespace.Labels[ManagedLabel] == "true"
	}
}
