package delivery

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

// fixture is a tenant and a stand-in for the router, at which the function "slow" takes a minute.
type fixture struct {
	*Dispatcher
	t         *testing.T
	endTenant func()
	began     time.Time
	changes   atomic.Int32

	mu     sync.Mutex
	status int
	// origin is "component/reason", or empty for a function's own answer.
	origin string
	calls  []string
}

func newFixture(t *testing.T) *fixture {
	tenant, end := tenanttest.New(t)
	s := &fixture{t: t, endTenant: end, began: time.Now(), status: http.StatusOK}
	caller, err := NewCaller("timer", "http://router", master(), memory, s, prometheus.NewRegistry())
	require.NoError(t, err)
	s.Dispatcher = caller.For(tenant)
	return s
}

func (s *fixture) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	s.mu.Lock()
	s.calls = append(s.calls, fmt.Sprintf("%s@%v", body, time.Since(s.began)))
	component, reason, _ := strings.Cut(s.origin, "/")
	response := &http.Response{StatusCode: s.status, Header: http.Header{"X-Fission-Component": {component}, "X-Fission-Reason": {reason}}, Body: http.NoBody}
	s.mu.Unlock()
	if strings.HasSuffix(r.URL.Path, "/slow/") {
		select {
		case <-time.After(time.Minute):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	return response, err
}

func (s *fixture) answer(status int, origin string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.origin = status, origin
}

func (s *fixture) outbox(function string, capacity int) *Outbox {
	route, err := invoke.NewRoute(named(function), "", "")
	require.NoError(s.t, err)
	return s.NewOutbox("trigger", route, capacity, func() { s.changes.Add(1) })
}

func (s *fixture) callsAfter(wait time.Duration) []string {
	time.Sleep(wait)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func send(o *Outbox, size int, bodies ...string) {
	for _, body := range bodies {
		o.Send(Message{Size: size, Render: func() (http.Header, []byte) { return nil, []byte(body) }})
		synctest.Wait()
	}
}

func ready(o *Outbox) metav1.Condition {
	return o.Conditions(metav1.Condition{Reason: "InForce"}, nil)[0]
}

func TestOnlyTheRoutersTemporaryRefusalsAreRetried(t *testing.T) {
	// Eight attempts in the first 32 s, and then one each 30 s for ten minutes.
	const untilTheDeadline = 26
	for _, c := range []struct {
		status   int
		origin   string
		attempts int
		reason   string
	}{
		{http.StatusOK, "", 1, "InForce"},
		{http.StatusNotFound, "", 1, "InForce"},
		{http.StatusServiceUnavailable, "", 1, "InForce"},
		{http.StatusInternalServerError, "/dial_error", 1, "InForce"},
		{http.StatusInternalServerError, "function/function_error", 1, "InForce"},
		{http.StatusGatewayTimeout, "timeout/function_timeout", 1, "InForce"},
		{http.StatusInternalServerError, "executor/specialization_failed", 1, "DeliveryFailed"},
		{http.StatusRequestEntityTooLarge, "router/body_too_large", 1, "DeliveryFailed"},
		{http.StatusInternalServerError, "executor/executor_unavailable", untilTheDeadline, "DeliveryFailed"},
		{http.StatusInternalServerError, "function/connection_refused", untilTheDeadline, "DeliveryFailed"},
		{http.StatusInternalServerError, "function/dial_error", untilTheDeadline, "DeliveryFailed"},
		{http.StatusUnauthorized, "router/unauthorized", untilTheDeadline, "DeliveryFailed"},
		{http.StatusNotFound, "router/function_not_found", untilTheDeadline, "DeliveryFailed"},
		{http.StatusRequestTimeout, "router/body_timeout", untilTheDeadline, "DeliveryFailed"},
		{http.StatusTooManyRequests, "executor/capacity_exceeded", untilTheDeadline, "DeliveryFailed"},
		{http.StatusServiceUnavailable, "router/not_ready", untilTheDeadline, "DeliveryFailed"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			s.answer(c.status, c.origin)
			o := s.outbox("f", 1)
			var ends []bool
			o.Send(Message{
				Deadline: time.Now().Add(10 * time.Minute),
				Render:   func() (http.Header, []byte) { return nil, nil },
				Done:     func(undelivered error) { ends = append(ends, undelivered == nil) },
			})
			assert.Len(t, s.callsAfter(time.Hour), c.attempts, c)
			assert.Equal(t, []bool{c.reason == "InForce"}, ends, c)
			assert.Equal(t, c.reason, ready(o).Reason, c)

			s.answer(http.StatusOK, "")
			send(o, 0, "2")
			assert.Equal(t, "InForce", ready(o).Reason, c)
		})
	}
}

func TestRetriesKeepTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.answer(http.StatusNotFound, "router")
		o := s.outbox("f", 9)
		send(o, 0, "1", "2")
		time.Sleep(time.Second)
		assert.Equal(t, "InForce", ready(o).Reason)
		s.answer(http.StatusOK, "")
		assert.Equal(t, []string{"1@0s", "1@250ms", "1@750ms", "1@1.75s", "2@1.75s"}, s.callsAfter(time.Hour))
	})
}

