package pods

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

const (
	// batchDelay is the least time between two calls, so that the requests of a burst share one.
	batchDelay = 5 * time.Millisecond
	// retryNewestInterval is how often, under traffic, a generation that could not start is asked for again.
	retryNewestInterval = 10 * time.Second
)

// searchBackoff delays the next call after so many answers in a row with no new pod.
var searchBackoff = backoff.Exponential{Initial: 20 * time.Millisecond, Max: time.Second}

// podSearch keeps track of a balancer's calls to the executor for more pods, and decides when to make another.
//
// The calls belong to the function and not to a request, so a cold start goes on when the client that caused it leaves.
// The first request makes a call for one pod. If nine more arrive while that pod starts, a second call asks for ten.
// If yet more arrive, a new call replaces the second, so at most two are open however long the start takes.
type podSearch struct {
	alarm *alarm
	// calls holds the oldest that is under way and, at most, the latest after it.
	calls               []*executorCall
	lastCall, notBefore time.Time
	// emptyAnswers counts the answers in a row that brought no new pod.
	emptyAnswers int
	// changed is set when the executor must hear of something other than a need for more pods.
	changed bool
	// refusal is the executor's answer that it has no capacity. It holds until the next call.
	refusal error
}

type executorCall struct {
	request executorapi.PodRequest
	cancel  context.CancelFunc
}

// reset ends the back-off, because the last answer no longer holds: a pod has left or failed, or the function changed.
func (s *podSearch) reset() {
	s.notBefore = time.Time{}
	s.emptyAnswers = 0
	s.changed = true
}

// isDue reports whether to ask for that many pods now. If it is only too early, it sets the alarm.
func (s *podSearch) isDue(pods int, now time.Time) bool {
	if n := len(s.calls); n > 0 && !s.changed && pods <= s.calls[n-1].request.Pods {
		return false
	}
	if now.Before(s.notBefore) {
		s.alarm.setBy(s.notBefore)
		return false
	}
	return true
}

// isRetryDue reports whether to ask for the newest generation again, while the pods of an older one serve.
func (s *podSearch) isRetryDue(now time.Time) bool {
	return len(s.calls) == 0 && now.Sub(s.lastCall) >= retryNewestInterval
}

// begin records a call that is about to be made.
func (s *podSearch) begin(call *executorCall, now time.Time) {
	if len(s.calls) == 2 {
		s.cancelSecond()
	}
	s.calls = append(s.calls, call)
	s.lastCall = now
	s.notBefore = now.Add(batchDelay)
	s.changed = false
	s.refusal = nil
}

// end records that a call has returned. It reports false if the call had been cancelled, so that its answer is void.
func (s *podSearch) end(call *executorCall) bool {
	at := slices.Index(s.calls, call)
	if at < 0 {
		return false
	}
	s.calls = slices.Delete(s.calls, at, at+1)
	return true
}

// withdraw cancels a call for more pods than are still needed. A client that times out and tries again is counted
// twice for a moment, which would cost a pod that no request uses.
func (s *podSearch) withdraw(needed int) {
	if len(s.calls) < 2 {
		return
	}
	first, second := s.calls[0].request, s.calls[1].request
	onlyAsksForMore := second.Pods > first.Pods && second.Function == first.Function && len(second.Failed) == 0
	if onlyAsksForMore && needed <= first.Pods {
		s.cancelSecond()
	}
}

func (s *podSearch) cancelSecond() {
	s.calls[1].cancel()
	s.calls = s.calls[:1]
}

// allowNext follows an answer that is no reason to back off.
func (s *podSearch) allowNext(now time.Time) {
	s.emptyAnswers = 0
	s.notBefore = now.Add(batchDelay)
}

// backOff follows an answer with no new pod.
func (s *podSearch) backOff(now time.Time) {
	s.emptyAnswers++
	s.notBefore = now.Add(searchBackoff.Delay(s.emptyAnswers))
}

// atCapacity follows the executor's refusal of more pods, and goes straight to the longest delay.
func (s *podSearch) atCapacity(refusal error, now time.Time) {
	s.refusal = refusal
	s.emptyAnswers = math.MaxInt16
	s.backOff(now)
}
