package api

import (
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

const oneFunction = "/functions/{name}"

// Functions serves the routes that read or delete a tenant's functions. [Deploys] has those that change them.
type Functions struct {
	Reader *views.Reader
	Writer *changes.Writer
}

// Register adds its routes.
func (f Functions) Register(s *server.Server) {
	s.Add(server.Operation{ID: "listFunctionSummaries", Method: http.MethodGet, Path: "/function-summaries", Summary: "Your functions, each with its language, URL and state"},
		server.NoInput(func(r *server.Request) ([]views.Summary, error) {
			return f.Reader.Summaries(r.Context(), r.Tenant, callURL(r))
		}))
	s.Add(server.Operation{ID: "getFunction", Method: http.MethodGet, Path: oneFunction, Summary: "A function with its code, settings and state"},
		server.NoInput(f.get))
	s.Add(server.Operation{ID: "deleteFunction", Method: http.MethodDelete, Path: oneFunction, Summary: "Delete a function with its triggers and releases", Conditional: true},
		server.NoInput(f.delete))
}

func (f Functions) get(r *server.Request) (server.Reply[views.Description], error) {
	described, err := f.Reader.Describe(r.Context(), r.Tenant, r.Name, callURL(r))
	return server.Reply[views.Description]{ETag: described.ETag, Body: described}, err
}

type functionDeleted struct {
	Deleted bool   `json:"deleted"`
	Name    string `json:"name"`
	Package string `json:"package"`
}

func (f Functions) delete(r *server.Request) (functionDeleted, error) {
	precondition, err := preconditionOf(r)
	if err != nil {
		return functionDeleted{}, err
	}
	pkg, err := f.Writer.DeleteFunction(r.Context(), r.Tenant, r.Name, precondition)
	return functionDeleted{Deleted: true, Name: r.Name, Package: pkg}, err
}
