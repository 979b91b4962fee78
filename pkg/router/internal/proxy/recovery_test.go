package proxy

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
)

const recoveryTimeout = time.Second

// reporting is a fixture whose router reports to the executor.
type reporting struct {
	*fixture
	stuck atomic.Bool
}

func newReporting(t *testing.T) *reporting {
	r := &reporting{fixture: newFixture(t)}
	fleet := pods.NewFleet(r, pods.Options{
		HTTP: podhttp.Options{IdleConnections: 64, RecoveryTimeout: recoveryTimeout}, FunctionQueue: 100, TenantQueue: 100, ReportInterval: tick,
		Master: r.master,
	})
	r.tenant = fleet.Tenant(owner{r.invocation.TenantContext})
	r.spec = fv1.FunctionSpec{FunctionTimeout: 1, RequestsPerPod: 10}
	go fleet.ReportActivity(t.Context(), logr.Discard())
	return r
}

func (r *reporting) Report(_ context.Context, activity executorapi.Activity) error {
	if len(activity.Stuck) > 0 {
		r.stuck.Store(true)
	}
	return nil
}

// oneThread stands in for Node.js: a call of /loop keeps it from doing anything else until the test ends.
func (r *reporting) oneThread() (server *httptest.Server, looping <-chan struct{}) {
	server = httptest.NewUnstartedServer(nil)
	began := make(chan struct{})
	var ended sync.WaitGroup
	r.Cleanup(func() {
		_ = server.Listener.Close()
		ended.Wait()
	})
	serve := func(conn net.Conn) {
		defer conn.Close()
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err == nil && request.URL.Path == "/loop" {
			close(began)
			<-r.Context().Done()
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nfirst")
	}
	ended.Go(func() {
		for conn, err := server.Listener.Accept(); err == nil; conn, err = server.Listener.Accept() {
			serve(conn)
		}
	})
	return server, began
}

func TestAPodThatLoopsGetsNoFurtherCallAndIsReported(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]func(r *reporting, looping <-chan struct{}){
		"after a timeout": func(r *reporting, _ <-chan struct{}) {
			assert.Equal(r, http.StatusGatewayTimeout, r.send(http.MethodGet, "/loop", nil).StatusCode)
		},
		"at once after its client has left": func(r *reporting, looping <-chan struct{}) {
			client := r.raw("GET /loop HTTP/1.1", "Host: f", "", "")
			<-looping
			require.NoError(r, client.Close())
			r.awaitIdle()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReporting(t)
			server, looping := r.oneThread()
			first, second := podAt(server), podAt(r.serve(hello))
			r.tenant.PodChanged(nil, first)
			r.ensure = func(request executorapi.PodRequest) ([]podstatus.Endpoint, error) {
				if request.Pods == 2 && slices.Contains(request.Have, first.UID) {
					return podstatus.Endpoints(second), nil
				}
				return nil, nil
			}
			r.start()
			require.Equal(t, "first", r.get().text())
			giveUp(r, looping)
			assert.Equal(t, "hello", r.get().text())
			require.Eventually(t, r.stuck.Load, testTimeout, tick)
		})
	}
}

func TestAPodThatHangsUpOnEveryCallAndAnswersNoneIsReported(t *testing.T) {
	t.Parallel()
	r := newReporting(t)
	r.tune = func(v *version) { v.limit = 200 * time.Millisecond }
	r.warm(hang).start()
	for range 3 {
		require.False(t, r.stuck.Load())
		require.Equal(t, http.StatusGatewayTimeout, r.get().StatusCode)
	}
	require.Eventually(t, r.stuck.Load, testTimeout, tick)
}

func TestAQuietStreamCostsNoPodThatStillAnswers(t *testing.T) {
	t.Parallel()
	r := newReporting(t)
	r.spec.Streaming = &fv1.StreamingConfig{}
	r.tune = func(v *version) { v.idle = 500 * time.Millisecond }
	checked := make(chan struct{})
	r.warm(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nfirst")
		<-checked
	}).start()
	defer close(checked)
	_, err := io.ReadAll(r.get().Body)
	require.Error(t, err, "the stream is cut off")
	// A report would be due after the recovery timeout, and sent within a tick.
	assert.Never(t, r.stuck.Load, 3*recoveryTimeout/2, tick)
}
