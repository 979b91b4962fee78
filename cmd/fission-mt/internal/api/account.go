package api

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// Info is what a console offers.
type Info struct {
	// Logins are the stands that have a login page.
	Logins []struct {
		Stand string `json:"stand"`
	} `json:"logins"`
	// Records says that logs and usage are kept.
	Records         bool  `json:"records"`
	MaxArchiveSize  int64 `json:"max_archive_size"`
	MaxUnpackedSize int64 `json:"max_unpacked_size"`
}

// Info needs no token.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return fetch[Info](ctx, c, newRequest(http.MethodGet, "info").withoutToken())
}

// Identity is whose a token is.
type Identity struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Stand string `json:"stand"`
	Email string `json:"email"`
	// Namespace names the tenant that requests go to. Tenant is its state: none, active, suspended, deleting or left.
	Namespace string       `json:"namespace"`
	Tenant    string       `json:"tenant"`
	Role      string       `json:"role"`
	Tenants   []Membership `json:"tenants"`
}

// Membership is a place in one tenant.
type Membership struct {
	Namespace string `json:"namespace"`
	Owner     string `json:"owner"`
	Own       bool   `json:"own"`
	Role      string `json:"role"`
	State     string `json:"state"`
}

// Me makes no tenant.
func (c *Client) Me(ctx context.Context) (Identity, error) {
	return fetch[Identity](ctx, c, newRequest(http.MethodGet, "me"))
}

// Tenants are all that the caller belongs to. It works also for one who has been removed from the client's own tenant.
func (c *Client) Tenants(ctx context.Context) ([]Membership, error) {
	anywhere := *c
	anywhere.Tenant = ""
	me, err := anywhere.Me(ctx)
	return me.Tenants, err
}

// Quota has the amounts by resource, as Kubernetes quantities.
type Quota map[string]struct {
	Used  string `json:"used"`
	Limit string `json:"limit,omitempty"`
}

// Quota returns what the tenant has now.
func (c *Client) Quota(ctx context.Context) (Quota, error) {
	reply, err := fetch[struct{ Quota Quota }](ctx, c, newRequest(http.MethodGet, "usage"))
	return reply.Quota, err
}

// Usage is a row of the ledger: for a day, for a function, or in total.
type Usage struct {
	Day              string  `json:"day,omitempty"`
	Function         string  `json:"function,omitempty"`
	Invocations      int64   `json:"invocations"`
	Errors           int64   `json:"errors"`
	ExecutionSeconds float64 `json:"execution_seconds"`
	MemoryGiBSeconds float64 `json:"memory_gib_seconds"`
	StoredBytes      int64   `json:"stored_bytes"`
}

// History is the usage of a period, which ends before To.
type History struct {
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Total     Usage     `json:"total"`
	Days      []Usage   `json:"days"`
	Functions []Usage   `json:"functions"`
}

// History takes dates or times. Without them it is this month's.
func (c *Client) History(ctx context.Context, from, to string) (History, error) {
	return fetch[History](ctx, c, newRequest(http.MethodGet, "usage", "history").withQuery(url.Values{"from": {from}, "to": {to}}))
}
