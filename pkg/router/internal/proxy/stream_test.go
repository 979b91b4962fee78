package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"testing"
	"time"

	"github.com/coder/websocket"
	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func duplexEcho(w http.ResponseWriter, r *http.Request) {
	connection := http.NewResponseController(w)
	_ = connection.EnableFullDuplex()
	for buffer := make([]byte, bufferSize); ; {
		n, err := r.Body.Read(buffer)
		_, _ = w.Write(buffer[:n])
		if connection.Flush() != nil || err != nil {
			return
		}
	}
}

func TestBodiesFlowBothWaysAtOnceInConstantMemory(t *testing.T) {
	const size = 64 << 20
	s := newFixture(t).start().warm(duplexEcho)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	n, err := io.Copy(io.Discard, s.send(http.MethodPost, "/", io.LimitReader(zeros{}, size)).Body)
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.EqualValues(t, size, n)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/16))
}

func TestAConnectionOutlivesAResponseThatCameBeforeItsBody(t *testing.T) {
	s := newFixture(t).start().warm(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		w.Header().Set("Content-Length", "5")
		hello(w, r)
		_ = http.NewResponseController(w).Flush()
	})
	conn := s.raw("POST / HTTP/1.1", "Host: f", "Content-Length: 4", "", "ab")
	responses := bufio.NewReader(conn)
	for _, next := range []string{"cdGET / HTTP/1.1\r\nHost: f\r\n\r\n", ""} {
		response, err := http.ReadResponse(responses, nil)
		require.NoError(t, err)
		assert.Equal(t, "hello", reply{Response: response, t: t}.text())
		require.NoError(t, response.Body.Close())
		_, err = io.WriteString(conn, next)
		require.NoError(t, err)
	}
}

// drip sends a line at each tick, with a length that would let a proxy hold them back.
func drip(lines int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "1000000")
		for i := 0; i < lines && r.Context().Err() == nil; i++ {
			_, _ = fmt.Fprintln(w, "line")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(tick)
		}
		hang(w, r)
	}
}

func streaming(t *testing.T, idle, limit time.Duration) *fixture {
	s := newFixture(t)
	s.spec = fv1.FunctionSpec{Concurrency: 1, Streaming: &fv1.StreamingConfig{}}
	s.tune = func(v *version) { v.idle, v.limit = idle, limit }
	return s.start()
}

func TestAStreamHoldsItsSlotUntilItsTenantEnds(t *testing.T) {
	s := streaming(t, 0, 0).warm(drip(1))
	lines := bufio.NewReader(s.get().Body)
	_, err := lines.ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, s.get().failure(), "429 executor/capacity_exceeded")
	s.endTenant()
	_, err = lines.ReadString('\n')
	require.Error(t, err)
}

func TestAStreamEndsWhenItIsIdleOrTooLong(t *testing.T) {
	t.Parallel()
	assert.Contains(t, streaming(t, tick, 0).warm(hang).get().failure(), "504 timeout/stream_idle")
	assert.Contains(t, streaming(t, 0, tick).warm(hang).get().failure(), "504 timeout/stream_max_duration")

	content, err := io.ReadAll(streaming(t, 300*tick, 0).warm(drip(400)).get().Body)
	require.Error(t, err)
	assert.Len(t, content, 400*len("line\n"), "each line restarts the idle timer")
}

func TestAStreamingFunctionHasNoFunctionTimeout(t *testing.T) {
	limits := func(spec fv1.FunctionSpec) [2]time.Duration {
		v := NewFunction(&fv1.Function{Spec: spec}, nil).current.Load()
		return [2]time.Duration{v.limit / time.Second, v.idle / time.Second}
	}
	assert.Equal(t, [2]time.Duration{60, 0}, limits(fv1.FunctionSpec{}))
	assert.Equal(t, [2]time.Duration{2, 0}, limits(fv1.FunctionSpec{FunctionTimeout: 2}))
	assert.Equal(t, [2]time.Duration{0, 0}, limits(fv1.FunctionSpec{FunctionTimeout: 2, Streaming: &fv1.StreamingConfig{}}))
	assert.Equal(t, [2]time.Duration{9, 3}, limits(fv1.FunctionSpec{Streaming: &fv1.StreamingConfig{IdleTimeoutSeconds: 3, MaxDurationSeconds: 9}}))
}

func TestAWebSocketOutlastsTheTimeoutsAndHoldsItsSlotOnlyIfStreaming(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]*fv1.StreamingConfig{"plain": nil, "streaming": {IdleTimeoutSeconds: 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t)
			s.spec = fv1.FunctionSpec{Concurrency: 1, FunctionTimeout: 1, Streaming: config}
			s.start().warm(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Upgrade") == "" {
					hello(w, r)
				} else if socket, err := websocket.Accept(w, r, nil); err == nil {
					conn := websocket.NetConn(r.Context(), socket, websocket.MessageText)
					_, _ = io.Copy(conn, conn)
					_ = socket.CloseNow()
				}
			})
			socket, _, err := websocket.Dial(t.Context(), s.front.URL, nil) //nolint:bodyclose // The socket owns it.
			require.NoError(t, err)
			for until := time.Now().Add(1200 * time.Millisecond); time.Now().Before(until); {
				if config == nil {
					require.Equal(t, "hello", s.get().text())
				} else {
					assert.Contains(t, s.get().failure(), "429")
				}
			}
			require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte("still there")))
			_, message, err := socket.Read(t.Context())
			require.NoError(t, err)
			assert.Equal(t, "still there", string(message))

			s.endTenant()
			_, _, err = socket.Read(t.Context())
			require.Error(t, err)
			_ = socket.CloseNow()
			s.awaitIdle()
		})
	}
}

// BenchmarkWarm compares the proxy with a bare one. Both figures include the client and the pod.
func BenchmarkWarm(b *testing.B) {
	s := newFixture(b).start()
	pod := s.serve(hello)
	s.tenant.PodChanged(nil, podAt(pod))
	bare := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: pod.Listener.Addr().String()})
	bare.Transport, bare.BufferPool = pod.Client().Transport, &buffers{}

	authenticating := newFixture(b).start()
	authenticating.newAgentPod(hello).publish()

	for name, front := range map[string]*httptest.Server{"router": s.front, "authenticating": authenticating.front, "bare": s.serve(bare.ServeHTTP)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				response, err := front.Client().Get(front.URL)
				require.NoError(b, err)
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
			}
		})
	}
}