func TestASlowFunctionCostsOnlyItsTrigger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		slow := s.outbox("slow", 2)
		send(slow, 0, "1", "2", "3", "4", "5")
		send(s.outbox("quick", 2), 0, "quick")
		assert.Equal(t, "CallsDropped", ready(slow).Reason)
		assert.Contains(t, ready(slow).Message, "limit of waiting calls is 2")

		assert.Equal(t, []string{"1@0s", "quick@0s", "2@1m0s", "3@2m0s"}, s.callsAfter(time.Hour))
		assert.Equal(t, "InForce", ready(slow).Reason)
		assert.Equal(t, int32(4), s.changes.Load(), "the overflow's start and end, and each trigger's first answer")
	})
}

func TestWaitingCallsAreBoundedInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		var outboxes []*Outbox
		for range 5 {
			outboxes = append(outboxes, s.outbox("slow", 9))
			send(outboxes[len(outboxes)-1], 7<<20, "under way", "waiting", "dropped")
		}
		assert.Contains(t, ready(outboxes[0]).Message, "trigger's limit for waiting calls is 16 MiB")
		assert.Contains(t, ready(outboxes[4]).Message, "namespace's limit for waiting calls is 64 MiB")

		outboxes[0].Close()
		assert.Len(t, s.callsAfter(time.Hour), 8)
		assert.Zero(t, s.bytes)
	})
}

func TestATenantsCallsUnderWayAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		for range maxCalls + 1 {
			send(s.outbox("slow", 1), 0, "call")
		}
		assert.Len(t, s.callsAfter(0), maxCalls)
		assert.Len(t, s.callsAfter(time.Minute), maxCalls+1)
	})
}

func TestClosingEndsRetriesAndTheTenantEndsEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.answer(http.StatusNotFound, "router")
		closed, slow := s.outbox("f", 9), s.outbox("slow", 9)
		send(closed, 0, "1", "2")
		closed.Close()
		send(closed, 0, "3")
		send(slow, 0, "4", "5")
		time.Sleep(time.Second)

		s.endTenant()
		assert.Equal(t, time.Second+answerTimeout, time.Since(s.began), "the call under way is cancelled")
		send(slow, 0, "6")
		assert.Equal(t, []string{"1@0s", "4@0s"}, s.callsAfter(time.Hour))
	})
}

func TestACallWithoutADeadlineOutlastsAnyOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.answer(http.StatusServiceUnavailable, "router/not_ready")
		o := s.outbox("f", 1)
		send(o, 0, "1")
		refused := len(s.callsAfter(3 * time.Hour))
		send(o, 0, "2", "dropped")
		assert.Equal(t, "DeliveryFailed", ready(o).Reason)
		assert.NotContains(t, o.overflow, "function answers")

		s.answer(http.StatusOK, "")
		assert.Equal(t, []string{"1@3h0m1.75s", "2@3h0m1.75s"}, s.callsAfter(time.Hour)[refused:])
	})
}

func TestACallUnderWayOutlastsTheLeadersTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		term, endTerm := context.WithCancel(t.Context())
		s.caller.BeginTerm(term)
		send(s.outbox("slow", 1), 0, "1")
		time.Sleep(30 * time.Second)
		endTerm()
		s.endTenant()
		assert.Equal(t, 30*time.Second+answerTimeout, time.Since(s.began), "the next leader does not wait for it")
		s.caller.Drain()
		assert.Equal(t, time.Minute, time.Since(s.began))
	})
}

func TestAllTenantsTogetherAreBoundedAndLeaveRoomForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const floods, roleBytes, roleCalls = 40, 128 << 20, 2048
		s := newFixture(t)
		caller, tenant, waiting := s.caller, s.tenant, 0
		message := Message{Size: 1 << 20, Render: func() (http.Header, []byte) { return nil, nil }}
		for range floods {
			s.Dispatcher = caller.For(tenant)
			for range maxCalls {
				s.outbox("slow", 9).Send(Message{Render: message.Render})
			}
			synctest.Wait()
			flooded := s.outbox("slow", 99)
			for range 16 {
				flooded.Send(message)
			}
			s.Dispatcher.mu.Lock()
			waiting += s.bytes
			s.Dispatcher.mu.Unlock()
		}
		assert.LessOrEqual(t, waiting, roleBytes+floods*minBytes)
		underWay := len(s.callsAfter(0))
		assert.LessOrEqual(t, underWay, roleCalls+floods*minCalls)

		s.Dispatcher = caller.For(tenant)
		bystander := s.outbox("slow", 9)
		send(bystander, 10<<10, "1", "2", "3")
		assert.Equal(t, "InForce", ready(bystander).Reason)
		assert.Len(t, s.callsAfter(0), underWay+1)

		s.callsAfter(24 * time.Hour)
		assert.Equal(t, []int{roleBytes, roleCalls}, []int{caller.bytes.free, caller.slots.free})
	})
}
