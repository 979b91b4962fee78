package authz

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// ErrLeft is for a founder whom the roster of their own tenant does not list. The web page knows it, and the 404 for
// a tenant that the caller does not belong to, by their first words.
var ErrLeft = problem.New(http.StatusNotFound, "you are no longer a member of the tenant that was made for you; name another with the header X-Tenant, of those that GET /me lists")

// Membership is a principal's place in one tenant.
type Membership struct {
	Namespace string
	// Role is empty for a Kubernetes identity.
	Role access.Role
	// Sole says that the tenant is the person's own, and has no roster. It may be yet to be made.
	Sole bool
}

// Need is what a request takes.
type Need struct {
	Role access.Role
	// Rights are what a Kubernetes identity needs besides those that stand for the role.
	Rights []kubeauth.Right
}

// Choose returns the principal's membership of the named tenant, or of its own if the name is empty. A tenant that it
// does not belong to gets the same 404 as one that does not exist.
func (a *Authorizer) Choose(who Principal, name string) (Membership, error) {
	name = cmp.Or(name, who.Namespace)
	switch {
	case who.IsPerson():
		return a.membershipOfPerson(who, name)
	case name != who.Namespace:
		return Membership{}, problem.Missing("tenant", name)
	case who.session != nil:
		if namespace := a.Tenants.Cached(name); namespace == nil || namespace.UID != who.session.UID {
			return Membership{}, problem.Missing("tenant", name)
		}
		return Membership{Namespace: name}, nil
	default:
		key, err := a.key(name, who.keyDigest)
		if err != nil {
			return Membership{}, err
		}
		return Membership{Namespace: name, Role: key.Role}, nil
	}
}

func (a *Authorizer) membershipOfPerson(who Principal, name string) (Membership, error) {
	roster, err := a.Roster(name)
	switch {
	case err != nil:
		return Membership{}, err
	case roster != nil && roster.RoleOf(who.ID) != "":
		return Membership{Namespace: name, Role: roster.RoleOf(who.ID)}, nil
	case name != who.Namespace:
		return Membership{}, problem.Missing("tenant", name)
	case roster == nil:
		return Membership{Namespace: name, Role: access.Owner, Sole: true}, nil
	default:
		// The same subject from another stand hears that, as it would without a roster.
		_, err := a.Tenants.Find(who.Identity)
		return Membership{}, cmp.Or(err, error(ErrLeft))
	}
}

// Memberships returns all of the principal's, beginning with its own.
func (a *Authorizer) Memberships(who Principal) (all []Membership) {
	joined := slices.DeleteFunc(a.Rosters.NamespacesOf(who.ID), func(name string) bool { return name == who.Namespace })
	for _, name := range append([]string{who.Namespace}, joined...) {
		if membership, err := a.Choose(who, name); err == nil {
			all = append(all, membership)
		}
	}
	return all
}

// Permit returns a 403 unless the membership meets the need.
func (a *Authorizer) Permit(ctx context.Context, who Principal, in Membership, need Need) error {
	if who.session != nil {
		return a.Reviewer.Require(ctx, who.session, need.Role, need.Rights)
	}
	return RequireRole(in.Role, need.Role)
}

// RequireRole returns a 403 unless the role includes the needed one.
func RequireRole(role, needed access.Role) error {
	if !role.Includes(needed) {
		return problem.New(http.StatusForbidden, "this takes the role %s, and yours is %s; ask an owner", needed, cmp.Or(role, "none"))
	}
	return nil
}
