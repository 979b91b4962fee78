package calls

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Forward relays a request to the tenant's function whose route matches the path, which is as it was sent, and the
// reply back. With an error, it has written no reply.
func (c *Caller) Forward(w http.ResponseWriter, in Incoming, t tenants.Tenant, path string) (failure error) {
	r := in.Request
	var policy *cors.Policy
	method := func(to target) (string, error) {
		policy = to.cors
		if allowed := strings.Join(to.methods, ", "); !slices.Contains(to.methods, r.Method) {
			w.Header().Set("Allow", allowed)
			return "", problem.New(http.StatusMethodNotAllowed, "the function's methods are %s", allowed)
		}
		return r.Method, nil
	}
	proxy := httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			forwarding.SetHeaders(request.Out.Header, r)
			forwarding.KeepEmptyLength(request.Out.Header, r)
		},
		Transport: roundTripper(func(out *http.Request) (*http.Response, error) {
			return c.send(out.Context(), call{
				tenant: t, Incoming: in, header: out.Header, method: method, missing: problem.Missing("route", path),
				find: func(known *cache) (target, bool) { return known.byPath(r.Method, path, t.RoutePrefix()) },
			})
		}),
		ModifyResponse: func(response *http.Response) error {
			forwarding.KeepUntyped(w, response)
			policy.Decorate(response.Header, r)
			// Tenants share the console's origin, and whatever cache stands in front of it.
			response.Header.Add("Content-Security-Policy", "sandbox allow-scripts allow-forms")
			response.Header.Add("Vary", "Authorization, X-Auth-Token, X-Tenant")
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		BufferPool:   &c.buffers,
		// A function that breaks off its reply is not the operator's concern.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, r)
	if failure != nil {
		policy.Decorate(w.Header(), r)
	}
	return failure
}

// ErrOriginNotAllowed is the answer to every preflight that is refused, so that it tells nothing of a tenant's routes.
var ErrOriginNotAllowed = problem.New(http.StatusForbidden, "requests from this origin are not allowed; list it in the function's cors, and call its url")

// Preflight answers a browser for the function that would get the request itself. With an error, it has written no reply.
func (c *Caller) Preflight(w http.ResponseWriter, r *http.Request, t tenants.Tenant, path string) error {
	known, err := c.caches.of(r.Context(), t)
	if err != nil {
		return err
	}
	to, _ := known.byPath(r.Header.Get("Access-Control-Request-Method"), path, t.RoutePrefix())
	if !to.cors.Preflight(w.Header(), r) {
		return ErrOriginNotAllowed
	}
	// A page cannot call without the token, and must leave Authorization to a function that wants its own.
	w.Header().Add("Access-Control-Allow-Headers", "Authorization, X-Auth-Token, X-Tenant")
	w.WriteHeader(http.StatusNoContent)
	return nil
}
