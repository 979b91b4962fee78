// Package access says who belongs to one of the console's tenants, and in which role. It makes no request.
//
// A tenant's members, keys and invitations are one value, its [Roster], so that one write changes it and one check
// keeps its last owner.
package access

import "slices"

// Role says what a member or a key may do. Each may do all that the one before it may.
type Role string

const (
	// Caller calls functions.
	Caller Role = "caller"
	// Viewer also reads all but the values of secrets.
	Viewer Role = "viewer"
	// Developer also deploys, and sets secrets and schedules.
	Developer Role = "developer"
	// Owner also manages keys and members, and deletes the tenant.
	Owner Role = "owner"
)

var roles = []Role{Caller, Viewer, Developer, Owner}

// Includes reports whether the role may do what the other may. An unknown role neither includes nor is included.
func (r Role) Includes(other Role) bool {
	needed := slices.Index(roles, other)
	return needed >= 0 && slices.Index(roles, r) >= needed
}
