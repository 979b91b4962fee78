package api

import (
	"time"

	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/authz"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/rosters"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// Team is what the routes of keys, members and invitations share: their way to the tenant's roster.
type Team struct {
	Authorizer *authz.Authorizer
	Writer     rosters.Writer
	Clock      clock.PassiveClock
}

func (t Team) now() time.Time { return t.Clock.Now().UTC().Truncate(time.Second) }

// read returns the roster of the request's tenant, which must not be changed.
func (t Team) read(r *server.Request) (*access.Roster, error) {
	if r.ViaKubernetes() {
		return nil, kubeauth.ErrNoRoster
	}
	roster, err := t.Authorizer.Roster(r.Tenant.Name)
	if roster == nil {
		roster = new(t.initial(r))
	}
	return roster, err
}

// initial is the roster of a tenant that has stored none. Only its founder can have got in then.
func (t Team) initial(r *server.Request) access.Roster {
	if !r.Membership.Sole {
		// The roster has gone since the request was admitted, and this one lets nobody do anything.
		return access.Roster{}
	}
	founder := access.Member{Actor: r.Caller.Actor(), Role: access.Owner, JoinedAt: t.now()}
	if namespace := t.Authorizer.Tenants.Cached(r.Tenant.Name); namespace != nil {
		founder.JoinedAt = namespace.CreationTimestamp.UTC()
	}
	return access.Roster{Members: []access.Member{founder}}
}

// editAs checks the caller's role once more, on the very roster that it changes. So an owner who is being removed
// cannot slip in a key.
func (t Team) editAs(r *server.Request, needed access.Role, edit func(*access.Roster) error) error {
	if r.ViaKubernetes() {
		return kubeauth.ErrNoRoster
	}
	return t.Writer.Edit(r.Context(), r.Tenant.Name, t.initial(r), func(roster *access.Roster) error {
		if err := authz.RequireRole(roster.RoleOf(r.Caller.ID), needed); err != nil {
			return err
		}
		return edit(roster)
	})
}

func (t Team) editAsOwner(r *server.Request, edit func(*access.Roster) error) error {
	return t.editAs(r, access.Owner, edit)
}

// newGrant takes the zero time for one that never expires.
func (t Team) newGrant(r *server.Request, kind access.Prefix, role access.Role, expiresAt time.Time) (secret string, _ access.Grant, _ error) {
	expiry, err := parseExpiry(expiresAt, t.Clock.Now())
	secret, digest := kind.New(r.Tenant.Name)
	return secret, access.Grant{Role: role, Digest: digest, CreatedBy: r.Caller.Actor(), CreatedAt: t.now(), ExpiresAt: ptr.Deref(expiry, time.Time{}).UTC()}, err
}
