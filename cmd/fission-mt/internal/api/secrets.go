package api

import (
	"context"
	"net/http"
	"time"
)

// Secret is all that the console tells of one.
type Secret struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at"`
	UsedBy    []string  `json:"used_by"`
}

// Secrets are in order of name.
func (c *Client) Secrets(ctx context.Context) ([]Secret, error) {
	return list[Secret](ctx, c, "secrets")
}

// SetSecret takes a value in UTF-8.
func (c *Client) SetSecret(ctx context.Context, name, value string) error {
	return c.do(ctx, newRequest(http.MethodPut, "secrets", name).withJSON(map[string]string{"value": value}).idempotent())
}

// DeleteSecret is refused while a function needs it.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return c.do(ctx, newRequest(http.MethodDelete, "secrets", name))
}
