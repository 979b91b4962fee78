package plan

import (
	"iter"
	"net/http"
	"regexp"
	"strings"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
)

// tenantPrefix matches the routes that are reserved for the tenant whose namespace begins with those digits.
var tenantPrefix = regexp.MustCompile(`^(/[0-9a-f]{12})(/|$)`)

func (s *Snapshot) defaultRoute(function string) route.Route {
	return route.Route(s.Tenant.RoutePrefix() + "/" + function)
}

// prepareExposure returns what must precede a commit that changes a function's exposure, and what that commit must
// record. Both are nil if the edit leaves the exposure as it is.
func (s *Snapshot) prepareExposure(fn *fv1.Function, name string, edit objects.Edit, now time.Time) (Plan, *objects.WantedExposure, error) {
	trigger := s.Trigger(name)
	before := objects.ExposureOf(trigger)
	wanted := objects.WantedExposure{Exposure: edit.Exposure(before, s.defaultRoute(name)), Serial: "new"}
	// An operator's function may do without a trigger.
	wantsNone := trigger == nil && edit.Route == nil && edit.Public == nil
	if fn != nil {
		wanted.Serial = fn.ResourceVersion
		if wanted.Equal(before) || wantsNone {
			return nil, nil, nil
		}
	}
	plan, err := s.claimRoute(name, wanted.Exposure)
	switch {
	case err != nil:
	case trigger == nil:
		// The room for a new function's trigger has been held since its deploy was submitted.
		if fn != nil {
			err = s.checkQuota(HTTPTriggers)
		}
		plan = append(plan, createPending(HTTPTriggers, objects.NewHTTPTrigger(s.Tenant, name, wanted), now))
	case before.Public && !wanted.Public:
		// The trigger follows the commit by a moment, in which strangers must not reach code that is meant to be private.
		plan = append(plan, change(HTTPTriggers, trigger, func(trigger *fv1.HTTPTrigger) {
			objects.Annotate(trigger, annotation.Visibility, "private")
			objects.Annotate(trigger, objects.ExposureAnnotation, "")
		}))
	}
	return plan, &wanted, err
}

// updateTrigger is empty if the function's trigger shows the last commit.
func (s *Snapshot) updateTrigger(fn *fv1.Function) Plan {
	trigger := s.Trigger(fn.Name)
	wanted, recorded := objects.WantedExposureOf(fn)
	if !recorded || trigger == nil || trigger.Annotations[objects.ExposureAnnotation] == wanted.Serial {
		return nil
	}
	return Plan{change(HTTPTriggers, trigger, func(trigger *fv1.HTTPTrigger) { objects.Expose(trigger, s.Tenant, wanted) })}
}

// claimRoute checks that a function may have the exposure, and locks its route if that needs a lock.
func (s *Snapshot) claimRoute(function string, exposure objects.Exposure) (Plan, error) {
	prefix := s.Tenant.RoutePrefix()
	if current := s.Trigger(function); current != nil && s.Function(function) != nil && exposure.Equal(objects.ExposureOf(current)) {
		return nil, nil
	}
	for other, theirs := range s.exposures() {
		sameURL := (exposure.Prefixed() || theirs.Prefixed()) && exposure.Route.Under(prefix).Shape() == theirs.Route.Under(prefix).Shape()
		if other != function && (sameURL || exposure.Route.Shape() == theirs.Route.Shape()) {
			return nil, problem.New(http.StatusConflict, "another of your functions has the route %s; choose another", theirs.Route)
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

// exposures yields, by the function's name, those of the triggers and those that deploys under way will bring.
func (s *Snapshot) exposures() iter.Seq2[string, objects.Exposure] {
	return func(yield func(string, objects.Exposure) bool) {
		for _, trigger := range list[*fv1.HTTPTrigger](s, HTTPTriggers) {
			if !yield(trigger.Spec.FunctionReference.Name, objects.ExposureOf(trigger)) {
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

// ExposureAfter returns the exposure that a pending release would give its function now.
func (s *Snapshot) ExposureAfter(pending objects.Release) objects.Exposure {
	return pending.Request.Exposure(objects.ExposureOf(s.Trigger(pending.Function)), s.defaultRoute(pending.Function))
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
	if nameless || tenantPrefix.MatchString(string(chosen)) || s.Get(RouteLocks, objects.RouteLockName(chosen)) != nil {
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
		if wanted, _ := objects.WantedExposureOf(fn); len(s.updateTrigger(fn)) > 0 {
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
