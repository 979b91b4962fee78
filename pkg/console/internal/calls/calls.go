// Package calls carries a tenant's calls to its own functions, through the router's internal listener.
//
// No lock of this package is taken while another is held.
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
	"slices"
	"strings"
	"time"

	ferror "github.com/fission/fission/pkg/error"
	"github.com/fission/fission/pkg/utils/correlation"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/console/internal/keyed"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
	"github.com/fission-mt/fission-mt/pkg/internal/dial"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

const (
	// retryTimeout is how long the router gets to learn of a change, or to come back.
	retryTimeout = 5 * time.Second
	dialTimeout  = 2 * time.Second
	// maxRefusal bounds the body of the router's own errors.
	maxRefusal = 64 << 10

	// maxConnecting is how many of one tenant's calls may be getting a connection to the router at once. Thousands
	// would overflow the queues of the cluster's network, which then drops everyone's.
	maxConnecting = 16
	// connectSlotTimeout is how long another one waits.
	connectSlotTimeout = 5 * time.Second
)

var (
	retries          = backoff.Exponential{Initial: 5 * time.Millisecond, Max: 250 * time.Millisecond}
	errNoConnectSlot = problem.New(http.StatusTooManyRequests, "%d of your calls are connecting to the router, which is the limit; try again", maxConnecting)
)

// Caller is a replica's way to the router.
type Caller struct {
	router     string
	transport  http.RoundTripper
	connecting *keyed.Semaphore[types.UID]
	reader     *views.Reader
	caches     *Caches
	buffers    buffers
}

// NewCaller makes no request.
func NewCaller(master keys.Source, routerURL string, reader *views.Reader, caches *Caches) (*Caller, error) {
	router, err := invoke.ParseRouterURL(routerURL)
	transport := &http.Transport{
		DialContext:         dial.Resetting(&net.Dialer{Timeout: dialTimeout}),
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     30 * time.Second,
	}
	return &Caller{
		router: router, transport: invoke.Signer(master, transport), connecting: keyed.NewSemaphore[types.UID](maxConnecting),
		reader: reader, caches: caches,
	}, err
}

// call is one request for a function. The signature covers the body, which is therefore in memory.
type call struct {
	tenant tenants.Tenant
	find   func(*cache) (target, bool)
	// missing is the answer if nothing is found, and method says how to call what is, or why not.
	missing error
	method  func(target) (string, error)

	Incoming
	// header is what the function is to see of the request's.
	header http.Header
}

// Incoming is a request that the console has authenticated.
type Incoming struct {
	// Request has had its body read into Body.
	Request *http.Request
	Body    []byte
	// Token is the console's own, which no function sees.
	Token string
}

// send returns the function's own response, or an error.
//
// Say that a user deploys generation 7 and calls at once. This replica's cache shows generation 7, by [Caches.CatchUp],
// but the router's watch may still show 6. So the call names its generation, and a router that is behind refuses it
// before any function has run. The call is then repeated, until the router has caught up.
func (c *Caller) send(ctx context.Context, what call) (*http.Response, error) {
	arrived := time.Now()
	var lastErr error
	for range retries.Attempts(ctx) {
		known, err := c.caches.of(ctx, what.tenant)
		if err != nil {
			return nil, err
		}
		to, found := what.find(known)
		if !found {
			return nil, what.missing
		}
		response, transient, err := c.attempt(ctx, what, to) //nolint:bodyclose // A response is returned to the caller, or there is none.
		if !transient || time.Since(arrived) > retryTimeout {
			return response, err
		}
		lastErr = err
	}
	return nil, lastErr
}

