// Package api is a client of the console's HTTP API, with one file for each resource. It repeats a request where that
// is safe, renews a token that has been refused, and follows no redirect.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/internal/version"
)

const (
	apiPath = "/console/api"
	// requestTimeout leaves room for a change, which the console lets wait for a minute and then confirms with its routers.
	requestTimeout = 3 * time.Minute
)

// Credentials give the token for each request.
type Credentials interface {
	// Token returns one to send now. If the console has just refused one, that is passed as refused; credentials that
	// have no other return it again.
	Token(ctx context.Context, refused string) (string, error)
}

// StaticToken is a token that cannot be renewed.
type StaticToken string

// Token implements [Credentials].
func (t StaticToken) Token(context.Context, string) (string, error) { return string(t), nil }

// Client is safe for concurrent use, as long as its fields stay the same.
type Client struct {
	// Address is the console's origin, or its path at the API server's proxy. It ends without a slash.
	Address     string
	Transport   http.RoundTripper
	Credentials Credentials
	// Tenant is empty for the caller's own, and Stand unless several stands share an issuer.
	Tenant, Stand string
	// CreateTenant lets a request make the caller's own tenant. Without it, a caller who has none gets 410.
	CreateTenant bool

	// ProxyError, if set, is shown each error reply. It returns an error for one that a proxy has sent, and else nil.
	ProxyError func(body []byte) error
	// OnRetry, if set, is told why a request is about to be repeated.
	OnRetry func(cause error)
}

// request can be sent any number of times.
type request struct {
	method string
	// target is the path below the address, with its query.
	target string
	header http.Header
	// body returns the content from its start, and its length.
	body func() (io.Reader, int64)
	// anonymous requests have no token.
	anonymous bool
	// repeatable says that no harm is done if the console gets the request twice.
	repeatable bool
	timeout    time.Duration
}

// newRequest escapes each part of the path, since names come from the command line.
func newRequest(method string, path ...string) *request {
	r := &request{method: method, target: apiPath, header: http.Header{}, repeatable: method == http.MethodGet, timeout: requestTimeout}
	for _, part := range path {
		if strings.Trim(part, ".") == "" {
			// As they are, "", "." and ".." would lead to another route. No object has such a name.
			part = strconv.Quote(part)
		}
		r.target += "/" + url.PathEscape(part)
	}
	return r
}

func (r *request) withQuery(query url.Values) *request {
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	if len(query) > 0 {
		r.target += "?" + query.Encode()
	}
	return r
}

func (r *request) withBytes(content []byte) *request {
	r.body = func() (io.Reader, int64) { return bytes.NewReader(content), int64(len(content)) }
	return r
}

func (r *request) withJSON(value any) *request {
	// This package's types always encode.
	content, _ := json.Marshal(value)
	r.header.Set("Content-Type", "application/json")
	return r.withBytes(content)
}

func (r *request) withoutToken() *request {
	r.anonymous = true
	return r
}

func (r *request) idempotent() *request {
	r.repeatable = true
	return r
}

// fetch sends the request, and decodes its reply.
func fetch[T any](ctx context.Context, c *Client, r *request) (reply T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	response, err := c.send(ctx, r)
	if err != nil {
		return reply, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, c.unreachable(err)
	}
	if err := json.Unmarshal(content, &reply); err != nil {
		return reply, failure.New(failure.Other, "%s does not answer like the console of Fission MT; check the address (%w)", c.Address, err)
	}
	return reply, nil
}

// do is [fetch] for a reply that tells nothing new.
func (c *Client) do(ctx context.Context, r *request) error {
	_, err := fetch[json.RawMessage](ctx, c, r)
	return err
}

// send returns a success, or whatever a function has answered. Any other reply becomes an error.
func (c *Client) send(ctx context.Context, r *request) (*http.Response, error) {
	if r.anonymous {
		return c.sendWithRetries(ctx, r, "")
	}
	token, err := c.Credentials.Token(ctx, "")
	if err != nil {
		return nil, err
	}
	response, refusal := c.sendWithRetries(ctx, r, token)
	if StatusOf(refusal) != http.StatusUnauthorized {
		return response, refusal
	}
	renewed, err := c.Credentials.Token(ctx, token)
	if err != nil || renewed == token {
		return nil, cmp.Or(err, refusal)
	}
	return c.sendWithRetries(ctx, r, renewed)
}

// sendOnce uses the transport itself, since an [http.Client] would take the token along a redirect.
func (c *Client) sendOnce(ctx context.Context, r *request, token string) (*http.Response, error) {
	out, err := http.NewRequestWithContext(ctx, r.method, c.Address+r.target, nil)
	if err != nil {
		return nil, failure.New(failure.Invalid, "%w", err)
	}
	if r.body != nil {
		if content, length := r.body(); length > 0 {
			out.Body, out.ContentLength = io.NopCloser(content), length
		}
	}
	out.Header.Set("User-Agent", "fission-mt/"+cmp.Or(version.Release(), "unreleased"))
	maps.Copy(out.Header, r.header)
	for name, value := range map[string]string{"X-Auth-Token": token, "X-Tenant": c.Tenant, "X-Auth-Env": c.Stand} {
		if value != "" {
			out.Header.Set(name, value)
		}
	}
	if strings.HasPrefix(r.target, apiPath) {
		out.Header.Set("X-Create-Tenant", strconv.FormatBool(c.CreateTenant))
	}
	response, err := c.Transport.RoundTrip(out)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if response.StatusCode < http.StatusMultipleChoices || isFunctionsReply(r, response) {
		return response, nil
	}
	defer func() { _ = response.Body.Close() }()
	return nil, c.errorOf(response)
}
