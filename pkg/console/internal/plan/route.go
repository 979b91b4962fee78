package plan

import (
	"net/http"
	"regexp"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// tenantPrefix matches the routes that are reserved for the tenant whose namespace begins with those digits.
var tenantPrefix = regexp.MustCompile(`^(/[0-9a-f]{12})(/|$)`)

// claimRoute takes a route for a new function.
func (s *Snapshot) claimRoute(route string) (Plan, error) {
	for _, trigger := range list[*fv1.HTTPTrigger](s, HTTPTriggers) {
		if trigger.Spec.RelativeURL == route {
			return nil, problem.New(http.StatusConflict, "another of your functions has the route %s; choose another", route)
		}
	}
	taken := problem.New(http.StatusConflict, "the route %s is taken; choose another, or one below %s/", route, s.Tenant.RoutePrefix())
	if reserved := tenantPrefix.FindStringSubmatch(route); reserved != nil && reserved[1] != s.Tenant.RoutePrefix() {
		return nil, taken
	}
	return s.createRouteClaim(route, taken), nil
}

// createRouteClaim is empty for a route that the tenant has claimed already, or that needs no claim.
func (s *Snapshot) createRouteClaim(route string, ifClaimed error) Plan {
	if route == "" || tenantPrefix.MatchString(route) || s.Get(RouteClaims, objects.RouteClaimName(route)) != nil {
		return nil
	}
	return Plan{{Verb: Create, Resource: RouteClaims, Object: objects.RouteClaim(s.Tenant, route), IfClaimed: ifClaimed}}
}
