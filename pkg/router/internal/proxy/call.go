package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
)

// call is one request on its way through the proxy.
type call struct {
	Invocation
	proxy   *Proxy
	version *version
	writer  http.ResponseWriter
	request *http.Request
	id      string
	began   time.Time
	span    trace.Span
	// memory is set while the call is open.
	memory *fairshare.Reservation[holder]

	ctx    context.Context
	cancel context.CancelCauseFunc
	clock  clock
	// stopTenantWatch, if set, undoes the tie to the tenant's life.
	stopTenantWatch func() bool

	slot     pods.Slot
	attempts int
	// sent is when the attempt began that may have reached a pod, if there is one.
	sent   time.Time
	upload upload
	// status is 0 until the response begins. relayed is set if that is the function's.
	status          int
	relayed, duplex bool
}

func (c *call) run() {
	if c.CORS != nil && IsPreflight(c.request) {
		c.status = c.CORS.answerPreflight(c.writer, c.request)
		return
	}
	if c.Version != "" && !invoke.Satisfies(types.UID(c.version.uid), c.version.generation, c.Version) {
		// The caller tries again, so this is neither charged nor counted as a call.
		c.status = http.StatusConflict
		Refusal(c.status, invoke.ReasonOutdated, "this router knows another version of the function").Reply(c.writer, c.request)
		return
	}
	if refusal := c.Account.charge(); refusal != nil {
		SkipBody(c.writer, c.request)
		c.fail(refusal)
		return
	}
	if refusal := c.check(); refusal != nil {
		c.fail(refusal)
		return
	}
	if refusal := c.open(); refusal != nil {
		c.fail(refusal)
		return
	}
	if c.version.streaming {
		c.proxy.flushing.ServeHTTP(c.writer, c.request.WithContext(c.ctx))
	} else {
		c.proxy.plain.ServeHTTP(c.writer, c.request.WithContext(c.ctx))
	}
}

// send tries one pod after another for as long as nothing of the request has left.
func (c *call) send(out *http.Request) (*http.Response, error) {
	if out.Body != nil {
		c.upload.source, out.Body = out.Body, &c.upload
		c.upload.pending.Store(true)
	}
	var err error
	for c.slot, err = c.acquire(); err == nil; c.slot, err = c.slot.Reacquire(c.ctx) {
		if c.attempts++; c.attempts > 1 {
			// The transport may still be looking at the last attempt.
			out = out.Clone(out.Context())
		}
		out.URL.Host = c.slot.Address()
		c.startClock()
		began := time.Now()
		response, err := c.slot.RoundTrip(out, c.memory)
		for errors.Is(err, pods.ErrStale) && c.repeatable() {
			// Each turn uses up a kept-alive connection, and a new one tells whether the pod is there.
			response, err = c.slot.RoundTrip(out, c.memory)
		}
		_, undelivered := errors.AsType[*pods.DialError](err)
		if !undelivered {
			c.sent = began
		}
		if !undelivered || !c.repeatable() {
			return response, err
		}
		c.stopClock()
		if c.attempts == c.proxy.options.DialAttempts {
			c.slot.Discard()
			c.slot = pods.Slot{}
			return nil, err
		}
		c.readAhead()
	}
	return nil, err
}

func (c *call) acquire() (pods.Slot, error) {
	if slot, ok := c.Function.pool.TryAcquire(); ok {
		return slot, nil
	}
	c.readAhead()
	return c.Function.pool.Acquire(c.ctx)
}

func (c *call) repeatable() bool { return c.ctx.Err() == nil && !c.upload.started.Load() }

// respond sees the function's response before the client does.
func (c *call) respond(response *http.Response) {
	c.begin(response.StatusCode, response.Header)
	c.relayed = true
	// Callers rely on this header to tell the router's replies from a function's.
	delete(response.Header, invoke.ComponentHeader)

	upgraded := response.StatusCode == http.StatusSwitchingProtocols
	if upgraded || c.version.streaming {
		c.stopTenantWatch = context.AfterFunc(c.TenantContext, func() { c.cancel(context.Canceled) })
	}
	switch {
	case upgraded:
		c.relaxClock()
		if !c.version.streaming {
			// The clients of a WebSocket function expect to meet on one pod.
			c.slot = c.slot.Detach()
		}
		return
	case c.version.streaming:
		c.heard()
		response.Body = &stream{ReadCloser: response.Body, call: c}
	}
	if c.upload.pending.Load() {
		// Otherwise the server would swallow the rest of the body before it sends the response.
		c.duplex = http.NewResponseController(c.writer).EnableFullDuplex() == nil
	}
}

// begin completes the headers of any response to the call, and counts it.
func (c *call) begin(status int, header http.Header) {
	c.status = status
	c.Calls.Observe(c.request.Method, status, time.Since(c.began))
	header[requestIDHeader] = []string{c.id}
	c.CORS.decorate(header, c.request)
	Harden(header)
}

// finish also takes what the call panicked with, which is how a response is broken off.
func (c *call) finish(panicked any) {
	expired := c.stopClock()
	if c.stopTenantWatch != nil {
		c.stopTenantWatch()
	}
	c.cancel(nil)
	c.upload.started.Store(true)
	c.slot.Release()
	c.close()
	if !c.sent.IsZero() {
		c.Account.meter.Invoked(time.Since(c.sent))
	}

	if err, _ := panicked.(error); panicked != nil && !errors.Is(err, http.ErrAbortHandler) {
		c.proxy.log.Error(fmt.Errorf("%v", panicked), "recovered from a panic", "stack", string(debug.Stack()))
		if c.status == 0 {
			c.fail(&Failure{Status: http.StatusBadGateway, Component: byRouter, Reason: "internal_error"})
			panicked = nil
		}
	}
	c.Requests.End(c.request.Method, c.status, time.Since(c.began))
	c.record()

	if panicked != nil || expired && c.relayed {
		panic(http.ErrAbortHandler)
	}
	if c.duplex && c.upload.pending.Load() {
		// A full-duplex handler must be done with the body before the server reads the next request.
		_ = http.NewResponseController(c.writer).Flush()
		_ = c.request.Body.Close()
	}
}
