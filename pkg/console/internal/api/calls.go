package api

import (
	"net/http"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// Calls serves the calls of a tenant's functions.
type Calls struct{ Caller *calls.Caller }

// Register adds its routes.
func (c Calls) Register(s *server.Server) {
	s.Add(server.Operation{
		ID: "invokeFunction", Method: http.MethodPost, Path: "/functions/{name}/invoke", CallsFunction: true,
		Summary: "Call a function with this body and query, whatever its methods",
	}, server.AnyBody(c.invoke))
	s.HandleCalls(c.forward)
}

func (c Calls) invoke(r *server.Request) (calls.Outcome, error) {
	return c.Caller.Invoke(r.Context(), r.Tenant, calls.Invocation{
		Name: r.Name, Request: r.HTTP, Body: r.Body, ReadReply: r.Reservation.ReadAll,
	})
}

func (c Calls) forward(w http.ResponseWriter, r *server.Request) error {
	route := normalRoute(strings.TrimPrefix(r.HTTP.URL.Path, server.CallPath))
	return c.Caller.Forward(w, r.HTTP.WithContext(r.Context()), r.Tenant, route, r.Body)
}
