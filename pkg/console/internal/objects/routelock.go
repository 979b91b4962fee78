package objects

import (
	"crypto/sha256"
	"encoding/hex"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// RouteLockLabel on a Lease names the namespace that holds a chosen route.
const RouteLockLabel = "fission-console/route-of"

// RouteLockName is the same for all tenants.
func RouteLockName(chosen route.Route) string {
	sum := sha256.Sum256([]byte(chosen.Shape()))
	return "fission-console-route-" + hex.EncodeToString(sum[:16])
}

// RouteLock builds the Lease, in the install namespace, by which a tenant holds a chosen route.
//
// Two tenants may ask two replicas for /shop at once. The router cannot decide, since private triggers claim nothing
// there. So both replicas create a Lease that is named after the route, and the API server refuses the second.
func RouteLock(t tenants.Tenant, chosen route.Route) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Name:            RouteLockName(chosen),
		Labels:          map[string]string{RouteLockLabel: t.Name},
		Annotations:     map[string]string{RouteAnnotation: string(chosen)},
		OwnerReferences: t.AsOwner(),
	}}
}
