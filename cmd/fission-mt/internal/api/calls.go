package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const (
	callPath = "/fn"
	// invokeTimeout is beyond the longest that a function may have.
	invokeTimeout = time.Hour + requestTimeout
)

// ErrRouteHidden says that a call needs the function's route, which the caller's role may not read.
var ErrRouteHidden = errors.New("your role may call functions, but not read their routes")

// Call is a request for a function.
type Call struct {
	// Method and Path may be left to the function's route.
	Method string
	// Path and Query are escaped already.
	Path, Query string
	Header      http.Header
	Body        []byte
}

// Reply is a function's own. Its body must be closed.
type Reply struct {
	Status    int
	Header    http.Header
	RequestID string
	Body      io.ReadCloser
	// Truncated says that the console has left out the end of the body.
	Truncated bool
}

// Invoke calls the function at its route, where the reply comes whole and byte for byte. If the call says too little to
// go there, or the caller may not read the route, it calls the function by name.
func (c *Client) Invoke(ctx context.Context, function string, call Call) (Reply, error) {
	f, err := c.Function(ctx, function)
	switch forbidden := StatusOf(err) == http.StatusForbidden; {
	case forbidden && !call.needsRoute():
		return c.callByName(ctx, function, call)
	case forbidden && strings.Contains(err.Error(), "takes the role"):
		return Reply{}, ErrRouteHidden
	case err != nil:
		return Reply{}, err
	}

	routed := call
	routed.Method = cmp.Or(call.Method, call.methodAmong(f.Methods))
	if call.Path == "" && !strings.Contains(f.Route, "{") {
		routed.Path = (&url.URL{Path: strings.TrimSuffix(f.Route, "*")}).EscapedPath()
	}
	switch {
	case (routed.Path == "" || routed.Method == "") && !call.needsRoute():
		return c.callByName(ctx, function, call)
	case f.Route == "":
		return Reply{}, failure.New(failure.Invalid, "%s has no route, so it takes no --method, --path or --header", function)
	case !matchesRoute(routed.Path, f.Route):
		return Reply{}, failure.New(failure.Invalid, "the route of %s is %s; give a --path that matches it", function, f.Route)
	case !slices.Contains(f.Methods, routed.Method):
		return Reply{}, failure.New(failure.Invalid, "%s takes only %s; give one as --method", function, strings.Join(f.Methods, ", "))
	default:
		return c.callRoute(ctx, routed)
	}
}

// InvokePath calls whichever function has the call's path.
func (c *Client) InvokePath(ctx context.Context, call Call) (Reply, error) {
	call.Method = cmp.Or(call.Method, call.naturalMethod())
	return c.callRoute(ctx, call)
}

// needsRoute reports whether a call by name would lose some of it.
func (c Call) needsRoute() bool {
	for name := range c.Header {
		if name != "Content-Type" && name != "Authorization" {
			return true
		}
	}
	return c.Method != "" || c.Path != ""
}

func (c Call) naturalMethod() string {
	if len(c.Body) > 0 {
		return http.MethodPost
	}
	return http.MethodGet
}

// methodAmong never chooses one such as DELETE, which the user should have to name.
func (c Call) methodAmong(methods []string) string {
	for _, method := range []string{c.naturalMethod(), http.MethodPost} {
		if slices.Contains(methods, method) {
			return method
		}
	}
	return ""
}

// matchesRoute keeps a mistaken path from calling another function.
func matchesRoute(path, route string) bool {
	parts := strings.Split(strings.TrimSuffix(path, "/"), "/")
	wanted := strings.Split(strings.TrimSuffix(route, "/"), "/")
	for i, want := range wanted {
		if want == "*" {
			return path != ""
		}
		if i == len(parts) {
			return false
		}
		if part, _ := url.PathUnescape(parts[i]); part != want && (part == "" || !strings.HasPrefix(want, "{")) {
			return false
		}
	}
	return len(parts) == len(wanted)
}

// callRoute calls whichever function has the path, and streams its reply.
func (c *Client) callRoute(ctx context.Context, call Call) (Reply, error) {
	r := &request{method: call.Method, target: callPath + call.Path}
	response, err := c.send(ctx, r.withCall(call)) //nolint:bodyclose // The caller closes it.
	if err != nil {
		return Reply{}, err
	}
	return Reply{Status: response.StatusCode, Header: response.Header, RequestID: response.Header.Get(requestIDHeader), Body: response.Body}, nil
}

// callByName works whatever the function's route is, and for a caller who may not read that. The console chooses the
// method, passes on only Content-Type and Authorization, and gives up to 1 MiB of the reply, as text.
func (c *Client) callByName(ctx context.Context, function string, call Call) (Reply, error) {
	r := newRequest(http.MethodPost, "functions", function, "invoke").withCall(call)
	r.timeout = invokeTimeout
	outcome, err := fetch[struct {
		Status      int    `json:"status"`
		Body        string `json:"response_raw"`
		ContentType string `json:"content_type"`
		RequestID   string `json:"request_id"`
		Truncated   bool   `json:"truncated"`
	}](ctx, c, r)
	return Reply{
		Status: outcome.Status, Header: http.Header{"Content-Type": {outcome.ContentType}}, RequestID: outcome.RequestID,
		Body: io.NopCloser(strings.NewReader(outcome.Body)), Truncated: outcome.Truncated,
	}, err
}

func (r *request) withCall(call Call) *request {
	if call.Query != "" {
		r.target += "?" + call.Query
	}
	r.header = call.Header
	return r.withBytes(call.Body)
}

// isFunctionsReply tells a function's 401 or 503 from the console's, after which the call would be sent again.
// The console sandboxes every reply that it passes on, and none of its own.
func isFunctionsReply(r *request, response *http.Response) bool {
	isSandbox := func(policy string) bool { return strings.Contains(policy, "sandbox") }
	return strings.HasPrefix(r.target, callPath+"/") && slices.ContainsFunc(response.Header.Values("Content-Security-Policy"), isSandbox)
}
