package calls

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	ferror "github.com/fission/fission/pkg/error"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

func callerOf(router roundTripper) *Caller {
	return &Caller{router: "http://router", transport: router, gate: newGate()}
}

// statusOf calls a function of the tenant, and returns the status that the user would get.
func statusOf(t *testing.T, c *Caller, tenant string) (status int, message string) {
	what := call{
		tenant: &tenants.Tenant{Name: tenant, UID: types.UID(tenant)},
		method: func(target) (string, error) { return http.MethodGet, nil },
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
		assert.Less(t, time.Since(began), time.Hour+time.Second, "a call that has its connection holds no turn")
		assert.Empty(t, c.gate.byTenant)
	})
}

func TestACallThatGetsNoTurnToConnectIsToldTheLimit(t *testing.T) {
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
		assert.Empty(t, c.gate.byTenant, "a failure gives its turn back")
	})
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
