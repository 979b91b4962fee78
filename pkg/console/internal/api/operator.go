package api

import (
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/overview"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

// Operator serves what only an operator may see.
type Operator struct{ Overview *overview.Overview }

// Register adds its route.
func (o Operator) Register(s *server.Server) {
	s.Add(server.Operation{
		ID: "listTenants", Method: http.MethodGet, Path: "/operator/tenants", Needs: server.OperatorToken,
		Summary: "All tenants, with their phases and usage. Anyone but an operator gets 404",
	}, server.Query(o.listTenants))
}

func (o Operator) listTenants(r *server.Request, query overview.Query) (overview.Page, error) {
	return o.Overview.Find(r.Context(), query)
}
