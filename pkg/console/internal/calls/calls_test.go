package calls

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	ferror "github.com/fission/fission/pkg/error"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/keyed"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

func callerOf(router roundTripper) *Caller {
	return &Caller{router: "http://router", transport: router, connecting: keyed.NewSemaphore[types.UID](maxConnecting)}
}

func plainGet() Incoming { return Incoming{Request: httptest.NewRequest(http.MethodGet, "/fn/f", nil)} }

// statusOf calls a function of the tenant, and returns the status that the user would get.
func statusOf(t *testing.T, c *Caller, tenant string) (status int, message string) {
	what := call{
		tenant: tenants.Tenant{Name: tenant, UID: types.UID(tenant)},
		method: func(target) (string, error) { return http.MethodGet, nil }, Incoming: plainGet(),
	}
	response, _, err := c.attempt(t.Context(), what, target{function: &function{name: "f"}})
	if err != nil {
		return problem.Of(err).Status, problem.Of(err).Message
	}
	assert.NoError(t, response.Body.Close())
	return response.StatusCode, ""
}

func TestATenantsBurstConnectsFewAtATimeAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var connecting atomic.Int64
		c := callerOf(func(r *http.Request) (*http.Response, error) {
			if strings.Contains(r.URL.Path, "noisy") {
				assert.LessOrEqual(t, connecting.Add(1), int64(maxConnecting))
				time.Sleep(time.Millisecond)
				connecting.Add(-1)
				httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
				time.Sleep(time.Hour)
			}
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})
		began := time.Now()
		var burst sync.WaitGroup
		for range 1000 {
			burst.Go(func() {
				status, message := statusOf(t, c, "noisy")
				assert.Equal(t, http.StatusOK, status, message)
			})
		}
		synctest.Wait()
		status, _ := statusOf(t, c, "quiet")
		assert.Equal(t, http.StatusOK, status)
		assert.Zero(t, time.Since(began))

		burst.Wait()
		assert.Less(t, time.Since(began), time.Hour+time.Second, "a call that has its connection holds no slot")
		assert.Zero(t, c.connecting.Len())
	})
}

func TestACallThatGetsNoSlotToConnectIsToldTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := callerOf(func(*http.Request) (*http.Response, error) {
			time.Sleep(time.Minute)
			return nil, errors.New("no connection")
		})
		var stuck sync.WaitGroup
		for range maxConnecting {
			stuck.Go(func() { statusOf(t, c, "noisy") })
		}
		synctest.Wait()
		status, message := statusOf(t, c, "noisy")
		assert.Equal(t, http.StatusTooManyRequests, status)
		assert.Equal(t, "16 of your calls are connecting to the router, which is the limit; try again", message)

		stuck.Wait()
		assert.Zero(t, c.connecting.Len(), "a failure gives its slot back")
	})
}

func TestACallIsRepeatedOnlyWhileItCannotHaveRun(t *testing.T) {
	outdated := func() (*http.Response, error) {
		header := http.Header{}
		header.Set(invoke.ComponentHeader, "router")
		header.Set(invoke.ReasonHeader, invoke.ReasonOutdated)
		return &http.Response{StatusCode: http.StatusNotFound, Header: header, Body: http.NoBody}, nil
	}
	down := func() (*http.Response, error) { return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED} }
	cutOff := func() (*http.Response, error) { return nil, &net.OpError{Op: "read", Err: syscall.ECONNRESET} }
	for name, c := range map[string]struct {
		fault       func() (*http.Response, error)
		lasts, took time.Duration
		fails       bool
	}{
		"the router's watch lags": {fault: outdated, lasts: time.Second, took: time.Second},
		"the router restarts":     {fault: down, lasts: time.Second, took: time.Second},
		"the router stays down":   {fault: down, lasts: time.Hour, took: retryTimeout, fails: true},
		"the connection breaks":   {fault: cutOff, lasts: time.Second, fails: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			caller := callerOf(func(r *http.Request) (*http.Response, error) {
				assert.Equal(t, "uid/7", r.Header.Get(invoke.VersionHeader))
				if time.Since(began) < c.lasts {
					return c.fault()
				}
				return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
			})
			caller.caches = NewCaches(&emptyServer{}, logr.Discard())
			go func() { assert.NoError(t, caller.caches.Run(t.Context())) }()
			response, err := caller.send(t.Context(), call{
				find: func(*cache) (target, bool) {
					return target{function: &function{name: "f", uid: "uid", generation: 7}}, true
				},
				method: func(target) (string, error) { return http.MethodGet, nil }, Incoming: plainGet(),
			})
			assert.WithinRange(t, time.Now(), began.Add(c.took), began.Add(c.took+retries.Max), name)
			if c.fails {
				require.ErrorContains(t, err, "the router cannot be reached", name)
				assert.Equal(t, http.StatusBadGateway, problem.Of(err).Status, name)
				return
			}
			require.NoError(t, err, name)
			assert.NoError(t, response.Body.Close())
		})
	}
}

func TestAPodThatCannotBeReachedIsNotBlamedOnTheRouter(t *testing.T) {
	c := callerOf(func(*http.Request) (*http.Response, error) {
		header := http.Header{}
		header.Set(invoke.ComponentHeader, string(ferror.ComponentFunction))
		header.Set(invoke.ReasonHeader, ferror.ReasonDialError)
		body := io.NopCloser(strings.NewReader(`{"message": "the function's pod cannot be reached"}`))
		return &http.Response{StatusCode: http.StatusInternalServerError, Header: header, Body: body}, nil
	})
	status, message := statusOf(t, c, "tenant")
	require.Equal(t, http.StatusBadGateway, status)
	assert.Equal(t, "the function's pod cannot be reached; it may have exited or run out of memory, see its logs", message)
}
