package executorapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

func master() keys.Pair { return keys.Pair{Current: []byte("master")} }

func replica(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(keys.Verify(master().Service(hmac.ServiceExecutor), 1<<20, handler))
	t.Cleanup(server.Close)
	return server.URL
}

func refuse(w http.ResponseWriter, refusal *Error) {
	w.WriteHeader(refusal.Status())
	_ = json.NewEncoder(w).Encode(refusal)
}

func TestEnsureWaitsForALeaderAndFollowsTheRedirect(t *testing.T) {
	leader := replica(t, func(w http.ResponseWriter, r *http.Request) {
		var request PodRequest
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		_ = json.NewEncoder(w).Encode(PodResponse{Endpoints: []podstatus.Endpoint{{Function: request.Function.UID}}})
	})
	var calls atomic.Int32
	client := NewClient(replica(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) < 3 {
			refuse(w, &Error{Reason: Unavailable})
			return
		}
		http.Redirect(w, r, leader+EnsurePath, http.StatusTemporaryRedirect)
	})+"/", master())
	defer client.Close()

	endpoints, err := client.Ensure(t.Context(), PodRequest{Function: Function{UID: "f"}})
	require.NoError(t, err)
	assert.Equal(t, []podstatus.Endpoint{{Function: "f"}}, endpoints)
}

func TestOtherRefusalsAreFinal(t *testing.T) {
	for _, reason := range []Reason{CapacityExceeded, SpecializationFailed, NotFound} {
		var calls atomic.Int32
		refusal := &Error{Reason: reason, Message: "why", Hint: "hint"}
		client := NewClient(replica(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			refuse(w, refusal)
		}), master())
		_, err := client.Ensure(t.Context(), PodRequest{})
		client.Close()
		assert.Equal(t, refusal, err)
		assert.Equal(t, int32(1), calls.Load())
	}
}

func TestAReservationThatIsReleasedKeepsNoPort(t *testing.T) {
	ended := make(chan error, 1)
	client := NewClient(replica(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		assert.NoError(t, err)
		defer func() { _ = conn.Close() }()
		_, err = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n{}")
		assert.NoError(t, err)
		_, err = io.ReadAll(conn)
		ended <- err
	}), master())
	defer client.Close()

	_, release, err := client.Reserve(t.Context(), PodRequest{})
	require.NoError(t, err)
	release()
	assert.ErrorIs(t, <-ended, syscall.ECONNRESET)
}

type unreachable struct{}

func (unreachable) RoundTrip(*http.Request) (*http.Response, error) { return nil, assert.AnError }

func TestTheWaitForALeaderEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, began := &Client{url: "http://127.0.0.1", http: &http.Client{Transport: unreachable{}}}, time.Now()
		require.Error(t, client.Report(t.Context(), Activity{}))
		assert.Zero(t, time.Since(began), "a report is tried once")

		_, err := client.Ensure(t.Context(), PodRequest{})
		var refusal *Error
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, Unavailable, refusal.Reason)
		assert.WithinDuration(t, began.Add(leaderTimeout), time.Now(), retries.Max)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = client.Ensure(ctx, PodRequest{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

// succession has no leader, then one that dies a minute into the call, and then its successor.
type succession struct{ calls int }

func (s *succession) RoundTrip(*http.Request) (*http.Response, error) {
	s.calls++
	switch s.calls {
	case 2:
		time.Sleep(time.Minute)
	case 4:
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
	}
	return nil, assert.AnError
}

func TestTheWaitBeginsAnewWithEachLeaderThatIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &Client{url: "http://127.0.0.1", http: &http.Client{Transport: &succession{}}}
		_, err := client.Ensure(t.Context(), PodRequest{})
		assert.NoError(t, err)
	})
}

func TestAReservationLastsUntilItIsReleased(t *testing.T) {
	held := make(chan context.Context, 1)
	client := NewClient(replica(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = json.NewEncoder(w).Encode(podstatus.Endpoint{Pod: "p"})
		assert.NoError(t, http.NewResponseController(w).Flush())
		held <- r.Context()
		<-r.Context().Done()
	}), master())
	defer client.Close()

	endpoint, release, err := client.Reserve(t.Context(), PodRequest{})
	require.NoError(t, err)
	assert.Equal(t, podstatus.Endpoint{Pod: "p"}, endpoint)
	reservation := <-held
	assert.NoError(t, reservation.Err())
	release()
	<-reservation.Done()
}

func TestOnlyCountedPoolFunctionsNeedReservations(t *testing.T) {
	plain, once, strict := &fv1.Function{}, &fv1.Function{Spec: fv1.FunctionSpec{OnceOnly: true}}, &fv1.Function{}
	strict.Annotations = map[string]string{fv1.ConcurrencyEnforcementAnnotation: fv1.ConcurrencyEnforcementStrict}
	deployed := once.DeepCopy()
	deployed.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = fv1.ExecutorTypeNewdeploy
	assert.Equal(t, []bool{false, true, true, false}, []bool{NeedsReservation(plain), NeedsReservation(once), NeedsReservation(strict), NeedsReservation(deployed)})
}
