package directory

import (
	"math"

	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
)

const (
	// A tenant's templates may need instructionsPerRoute for each route that it may have. minInstructions lets a
	// tenant with few routes have costly ones.
	instructionsPerRoute = 20
	minInstructions      = 20_000
)

// routeLimit is how many HTTPTriggers a tenant has in force, and what their templates may need in all.
type routeLimit struct {
	routes, instructions int
	// provisional is set while the tenant's own profile is unknown. Triggers beyond such a limit keep their claims.
	provisional bool
}

// limitFor takes the profile's routes. Static namespaces are the operator's own, and have no limit.
func limitFor(routes int, static bool) routeLimit {
	if static || routes > math.MaxInt/instructionsPerRoute {
		return routeLimit{routes: math.MaxInt, instructions: math.MaxInt}
	}
	return routeLimit{routes: routes, instructions: max(minInstructions, routes*instructionsPerRoute)}
}

func (l routeLimit) refusal() *refusal {
	return refuse(objectlimit.ReasonExceeded,
		"the profile's limit routes is %d: a namespace may have that many HTTPTriggers, whose templates may need %d instructions in all", l.routes, l.instructions)
}

// setLimitLocked serves or refuses the triggers that a new limit concerns.
func (t *tenant) setLimitLocked(limit routeLimit) {
	if limit == t.limit {
		return
	}
	t.limit = limit
	t.rerouteAllLocked(t.inForce.Resize(limit.routes, limit.instructions))
	// Those that stay refused name the limit in their conditions.
	for name, tr := range t.triggers {
		if !t.inForce.Has(name) {
			t.rerouteLocked(tr)
		}
	}
}
