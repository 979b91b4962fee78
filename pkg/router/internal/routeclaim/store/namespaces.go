package store

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/router/internal/grants"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// trimNamespace drops all that the ledger does not need, since the watch has every namespace of the cluster.
func trimNamespace(namespace *corev1.Namespace) {
	*namespace = corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace.Name, UID: namespace.UID, ResourceVersion: namespace.ResourceVersion, DeletionTimestamp: namespace.DeletionTimestamp,
		Labels:      only(namespace.Labels, tenancy.ManagedLabel),
		Annotations: only(namespace.Annotations, annotation.Hosts, annotation.RoutePrefixes),
	}}
}

func only(all map[string]string, keys ...string) (picked map[string]string) {
	for _, key := range keys {
		if all[key] == "" {
			continue
		}
		if picked == nil {
			picked = map[string]string{}
		}
		picked[key] = all[key]
	}
	return picked
}

func (s *Store) namespaceChanged(before, after *corev1.Namespace) {
	switch {
	case after == nil:
		s.ledger.SetNamespace(before.Name, nil)
	case after.DeletionTimestamp != nil:
		s.ledger.SetNamespace(after.Name, nil)
	case before == nil || !maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations):
		granted := grants.Grants{Annotations: after.Annotations}
		s.ledger.SetNamespace(after.Name, &routeclaim.Namespace{
			UID: after.UID, Tenant: s.tenancy.Wants(after), Static: slices.Contains(s.tenancy.StaticNamespaces, after.Name),
			Hosts: granted.Hosts(), Prefixes: granted.Prefixes(),
		})
	}
}
