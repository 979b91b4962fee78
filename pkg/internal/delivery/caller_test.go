package delivery

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
)

// memory is the process's.
const memory = 1 << 30

func master() keys.Pair { return keys.Pair{Current: []byte("master")} }

func named(function string) fv1.FunctionReference { return fv1.FunctionReference{Name: function} }

func TestABadRouterAddressIsNamed(t *testing.T) {
	for _, address := range []string{"", "router:8889", "ftp://router", "http://router/path", "http://router?query", "http://"} {
		_, err := NewCaller("timer", address, master(), memory, NewTransport(), prometheus.NewRegistry())
		assert.ErrorContains(t, err, "ROUTER_INTERNAL_URL", address)
	}
}

func TestOnlyACallThatNeverLeftMayBeRepeated(t *testing.T) {
	var requests atomic.Int32
	router := httptest.NewServer(keys.Verify(master().Service(hmac.ServiceRouterInternal), 1024, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	})))
	defer router.Close()
	caller, err := NewCaller("timer", router.URL+"/", master(), memory, NewTransport(), prometheus.NewRegistry())
	require.NoError(t, err)
	route, err := invoke.NewRoute(named("f"), http.MethodGet, "/a b?c=d")
	require.NoError(t, err)
	call := func() result {
		return caller.attempt(t.Context(), "nightly", invoke.Target{Namespace: "a", NamespaceUID: "1", Function: "f"}, route, nil, nil)
	}

	assert.Equal(t, succeeded, call().outcome, "signed, and the redirect is not followed")
	cutOff := call()
	assert.Equal(t, failed, cutOff.outcome)
	assert.False(t, cutOff.retryable)
	assert.Equal(t, int32(2), requests.Load())

	router.Close()
	assert.True(t, call().retryable)
}
