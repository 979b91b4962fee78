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
	// ProbeConfigMap is in the install namespace. The executor keeps the network probe's [Enforcement] there, under
	// EnforcementKey.
	ProbeConfigMap = "fission-network-probe"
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

// NeedsIsolation reports whether the tenant is labelled, and its profile asks for NetworkPolicies. A static namespace
// is the operator's own.
func (s *Store) NeedsIsolation(tenant *tenancy.Tenant) bool {
	return !tenant.Static() && s.Of(tenant).Network == Isolated
}

// Exposed reports whether the tenant needs isolation and provably does not get it. A pod that cannot authenticate its
// callers must not start there. Subscribers of the executor and buildermgr get a resync when the answer may have changed.
func (s *Store) Exposed(tenant *tenancy.Tenant) bool {
	return s.Enforcement() == NotEnforced && s.NeedsIsolation(tenant)
}

// FollowEnforcement keeps the store in step with the probe's ConfigMap until ctx ends. It calls listed once the result
// is known to be current, and changed after each change of it. While the ConfigMap is missing, the last result holds.
func (s *Store) FollowEnforcement(ctx context.Context, kube kubernetes.Interface, namespace string, log logr.Logger, listed, changed func()) {
	kind := tenancy.Kind[*corev1.ConfigMap]{
		Resource:      "configmaps",
		Client:        tenancy.ClientFor(kube.CoreV1().ConfigMaps),
		FieldSelector: "metadata.name=" + ProbeConfigMap,
	}
	informer.Follow(ctx, kind, namespace, log.WithValues("configMap", ProbeConfigMap), func(_, after *corev1.ConfigMap) {
		if after != nil && EnforcementIn(after) != s.Enforcement() {
			s.UseEnforcement(EnforcementIn(after))
			changed()
		}
	}, listed)
}
