package api

import (
	"net/http"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
)

// Calls serves the calls of a tenant's functions.
type Calls struct {
	Caller  *calls.Caller
	Tenants *tenants.Directory
}

// Register adds its routes.
func (c Calls) Register(s *server.Server) {
	s.Add(server.Operation{
		ID: "invokeFunction", Method: http.MethodPost, Path: oneFunction + "/invoke", CallsFunction: true,
		Summary: "Call a function with this body and query, whatever its methods",
	}, server.AnyBody(c.invoke))
	s.HandleCalls(c.forward)
	s.HandlePreflights(c.preflight)
}

func incoming(r *server.Request) calls.Incoming {
	return calls.Incoming{Request: r.HTTP.WithContext(r.Context()), Body: r.Body, Token: r.Token}
}

func (c Calls) invoke(r *server.Request) (calls.Outcome, error) {
	return c.Caller.Invoke(r.Context(), r.Tenant, calls.Invocation{Name: r.Name, Incoming: incoming(r), ReadReply: r.Reservation.ReadAll})
}

func (c Calls) forward(w http.ResponseWriter, r *server.Request) error {
	return c.Caller.Forward(w, incoming(r), r.Tenant, calledPath(r.HTTP))
}

// preflight has no token to go by, and so finds the tenant by the prefix that begins the path.
func (c Calls) preflight(w http.ResponseWriter, r *http.Request) error {
	path := calledPath(r)
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	t, found := c.Tenants.ByRoutePrefix("/" + first)
	if !found {
		return calls.ErrOriginNotAllowed
	}
	return c.Caller.Preflight(w, r, t, path)
}

// calledPath is what follows [server.CallPath], as it was sent.
func calledPath(r *http.Request) string {
	return strings.TrimPrefix(forwarding.SentPath(r.URL), server.CallPath)
}

// callURL is where the caller of the request finds its private functions.
func callURL(r *server.Request) string { return origin(r) + server.CallPath }

// origin is the console's, as its caller knows it. It is empty for a caller who comes through the API server's proxy.
func origin(r *server.Request) string {
	if r.ViaKubernetes() {
		return ""
	}
	header := http.Header{}
	forwarding.SetHeaders(header, r.HTTP)
	return header.Get("X-Forwarded-Proto") + "://" + r.HTTP.Host
}
