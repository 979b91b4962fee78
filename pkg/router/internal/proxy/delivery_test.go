package proxy

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

// keepAlive leaves a connection idle for each of count requests, which the pods must hold until all have come.
func (s *fixture) keepAlive(count int) {
	var requests sync.WaitGroup
	for range count {
		requests.Go(func() { s.get().text() })
	}
	requests.Wait()
	s.awaitIdle()
}

func TestAGetThatKillsItsPodReachesNoOther(t *testing.T) {
	const pods = 3
	s := newFixture(t).start()
	var calls atomic.Int64
	var together sync.WaitGroup
	together.Add(pods)
	for range pods {
		pod := httptest.NewUnstartedServer(nil)
		pod.Config.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/crash" {
				calls.Add(1)
				_ = pod.Listener.Close()
				panic(http.ErrAbortHandler)
			}
			together.Done()
			together.Wait()
		})
		pod.Start()
		t.Cleanup(pod.Close)
		s.tenant.PodChanged(nil, podAt(pod))
	}
	s.keepAlive(pods)
	assert.Contains(t, s.send(http.MethodGet, "/crash", nil).failure(), "500 function/function_error")
	assert.EqualValues(t, 1, calls.Load())
}

func TestAGetIsRepeatedOnItsPodOnlyOnce(t *testing.T) {
	const connections = 5
	s := newFixture(t)
	s.spec.RequestsPerPod = connections
	var calls, drops atomic.Int64
	var together sync.WaitGroup
	together.Add(connections)
	s.start().warm(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			together.Done()
			together.Wait()
		} else if calls.Add(1) <= drops.Load() {
			panic(http.ErrAbortHandler)
		}
		hello(w, r)
	})
	s.keepAlive(connections)
	drops.Store(1)
	assert.Equal(t, "hello", s.send(http.MethodGet, "/drop", nil).text())

	calls.Store(0)
	drops.Store(100)
	// The test's own client must not repeat it.
	s.front.Client().CloseIdleConnections()
	assert.Contains(t, s.send(http.MethodGet, "/drop", nil).failure(), "500 function/function_error")
	assert.EqualValues(t, 2, calls.Load())
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func TestAPodThatDiedBeforeTheRequestWasWrittenCostsNoFailure(t *testing.T) {
	for method, body := range map[string]string{http.MethodGet: "", http.MethodDelete: "", http.MethodPost: "payload"} {
		s := newFixture(t)
		dying, alive := s.serve(hello), s.serve(echo)
		s.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) {
			return podstatus.Endpoints(podAt(alive)), nil
		}
		s.start().tenant.PodChanged(nil, podAt(dying))
		s.keepAlive(1)

		// The pod is seen to die just when the transport has picked its connection.
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
			if got.Reused {
				dying.Close()
				_ = got.Conn.Close()
			}
		}})
		reply := httptest.NewRecorder()
		s.proxy.Forward(reply, httptest.NewRequestWithContext(ctx, method, "/", strings.NewReader(body)), s.invocation)
		assert.Equal(t, http.StatusOK, reply.Code, method)
		assert.Equal(t, body, reply.Body.String(), method)
	}
}

// cold returns a fixture whose executor, once asked, names no pod.
func cold(t *testing.T) (s *fixture, awaitPodRequest func()) {
	s = newFixture(t)
	var asked atomic.Bool
	s.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) { asked.Store(true); return nil, nil }
	return s.start(), func() { require.Eventually(t, asked.Load, testTimeout, tick) }
}

func TestAWaitingRequestLeavesWithItsClient(t *testing.T) {
	full := strings.Repeat("x", 64<<10)
	for name, rest := range map[string][]string{
		"whole":      {"Content-Length: 65536", "", full},
		"chunked":    {"Transfer-Encoding: chunked", "", "10000", full, "0", "", ""},
		"unfinished": {"Content-Length: 9", "", "body"},
	} {
		t.Run(name, func(t *testing.T) {
			s, awaitPodRequest := cold(t)
			conn := s.raw(append([]string{"POST / HTTP/1.1", "Host: f"}, rest...)...)
			awaitPodRequest()
			require.NoError(t, conn.Close())
			s.awaitIdle()
		})
	}
}

func TestABodyThatWaitedArrivesWholeAndStillFlowsBothWays(t *testing.T) {
	for _, first := range []string{"", "short", strings.Repeat("0123456789", 10_000)} {
		s, awaitPodRequest := cold(t)
		body, sender := io.Pipe()
		go func() {
			awaitPodRequest()
			s.warm(func(w http.ResponseWriter, r *http.Request) {
				connection := http.NewResponseController(w)
				_ = connection.EnableFullDuplex()
				_ = connection.Flush()
				duplexEcho(w, r)
			})
		}()
		response := s.send(http.MethodPost, "/", io.MultiReader(strings.NewReader(first), body))
		go func() {
			_, _ = io.WriteString(sender, "after the response began")
			_ = sender.Close()
		}()
		assert.Equal(t, first+"after the response began", response.text())
	}
}

func TestARefusedRequestIsNotAskedForItsBody(t *testing.T) {
	s := newFixture(t)
	s.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) {
		return nil, &executorapi.Error{Reason: executorapi.CapacityExceeded}
	}
	conn := s.start().raw("POST / HTTP/1.1", "Host: f", "Expect: 100-continue", "Content-Length: 4", "", "body")
	status, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, status, "429")
}
