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
	"github.com/fission-mt/fission-mt/pkg/router/internal/recording"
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
	entry, failure := c.entry(cutOff)
	var note string
	// A refusal of the router's says nothing about the function, and its invocation has the reason.
	if failure != nil && failure.Component != byRouter {
		note = "The call failed: " + failure.describe()
	}
	if c.endsInPod == nil {
		c.Account.bill(c.Function.sampler, &entry, c.sent, time.Now(), note)
		return
	}
	later := entry
	c.proxy.outliving.Go(func() {
		defer c.close()
		select {
		case <-c.endsInPod:
		case <-time.After(time.Until(c.sent.Add(c.version.limit))):
		}
		c.Account.bill(c.Function.sampler, &later, c.sent, time.Now(), note)
	})
}

// entry describes the call, but for its times.
func (c *call) entry(cutOff *Failure) (records.Call, *Failure) {
	entry := records.Call{
		Function: c.version.recordedAs, Release: c.version.release, ID: c.id, Time: c.began, Method: c.request.Method,
		Trigger: cmp.Or(c.Trigger, records.TriggerInternal), TriggerName: c.TriggerName,
		Status: c.status, Error: c.status >= http.StatusInternalServerError, Cold: c.cold,
	}
	failure := cmp.Or(c.failure, cutOff)
	if failure != nil {
		entry.Reason = failure.Reason
		entry.Error = c.status != metrics.StatusClientGone
	}
	return entry, failure
}

// bill takes the time at which the call was sent to a pod, which is zero if it never was.
func (a *Account) bill(sampler recording.Sampler, entry *records.Call, sent, ended time.Time, note string) {
	entry.Duration = ended.Sub(entry.Time)
	if !sent.IsZero() {
		entry.Ran = true
		entry.Execution = ended.Sub(sent)
		a.meter.Invoked(entry.Execution)
	}
	a.records.Record(sampler, entry, note)
}
