package invoke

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
	skipsShown        = 3
)

// health is what an [Outbox] has to say in its trigger's conditions. The dispatcher's lock guards it.
type health struct {
	changed func()
	// failure tells why calls do not reach the function, and overflow why one was dropped since the outbox was last empty.
	failure, overflow string
	// answer tells how the last call that may have reached the function ended: answeredWell, or the error.
	answer string
	// skips are the latest ones, newest first, and skipReason is that of the newest.
	skips      []string
	skipReason string
}

const answeredWell = "the function answered with a status below 400"

func (h *health) note(field *string, now string) {
	if *field != now {
		*field = now
		h.changed()
	}
}

// noteDropLocked blames the function's speed only if calls do reach it.
func (o *Outbox) noteDropLocked(limit string) {
	cause := "calls come faster than the function answers"
	if o.failure != "" {
		cause = "calls piled up while they could not be delivered"
	}
	o.note(&o.overflow, cause+": "+limit)
}

// noteResult logs a failure to deliver when it begins, and when its cause changes.
func (o *Outbox) noteResult(function string, got result) {
	d := o.dispatcher
	failure := ""
	if got.outcome == undelivered {
		failure = fmt.Sprintf("the last call did not reach the function %s: %s", function, got.cause)
	}

	d.mu.Lock()
	isNew := failure != "" && !strings.HasSuffix(o.failure, got.cause)
	o.note(&o.failure, failure)
	switch got.outcome {
	case succeeded:
		o.note(&o.answer, answeredWell)
	case failed:
		o.note(&o.answer, fmt.Sprintf("the last call of the function %s failed: %s", function, got.cause))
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
	o.skips = append([]string{message}, o.skips[:min(len(o.skips), skipsShown-1)]...)
	o.skipReason = reason
	o.changed()
}

// SkipsReported reports whether the trigger's conditions show the latest [Outbox.NoteSkip].
func (o *Outbox) SkipsReported(current []metav1.Condition) bool {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	shown := meta.FindStatusCondition(current, skippedCondition)
	return shown != nil && shown.Message == o.skipped().Message
}

func (h *health) skipped() metav1.Condition {
	return status.Condition(skippedCondition, true, h.skipReason, strings.Join(h.skips, "; earlier, "))
}

// Conditions returns the trigger's Ready condition, which is ready unless calls are being lost, and then those that
// a trigger has only once something went wrong. current are the trigger's conditions.
func (o *Outbox) Conditions(ready metav1.Condition, current []metav1.Condition) []metav1.Condition {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	if o.failure != "" {
		ready = status.Condition(ready.Type, false, ReasonDeliveryFailed, o.failure)
	} else if o.overflow != "" {
		ready = status.Condition(ready.Type, false, ReasonCallsDropped, o.overflow)
	}
	conditions := []metav1.Condition{ready}

	if cmp.Or(o.answer, answeredWell) != answeredWell {
		conditions = append(conditions, status.Condition(lastCallCondition, false, "FunctionFailed", o.answer))
	} else if o.answer != "" && meta.FindStatusCondition(current, lastCallCondition) != nil {
		conditions = append(conditions, status.Condition(lastCallCondition, true, "FunctionSucceeded", o.answer))
	}
	if len(o.skips) > 0 {
		conditions = append(conditions, o.skipped())
	}
	return conditions
}
