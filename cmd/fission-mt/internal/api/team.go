package api

import (
	"context"
	"net/http"
	"time"
)

// Roles are those of keys and members. Each may do all that those before it may.
var Roles = []string{"caller", "viewer", "developer", "owner"}

// Grant is what keys and invitations have in common.
type Grant struct {
	Role      string     `json:"role"`
	CreatedBy string     `json:"created_by"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at"`
}

// grantRequest asks for a key or an invitation.
type grantRequest struct {
	Name      string    `json:"name,omitempty"`
	Email     string    `json:"email,omitempty"`
	Role      string    `json:"role"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Key is a token of a tenant's, for a program.
type Key struct {
	Name string `json:"name"`
	// Key is the secret, which only a new one has.
	Key string `json:"key,omitempty"`
	Grant
	Expired bool `json:"expired"`
}

// Keys lists the tenant's.
func (c *Client) Keys(ctx context.Context) ([]Key, error) { return list[Key](ctx, c, "keys") }

// CreateKey takes the zero time for a key that never expires.
func (c *Client) CreateKey(ctx context.Context, name, role string, expiry time.Time) (Key, error) {
	return fetch[Key](ctx, c, newRequest(http.MethodPost, "keys").withJSON(grantRequest{Name: name, Role: role, ExpiresAt: expiry}))
}

// RevokeKey ends one.
func (c *Client) RevokeKey(ctx context.Context, name string) error {
	return c.do(ctx, newRequest(http.MethodDelete, "keys", name))
}

// Member is a person who belongs to the tenant.
type Member struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Role     string    `json:"role"`
	JoinedAt time.Time `json:"joined_at"`
	You      bool      `json:"you"`
}

// Members are in the order in which they joined.
func (c *Client) Members(ctx context.Context) ([]Member, error) {
	return list[Member](ctx, c, "members")
}

// MadeKeys names the keys that someone has made who is no owner any more.
type MadeKeys struct {
	// Revoked were owners' keys. Kept still work.
	Revoked []string `json:"revoked_keys"`
	Kept    []string `json:"keys"`
}

// RoleChange is a member with a new role.
type RoleChange struct {
	Member
	MadeKeys
}

// SetRole gives a member another.
func (c *Client) SetRole(ctx context.Context, id, role string) (RoleChange, error) {
	return fetch[RoleChange](ctx, c, newRequest(http.MethodPut, "members", id).withJSON(map[string]string{"role": role}))
}

// RemoveMember also serves for leaving.
func (c *Client) RemoveMember(ctx context.Context, id string) (MadeKeys, error) {
	return fetch[MadeKeys](ctx, c, newRequest(http.MethodDelete, "members", id))
}

// Invitation lets one person join.
type Invitation struct {
	ID    string `json:"id"`
	Email string `json:"email"`
	// Only a new one has its Code and URL.
	Code string `json:"code,omitempty"`
	URL  string `json:"url,omitempty"`
	Grant
}

// Invitations are those that can still be accepted.
func (c *Client) Invitations(ctx context.Context) ([]Invitation, error) {
	return list[Invitation](ctx, c, "invitations")
}

// Invite takes an empty email for whoever has the code, and the zero time for the console's default.
func (c *Client) Invite(ctx context.Context, email, role string, expiry time.Time) (Invitation, error) {
	return fetch[Invitation](ctx, c, newRequest(http.MethodPost, "invitations").withJSON(grantRequest{Email: email, Role: role, ExpiresAt: expiry}))
}

// WithdrawInvitation takes one back.
func (c *Client) WithdrawInvitation(ctx context.Context, id string) error {
	return c.do(ctx, newRequest(http.MethodDelete, "invitations", id))
}

// AcceptInvitation takes its code or its URL.
func (c *Client) AcceptInvitation(ctx context.Context, code string) (Membership, error) {
	joined, err := fetch[Membership](ctx, c, newRequest(http.MethodPost, "invitations", "accept").withJSON(map[string]string{"code": code}))
	joined.State = "active"
	return joined, err
}
