package api

import (
	"context"
	"net/http"
	"time"
)

// Tokens are what a sign-in gives.
type Tokens struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// RefreshToken takes the place of the one before, which may no longer work.
	RefreshToken string `json:"refresh_token,omitempty"`
}

// LoginPage returns the address at which the stand's issuer asks for the user's password.
func (c *Client) LoginPage(ctx context.Context, state, challenge string) (string, error) {
	body := map[string]string{"env": c.Stand, "redirect_uri": c.redirectURI(), "state": state, "code_challenge": challenge}
	page, err := fetch[struct{ URL string }](ctx, c, newRequest(http.MethodPost, "auth", "login").withJSON(body).withoutToken().idempotent())
	return page.URL, err
}

// RedeemCode trades the code from the login page.
func (c *Client) RedeemCode(ctx context.Context, code, verifier string) (Tokens, error) {
	return c.authenticate(ctx, "token", map[string]string{"env": c.Stand, "redirect_uri": c.redirectURI(), "code": code, "code_verifier": verifier})
}

// Refresh trades a refresh token.
func (c *Client) Refresh(ctx context.Context, refreshToken string) (Tokens, error) {
	return c.authenticate(ctx, "token", map[string]string{"env": c.Stand, "refresh_token": refreshToken})
}

// RedeemProof trades the secret of a Kubernetes identity's proof.
func (c *Client) RedeemProof(ctx context.Context, namespace, secret string) (Tokens, error) {
	return c.authenticate(ctx, "kubernetes", map[string]string{"namespace": namespace, "secret": secret})
}

func (c *Client) authenticate(ctx context.Context, route string, body map[string]string) (Tokens, error) {
	return fetch[Tokens](ctx, c, newRequest(http.MethodPost, "auth", route).withJSON(body).withoutToken())
}

// redirectURI is the one that the operator has registered at the issuer.
func (c *Client) redirectURI() string { return c.Address + "/console/callback" }
