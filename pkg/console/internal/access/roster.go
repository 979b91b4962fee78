package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// format is that of a stored roster.
const format = 1

// Roster lists all who have a way into a tenant. A tenant that has none belongs to its founder alone, which is the
// subject that its namespace is named after.
type Roster struct {
	Members     []Member     `json:"members"`
	Keys        []Key        `json:"keys,omitempty"`
	Invitations []Invitation `json:"invitations,omitempty"`
}

// Actor is a person or a key.
type Actor struct {
	// ID is a person's stand and the digest of their subject, or that of a key.
	ID string `json:"id"`
	// Name is as in the audit trail.
	Name string `json:"name"`
}

// Member is a person who signs in with a token of their own.
type Member struct {
	Actor
	Role     Role      `json:"role"`
	JoinedAt time.Time `json:"joinedAt"`
}

// Grant is a role that goes to whoever holds a secret.
type Grant struct {
	Role      Role   `json:"role"`
	Digest    string `json:"digest"`
	CreatedBy Actor  `json:"createdBy"`
	// Sponsor is the ID of the person who has made it, themselves or through any chain of keys.
	Sponsor   string    `json:"sponsor"`
	CreatedAt time.Time `json:"createdAt"`
	// ExpiresAt is zero for never.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// ID tells it from all others, and gives nothing of its secret away.
func (g Grant) ID() string { return fmt.Sprintf("%.16s", g.Digest) }

// Expired reports whether its time has run out.
func (g Grant) Expired(now time.Time) bool { return !g.ExpiresAt.IsZero() && !now.Before(g.ExpiresAt) }

// Key is sent in place of a token.
type Key struct {
	Name string `json:"name"`
	Grant
}

// Actor is the key as the author of a change.
func (k Key) Actor() Actor { return Actor{ID: "key-" + k.ID(), Name: "key:" + k.Name} }

// Invitation makes a member of the first person who accepts it.
type Invitation struct {
	// Email, if set, must be that person's.
	Email string `json:"email,omitempty"`
	Grant
}

// Member returns the one with that ID.
func (r *Roster) Member(id string) (Member, bool) {
	return find(r.Members, func(m Member) bool { return m.ID == id })
}

// Key returns the one with that digest, even if it has expired.
func (r *Roster) Key(digest string) (Key, bool) {
	return find(r.Keys, func(k Key) bool { return k.Digest == digest })
}

// RoleOf returns that of a member or a key, or "" for anyone else.
func (r *Roster) RoleOf(id string) Role {
	if member, found := r.Member(id); found {
		return member.Role
	}
	key, _ := r.keyOf(id)
	return key.Role
}

func (r *Roster) keyOf(actor string) (Key, bool) {
	return find(r.Keys, func(k Key) bool { return k.Actor().ID == actor })
}

// Sponsored completes a new grant. One that a key makes has that key's sponsor, and does not outlive the key.
func (r *Roster) Sponsored(grant Grant) Grant {
	grant.Sponsor = grant.CreatedBy.ID
	if parent, byKey := r.keyOf(grant.CreatedBy.ID); byKey {
		grant.Sponsor = parent.Sponsor
		if !parent.ExpiresAt.IsZero() && !grant.Expired(parent.ExpiresAt) {
			grant.ExpiresAt = parent.ExpiresAt
		}
	}
	return grant
}

func find[T any](all []T, matches func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i], true
	}
	return found, false
}

type storedRoster struct {
	Format int `json:"format"`
	Roster
}

// Encode gives the roster as it is stored.
func (r *Roster) Encode() string {
	// Its fields always encode.
	text, _ := json.Marshal(storedRoster{Format: format, Roster: *r})
	return string(text)
}

// Decode reads a stored roster.
func Decode(text string) (*Roster, error) {
	var stored storedRoster
	switch err := json.Unmarshal([]byte(text), &stored); {
	case err != nil:
		return nil, err
	case stored.Format != format:
		return nil, fmt.Errorf("its format is %d, and this release knows only %d", stored.Format, format)
	case !stored.hasOwner():
		return nil, errors.New("none of its members is an owner")
	default:
		return &stored.Roster, nil
	}
}

func (r *Roster) hasOwner() bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return m.Role == Owner })
}
