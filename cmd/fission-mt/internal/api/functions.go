package api

import (
	"context"
	"net/http"
	"strings"
)

// Summary is what a list shows of a function.
type Summary struct {
	Name        string   `json:"name"`
	Language    string   `json:"language"`
	Environment string   `json:"environment"`
	Route       string   `json:"route"`
	Methods     []string `json:"methods"`
	Access      string   `json:"access"`
	URL         string   `json:"url"`
	// Release is 0 for a function that was made by hand.
	Release int    `json:"release,omitempty"`
	State   string `json:"state"`
	Project string `json:"project"`
}

// IsCallable is false for the url that a Kubernetes identity gets for a private function, which is only a path.
func IsCallable(url string) bool { return strings.Contains(url, "://") }

// Function is one with its settings.
type Function struct {
	Summary
	Entrypoint string            `json:"entrypoint"`
	Timeout    int               `json:"timeout"`
	Memory     string            `json:"memory"`
	Env        map[string]string `json:"env"`
	Secrets    []string          `json:"secrets"`
	CORS       *CORS             `json:"cors"`
	// Error says why it cannot run.
	Error string `json:"error,omitempty"`
	// Warning is set after a deploy that a router has not confirmed.
	Warning string `json:"warning,omitempty"`
}

// CORS says which pages may call a function.
type CORS struct {
	Origins     []string `json:"origins,omitempty"`
	Headers     []string `json:"headers,omitempty"`
	Credentials bool     `json:"credentials,omitempty"`
}

// Functions are in order of name. A caller without a tenant has none.
func (c *Client) Functions(ctx context.Context) ([]Summary, error) {
	return list[Summary](ctx, c, "function-summaries")
}

// list takes a tenant that is yet to be made for an empty one.
func list[T any](ctx context.Context, c *Client, resource string) ([]T, error) {
	items, err := fetch[[]T](ctx, c, newRequest(http.MethodGet, resource))
	if IsNoTenant(err) {
		return []T{}, nil
	}
	return items, err
}

// Function reads one.
func (c *Client) Function(ctx context.Context, name string) (Function, error) {
	return fetch[Function](ctx, c, newRequest(http.MethodGet, "functions", name))
}

// DeleteFunction deletes its schedules and releases too.
func (c *Client) DeleteFunction(ctx context.Context, name string) error {
	return c.do(ctx, newRequest(http.MethodDelete, "functions", name))
}
