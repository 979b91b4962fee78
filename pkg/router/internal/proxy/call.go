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

	"github.com/fission-mt/fission-mt/pkg/internal/cors"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/forwarding"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
)

// call is one request on its way through the proxy.
type call struct {
	Invocation
	proxy *Proxy
	// named is the function that the caller asked for, and version the one that runs the call. They differ in a split.
	named, version *version
	writer         http.ResponseWriter
	request        *http.Request
	id             string
	began          time.Time
	span           trace.Span
	// memory is set while the call is open.
	memory *fairshare.Reservation[holder]

	ctx    context.Context
	cancel context.CancelCauseFunc
	timers timers
	// stopTenantWatch is set for a call that ends with its tenant, and undoes that.
	stopTenantWatch func() bool

	slot     pods.Slot
	attempts int
	// sent is when the attempt began that may have reached a pod, if there is one.
	sent   time.Time
	upload upload
	// cold says that the call waited for a pod to start, and leftWaiting that its client left before one was free.
	cold, leftWaiting bool
	// endsInPod is set if the client has left and the function goes on. It gets the outcome.
	endsInPod <-chan podhttp.Outcome
	// failure is set if the router has answered in the function's place.
	failure *Failure
	// status is 0 until the response begins. relayed is set if that is the function's.
	status          int
	relayed, duplex bool
}

func (c *call) run() {
	if c.CORS != nil && cors.IsPreflight(c.request) {
		c.status = c.answerPreflight()
		return
	}
	if c.Version != "" && !invoke.Satisfies(types.UID(c.named.uid), c.named.generation, c.Version) {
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
	if refusal := c.validate(); refusal != nil {
		c.fail(refusal)
		return
	}
	if refusal := c.open(); refusal != nil {
		c.fail(refusal)
		return
	}
	relay, _ := c.proxy.relays.Get().(*relay)
	defer c.proxy.relays.Put(relay)
	relay.serve(c)
}

// send tries one pod after another for as long as nothing of the request has left.
func (c *call) send(out *http.Request) (*http.Response, error) {
	out = c.Confinement.applyToInformational(out, c.request)
	if out.Body != nil {
		c.upload.source = out.Body
		c.upload.unread = out.ContentLength
		c.upload.trailerIn = c.request.Trailer
		c.upload.trailerOut = out.Trailer
		c.upload.pending.Store(true)
		out.Body = &c.upload
	}
	var err error
	c.slot, err = c.acquire()
	for err == nil {
		response, failure := c.attempt(out)
		if !isUndelivered(failure) || !c.CanResend() {
			return response, failure
		}
		c.timers.stop()
		if c.attempts == c.proxy.options.DialAttempts {
			c.slot.Discard()
			c.slot = pods.Slot{}
			return nil, failure
		}
		c.ReadAhead()
		// The writer of the last attempt may still be looking at the request.
		out = out.Clone(out.Context())
		out.Trailer = c.upload.trailerOut
		c.slot, err = c.slot.Reacquire(c.ctx)
	}
	return nil, err
}

func (c *call) acquire() (pods.Slot, error) {
	if slot, ok := c.Function.balancer.TryAcquire(); ok {
		return slot, nil
	}
	c.ReadAhead()
	slot, err := c.Function.balancer.Acquire(c.ctx)
	c.cold = slot.IsOnPodNewerThan(c.began)
	c.leftWaiting = err != nil && c.ctx.Err() != nil
	return slot, err
}

// attempt sends the request to the pod of the call's slot.
func (c *call) attempt(out *http.Request) (*http.Response, error) {
	c.attempts++
	out.URL.Host = c.slot.Address()
	c.timers.start()
	began := time.Now()
	response, err := c.slot.RoundTrip(out, c)
	if !isUndelivered(err) {
		c.sent = began
	}
	return response, err
}

func isUndelivered(err error) bool {
	_, undelivered := errors.AsType[*podhttp.DialError](err)
	return undelivered
}

// CanResend is part of [podhttp.Caller].
func (c *call) CanResend() bool { return c.ctx.Err() == nil && !c.upload.started.Load() }

// HoldMemory is part of [podhttp.Caller].
func (c *call) HoldMemory(bytes int64) bool { return c.memory.Hold(bytes) }

// IsUploading is part of [podhttp.Caller].
func (c *call) IsUploading() bool { return c.upload.pending.Load() }

// ContinuesUntil is part of [podhttp.Caller].
func (c *call) ContinuesUntil(ended <-chan podhttp.Outcome) { c.endsInPod = ended }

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
		c.timers.upgraded()
		if !c.version.streaming {
			// The clients of a WebSocket function expect to meet on one pod.
			c.slot = c.slot.Detach()
		}
		return
	case c.version.streaming:
		c.timers.resetIdle()
		response.Body = &stream{ReadCloser: response.Body, timers: &c.timers}
	}
	forwarding.KeepUntyped(c.writer, response)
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
	c.CORS.Decorate(header, c.request)
	c.Confinement.apply(header, c.request)
	Harden(header)
}

// finish gives back all that the call holds, and records it. It takes what the call panicked with, if anything: the
// reverse proxy panics with [http.ErrAbortHandler] to break off a response that has begun, and that is passed on.
func (c *call) finish(panicked any) {
	expired := c.timers.stop()
	cutOff := c.whyCutOff(panicked)
	if c.stopTenantWatch != nil {
		c.stopTenantWatch()
	}
	c.cancel(nil)
	c.upload.started.Store(true)
	c.slot.Release()
	if c.endsInPod == nil {
		c.close()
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
	c.bill(cutOff)

	if panicked != nil || expired && c.relayed {
		panic(http.ErrAbortHandler)
	}
	if expired && c.upload.pending.Load() {
		// The timeout has set a read deadline, so this returns at once. Left to the server it could wait for ever: if our
		// last read of the body has yet to return, the server clears that deadline, and then reads the rest of the body.
		_ = c.request.Body.Close()
	}
	if c.duplex && c.upload.pending.Load() {
		// A full-duplex handler must be done with the body before the server reads the next request.
		_ = http.NewResponseController(c.writer).Flush()
		_ = c.request.Body.Close()
	}
}
