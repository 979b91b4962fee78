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
	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Forward relays a request to the tenant's function of that route, and its reply back. With an error, it has
// written no reply.
func (c *Caller) Forward(w http.ResponseWriter, r *http.Request, t tenants.Tenant, route string, body []byte) (failure error) {
	method := func(to target) (string, error) {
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
				tenant: t, query: r.URL.RawQuery, header: out.Header, body: body, method: method, missing: problem.Missing("route", route),
				callerURL: r.Host + forwarding.SentPath(r.URL), forceQuery: r.URL.ForceQuery, trailer: r.Trailer,
				find: func(known *cache) (target, bool) { return known.byRoute(route) },
			})
		}),
		ModifyResponse: func(response *http.Response) error {
			forwarding.KeepUntyped(w, response)
			// Tenants share the console's origin, and whatever cache stands in front of it.
			response.Header.Add("Content-Security-Policy", "sandbox allow-scripts allow-forms")
			response.Header.Add("Vary", "Authorization, X-Auth-Token")
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
		BufferPool:   &c.buffers,
		// A function that breaks off its reply is not the operator's concern.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, r)
	return failure
}
