// Package api is the console's HTTP interface.
package api

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/fission-mt/fission-mt/pkg/console/internal/calls"
	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
	"github.com/fission-mt/fission-mt/pkg/console/internal/identity"
	"github.com/fission-mt/fission-mt/pkg/console/internal/lint"
	"github.com/fission-mt/fission-mt/pkg/console/internal/overview"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

const (
	basePath   = "/console/api"
	directPath = "/fn"
)

// Parts are what the API works with.
type Parts struct {
	Verifier *identity.Verifier
	Tenants  *tenants.Directory
	Store    *functions.Store
	Caller   *calls.Caller
	Linter   *lint.Linter
	Overview *overview.Overview
	Limits   Limits
	Process  *process.Process
}

// Limits are the operator's. The sizes are in bytes.
type Limits struct {
	Code, Archive     int64
	RequestsPerSecond float64
}

type server struct {
	Parts
	document *huma.OpenAPI
	// paths holds the handlers by path and method.
	paths    map[string]map[string]http.Handler
	budgets  *budgets
	holds    *holds
	requests *prometheus.CounterVec
}

// New returns the API's routes, and a 404 for every other.
func New(parts Parts) *http.ServeMux {
	s := &server{
		Parts: parts, document: newDocument(), paths: map[string]map[string]http.Handler{},
		budgets: newBudgets(parts), holds: newHolds(parts.Process.Memory),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fission_console_requests_total", Help: "Requests to the console, by operation and status.",
		}, []string{"operation", "code"}),
	}
	parts.Process.Metrics.MustRegister(s.requests)
	s.tenantRoutes()
	s.functionRoutes()
	s.callRoutes()
	s.scheduleRoutes()
	s.lintRoutes()
	s.operatorRoutes()
	s.documentRoute()
	s.openReplies()

	mux := http.NewServeMux()
	for path, methods := range s.paths {
		mux.Handle(basePath+path, s.byMethod(methods))
	}
	mux.Handle(directPath+"/", s.counted("call", s.callDirectly))
	mux.Handle("/", s.counted("unknown", func(http.ResponseWriter, *http.Request) error { return noSuchRoute() }))
	return mux
}

func noSuchRoute() error {
	return problem.New(http.StatusNotFound, "there is no such route; %s/openapi.json lists them", basePath)
}

func (s *server) byMethod(methods map[string]http.Handler) http.HandlerFunc {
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

// failure is the body of every error.
type failure struct {
	Error string `json:"error" doc:"What is wrong, and how to mend it"`
}

// counted answers with the error that serve returns, if any.
func (s *server) counted(operation string, serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	counter := s.requests.MustCurryWith(prometheus.Labels{"operation": operation})
	return promhttp.InstrumentHandlerCounter(counter, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := serve(w, r)
		if err == nil {
			return
		}
		p := problem.Of(err)
		if p.Cause != nil && r.Context().Err() == nil {
			// Nothing of the request is logged, since a token may be anywhere in it.
			s.Process.Log.Error(p.Cause, "cannot serve a request", "operation", operation, "answer", p.Message)
		}
		switch p.Status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "1")
		case http.StatusTooManyRequests:
			w.Header().Set("Retry-After", "1")
			// Each of a flood's connections would otherwise stay, and push out those that other clients keep alive.
			w.Header().Set("Connection", "close")
		}
		withUnreadBody(w, r, func() { reply(w, p.Status, encode(failure{Error: p.Message})) })
	}))
}

func encode(body any) []byte {
	// Our own types and the API's always encode.
	content, _ := json.Marshal(body)
	return append(content, '\n')
}

func reply(w http.ResponseWriter, status int, content []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(bodyTimeout))
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(cmp.Or(status, http.StatusOK))
	// It fails only if the caller has left.
	_, _ = w.Write(content)
}
