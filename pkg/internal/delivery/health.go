package delivery

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

const (
	// ReasonDeliveryFailed says that a call did not reach the function.
	ReasonDeliveryFailed = "DeliveryFailed"
	// ReasonCallsDropped says that a call had no room to wait.
	ReasonCallsDropped = "CallsDropped"

	// skippedCondition stays on a trigger once something was not sent, since no later call makes up for that.
	skippedCondition  = "Skipped"
	lastCallCondition = "LastCallSucceeded"
	maxSkipsShown     = 3
)

// health is what an [Outbox] has to say in its trigger's conditions. The dispatcher's lock guards it.
type health struct {
	// changed is called whenever one of the other fields changes.
	changed func()
	// failure tells why calls do not reach the function, and overflow why one was dropped since the outbox was last empty.
	failure, overflow string
	// lastCall tells how the last call that may have reached the function ended: lastCallSucceeded, or the error.
	lastCall string
	// skips are the latest ones, newest first, and skipReason is that of the newest.
	skips      []string
	skipReason string
}

const lastCallSucceeded = "the function answered with a status below 400"

func (h *health) setLocked(field *string, value string) {
	if *field != value {
		*field = value
		h.changed()
	}
}

// noteDropLocked records that a call was dropped at that limit. It blames the function's speed only if calls reach it.
func (h *health) noteDropLocked(limit string) {
	cause := "calls come faster than the function answers"
	if h.failure != "" {
		cause = "calls piled up while they could not be delivered"
	}
	h.setLocked(&h.overflow, cause+": "+limit)
}

// noteResult records the result of an attempt. It logs a failure to deliver only when that begins or its cause changes.
func (o *Outbox) noteResult(function string, got result) {
	d := o.dispatcher
	failure := ""
	if got.outcome == undelivered {
		failure = fmt.Sprintf("the last call did not reach the function %s: %s", function, got.cause)
	}

	d.mu.Lock()
	isNew := failure != "" && !strings.HasSuffix(o.failure, got.cause)
	o.setLocked(&o.failure, failure)
	switch got.outcome {
	case succeeded:
		o.setLocked(&o.lastCall, lastCallSucceeded)
	case failed:
		o.setLocked(&o.lastCall, fmt.Sprintf("the last call of the function %s failed: %s", function, got.cause))
	}
	d.mu.Unlock()

	log := d.tenant.Logger().WithValues("trigger", o.trigger, "function", function)
	if isNew {
		log.Error(got.err, "a trigger's calls are not delivered", "cause", got.cause)
	} else {
		log.V(1).Info("called a function", "outcome", got.outcome, "error", got.err)
	}
}

// NoteSkip shows in the trigger's conditions that something was not sent, and will not be.
func (o *Outbox) NoteSkip(reason, message string) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	o.skips = append([]string{message}, o.skips[:min(len(o.skips), maxSkipsShown-1)]...)
	o.skipReason = reason
	o.changed()
}

// SkipsReported reports whether the trigger's conditions show the latest [Outbox.NoteSkip].
func (o *Outbox) SkipsReported(current []metav1.Condition) bool {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	shown := meta.FindStatusCondition(current, skippedCondition)
	return shown != nil && shown.Message == o.skippedLocked().Message
}

func (h *health) skippedLocked() metav1.Condition {
	return status.Condition(skippedCondition, true, h.skipReason, strings.Join(h.skips, "; earlier, "))
}

// Conditions returns the conditions that the trigger should have, given its current ones. The first is ready, turned
// false if calls are being lost. LastCallSucceeded and Skipped follow only once something has gone wrong.
func (o *Outbox) Conditions(ready metav1.Condition, current []metav1.Condition) []metav1.Condition {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	if o.failure != "" {
		ready = status.Condition(ready.Type, false, ReasonDeliveryFailed, o.failure)
	} else if o.overflow != "" {
		ready = status.Condition(ready.Type, false, ReasonCallsDropped, o.overflow)
	}
	conditions := []metav1.Condition{ready}

	if cmp.Or(o.lastCall, lastCallSucceeded) != lastCallSucceeded {
		conditions = append(conditions, status.Condition(lastCallCondition, false, "FunctionFailed", o.lastCall))
	} else if o.lastCall != "" && meta.FindStatusCondition(current, lastCallCondition) != nil {
		conditions = append(conditions, status.Condition(lastCallCondition, true, "FunctionSucceeded", o.lastCall))
	}
	if len(o.skips) > 0 {
		conditions = append(conditions, o.skippedLocked())
	}
	return conditions
}
