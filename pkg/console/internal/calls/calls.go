// Package calls carries a tenant's calls to its own functions, through the router's internal listener.
package calls

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"

	ferror "github.com/fission/fission/pkg/error"

	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/dial"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

const (
	// catchUp is how long the router gets to learn of a change, or to come back.
	catchUp     = 5 * time.Second
	dialTimeout = 2 * time.Second
	// longestRefusal bounds the body of the router's own errors.
	longestRefusal = 64 << 10
)

// Caller is a replica's way to the router.
type Caller struct {
	router    string
	transport http.RoundTripper
	gate      *gate
	store     *functions.Store
	caches    *Caches
	buffers   buffers
}

// NewCaller makes no request.
func NewCaller(p *process.Process, routerURL string, store *functions.Store, caches *Caches) (*Caller, error) {
	router, err := invoke.ParseRouterURL(routerURL)
	transport := &http.Transport{
		DialContext:         dial.Resetting(&net.Dialer{Timeout: dialTimeout}),
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     30 * time.Second,
	}
	return &Caller{
		router: router, transport: invoke.Signer(p.Master, transport), gate: newGate(),
		store: store, caches: caches,
	}, err
}

// call is one request for a function. The signature covers the body, which is therefore in memory.
type call struct {
	tenant *tenants.Tenant
	find   func(*cache) (target, bool)
	// missing is the answer if nothing is found, and method says how to call what is, or why not.
	missing error
	method  func(target) (string, error)

	query  string
	header http.Header
	body   []byte
}

// send returns the function's own response, or an error.
func (c *Caller) send(ctx context.Context, what call) (*http.Response, error) {
	arrived := time.Now()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		known, err := c.caches.of(ctx, what.tenant)
		if err != nil {
			return nil, err
		}
		to, found := what.find(known)
		if !found {
			return nil, what.missing
		}
		response, passing, err := c.attempt(ctx, what, to)
		if !passing || time.Since(arrived) > catchUp {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pause):
		}
	}
}

// attempt reports as passing an error after which the function has certainly not run.
func (c *Caller) attempt(ctx context.Context, what call, to target) (_ *http.Response, passing bool, _ error) {
	method, err := what.method(to)
	if err != nil {
		return nil, false, err
	}
	leave, err := c.gate.enter(ctx, what.tenant.UID)
	if err != nil {
		return nil, false, err
	}
	defer leave()
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { leave() }})
	path := invoke.Target{Namespace: what.tenant.Name, NamespaceUID: what.tenant.UID, Function: to.name}.Path()
	request, err := http.NewRequestWithContext(traced, method, c.router+path, bytes.NewReader(what.body))
	if err != nil {
		return nil, false, problem.Invalid("the call cannot be made: %v", err)
	}
	request.URL.RawQuery, request.Header = what.query, withoutCredentials(what.header)
	request.Header.Set(invoke.VersionHeader, to.version())

	response, err := c.transport.RoundTrip(request)
	if err != nil {
		failure, ok := errors.AsType[*net.OpError](err)
		return nil, ok && failure.Op == "dial", problem.Unreachable("the router", err)
	}
	if response.Header.Get(invoke.ComponentHeader) == "" {
		return response, false, nil
	}
	defer func() { _ = response.Body.Close() }()
	// The reply to a HEAD has no body, and so no message.
	var refusal ferror.InvocationError
	_ = json.NewDecoder(io.LimitReader(response.Body, longestRefusal)).Decode(&refusal)
	reason := response.Header.Get(invoke.ReasonHeader)
	passing = reason == invoke.ReasonOutdated || reason == string(executorapi.NotFound)
	return nil, passing, c.explain(ctx, what.tenant, to, response.StatusCode, reason, refusal.Message)
}

// withoutCredentials also drops what only the control plane may say.
func withoutCredentials(header http.Header) http.Header {
	kept := http.Header{}
	for name, values := range header {
		// CGI-style runtimes read '_' as '-'.
		lower := strings.ReplaceAll(strings.ToLower(name), "_", "-")
		if lower != "authorization" && lower != "x-auth-token" && !strings.HasPrefix(lower, "x-fission-") {
			kept[name] = values
		}
	}
	return kept
}

// explain puts an error of the router's in the console's terms. Only code that cannot start gets a 500.
func (c *Caller) explain(ctx context.Context, t *tenants.Tenant, to target, status int, reason, message string) error {
	switch {
	case reason == string(executorapi.SpecializationFailed) && strings.Contains(message, "is forbidden: exceeded quota"):
		_, quota, _ := strings.Cut(message, "is forbidden: ")
		return problem.New(http.StatusForbidden, "the function gets no pod: %s; idle pods go after two minutes", quota)
	case reason == string(executorapi.SpecializationFailed):
		log, failed := to.build.get(func() (string, bool, error) {
			// Other calls wait for this read, so it goes on if its own caller leaves.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
			defer cancel()
			return c.store.FailedBuild(ctx, t, to.name)
		})
		if failed {
			return problem.New(http.StatusInternalServerError, "the function failed to build:\n%s", log)
		}
		return problem.New(http.StatusInternalServerError, "the function failed to start: %s", functions.InAuthorsWords(message))
	case status == http.StatusGatewayTimeout:
		return problem.New(http.StatusBadGateway, "the function timed out after %d s; raise its timeout if it needs longer", to.timeout)
	case reason == ferror.ReasonFunctionError, reason == ferror.ReasonConnectionRefused, reason == ferror.ReasonDialError:
		return problem.New(http.StatusBadGateway, "%s; it may have exited or run out of memory, see its logs", message)
	case status == http.StatusTooManyRequests, status == http.StatusBadRequest:
		return problem.New(status, "%s", message)
	case status == http.StatusForbidden:
		return problem.Invalid("a CORS preflight is not passed to a function")
	case reason == string(executorapi.Unavailable):
		return problem.Unreachable("the executor", errors.New(message))
	default:
		return problem.Unreachable("the router", fmt.Errorf("it answered %d (%s): %s", status, reason, message))
	}
}
