// Package server does for each of the console's routes what is the same for all of them. A request is
//
//  1. matched to its [Operation], and counted (server.go),
//  2. authenticated, held to its caller's limits and role, and given its tenant (guard.go, admit.go, body.go),
//  3. decoded into its handler's input type (operation.go, uploads.go), and
//  4. answered with the handler's result or error, as JSON (reply.go), a file (download.go) or a stream (stream.go).
//
// A change is also entered in the audit trail (audit.go).
//
// The OpenAPI document is built from the same operations and types. The routes themselves are in package api.
package server

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// BasePath begins the path of each [Operation].
	BasePath = "/console/api"
	// CallPath is followed by a function's route.
	CallPath = "/fn"
)

var errNoSuchRoute = problem.New(http.StatusNotFound, "there is no such route; %s/openapi.json lists them", BasePath)

// Server collects operations, and then serves them through [Server.Mux].
type Server struct {
	guard    *Guard
	log      logr.Logger
	document document
	requests *prometheus.CounterVec
	mux      *http.ServeMux
	// paths holds the operations by path and method.
	paths      map[string]map[string]http.Handler
	preflights http.Handler
}

// New returns a server whose only operation gives its OpenAPI document.
func New(guard *Guard, log logr.Logger, metrics prometheus.Registerer) *Server {
	s := &Server{
		guard: guard, log: log, document: newDocument(), mux: http.NewServeMux(), paths: map[string]map[string]http.Handler{},
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fission_console_requests_total", Help: "Requests to the console, by operation and status.",
		}, []string{"operation", "code"}),
	}
	metrics.MustRegister(s.requests)
	s.Add(Operation{ID: "getOpenAPI", Method: http.MethodGet, Path: "/openapi.json", Summary: "This document", Needs: Nothing},
		NoInput(func(*Request) (any, error) { return s.document.OpenAPI, nil }))
	return s
}

// Add serves and documents an operation. The request's Content-Type chooses among its handlers, by default the first.
func (s *Server) Add(op Operation, handlers ...Handler) {
	s.document.describe(op, handlers)
	if s.paths[op.Path] == nil {
		s.paths[op.Path] = map[string]http.Handler{}
	}
	s.paths[op.Path][op.Method] = s.counted(op.ID, func(w http.ResponseWriter, r *http.Request) error {
		contentType := strings.ToLower(r.Header.Get("Content-Type"))
		matching := slices.IndexFunc(handlers, func(h Handler) bool { return strings.HasPrefix(contentType, string(h.encoding)) })
		handler := handlers[max(0, matching)]
		return s.guard.pass(w, r, op, handler.encoding, func(r *Request) error { return s.serve(w, r, op, handler) })
	})
}

// HandleCalls serves all that is below [CallPath]. Unless serve returns an error, it writes the reply itself.
func (s *Server) HandleCalls(serve func(http.ResponseWriter, *Request) error) {
	calls := s.counted("call", func(w http.ResponseWriter, r *http.Request) error {
		return s.guard.pass(w, r, Operation{CallsFunction: true}, input.AnyBody, func(r *Request) error { return serve(w, r) })
	})
	s.mux.HandleFunc(CallPath+"/", func(w http.ResponseWriter, r *http.Request) {
		if s.preflights != nil && isOpenPreflight(r) {
			s.preflights.ServeHTTP(w, r)
		} else {
			calls.ServeHTTP(w, r)
		}
	})
}

// HandlePreflights serves the CORS preflights below [CallPath] that carry no token, as a browser's never do. They do
// not pass the guard, so anyone can send them. Unless serve returns an error, it writes the reply itself.
func (s *Server) HandlePreflights(serve func(http.ResponseWriter, *http.Request) error) {
	s.preflights = s.counted("preflight", serve)
}

// isOpenPreflight is false for a request with a token, or with a body, which nothing would bound.
func isOpenPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.ContentLength == 0 && tokenOf(r) == "" &&
		r.Header.Get("Origin") != "" && r.Header.Get("Access-Control-Request-Method") != ""
}

// Mux returns the routes, and a 404 for every other path. Call it once, after the last [Server.Add].
func (s *Server) Mux() *http.ServeMux {
	s.document.openReplies()
	for path, methods := range s.paths {
		s.mux.Handle(BasePath+path, s.byMethod(methods))
	}
	s.mux.Handle("/", s.counted("unknown", func(http.ResponseWriter, *http.Request) error { return errNoSuchRoute }))
	return s.mux
}

func (s *Server) serve(w http.ResponseWriter, r *Request, op Operation, handler Handler) error {
	if handler.query == nil && !op.CallsFunction {
		if err := input.RefuseQuery(r.HTTP.URL.RawQuery); err != nil {
			return err
		}
	}
	if handler.encoding == input.NoBody {
		if err := input.RefuseBody(r.Body); err != nil {
			return err
		}
	}
	if handler.out == reflect.TypeFor[Download]() {
		return s.serveDownload(w, r, handler)
	}

	// A tenant may have only a few replies in memory at once. A read waits for its slot before it fetches what it will
	// hold. Anything else may take long, and so waits afterwards.
	isRead := op.Method == http.MethodGet
	isQuick := isRead && !op.ReadsRecords
	if isQuick {
		defer s.acquireReplySlot(r)()
	}
	if op.Fetches > 0 {
		if err := r.Reservation.Grow(op.Fetches); err != nil {
			return err
		}
	}
	out, err := handler.serve(s.document.Components.Schemas, r)
	if err != nil {
		return err
	}
	result := replyOf(out)
	if result.Stream != nil {
		return serveStream(w, r, op.Streams, result.Stream)
	}
	r.status = cmp.Or(result.Status, op.Status, http.StatusOK)
	if !isQuick {
		defer s.acquireReplySlot(r)()
	}
	content := encode(result.Body)
	// The caller may take long to read it. Anything but a read has had its effect, and is not refused now.
	if isRead && r.Reservation != nil {
		if err := r.Reservation.Grow(int64(len(content))); err != nil {
			return err
		}
	}
	result.setETag(w)
	reply(w, r.status, content)
	return nil
}

func (s *Server) acquireReplySlot(r *Request) (release func()) {
	if r.Reservation == nil {
		return func() {}
	}
	return s.guard.Limiter.AcquireReplySlot(r.ctx, r.lane)
}

func (s *Server) byMethod(methods map[string]http.Handler) http.HandlerFunc {
	allowed := strings.Join(slices.Sorted(maps.Keys(methods)), ", ")
	refuse := s.counted("unknown", func(w http.ResponseWriter, _ *http.Request) error {
		w.Header().Set("Allow", allowed)
		return problem.New(http.StatusMethodNotAllowed, "this route's methods are %s", allowed)
	})
	return func(w http.ResponseWriter, r *http.Request) {
		if handler, ok := methods[r.Method]; ok {
			handler.ServeHTTP(w, r)
		} else {
			refuse.ServeHTTP(w, r)
		}
	}
}

// counted counts the requests, and answers with the error that serve returns, if any.
func (s *Server) counted(operation string, serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	counter := s.requests.MustCurryWith(prometheus.Labels{"operation": operation})
	return promhttp.InstrumentHandlerCounter(counter, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil {
			return
		}
		p := problem.Of(err)
		if p.Cause != nil && r.Context().Err() == nil {
			// Nothing of the request is logged, since a token may be anywhere in it.
			s.log.Error(p.Cause, "cannot serve a request", "operation", operation, "answer", p.Message)
		}
		replyWithProblem(w, r, p)
	}))
}
