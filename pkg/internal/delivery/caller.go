package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	ferror "github.com/fission/fission/pkg/error"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fission-mt/fission-mt/pkg/internal/dial"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/role"
)

const (
	dialTimeout = 5 * time.Second
	// callTimeout is only a last resort, since the router applies the function's own timeout.
	callTimeout = time.Hour
)

// triggerKinds say how each role's calls are recorded.
var triggerKinds = map[string]records.Trigger{role.Timer: records.TriggerSchedule, role.Kubewatcher: records.TriggerWatch}

// outcome is what became of a call. It labels the metric.
type outcome string

const (
	// succeeded is a function's status below 400.
	succeeded outcome = "succeeded"
	// failed is any other end of a call that may have reached the function.
	failed outcome = "failed"
	// undelivered is a call that did not reach the function.
	undelivered outcome = "undelivered"
	// dropped is a call for which the outbox had no room.
	dropped outcome = "dropped"
)

// result is what became of one attempt.
type result struct {
	outcome outcome
	// retryable is set if the call is undelivered for a cause that may be temporary.
	retryable bool
	// wrongKey is set if the router refused the call's signature.
	wrongKey bool
	// retryAfter is the delay that the router has asked for.
	retryAfter time.Duration
	// cause is for the tenant to read, and err for the operator.
	cause string
	err   error
}

// Caller sends a process's calls to the router's internal listener, and holds the budgets that all tenants share.
type Caller struct {
	role      string
	router    string
	transport http.RoundTripper
	calls     *prometheus.CounterVec

	// bytes is the memory for waiting calls, and slots are the calls that may be under way.
	bytes, slots budget
	underWay     sync.WaitGroup
	// term is the context of the latest term as leader.
	term atomic.Pointer[context.Context]
}

// NewTransport returns the transport for a [Caller]. It uses each connection only once. A kept-alive connection may
// have been closed by the router meanwhile, and a call that the router never read then fails just like one that it
// began, so nobody could tell whether a retry is safe. net/http would also repeat a GET on its own.
func NewTransport() http.RoundTripper {
	return &http.Transport{
		DialContext:        dial.Resetting(&net.Dialer{Timeout: dialTimeout}),
		DisableKeepAlives:  true,
		DisableCompression: true,
	}
}

// NewCaller returns a caller that signs with the master key and follows no redirect. The role is named in errors.
// Of the process's memory, in bytes, it takes an eighth for waiting calls, and another for those under way.
func NewCaller(role, routerURL string, master keys.Source, memory int64, transport http.RoundTripper, metrics prometheus.Registerer) (*Caller, error) {
	router, err := invoke.ParseRouterURL(routerURL)
	if err != nil {
		return nil, err
	}
	calls := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "fission_trigger_calls_total",
		Help: "Calls of functions for triggers, by what became of them.",
	}, []string{"outcome"})
	return &Caller{
		role:      role,
		router:    router,
		transport: invoke.Signer(master, transport),
		calls:     calls,
		bytes:     budget{floor: minBytes, free: int(memory / 8)},
		slots:     budget{floor: minCalls, free: int(memory / 8 / callBytes)},
	}, metrics.Register(calls)
}

func (c *Caller) count(o outcome) { c.calls.WithLabelValues(string(o)).Inc() }

// attempt makes one request, and waits for the end of its answer.
func (c *Caller) attempt(ctx context.Context, trigger string, target invoke.Target, route invoke.Route, header http.Header, body []byte) result {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, route.Method, c.router+target.Path()+route.Suffix, bytes.NewReader(body))
	if err != nil {
		return result{outcome: undelivered, cause: "the request cannot be made", err: err}
	}
	maps.Copy(request.Header, header)
	request.Header.Set(invoke.TriggerHeader, string(triggerKinds[c.role])+"/"+trigger)

	response, err := c.transport.RoundTrip(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return result{outcome: undelivered, retryable: true, cause: "the router cannot be reached", err: err}
	}
	if err != nil {
		return result{outcome: failed, cause: "the connection to the router ended before the answer", err: err}
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return result{outcome: failed, cause: "the answer was cut off", err: err}
	}
	got := c.classify(response.StatusCode, response.Header.Get(invoke.ComponentHeader), response.Header.Get(invoke.ReasonHeader))
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		got.retryAfter = min(time.Duration(seconds)*time.Second, callTimeout)
	}
	return got
}

// classify turns a response into a result. The component and the reason come from headers that only the router sets, so
// without a component the response is the function's own.
func (c *Caller) classify(status int, component, reason string) result {
	if status < http.StatusBadRequest {
		return result{outcome: succeeded}
	}
	if component == "" {
		err := fmt.Errorf("it answered %d %s", status, http.StatusText(status))
		return result{outcome: failed, cause: err.Error(), err: err}
	}
	err := fmt.Errorf("the router answered %d %s", status, http.StatusText(status))
	if reason != "" {
		err = fmt.Errorf("%w (%s)", err, reason)
	}
	switch {
	case reason == string(executorapi.Unavailable), reason == ferror.ReasonConnectionRefused, reason == ferror.ReasonDialError:
		// These never reached the function. Only the reason tells them from failures that are final, which have the same
		// status and can have the same component.
		return result{outcome: undelivered, retryable: true, cause: err.Error(), err: err}
	case component == string(ferror.ComponentFunction), component == string(ferror.ComponentTimeout):
		return result{outcome: failed, cause: err.Error(), err: err}
	case status == http.StatusUnauthorized:
		// During a change of the master key, this ends once both have the new one.
		cause := fmt.Sprintf("the router refuses the call's signature: the master keys of the %s and the router differ, or their clocks do", c.role)
		return result{outcome: undelivered, retryable: true, wrongKey: true, cause: cause, err: err}
	case status == http.StatusNotFound:
		// The function, or the tenant, may be so new that the router has not heard of it.
		return result{outcome: undelivered, retryable: true, cause: "the router knows no such function", err: err}
	default:
		retryable := slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusServiceUnavailable}, status)
		return result{outcome: undelivered, retryable: retryable, cause: err.Error(), err: err}
	}
}
