package api

import (
	"net/http"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
)

func (s *server) callRoutes() {
	s.add(operation{
		id: "invokeFunction", method: http.MethodPost, path: "/functions/{name}/invoke", callsFunction: true,
		summary: "Call a function with this body and query, whatever its methods",
	}, withoutFields(anyBody, func(r *request) (calls.Outcome, error) {
		return s.Caller.Invoke(r.ctx, r.tenant, calls.Invocation{
			Name: r.name, Query: r.URL.RawQuery, ContentType: r.Header.Get("Content-Type"), Body: r.body, ReadReply: r.hold.readAll,
		})
	}))
}

func (s *server) callDirectly(w http.ResponseWriter, r *http.Request) error {
	return s.admit(w, r, operation{callsFunction: true}, anyBody, func(r *request) error {
		route := normalRoute(strings.TrimPrefix(r.URL.Path, directPath))
		return s.Caller.Forward(w, r.WithContext(r.ctx), r.tenant, route, r.body)
	})
}
