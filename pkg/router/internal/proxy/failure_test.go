package proxy

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

func TestTheExecutorsRefusalsShowTheirDetailOnlyForDebugging(t *testing.T) {
	for reason, expected := range map[executorapi.Reason]string{
		executorapi.CapacityExceeded:     "429 executor/capacity_exceeded: ",
		executorapi.SpecializationFailed: "500 executor/specialization_failed: ",
		executorapi.Unavailable:          "500 executor/executor_unavailable: ",
		executorapi.NotFound:             "404 router/function_not_found: ",
	} {
		for debug, shown := range map[bool]string{false: "hint", true: "detail"} {
			s := newFixture(t)
			s.options.Debug = debug
			s.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) {
				return nil, &executorapi.Error{Reason: reason, Message: "detail", Hint: "hint"}
			}
			assert.Equal(t, expected+"hint", s.start().get().failure())
			assert.Equal(t, expected+shown, s.get("X-Fission-Debug", "true").failure())
		}
	}
}

func TestABodySurvivesAPodThatTakesNoConnection(t *testing.T) {
	s := newFixture(t)
	dead, alive := s.serve(hello), s.serve(echo)
	dead.Close()
	s.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) {
		return podstatus.Endpoints(podAt(alive)), nil
	}
	s.start().tenant.PodChanged(nil, podAt(dead))
	assert.Equal(t, "payload", s.send(http.MethodPost, "/", strings.NewReader("payload")).text())
}

func TestAttemptsToConnectAreLimited(t *testing.T) {
	s := newFixture(t).start()
	dead := s.serve(hello)
	dead.Close()
	s.tenant.PodChanged(nil, podAt(dead))
	assert.Equal(t, "500 function/connection_refused: the function's pod is not listening on its port", s.get().failure())
}

func TestARequestThatArrivedIsNotRepeated(t *testing.T) {
	var calls atomic.Int64
	crash := func(http.ResponseWriter, *http.Request) { calls.Add(1); panic(http.ErrAbortHandler) }
	s := newFixture(t).start().warm(crash).warm(crash)
	assert.Contains(t, s.send(http.MethodPost, "/", strings.NewReader("once")).failure(), "500 function/function_error")
	assert.EqualValues(t, 1, calls.Load())
}

func TestConnectionsAreReusedAndEndWithTheirPod(t *testing.T) {
	s := newFixture(t).start()
	var opened, closed atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(hello))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			opened.Add(1)
		case http.StateClosed:
			closed.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	first, successor := podAt(server), podAt(server)
	successor.UID = "same address"

	s.tenant.PodChanged(nil, first)
	for range 5 {
		assert.Equal(t, "hello", s.get().text())
	}
	s.tenant.PodChanged(first, nil)
	s.tenant.PodChanged(nil, successor)
	assert.Equal(t, "hello", s.get().text())
	assert.EqualValues(t, 2, opened.Load())
	assert.Eventually(t, func() bool { return closed.Load() >= 1 }, testTimeout, tick)
}

func TestATimeoutFreesTheSlot(t *testing.T) {
	s := newFixture(t)
	s.spec.Concurrency = 1
	s.tune = func(v *version) { v.limit = 20 * time.Millisecond }
	s.start().warm(hang)
	for range 2 {
		assert.Equal(t, "504 timeout/function_timeout: the function did not answer within its timeout of 20ms", s.get().failure())
	}

	stalled := bufio.NewReader(s.raw("POST / HTTP/1.1", "Host: f", "Content-Length: 100", "", "only this much"))
	status, err := stalled.ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, status, "504")
	_, err = io.Copy(io.Discard, stalled)
	require.NoError(t, err, "the connection is closed, since the rest of the body may follow")
	s.awaitIdle()
}

func TestATimeoutCoversTheBodyAndAClientThatStopsReading(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.tune = func(v *version) { v.limit = time.Second }
	s.start().warm(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, zeros{}) })
	s.proxy.errorWriteTimeout = 10 * tick
	got := s.get()
	s.awaitIdle()
	_, err := io.Copy(io.Discard, got.Body)
	assert.Error(t, err, "a response that was cut does not look complete")
}

func TestAClientThatLeavesFreesTheSlot(t *testing.T) {
	s, entered := newFixture(t).start(), make(chan struct{})
	s.warm(func(http.ResponseWriter, *http.Request) { close(entered); <-t.Context().Done() })
	conn := s.raw("GET / HTTP/1.1", "Host: f", "", "")
	<-entered
	require.NoError(t, conn.Close())
	s.awaitIdle()
}

func TestAMalformedBodyIsTheClientsFault(t *testing.T) {
	conn := newFixture(t).start().warm(hang).raw("POST / HTTP/1.1", "Host: f", "Transfer-Encoding: chunked", "", "no size", "")
	status, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, status, "400")
}

func TestAPanicCostsOneRequest(t *testing.T) {
	s := newFixture(t)
	s.spec.OnceOnly = true
	assert.Equal(t, "502 router/internal_error: ", s.start().get().failure())
}
