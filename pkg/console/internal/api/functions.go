package api

import (
	"cmp"
	"net/http"
	"time"

	"k8s.io/utils/clock"

	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

const defaultLogLines = 200

// Functions serves a tenant's functions.
type Functions struct {
	Reader *views.Reader
	Writer *changes.Writer
	Sizes  server.Sizes
	Clock  clock.PassiveClock
}

// Register adds its routes.
func (f Functions) Register(s *server.Server) {
	const one = "/functions/{name}"
	s.Add(server.Operation{ID: "listFunctionSummaries", Method: http.MethodGet, Path: "/function-summaries", Summary: "Your functions, each with its language, route and state"},
		server.NoInput(func(r *server.Request) ([]views.Summary, error) { return f.Reader.Summaries(r.Context(), r.Tenant) }))
	s.Add(server.Operation{ID: "createFunction", Method: http.MethodPost, Path: "/functions", Summary: "Create a function from code or a zip", Status: http.StatusCreated},
		server.JSON(f.createFromCode), server.Form(f.createFromArchive))
	s.Add(server.Operation{ID: "getFunction", Method: http.MethodGet, Path: one, Summary: "A function with its code, route and state"},
		server.NoInput(func(r *server.Request) (views.Description, error) {
			return f.Reader.Describe(r.Context(), r.Tenant, r.Name)
		}))
	s.Add(server.Operation{ID: "updateCode", Method: http.MethodPut, Path: one + "/code", Summary: "Replace the code"},
		server.JSON(f.updateCode))
	s.Add(server.Operation{ID: "updateArchive", Method: http.MethodPut, Path: one + "/archive", Summary: "Replace the code by a zip"},
		server.Form(f.updateArchive))
	s.Add(server.Operation{ID: "updateTimeout", Method: http.MethodPut, Path: one + "/timeout", Summary: "Change the timeout and the entry point"},
		server.JSON(f.updateTimeout))
	s.Add(server.Operation{ID: "deleteFunction", Method: http.MethodDelete, Path: one, Summary: "Delete a function with its triggers and packages"},
		server.NoInput(f.delete))
	s.Add(server.Operation{ID: "getLogs", Method: http.MethodGet, Path: one + "/logs", Summary: "The logs of its pods and its build"},
		server.Query(f.logs))
}

type functionDeleted struct {
	Deleted bool   `json:"deleted"`
	Name    string `json:"name"`
	Package string `json:"package"`
}

func (f Functions) delete(r *server.Request) (functionDeleted, error) {
	pkg, err := f.Writer.DeleteFunction(r.Context(), r.Tenant, r.Name)
	return functionDeleted{Deleted: true, Name: r.Name, Package: pkg}, err
}

type logQuery struct {
	Tail  int       `json:"tail,omitempty" minimum:"1" maximum:"2000" default:"200" doc:"How many of the last lines"`
	After time.Time `json:"after,omitzero" doc:"Only lines after this time, such as that of the last one seen"`
}

func (f Functions) logs(r *server.Request, query logQuery) (views.Logs, error) {
	return f.Reader.Logs(r.Context(), r.Tenant, r.Name, cmp.Or(query.Tail, defaultLogLines), query.After)
}
