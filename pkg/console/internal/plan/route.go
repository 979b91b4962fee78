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

// lockRoute takes a route for a new function.
func (s *Snapshot) lockRoute(route string) (Plan, error) {
	for _, trigger := range list[*fv1.HTTPTrigger](s, HTTPTriggers) {
		if trigger.Spec.RelativeURL == route {
			return nil, problem.New(http.StatusConflict, "another of your functions has the route %s; choose another", route)
		}
	}
	taken := problem.New(http.StatusConflict, "the route %s is taken; choose another, or one below %s/", route, s.Tenant.RoutePrefix())
	if reserved := tenantPrefix.FindStringSubmatch(route); reserved != nil && reserved[1] != s.Tenant.RoutePrefix() {
		return nil, taken
	}
	return s.createRouteLock(route, taken), nil
}

// createRouteLock is empty for a route that the tenant has locked already, or that needs no lock.
func (s *Snapshot) createRouteLock(route string, ifLocked error) Plan {
	if route == "" || tenantPrefix.MatchString(route) || s.Get(RouteLocks, objects.RouteLockName(route)) != nil {
		return nil
	}
	return Plan{{Verb: Create, Resource: RouteLocks, Object: objects.RouteLock(s.Tenant, route), IfLocked: ifLocked}}
}
