package invoke

import (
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

	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

// scene is a tenant and a stand-in for the router, at which the function "slow" takes a minute.
type scene struct {
	*Dispatcher
	t         *testing.T
	endTenant func()
	began     time.Time
	changes   atomic.Int32

	mu     sync.Mutex
	status int
	// blame is "component/reason", or empty for a function's own answer.
	blame string
	calls []string
}

func newScene(t *testing.T) *scene {
	tenant, end := tenanttest.New(t)
	s := &scene{t: t, endTenant: end, began: time.Now(), status: http.StatusOK}
	caller, err := NewCaller("http://router", master(), s, prometheus.NewRegistry())
	require.NoError(t, err)
	s.Dispatcher = caller.For(tenant)
	return s
}

func (s *scene) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	s.mu.Lock()
	s.calls = append(s.calls, fmt.Sprintf("%s@%v", body, time.Since(s.began)))
	component, reason, _ := strings.Cut(s.blame, "/")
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

func (s *scene) answer(status int, blame string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.blame = status, blame
}

func (s *scene) outbox(function string, capacity int) *Outbox {
	route, err := NewRoute(named(function), "", "")
	require.NoError(s.t, err)
	return s.NewOutbox("trigger", route, capacity, func() { s.changes.Add(1) })
}

func (s *scene) callsAfter(wait time.Duration) []string {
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

func ready(o *Outbox) metav1.Condition { return o.Ready(metav1.Condition{Reason: "Well"}) }

func TestOnlyTheRoutersPassingRefusalsAreRetried(t *testing.T) {
	for _, c := range []struct {
		status   int
		blame    string
		attempts int
		reason   string
	}{
		{http.StatusOK, "", 1, "Well"},
		{http.StatusNotFound, "", 1, "Well"},
		{http.StatusServiceUnavailable, "", 1, "Well"},
		{http.StatusInternalServerError, "/dial_error", 1, "Well"},
		{http.StatusInternalServerError, "function/function_error", 1, "Well"},
		{http.StatusGatewayTimeout, "timeout/function_timeout", 1, "Well"},
		{http.StatusInternalServerError, "executor/specialization_failed", 1, "DeliveryFailed"},
		{http.StatusRequestEntityTooLarge, "router/body_too_large", 1, "DeliveryFailed"},
		{http.StatusInternalServerError, "executor/executor_unavailable", 10, "DeliveryFailed"},
		{http.StatusInternalServerError, "function/connection_refused", 10, "DeliveryFailed"},
		{http.StatusInternalServerError, "function/dial_error", 10, "DeliveryFailed"},
		{http.StatusUnauthorized, "router/unauthorized", 10, "DeliveryFailed"},
		{http.StatusNotFound, "router/function_not_found", 10, "DeliveryFailed"},
		{http.StatusRequestTimeout, "router/body_timeout", 10, "DeliveryFailed"},
		{http.StatusTooManyRequests, "executor/capacity_exceeded", 10, "DeliveryFailed"},
		{http.StatusServiceUnavailable, "router/not_ready", 10, "DeliveryFailed"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newScene(t)
			s.answer(c.status, c.blame)
			o := s.outbox("f", 1)
			send(o, 0, "1")
			assert.Len(t, s.callsAfter(time.Hour), c.attempts, c)
			assert.Equal(t, c.reason, ready(o).Reason, c)

			s.answer(http.StatusOK, "")
			send(o, 0, "2")
			assert.Equal(t, "Well", ready(o).Reason, c)
		})
	}
}

func TestRetriesKeepTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.answer(http.StatusNotFound, "router")
		send(s.outbox("f", 9), 0, "1", "2")
		time.Sleep(time.Second)
		s.answer(http.StatusOK, "")
		assert.Equal(t, []string{"1@0s", "1@250ms", "1@750ms", "1@1.75s", "2@1.75s"}, s.callsAfter(time.Hour))
		assert.Zero(t, s.changes.Load())
	})
}

func TestASlowFunctionCostsOnlyItsTrigger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		slow := s.outbox("slow", 2)
		send(slow, 0, "1", "2", "3", "4", "5")
		send(s.outbox("quick", 2), 0, "quick")
		assert.Equal(t, "CallsDropped", ready(slow).Reason)
		assert.Contains(t, ready(slow).Message, "limit of waiting calls is 2")

		assert.Equal(t, []string{"1@0s", "quick@0s", "2@1m0s", "3@2m0s"}, s.callsAfter(time.Hour))
		assert.Equal(t, "Well", ready(slow).Reason)
		assert.Equal(t, int32(2), s.changes.Load())
	})
}

func TestWaitingCallsAreBoundedInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		var outboxes []*Outbox
		for range 5 {
			outboxes = append(outboxes, s.outbox("slow", 9))
			send(outboxes[len(outboxes)-1], 15<<20, "under way", "waiting", "dropped")
		}
		assert.Contains(t, ready(outboxes[0]).Message, "trigger's limit for waiting calls is 16 MiB")
		assert.Contains(t, ready(outboxes[4]).Message, "namespace's limit for waiting calls is 64 MiB")

		outboxes[0].Close()
		assert.Len(t, s.callsAfter(time.Hour), 7)
		assert.Zero(t, s.bytes)
	})
}

func TestATenantsCallsUnderWayAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		for range tenantCalls + 1 {
			send(s.outbox("slow", 1), 0, "call")
		}
		assert.Len(t, s.callsAfter(0), tenantCalls)
		assert.Len(t, s.callsAfter(time.Minute), tenantCalls+1)
	})
}

func TestClosingEndsRetriesAndTheTenantEndsEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.answer(http.StatusNotFound, "router")
		closed, slow := s.outbox("f", 9), s.outbox("slow", 9)
		send(closed, 0, "1", "2")
		closed.Close()
		send(closed, 0, "3")
		send(slow, 0, "4", "5")
		time.Sleep(time.Second)

		s.endTenant()
		assert.Equal(t, time.Second, time.Since(s.began), "the call under way is cancelled")
		send(slow, 0, "6")
		assert.Equal(t, []string{"1@0s", "4@0s"}, s.callsAfter(time.Hour))
	})
}
