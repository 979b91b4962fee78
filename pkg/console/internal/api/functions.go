package api

import (
	"cmp"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
)

const (
	defaultLogLines = 200
	// packageListSize fits the default quota of functions, each with the most code that a Package holds itself.
	packageListSize = 12 << 20
)

func (s *server) functionRoutes() {
	const one = "/functions/{name}"
	for _, kind := range []functions.Kind{
		{Name: "Function", Resource: "functions"},
		{Name: "Environment", Resource: "environments"},
		{Name: "Package", Resource: "packages"},
		{Name: "HTTPTrigger", Resource: "httptriggers"},
		{Name: "TimeTrigger", Resource: "timetriggers"},
	} {
		op := operation{id: "list" + kind.Name + "s", method: http.MethodGet, path: "/" + kind.Resource, summary: "Your " + kind.Name + " objects"}
		if kind.Name == "Package" {
			op.fetches = packageListSize
		}
		s.add(op, bare(func(r *request) ([]any, error) { return s.Store.List(r.ctx, r.tenant, kind) }))
	}
	s.add(operation{id: "listFunctionSummaries", method: http.MethodGet, path: "/function-summaries", summary: "Your functions, each with its language, route and state"},
		bare(func(r *request) ([]functions.Summary, error) { return s.Store.Summaries(r.ctx, r.tenant) }))
	s.add(operation{id: "createFunction", method: http.MethodPost, path: "/functions", summary: "Create a function from code or a zip", status: http.StatusCreated},
		withBody(jsonBody, s.createFromCode), withBody(formBody, s.createFromArchive))
	s.add(operation{id: "getFunction", method: http.MethodGet, path: one, summary: "A function with its code, route and state"},
		bare(func(r *request) (functions.Description, error) { return s.Store.Describe(r.ctx, r.tenant, r.name) }))
	s.add(operation{id: "updateCode", method: http.MethodPut, path: one + "/code", summary: "Replace the code"},
		withBody(jsonBody, s.updateCode))
	s.add(operation{id: "updateArchive", method: http.MethodPut, path: one + "/archive", summary: "Replace the code by a zip"},
		withBody(formBody, s.updateArchive))
	s.add(operation{id: "updateTimeout", method: http.MethodPut, path: one + "/timeout", summary: "Change the timeout and the entry point"},
		withBody(jsonBody, s.updateTimeout))
	s.add(operation{id: "deleteFunction", method: http.MethodDelete, path: one, summary: "Delete a function with its triggers and packages"},
		bare(s.deleteFunction))
	s.add(operation{id: "getLogs", method: http.MethodGet, path: one + "/logs", summary: "The logs of its pods and its build", query: reflect.TypeFor[logQuery]()},
		bare(s.logs))
}

type newCode struct {
	Code    string `json:"code"`
	Timeout int    `json:"timeout,omitempty" minimum:"1" maximum:"3600"`
	Entry
	Methods []string `json:"methods,omitempty" readOnly:"true" maxItems:"16"`
	Fixed
}

type newArchive struct {
	Archive upload `json:"archive" doc:"A zip"`
	Timeout int    `json:"timeout,omitempty" minimum:"1" maximum:"3600"`
	Entry
	Methods string `json:"methods,omitempty" readOnly:"true"`
	Fixed
}

type codeUpdated struct {
	Updated bool   `json:"updated"`
	Package string `json:"package"`
}

func (s *server) updateCode(r *request, in newCode) (codeUpdated, error) {
	source, err := s.codeSource(in.Code)
	if err == nil {
		err = s.checkUnchanged(r, in.Fixed, in.Methods, "")
	}
	if err != nil {
		return codeUpdated{}, err
	}
	return s.update(r, functions.Edit{Source: &source, Timeout: in.Timeout, Entrypoint: in.Entrypoint})
}

func (s *server) updateArchive(r *request, in newArchive) (codeUpdated, error) {
	source, err := s.archiveSource(in.Archive)
	if err == nil {
		err = s.checkUnchanged(r, in.Fixed, strings.Split(in.Methods, ","), "")
	}
	if err != nil {
		return codeUpdated{}, err
	}
	return s.update(r, functions.Edit{Source: &source, Timeout: in.Timeout, Entrypoint: in.Entrypoint})
}

func (s *server) update(r *request, edit functions.Edit) (codeUpdated, error) {
	pkg, err := s.Store.Update(r.ctx, r.tenant, r.name, edit)
	return codeUpdated{Updated: true, Package: pkg}, err
}

type newTimeout struct {
	Timeout int `json:"timeout" minimum:"1" maximum:"3600" doc:"In seconds"`
	Entry
	Methods []string `json:"methods,omitempty" readOnly:"true" maxItems:"16"`
	Code    string   `json:"code,omitempty" readOnly:"true"`
	Fixed
}

type timeoutUpdated struct {
	Updated bool `json:"updated"`
	Timeout int  `json:"timeout"`
}

func (s *server) updateTimeout(r *request, in newTimeout) (timeoutUpdated, error) {
	if err := s.checkUnchanged(r, in.Fixed, in.Methods, in.Code); err != nil {
		return timeoutUpdated{}, err
	}
	_, err := s.update(r, functions.Edit{Timeout: in.Timeout, Entrypoint: in.Entrypoint})
	return timeoutUpdated{Updated: true, Timeout: in.Timeout}, err
}

type functionDeleted struct {
	Deleted bool   `json:"deleted"`
	Name    string `json:"name"`
	Package string `json:"package"`
}

func (s *server) deleteFunction(r *request) (functionDeleted, error) {
	pkg, err := s.Store.Delete(r.ctx, r.tenant, r.name)
	return functionDeleted{Deleted: true, Name: r.name, Package: pkg}, err
}

type logQuery struct {
	Tail  int       `json:"tail,omitempty" minimum:"1" maximum:"2000" default:"200" doc:"How many of the last lines"`
	After time.Time `json:"after,omitzero" doc:"Only lines after this time, such as that of the last one seen"`
}

func (s *server) logs(r *request) (functions.Logs, error) {
	var query logQuery
	if err := s.decode(r, queryText, &query); err != nil {
		return functions.Logs{}, err
	}
	return s.Store.Logs(r.ctx, r.tenant, r.name, cmp.Or(query.Tail, defaultLogLines), query.After)
}
