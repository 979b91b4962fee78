package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	ferror "github.com/fission/fission/pkg/error"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
)

// whyCutOff returns why a response that had begun did not reach its end, or nil if it did, or if its client left.
// It must be called before the call's context is cancelled.
func (c *call) whyCutOff(panicked any) *Failure {
	if !c.relayed {
		return nil
	}
	if c.ctx.Err() != nil {
		timeout, _ := errors.AsType[*Failure](context.Cause(c.ctx))
		return timeout
	}
	if panicked != nil {
		return &Failure{Component: byFunction, Reason: ferror.ReasonFunctionError, Hint: "the function's response broke off"}
	}
	return nil
}

// bill counts a call that has ended for the tenant's meter and its records. If the function goes on without its client,
// that waits until it has ended too, so that what is billed is what ran. Until then the call counts as open.
func (c *call) bill(cutOff *Failure) {
	if !c.relayed && c.failure == nil {
		// It was a preflight, or its caller will send it again.
		return
	}
	if c.endsInPod == nil {
		c.billAs(c.status, cmp.Or(c.failure, cutOff))
		return
	}
	c.proxy.outliving.Go(func() {
		defer c.close()
		switch outcome := <-c.endsInPod; {
		case outcome.Status != 0:
			c.billAs(outcome.Status, nil)
		case outcome.TimedOut:
			c.billAs(http.StatusGatewayTimeout, timedOut(c.version.limit))
		case outcome.Broken:
			c.billAs(http.StatusInternalServerError, &Failure{Component: byFunction, Reason: ferror.ReasonFunctionError, Hint: noValidResponse})
		default:
			c.billAs(c.status, c.failure)
		}
	})
}

// billAs takes the call for ending now. The failure is nil if the function has answered whole.
func (c *call) billAs(status int, failure *Failure) {
	now := time.Now()
	entry := records.Call{
		Function: c.version.recordedAs, Release: c.version.release, ID: c.id, Time: c.began, Duration: now.Sub(c.began), Method: c.request.Method,
		Trigger: cmp.Or(c.Trigger, records.TriggerInternal), TriggerName: c.TriggerName,
		Status: status, Error: status >= http.StatusInternalServerError, Cold: c.cold, Ran: !c.sent.IsZero(),
	}
	if entry.Ran {
		entry.Execution = now.Sub(c.sent)
		c.Account.meter.Invoked(entry.Execution)
	}
	var note string
	if failure != nil {
		entry.Reason = failure.Reason
		entry.Error = status != metrics.StatusClientGone
		note = c.noteOn(failure)
	}
	c.Account.records.Record(c.Function.sampler, &entry, note)
}

// noteOn returns the line for the function's log, if the failure is worth one.
func (c *call) noteOn(failure *Failure) string {
	switch {
	case c.leftWaiting:
		return "The call failed: its caller left while it was waiting for a pod"
	case failure.Component == byRouter:
		// A refusal says nothing about the function, and its invocation has the reason.
		return ""
	case failure.Component == byFunction && c.TenantContext.Err() != nil:
		return "The call failed: its pod was ended, because the tenant was suspended or deleted"
	default:
		return "The call failed: " + failure.describe()
	}
}
