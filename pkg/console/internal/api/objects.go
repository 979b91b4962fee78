package api

import (
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

// packageListSize fits the default quota of functions, each with the most code that a Package holds itself.
const packageListSize = 12 << 20

// Objects serves a tenant's Kubernetes objects as they are stored.
type Objects struct{ Reader *views.Reader }

// Register adds its routes.
func (o Objects) Register(s *server.Server) {
	for kind, resource := range map[string]plan.Resource{
		"Function": plan.Functions, "Environment": plan.Environments, "Package": plan.Packages,
		"HTTPTrigger": plan.HTTPTriggers, "TimeTrigger": plan.TimeTriggers,
	} {
		op := server.Operation{ID: "list" + kind + "s", Method: http.MethodGet, Path: "/" + string(resource), Summary: "Your " + kind + " objects"}
		if resource == plan.Packages {
			op.Fetches = packageListSize
		}
		s.Add(op, server.NoInput(func(r *server.Request) ([]any, error) { return o.Reader.List(r.Context(), r.Tenant, resource, kind) }))
	}
}
