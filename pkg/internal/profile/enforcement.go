package profile

import (
	"context"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// ProbeConfigMap is in the install namespace. The executor keeps the network probe's result there.
	ProbeConfigMap = "fission-network-probe"
	// EnforcementKey holds the [Enforcement] in it.
	EnforcementKey = "networkPolicies"
)

// Enforcement is what the last conclusive network probe found out about the cluster's NetworkPolicies.
type Enforcement string

const (
	// EnforcementUnknown holds until a probe is conclusive.
	EnforcementUnknown Enforcement = "Unknown"
	// Enforced policies blocked the probe's connection.
	Enforced Enforcement = "Enforced"
	// NotEnforced policies let it through.
	NotEnforced Enforcement = "NotEnforced"
)

// EnforcementIn reads the probe's ConfigMap.
func EnforcementIn(configMap *corev1.ConfigMap) Enforcement {
	if found := Enforcement(configMap.Data[EnforcementKey]); found == Enforced || found == NotEnforced {
		return found
	}
	return EnforcementUnknown
}

// Enforcement returns the result that is in force.
func (s *Store) Enforcement() Enforcement {
	if s == nil || s.enforcement.Load() == nil {
		return EnforcementUnknown
	}
	return *s.enforcement.Load()
}

// UseEnforcement puts a result in force.
func (s *Store) UseEnforcement(found Enforcement) { s.enforcement.Store(&found) }

// Exposed reports whether a labelled tenant's profile asks for an isolation that it provably does not get. A pod that
// cannot authenticate its callers must not start there. A static namespace is the operator's own, and never exposed.
// Subscribers of the executor and buildermgr get a resync when the answer may have changed.
func (s *Store) Exposed(tenant *tenancy.Tenant) bool { return s.exposes(s.Of(tenant), tenant.Static()) }

func (s *Store) exposes(profile *Profile, static bool) bool {
	return s.Enforcement() == NotEnforced && profile.Network == Isolated && !static
}

// ExposureNote is the note for the conditions of a tenant that is [Store.Exposed], and empty for any other.
func (s *Store) ExposureNote(namespace *corev1.Namespace, static bool) string {
	found, _ := s.FindByNamespace(namespace)
	if !s.exposes(found, static) {
		return ""
	}
	return "the cluster does not enforce NetworkPolicies, so only images that authenticate their callers start here, as Fission MT's " +
		"runtimes do. To run others, install a CNI that enforces them, or set network: open in the tenant's profile"
}

// ProbeKind is the one ConfigMap of the network probe.
func ProbeKind(kube kubernetes.Interface) tenancy.Kind[*corev1.ConfigMap] {
	return tenancy.Kind[*corev1.ConfigMap]{
		Resource:      "configmaps",
		Client:        tenancy.ClientFor(kube.CoreV1().ConfigMaps),
		FieldSelector: "metadata.name=" + ProbeConfigMap,
	}
}

// FollowEnforcement keeps the store in step with the probe's ConfigMap until ctx ends. It calls listed once the result
// is known to be current, and changed after each change of it. While the ConfigMap is missing, the last result holds.
func (s *Store) FollowEnforcement(ctx context.Context, kube kubernetes.Interface, namespace string, log logr.Logger, listed, changed func()) {
	informer.Follow(ctx, ProbeKind(kube), namespace, log.WithValues("configMap", ProbeConfigMap), func(_, after *corev1.ConfigMap) {
		if after != nil && EnforcementIn(after) != s.Enforcement() {
			s.UseEnforcement(EnforcementIn(after))
			changed()
		}
	}, listed)
}
