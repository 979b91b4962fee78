package plan

import (
	"iter"
	"net/http"
	"regexp"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
)

// tenantPrefix matches the routes that are reserved for the tenant whose namespace begins with those digits.
var tenantPrefix = regexp.MustCompile(`^(/[0-9a-f]{12})(/|$)`)

// claimRoute checks that a function may have the exposure, and locks its route if that needs a lock.
func (s *Snapshot) claimRoute(function string, exposure objects.Exposure) (Plan, error) {
	prefix := s.Tenant.RoutePrefix()
	if held := s.exposure(function); held.Route == exposure.Route && held.Public == exposure.Public && held.Prefixed() == exposure.Prefixed() {
		return nil, nil
	}
	// All else of a trigger has been validated, so only its path can be at fault.
	if objects.NewHTTPTrigger(s.Tenant, "any", objects.WantedExposure{Exposure: exposure}).Spec.Validate() != nil {
		return nil, problem.Invalid("route: the router keeps %s for itself; choose another, or one below %s/", exposure.Route, prefix)
	}
	for other, theirs := range s.exposures() {
		sameURL := (exposure.Prefixed() || theirs.Prefixed()) && exposure.Route.Under(prefix).Shape() == theirs.Route.Under(prefix).Shape()
		if other != function && (sameURL || exposure.Route.Shape() == theirs.Route.Shape()) {
			return nil, problem.New(http.StatusConflict, "another of your functions has the route %s, namely %s; choose another", theirs.Route, other)
		}
	}
	taken := problem.New(http.StatusConflict, "the route %s is taken; choose another, or one below %s/", exposure.Route, prefix)
	if reserved := tenantPrefix.FindStringSubmatch(string(exposure.Route)); reserved != nil && reserved[1] != prefix {
		return nil, taken
	}
	if exposure.Prefixed() && exposure.Route == route.Route(prefix) {
		return nil, problem.Invalid("route: it needs a part after your prefix; %s/* takes every path", prefix)
	}
	if exposure.Public {
		// Its URL lies under the tenant's prefix, so any number of tenants can have that route.
		return nil, nil
	}
	return s.createRouteLock(exposure.Route, taken), nil
}

// exposures yields, by the function's name, those of the triggers, those that commits have yet to give them, and those
// that deploys under way will bring.
func (s *Snapshot) exposures() iter.Seq2[string, objects.Exposure] {
	return func(yield func(string, objects.Exposure) bool) {
		for _, trigger := range list[*fv1.HTTPTrigger](s, HTTPTriggers) {
			if !yield(trigger.Spec.FunctionReference.Name, objects.ExposureOf(trigger)) {
				return
			}
		}
		for _, fn := range s.Functions() {
			if wanted, lags := s.triggerLags(fn); lags && !yield(fn.Name, wanted.Exposure) {
				return
			}
		}
		for _, release := range s.Pending() {
			if !yield(release.Function, s.ExposureAfter(release)) {
				return
			}
		}
	}
}

// lockedRoute is the route that a trigger holds against other tenants. One whose path is under its tenant's prefix
// holds no other.
func lockedRoute(trigger *fv1.HTTPTrigger) route.Route {
	if exposure := objects.ExposureOf(trigger); !exposure.Public {
		return exposure.Route
	}
	return objects.PathOf(trigger)
}

// createRouteLock is empty for a route that the tenant has locked already, or that needs no lock.
func (s *Snapshot) createRouteLock(chosen route.Route, ifLocked error) Plan {
	// A route that begins with a variable or is all subpath names nothing that a tenant could call its own.
	nameless := chosen == "" || chosen == "/"+route.Rest || strings.HasPrefix(string(chosen), "/{")
	// A labelled tenant's routes are the router's to arbitrate, and it may have thousands.
	if nameless || !s.Tenant.MadeByConsole() || tenantPrefix.MatchString(string(chosen)) || s.Get(RouteLocks, objects.RouteLockName(chosen)) != nil {
		return nil
	}
	return Plan{{Verb: Create, Resource: RouteLocks, Object: objects.RouteLock(s.Tenant, chosen), IfLocked: ifLocked}}
}

// cleanUpRouteLocks deletes those that nothing needs. A route lock lives in another namespace than its Function, which
// therefore cannot own it.
func (s *Snapshot) cleanUpRouteLocks() (plan Plan) {
	needed := sets.New[string]()
	for _, trigger := range list[*fv1.HTTPTrigger](s, HTTPTriggers) {
		needed.Insert(objects.RouteLockName(lockedRoute(trigger)))
	}
	for _, release := range s.Pending() {
		needed.Insert(objects.RouteLockName(s.ExposureAfter(release).Route))
	}
	for _, fn := range s.Functions() {
		if wanted, lags := s.triggerLags(fn); lags {
			needed.Insert(objects.RouteLockName(wanted.Route))
		}
	}
	for _, lock := range list[metav1.Object](s, RouteLocks) {
		if !needed.Has(lock.GetName()) {
			plan = append(plan, remove(RouteLocks, lock))
		}
	}
	return plan
}