// attempt reports as transient an error that may pass, and after which the function has certainly not run.
func (c *Caller) attempt(ctx context.Context, what call, to target) (_ *http.Response, transient bool, _ error) {
	method, err := what.method(to)
	if err != nil {
		return nil, false, err
	}
	waiting, cancel := context.WithTimeout(ctx, connectSlotTimeout)
	release, err := c.connecting.Acquire(waiting, what.tenant.UID)
	cancel()
	if err != nil && ctx.Err() != nil {
		return nil, false, problem.Unreachable("the router", err)
	} else if err != nil {
		return nil, false, errNoConnectSlot
	}
	defer release()
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }})
	path := invoke.Target{Namespace: what.tenant.Name, NamespaceUID: what.tenant.UID, Function: to.name}.Path()
	request, err := http.NewRequestWithContext(traced, method, c.router+path+to.Subpath, bytes.NewReader(what.Body))
	if err != nil {
		return nil, false, problem.Invalid("the call cannot be made: %v", err)
	}
	in := what.Request
	request.URL.RawQuery = in.URL.RawQuery
	request.URL.ForceQuery = in.URL.ForceQuery
	request.Header = withoutCredentials(what.header, what.Token)
	request.Header.Set(invoke.CallerURLHeader, in.Host+forwarding.SentPath(in.URL))
	if len(to.Params) > 0 {
		request.Header.Set(invoke.ParamsHeader, to.Params.Encode())
	}
	if len(in.Trailer) > 0 {
		request.Trailer = withoutCredentials(in.Trailer, what.Token)
		request.TransferEncoding = []string{"chunked"}
	}
	request.Header.Set(invoke.VersionHeader, to.version())
	request.Header.Set(invoke.TriggerHeader, string(records.TriggerConsole))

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
	_ = json.NewDecoder(io.LimitReader(response.Body, maxRefusal)).Decode(&refusal)
	reason := response.Header.Get(invoke.ReasonHeader)
	transient = reason == invoke.ReasonOutdated || reason == string(executorapi.NotFound)
	failure := c.explain(ctx, what.tenant, to, response.StatusCode, reason, refusal.Message)
	failure.RequestID = response.Header.Get(correlation.HeaderRequestID)
	return nil, transient, failure
}

// withoutCredentials drops the console's token, and what only the control plane may say. An Authorization that does not
// hold the token is the function's.
func withoutCredentials(header http.Header, token string) http.Header {
	passed := http.Header{}
	for name, values := range header {
		// CGI-style runtimes read '_' as '-'.
		lower := strings.ReplaceAll(strings.ToLower(name), "_", "-")
		holdsToken := lower == "authorization" && slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, token) })
		if !holdsToken && lower != "x-auth-token" && lower != "x-tenant" && !strings.HasPrefix(lower, "x-fission-") {
			passed[name] = values
		}
	}
	return passed
}

// explain puts an error of the router's in the console's terms. Only code that cannot start gets a 500.
func (c *Caller) explain(ctx context.Context, t tenants.Tenant, to target, status int, reason, message string) *problem.Problem {
	switch {
	case reason == string(executorapi.SpecializationFailed) && problem.OverQuota(message) != nil:
		return problem.OverQuota(message)
	case reason == string(executorapi.SpecializationFailed):
		log, failed := to.build.get(func() (string, bool, error) {
			// Other calls wait for this read, so it goes on if its own caller leaves.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
			defer cancel()
			return c.reader.FailedBuild(ctx, t, to.name)
		})
		if failed {
			return problem.New(http.StatusInternalServerError, "the function failed to build:\n%s", log)
		}
		return problem.New(http.StatusInternalServerError, "the function failed to start: %s", message)
	case status == http.StatusGatewayTimeout:
		return problem.New(http.StatusBadGateway, "the function timed out after %d s; raise its timeout if it needs longer", to.timeout)
	case reason == invoke.ReasonOutOfMemory:
		return problem.New(http.StatusBadGateway, "%s", message)
	case reason == ferror.ReasonFunctionError, reason == ferror.ReasonConnectionRefused, reason == ferror.ReasonDialError:
		return problem.New(http.StatusBadGateway, "%s; it may have exited or run out of memory, see its logs", message)
	case status == http.StatusTooManyRequests, status == http.StatusBadRequest:
		return problem.New(status, "%s", message)
	case status == http.StatusForbidden:
		return problem.Invalid("the router does not pass this request to a function: %s", message)
	case reason == string(executorapi.Unavailable):
		return problem.Unreachable("the executor", errors.New(message))
	default:
		return problem.Unreachable("the router", fmt.Errorf("it answered %d (%s): %s", status, reason, message))
	}
}
