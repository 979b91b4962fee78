package invoke

import (
	"math"

	"github.com/fission-mt/fission-mt/pkg/internal/roster"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// ReasonLimitExceeded is the reason in the conditions of a trigger that has no place on the roster.
const ReasonLimitExceeded = "LimitExceeded"

// NewRoster returns the roster for a tenant's triggers of one kind. Static namespaces have no limit.
func NewRoster(tenant *tenancy.Tenant, limit int) *roster.Roster {
	if tenant.Static() {
		limit = math.MaxInt
	}
	return roster.New(limit, 0)
}
