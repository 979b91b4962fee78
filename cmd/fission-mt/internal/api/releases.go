package api

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Release is one deploy of a function.
type Release struct {
	Number    int       `json:"number"`
	State     string    `json:"state"`
	Traffic   int       `json:"traffic"`
	Current   bool      `json:"current"`
	CreatedAt time.Time `json:"created_at"`
	Author    string    `json:"author"`
	Digest    string    `json:"digest"`
	Error     string    `json:"error,omitempty"`
	// BuildLog has the last 64 KiB. A list lacks it.
	BuildLog string `json:"build_log,omitempty"`
}

// UnderWay reports whether it is yet to succeed or fail.
func (r Release) UnderWay() bool {
	return slices.Contains([]string{"queued", "building", "loading"}, r.State)
}

// Releases are the function's, the newest first.
func (c *Client) Releases(ctx context.Context, function string) ([]Release, error) {
	return fetch[[]Release](ctx, c, newRequest(http.MethodGet, "functions", function, "releases"))
}

// Release reads one.
func (c *Client) Release(ctx context.Context, function string, number int) (Release, error) {
	return fetch[Release](ctx, c, newRequest(http.MethodGet, "functions", function, "releases", strconv.Itoa(number)))
}

// DeleteRelease cancels one that is under way, or drops one that has no calls.
func (c *Client) DeleteRelease(ctx context.Context, function string, number int) error {
	return c.do(ctx, newRequest(http.MethodDelete, "functions", function, "releases", strconv.Itoa(number)))
}

// RolledBack is the outcome of a rollback.
type RolledBack struct {
	Release int    `json:"release"`
	URL     string `json:"url"`
	Warning string `json:"warning,omitempty"`
}

// RollBack makes the release the current one. 0 stands for the one that the current one replaced.
func (c *Client) RollBack(ctx context.Context, function string, number int) (RolledBack, error) {
	body := struct {
		Release int `json:"release,omitempty"`
	}{number}
	return fetch[RolledBack](ctx, c, newRequest(http.MethodPost, "functions", function, "rollback").withJSON(body))
}
