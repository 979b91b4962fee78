// Package listener holds the handlers of the router's two ports: the public one, which serves triggers and calls between
// functions, and the internal one, on which the control plane calls functions by name.
package listener

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/router/internal/directory"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podauth"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
)

const (
	healthPath  = "/router-healthz"
	readyPath   = "/readyz"
	versionPath = "/_version"
	// functionPrefix begins upstream's path of a function.
	functionPrefix = agentapi.FunctionsPath

	// maxPath bounds the work of matching.
	maxPath = 16 << 10
	// startTimeout is how long a request waits for a replica that is still learning its tenants.
	startTimeout = 5 * time.Second
)

// Router is what both listeners are made of.
type Router struct {
	Directory *directory.Directory
	Proxy     *proxy.Proxy
	// Pods checks the tokens of functions that call others.
	Pods *podauth.Checker
	// Known is closed once all tenants are. Before that a request could miss its route, or take another tenant's.
	Known <-chan struct{}
	// Ready is the answer to the readiness probe.
	Ready func() bool
}

// Reserved reports whether the public listener keeps the path from triggers. Login may be nil.
func Reserved(path string, login *Login) bool {
	return path == healthPath || path == readyPath || path == versionPath || login.serves(path) || isDirect(path)
}

func isDirect(path string) bool {
	return strings.HasPrefix(path, functionPrefix) || strings.HasPrefix(path, invoke.PathPrefix)
}

// receive returns a refusal unless the request can be routed.
func (rt *Router) receive(r *http.Request) *proxy.Failure {
	if len(r.URL.Path) > maxPath {
		return proxy.Refusal(http.StatusRequestURITooLong, "path_too_long", fmt.Sprintf("the path is longer than %d bytes", maxPath))
	}
	select {
	case <-rt.Known:
		return nil
	default:
	}
	select {
	case <-rt.Known:
		return nil
	case <-r.Context().Done():
	case <-time.After(startTimeout):
	}
	return starting()
}

func starting() *proxy.Failure {
	return proxy.Refusal(http.StatusServiceUnavailable, "not_ready", "this replica of the router is starting or stopping")
}

func noRoute() *proxy.Failure {
	return proxy.Refusal(http.StatusNotFound, "route_not_found", "no route matches this request")
}

func noFunction() *proxy.Failure {
	return proxy.Refusal(http.StatusNotFound, "function_not_found", "no such function is served")
}

func wrongMethod(w http.ResponseWriter, allowed table.Methods) *proxy.Failure {
	w.Header().Set("Allow", allowed.String())
	return proxy.Refusal(http.StatusMethodNotAllowed, "method_not_allowed", "the route does not take this method")
}
