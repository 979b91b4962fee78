package api

import (
	"net/http"
	"reflect"

	"github.com/fission-mt/fission-mt/pkg/console/internal/overview"
)

func (s *server) operatorRoutes() {
	s.add(operation{
		id: "listTenants", method: http.MethodGet, path: "/operator/tenants", needs: operatorToken, query: reflect.TypeFor[overview.Query](),
		summary: "All tenants, with their phases and usage. Anyone but an operator gets 404",
	}, bare(s.listTenants))
}

func (s *server) listTenants(r *request) (overview.Page, error) {
	var query overview.Query
	if err := s.decode(r, queryText, &query); err != nil {
		return overview.Page{}, err
	}
	return s.Overview.Find(r.ctx, query)
}
