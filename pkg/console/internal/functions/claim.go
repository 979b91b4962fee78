package functions

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"regexp"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// claimLabel on a Lease names the namespace that holds a chosen route. Private triggers claim nothing in the
// router, and the name of an object is the one thing that two replicas cannot both get.
const claimLabel = "fission-console/route-of"

// tenantPrefix matches the routes that are reserved for the tenant whose namespace begins with those digits.
var tenantPrefix = regexp.MustCompile(`^(/[0-9a-f]{12})(/|$)`)

func claimName(route string) string {
	sum := sha256.Sum256([]byte(route))
	return "fission-console-route-" + hex.EncodeToString(sum[:16])
}

func (c *change) claim(ctx context.Context, route string) error {
	taken := problem.New(http.StatusConflict, "the route %s is taken; choose another, or one below %s/", route, c.tenant.RoutePrefix())
	if some(c.routes, func(t *fv1.HTTPTrigger) bool { return t.Spec.RelativeURL == route }) {
		return problem.New(http.StatusConflict, "another of your functions has the route %s; choose another", route)
	}
	if reserved := tenantPrefix.FindStringSubmatch(route); reserved != nil && reserved[1] != c.tenant.RoutePrefix() {
		return taken
	}
	err := c.record(ctx, route)
	if apierrors.IsAlreadyExists(err) {
		return taken
	}
	return err
}

// record makes the route's Lease, if it needs one.
func (c *change) record(ctx context.Context, route string) error {
	if route == "" || tenantPrefix.MatchString(route) || c.claims[claimName(route)] != nil {
		return nil
	}
	return create(ctx, c, c.locker.Leases, c.claims, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Name:            claimName(route),
		Labels:          map[string]string{claimLabel: c.tenant.Name},
		Annotations:     map[string]string{"fission-console/route": route},
		OwnerReferences: c.tenant.AsOwner(),
	}})
}
