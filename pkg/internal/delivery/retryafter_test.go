package delivery

import (
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

// throttler counts the calls at each moment, and tells all to wait five seconds.
type throttler struct {
	began time.Time
	mu    sync.Mutex
	calls map[time.Duration]int
}

func (th *throttler) RoundTrip(*http.Request) (*http.Response, error) {
	th.mu.Lock()
	defer th.mu.Unlock()
	th.calls[time.Since(th.began)]++
	header := http.Header{invoke.ComponentHeader: {"router"}, invoke.ReasonHeader: {"rate_limited"}, "Retry-After": {"5"}}
	return &http.Response{StatusCode: http.StatusTooManyRequests, Header: header, Body: http.NoBody}, nil
}

func TestThrottledCallsWaitAsToldAndComeBackApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		router := &throttler{began: time.Now(), calls: map[time.Duration]int{}}
		caller, err := NewCaller("timer", "http://router", master(), memory, router, prometheus.NewRegistry())
		require.NoError(t, err)
		route, err := invoke.NewRoute(named("f"), "", "")
		require.NoError(t, err)
		tenant, end := tenanttest.New(t)
		dispatcher := caller.For(tenant)
		for range 50 {
			send(dispatcher.NewOutbox("trigger", route, 1, func() {}), 0, "")
		}
		time.Sleep(10*time.Second - 1)
		synctest.Wait()
		end()

		assert.Equal(t, 50, router.calls[0])
		delete(router.calls, 0)
		assert.InDelta(t, 50, len(router.calls), 1)
		for moment := range router.calls {
			assert.GreaterOrEqual(t, moment, 5*time.Second)
		}
	})
}
