package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

const (
	oneFunction     = "/functions/{name}"
	defaultLogLines = 200
)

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
	s.Add(server.Operation{ID: "getLogs", Method: http.MethodGet, Path: oneFunction + "/logs", Summary: "The logs of its pods and its build"},
		server.Query(f.logs))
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

type logQuery struct {
	Tail  int       `json:"tail,omitempty" minimum:"1" maximum:"2000" default:"200" doc:"How many of the last lines"`
	After time.Time `json:"after,omitzero" doc:"Only lines after this time, such as that of the last one seen"`
}

func (f Functions) logs(r *server.Request, query logQuery) (views.Logs, error) {
	return f.Reader.Logs(r.Context(), r.Tenant, r.Name, cmp.Or(query.Tail, defaultLogLines), query.After)
}
