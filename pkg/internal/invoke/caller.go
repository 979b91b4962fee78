package invoke

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	ferror "github.com/fission/fission/pkg/error"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/fission-mt/fission-mt/pkg/internal/dial"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

const (
	dialTimeout = 5 * time.Second
	// callTimeout is a last resort. The router applies the function's own timeout.
	callTimeout = time.Hour
)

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

type result struct {
	outcome outcome
	// passing is set if the call is undelivered for a cause that may pass.
	passing bool
	// wrongKey is set if the router refused the call's signature.
	wrongKey bool
	// retryAfter is how long the router has asked to be left alone.
	retryAfter time.Duration
	// cause is for the tenant to read, and err for the operator.
	cause string
	err   error
}

// Caller is a process's way to the router's internal listener.
type Caller struct {
	role      string
	router    string
	transport http.RoundTripper
	calls     *prometheus.CounterVec

	// bytes is the memory for waiting calls, and slots are the calls that may be under way.
	bytes, slots pool
	underWay     sync.WaitGroup
	term         atomic.Pointer[context.Context]
}

// NewTransport returns the transport for a [Caller]. It uses each connection once: on one that was kept alive,
// a call that the router never read fails just like one that it began, and net/http would repeat a GET unasked.
func NewTransport() http.RoundTripper {
	return &http.Transport{
		DialContext:        dial.Resetting(&net.Dialer{Timeout: dialTimeout}),
		DisableKeepAlives:  true,
		DisableCompression: true,
	}
}

// ParseRouterURL returns the address of the router's internal listener, ready for a [Target.Path].
func ParseRouterURL(text string) (string, error) {
	origin := strings.TrimSuffix(text, "/")
	router, err := url.Parse(text)
	if err != nil || router.Scheme != "http" && router.Scheme != "https" || router.Host == "" || origin != router.Scheme+"://"+router.Host {
		return "", fmt.Errorf("the router's address (ROUTER_INTERNAL_URL or --routerUrl) must be like http://host:port, not %q", text)
	}
	return origin, nil
}

// Signer returns a transport that signs calls of the router's internal listener.
func Signer(master keys.Source, next http.RoundTripper) http.RoundTripper {
	return keys.Signer{
		Keys: keys.ForService(master, hmac.ServiceRouterInternal), Next: next,
		Relayed: func(response *http.Response) bool { return response.Header.Get(ComponentHeader) == "" },
	}
}

// NewCaller returns a caller that signs with the master key and follows no redirect. The role is named in errors.
// Of the process's memory, in bytes, it takes an eighth for waiting calls, and another for those under way.
func NewCaller(role, routerURL string, master keys.Source, memory int64, transport http.RoundTripper, metrics prometheus.Registerer) (*Caller, error) {
	router, err := ParseRouterURL(routerURL)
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
		transport: Signer(master, transport),
		calls:     calls,
		bytes:     pool{floor: minBytes, free: int(memory / 8)},
		slots:     pool{floor: minCalls, free: int(memory / 8 / callBytes)},
	}, metrics.Register(calls)
}

func (c *Caller) count(o outcome) { c.calls.WithLabelValues(string(o)).Inc() }

// attempt makes one request, and waits for the end of its answer.
func (c *Caller) attempt(ctx context.Context, target Target, route Route, header http.Header, body []byte) result {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, route.method, c.router+target.Path()+route.suffix, bytes.NewReader(body))
	if err != nil {
		return result{outcome: undelivered, cause: "the request cannot be made", err: err}
	}
	maps.Copy(request.Header, header)

	response, err := c.transport.RoundTrip(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return result{outcome: undelivered, passing: true, cause: "the router cannot be reached", err: err}
	} else if err != nil {
		return result{outcome: failed, cause: "the connection to the router ended before the answer", err: err}
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return result{outcome: failed, cause: "the answer was cut off", err: err}
	}
	got := c.judge(response.StatusCode, response.Header.Get(ComponentHeader), response.Header.Get(ReasonHeader))
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		got.retryAfter = min(time.Duration(seconds)*time.Second, callTimeout)
	}
	return got
}

func (c *Caller) judge(status int, component, reason string) result {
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
		// These share their status, and the last two their component, with failures that are final.
		return result{outcome: undelivered, passing: true, cause: err.Error(), err: err}
	case component == string(ferror.ComponentFunction), component == string(ferror.ComponentTimeout):
		return result{outcome: failed, cause: err.Error(), err: err}
	case status == http.StatusUnauthorized:
		// This passes when a new key has reached both.
		cause := fmt.Sprintf("the router refuses the call's signature: the master keys of the %s and the router differ, or their clocks do", c.role)
		return result{outcome: undelivered, passing: true, wrongKey: true, cause: cause, err: err}
	case status == http.StatusNotFound:
		// The function, or the tenant, may be so new that the router has not heard of it.
		return result{outcome: undelivered, passing: true, cause: "the router knows no such function", err: err}
	default:
		passing := slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusServiceUnavailable}, status)
		return result{outcome: undelivered, passing: passing, cause: err.Error(), err: err}
	}
}
