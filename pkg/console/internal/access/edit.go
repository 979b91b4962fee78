package access

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// The methods in this file change a roster in place. After an error it must be thrown away.

// Every replica holds every roster in memory.
const (
	maxMembers     = 100
	maxKeys        = 100
	maxInvitations = 50
)

// ErrNoInvitation does not tell one that never was from one that has ended.
var ErrNoInvitation = problem.New(http.StatusNotFound, "there is no such invitation: it has been used, withdrawn or cut short, or has expired; ask for a new one")

func full(what string, limit int) error {
	return problem.New(http.StatusForbidden, "the quota of %s is used up: the limit is %d; remove one first", what, limit)
}

// AddKey refuses a name that is taken, even by a key that has expired.
func (r *Roster) AddKey(key Key) error {
	switch {
	case slices.ContainsFunc(r.Keys, func(k Key) bool { return k.Name == key.Name }):
		return problem.New(http.StatusConflict, "the name %q is taken: revoke that key, or choose another name", key.Name)
	case len(r.Keys) >= maxKeys:
		return full("keys", maxKeys)
	}
	r.Keys = append(r.Keys, key)
	return nil
}

// RevokeKey also withdraws the invitations that were made with it.
func (r *Roster) RevokeKey(name string) error {
	i := slices.IndexFunc(r.Keys, func(k Key) bool { return k.Name == name })
	if i < 0 {
		return problem.Missing("key", name)
	}
	r.Invitations = slices.DeleteFunc(r.Invitations, func(made Invitation) bool { return made.CreatedBy.ID == r.Keys[i].Actor().ID })
	r.Keys = slices.Delete(r.Keys, i, i+1)
	return nil
}

// Invite also drops the invitations that have expired.
func (r *Roster) Invite(invitation Invitation) error {
	r.Invitations = r.OpenInvitations(invitation.CreatedAt)
	if len(r.Invitations) >= maxInvitations {
		return full("open invitations", maxInvitations)
	}
	r.Invitations = append(r.Invitations, invitation)
	return nil
}

// OpenInvitations returns those that can still be accepted.
func (r *Roster) OpenInvitations(now time.Time) []Invitation {
	return slices.DeleteFunc(slices.Clone(r.Invitations), func(i Invitation) bool { return i.Expired(now) })
}

// Withdraw takes back the invitation with that ID.
func (r *Roster) Withdraw(id string) error {
	i := slices.IndexFunc(r.Invitations, func(i Invitation) bool { return i.ID() == id })
	if i < 0 {
		return problem.Missing("invitation", id)
	}
	r.Invitations = slices.Delete(r.Invitations, i, i+1)
	return nil
}

// Aftermath names the keys of someone who is no owner any more.
type Aftermath struct {
	// Revoked were owners' keys. Kept have lower roles, and stay so that no pipeline stops.
	Revoked, Kept []string
}

// disown closes the ways by which a former owner could come back: their invitations, and their keys that could invite.
func (r *Roster) disown(person string) Aftermath {
	r.Invitations = slices.DeleteFunc(r.Invitations, func(i Invitation) bool { return i.Sponsor == person })
	after := Aftermath{Revoked: []string{}, Kept: []string{}}
	for _, key := range r.Keys {
		if key.Sponsor == person && key.Role == Owner {
			after.Revoked = append(after.Revoked, key.Name)
		} else if key.Sponsor == person {
			after.Kept = append(after.Kept, key.Name)
		}
	}
	r.Keys = slices.DeleteFunc(r.Keys, func(k Key) bool { return slices.Contains(after.Revoked, k.Name) })
	return after
}

// InvitationFor returns the invitation with that digest, if the person may accept it. It changes nothing.
func (r *Roster) InvitationFor(digest string, person Actor, email string, now time.Time) (Invitation, error) {
	invitation, found := find(r.OpenInvitations(now), func(i Invitation) bool { return i.Digest == digest })
	switch member, isMember := r.Member(person.ID); {
	case !found:
		return Invitation{}, ErrNoInvitation
	case isMember:
		// Whoever tries out their own link would otherwise use it up.
		return Invitation{}, problem.New(http.StatusConflict, "you are a member of this tenant already, as %s; an owner can change your role", member.Role)
	case invitation.Email != "" && !strings.EqualFold(invitation.Email, email):
		return Invitation{}, problem.New(http.StatusForbidden, "the invitation is for %s; sign in with that address", invitation.Email)
	case len(r.Members) >= maxMembers:
		return Invitation{}, full("members", maxMembers)
	default:
		return invitation, nil
	}
}

// Accept makes the person a member, and uses the invitation up.
func (r *Roster) Accept(digest string, person Actor, email string, now time.Time) (Invitation, error) {
	invitation, err := r.InvitationFor(digest, person, email, now)
	if err != nil {
		return Invitation{}, err
	}
	r.Members = append(r.Members, Member{Actor: person, Role: invitation.Role, JoinedAt: now})
	return invitation, r.Withdraw(invitation.ID())
}

// SetRole returns the member with the new role.
func (r *Roster) SetRole(id string, role Role) (Member, Aftermath, error) {
	after := Aftermath{Revoked: []string{}, Kept: []string{}}
	i := slices.IndexFunc(r.Members, func(m Member) bool { return m.ID == id })
	if i < 0 {
		return Member{}, after, problem.Missing("member", id)
	}
	r.Members[i].Role = role
	if role != Owner {
		after = r.disown(id)
	}
	return r.Members[i], after, r.checkOwner()
}

// Remove returns the member that was.
func (r *Roster) Remove(id string) (Member, Aftermath, error) {
	member, found := r.Member(id)
	if !found {
		return Member{}, Aftermath{}, problem.Missing("member", id)
	}
	r.Members = slices.DeleteFunc(r.Members, func(m Member) bool { return m.ID == id })
	return member, r.disown(id), r.checkOwner()
}

// checkOwner does not count keys, which can be lost.
func (r *Roster) checkOwner() error {
	if !r.hasOwner() {
		return problem.New(http.StatusConflict, "the last owner can neither leave nor take a lower role; make another member an owner first, or delete the tenant")
	}
	return nil
}
