package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/access"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// Keys serves a tenant's keys.
type Keys struct{ Team }

// Register adds its routes.
func (h Keys) Register(s *server.Server) {
	s.Add(server.Operation{ID: "listKeys", Method: http.MethodGet, Path: "/keys", Summary: "The tenant's keys, without their secrets", Roster: true},
		server.NoInput(h.list))
	s.Add(server.Operation{
		ID: "createKey", Method: http.MethodPost, Path: "/keys", Summary: "Make a key. Only this reply shows it",
		Status: http.StatusCreated, Role: access.Owner, Roster: true,
	}, server.JSON(h.create))
	s.Add(server.Operation{ID: "revokeKey", Method: http.MethodDelete, Path: "/keys/{name}", Summary: "Revoke a key", Role: access.Owner, Roster: true},
		server.NoInput(h.revoke))
}

// Granted is what keys and invitations have in common. It is exported for the schema's generator alone.
type Granted struct {
	Role      access.Role `json:"role" enum:"caller,viewer,developer,owner"`
	CreatedBy string      `json:"created_by"`
	CreatedAt time.Time   `json:"created_at"`
	ExpiresAt *time.Time  `json:"expires_at" nullable:"true"`
}

func showGrant(grant access.Grant) Granted {
	shown := Granted{Role: grant.Role, CreatedBy: grant.CreatedBy.Name, CreatedAt: grant.CreatedAt}
	if !grant.ExpiresAt.IsZero() {
		shown.ExpiresAt = &grant.ExpiresAt
	}
	return shown
}

type listedKey struct {
	Name string `json:"name"`
	Granted
	Expired bool `json:"expired"`
}

func (h Keys) list(r *server.Request) ([]listedKey, error) {
	roster, err := h.read(r)
	if err != nil {
		return nil, err
	}
	keys := []listedKey{}
	for _, key := range roster.Keys {
		keys = append(keys, listedKey{Name: key.Name, Granted: showGrant(key.Grant), Expired: key.Expired(h.Clock.Now())})
	}
	return keys, nil
}

type newKey struct {
	Name      string      `json:"name" maxLength:"63" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" patternDescription:"lower-case letters, digits and inner hyphens"`
	Role      access.Role `json:"role" enum:"caller,viewer,developer,owner"`
	ExpiresAt time.Time   `json:"expires_at,omitzero" doc:"By default never"`
}

type createdKey struct {
	Key  string `json:"key" doc:"Send it like a token. It cannot be read again"`
	Name string `json:"name"`
	Granted
}

func (h Keys) create(r *server.Request, in newKey) (createdKey, error) {
	r.Subject.Object = in.Name
	secret, grant, err := h.newGrant(r, access.KeyPrefix, in.Role, in.ExpiresAt)
	if err != nil {
		return createdKey{}, err
	}
	r.Subject.Detail = fmt.Sprint("role ", in.Role)
	err = h.editAsOwner(r, func(roster *access.Roster) error {
		grant = roster.Sponsored(grant)
		return roster.AddKey(access.Key{Name: in.Name, Grant: grant})
	})
	return createdKey{Key: secret, Name: in.Name, Granted: showGrant(grant)}, err
}

func (h Keys) revoke(r *server.Request) (deleted, error) {
	return deleted{Deleted: true, Name: r.Name}, h.editAsOwner(r, func(roster *access.Roster) error { return roster.RevokeKey(r.Name) })
}
