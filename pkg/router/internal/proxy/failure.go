package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	ferror "github.com/fission/fission/pkg/error"
	"github.com/fission/fission/pkg/utils/correlation"

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

const (
	byRouter   = ferror.ComponentRouter
	byExecutor = ferror.ComponentExecutor
	byFunction = ferror.ComponentFunction
	byTimeout  = ferror.ComponentTimeout
)

const noValidResponse = "the function's pod gave no valid response"

// Failure is an error reply that the router writes itself.
type Failure struct {
	Status    int
	Component ferror.Component
	Reason    string
	// Hint is for any caller. Detail may quote the tenant's objects or addresses, and is shown only for
	// debugging, or to the function's author through the console.
	Hint, Detail string
	// RetryAfter is in seconds. A 429 or a 503 says at least 1.
	RetryAfter int
}

func (f *Failure) Error() string { return f.Reason + ": " + f.Hint }

// describe is for the function's own log. An executor's detail has the cause, such as the runtime's words at a failed load.
func (f *Failure) describe() string {
	if f.Component == byExecutor {
		return cmp.Or(f.Detail, f.Hint, f.Reason)
	}
	return cmp.Or(f.Hint, f.Reason)
}

// Refusal returns a failure whose component is the router.
func Refusal(status int, reason, hint string) *Failure {
	return &Failure{Status: status, Component: byRouter, Reason: reason, Hint: hint}
}

// Reply answers a request that has not got as far as a function.
func (f *Failure) Reply(w http.ResponseWriter, r *http.Request) {
	id := requestID(r)
	w.Header().Set(requestIDHeader, id)
	Harden(w.Header())
	SkipBody(w, r)
	f.write(w, ferror.InvocationError{RequestID: id, Message: f.Hint})
}

// SkipBody keeps the server from waiting for the request's body before it sends a refusal.
func SkipBody(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close")
	}
}

func (f *Failure) write(w http.ResponseWriter, body ferror.InvocationError) {
	body.Component, body.Reason = f.Component, f.Reason
	w.Header().Set(invoke.ComponentHeader, string(f.Component))
	w.Header().Set(invoke.ReasonHeader, f.Reason)
	w.Header().Set("Content-Type", "application/json")
	if f.Status == http.StatusTooManyRequests || f.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", strconv.Itoa(max(f.RetryAfter, 1)))
		cors.Expose(w.Header(), "Retry-After")
	}
	w.WriteHeader(f.Status)
	_ = json.NewEncoder(w).Encode(body)
}

// failWith answers a call for which no response could be had from a pod.
func (c *call) failWith(err error) {
	if c.status != 0 {
		// An upgrade fell through after the function had agreed to it.
		panic(http.ErrAbortHandler)
	}
	if c.timers.stop() || c.upload.broken.Load() {
		c.writer.Header().Set("Connection", "close")
	}
	c.fail(c.explain(err))
}

func (c *call) fail(f *Failure) {
	body := ferror.InvocationError{RequestID: c.id, TraceID: c.traceID(), Message: f.Hint}
	debugging := c.proxy.options.Debug && strings.EqualFold(c.request.Header.Get(correlation.HeaderDebug), "true")
	forAuthor := c.Version != "" && f.Component == byExecutor
	if f.Detail != "" && (debugging || forAuthor) {
		body.Message = f.Detail
	}
	if f.Status != metrics.StatusClientGone {
		c.proxy.metrics.Failure(string(f.Component), f.Reason)
	}
	c.proxy.log.V(1).Info("call failed", "namespace", c.version.namespace, "function", c.version.name, "reason", f.Reason, "cause", f.Detail)
	c.failure = f
	c.begin(f.Status, c.writer.Header())
	f.write(c.writer, body)
}

func badBody() *Failure {
	return Refusal(http.StatusBadRequest, "bad_request", "the request's body is malformed or incomplete")
}

// outOfMemory may wait for some seconds. See [pods.Slot.OutOfMemory].
func (c *call) outOfMemory() string {
	if c.sent.IsZero() {
		return ""
	}
	return c.slot.OutOfMemory(c.ctx)
}

// explain turns the error of a call into its reply. If the call was cancelled, the error is only a result of that.
func (c *call) explain(err error) *Failure {
	if cause, ok := errors.AsType[*Failure](context.Cause(c.ctx)); ok {
		return cause
	}
	if c.ctx.Err() != nil {
		return Refusal(metrics.StatusClientGone, ferror.ReasonClientDisconnect, "")
	}
	if c.upload.broken.Load() {
		return badBody()
	}

	f := &Failure{Status: http.StatusInternalServerError, Component: byFunction, Detail: err.Error()}
	refusal, refused := errors.AsType[*executorapi.Error](err)
	switch {
	case refused:
		f.Component, f.Reason = byExecutor, string(refusal.Reason)
		f.Hint, f.Detail = refusal.Hint, refusal.Message
		if refusal.Reason != executorapi.Unavailable {
			f.Status = refusal.Status()
		}
		if refusal.Reason == executorapi.NotFound {
			f.Component = byRouter
		}
	case errors.Is(err, podhttp.ErrAgentUnreachable):
		f.Reason, f.Hint = ferror.ReasonDialError, podhttp.ErrAgentUnreachable.Error()
	case errors.Is(err, podhttp.ErrAgentUnproven):
		f.Reason, f.Hint = ferror.ReasonDialError, podhttp.ErrAgentUnproven.Error()
	case errors.Is(err, podhttp.ErrRuntimeUnproven):
		f.Reason, f.Hint = ferror.ReasonDialError, podhttp.ErrRuntimeUnproven.Error()
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Reason, f.Hint = ferror.ReasonConnectionRefused, "the function's pod is not listening on its port"
	case errors.Is(err, podhttp.ErrHeadTooLarge):
		f.Reason, f.Hint = ferror.ReasonFunctionError, podhttp.ErrHeadTooLarge.Error()
	case isUndelivered(err):
		f.Reason, f.Hint = ferror.ReasonDialError, "the function's pod cannot be reached"
	default:
		f.Reason, f.Hint = ferror.ReasonFunctionError, noValidResponse
		if killed := c.outOfMemory(); killed != "" {
			f.Reason, f.Hint = invoke.ReasonOutOfMemory, killed
			f.Detail = killed + ": " + f.Detail
		}
	}
	return f
}
