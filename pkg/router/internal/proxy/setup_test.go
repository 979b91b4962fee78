package proxy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	ferror "github.com/fission/fission/pkg/error"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
)

const (
	testTimeout = 30 * time.Second
	tick        = 5 * time.Millisecond
)

// fixture is a proxy in front of one function, with a stand-in for its tenant and for the executor. What may be
// changed is changed before start.
type fixture struct {
	testing.TB
	options    Options
	log        logr.Logger
	spec       fv1.FunctionSpec
	invocation Invocation
	// tune may shorten the function's timeouts below a second.
	tune    func(*version)
	ensure  func(executorapi.PodRequest) ([]podstatus.Endpoint, error)
	reserve func(executorapi.PodRequest) *corev1.Pod
	master  *keys.Ring

	endTenant context.CancelFunc
	tenant    *pods.Tenant
	proxy     *Proxy
	front     *httptest.Server
	underWay  atomic.Int64
}

func newFixture(t testing.TB) *fixture {
	s := &fixture{TB: t, options: Options{DialAttempts: 3, StreamIdleTimeout: testTimeout, Memory: 1 << 30}, tune: func(*version) {}}
	s.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) { return nil, nil }
	s.invocation.TenantContext, s.endTenant = context.WithCancel(t.Context())
	s.master = keys.NewRing(masterKey)
	return s.waitingFor(tick)
}

// waitingFor sets how long a call waits for the status of a pod whose runtime is gone.
func (s *fixture) waitingFor(timeout time.Duration) *fixture {
	s.tenant = pods.NewFleet(s, pods.Options{
		HTTP: podhttp.Options{IdleConnections: 64}, Master: s.master, FunctionQueue: 100, TenantQueue: 100, PostmortemTimeout: timeout,
	}).Tenant(owner{s.invocation.TenantContext})
	return s
}

func (s *fixture) start() *fixture {
	fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "f", UID: "f-uid", ResourceVersion: "7", Generation: 1}, Spec: s.spec}
	counters, balancer := metrics.New(prometheus.NewRegistry()), s.tenant.Open(fn)
	meter := counters.Tenant("team")
	s.invocation.Account = NewAccount(meter, nil)
	s.invocation.Backend = Backend{Function: NewFunction(fn, balancer), Calls: meter.Calls("f", "/")}
	s.invocation.Requests = counters.Requests("/")
	s.tune(s.invocation.Function.current.Load())
	s.proxy = New(s.options, counters, s.log)
	s.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.underWay.Add(1)
		defer s.underWay.Add(-1)
		invocation := s.invocation
		invocation.Subpath = r.URL.Path[1:]
		s.proxy.Forward(w, r, invocation)
	}))
	s.Cleanup(func() {
		s.front.CloseClientConnections()
		s.front.Close()
		s.tenant.Close(balancer)
	})
	return s
}

func (s *fixture) serve(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	s.Cleanup(server.Close)
	return server
}

// warm gives the function a pod.
func (s *fixture) warm(handler http.HandlerFunc) *fixture {
	s.tenant.PodChanged(nil, podAt(s.serve(handler)))
	return s
}

func podAt(server *httptest.Server) *corev1.Pod {
	ip, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			UID:         types.UID(port),
			Labels:      map[string]string{fv1.SERVED_LABEL: fv1.SERVED_VALUE, fv1.FUNCTION_UID: "f-uid", fv1.FUNCTION_GENERATION: "1"},
			Annotations: map[string]string{wellknown.PortAnnotation: port},
		},
		Status: corev1.PodStatus{PodIP: ip, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
}

func (s *fixture) Ensure(_ context.Context, request executorapi.PodRequest) ([]podstatus.Endpoint, error) {
	return s.ensure(request)
}

// Reserve panics unless the test has set reserve.
func (s *fixture) Reserve(_ context.Context, request executorapi.PodRequest) (podstatus.Endpoint, func(), error) {
	return podstatus.Endpoints(s.reserve(request))[0], func() {}, nil
}

func (*fixture) Report(context.Context, executorapi.Activity) error { return nil }

type owner struct{ ctx context.Context }

func (owner) Name() string               { return "team" }
func (owner) UID() types.UID             { return "team-uid" }
func (o owner) Context() context.Context { return o.ctx }

func (o owner) Go(work func(context.Context)) bool {
	go work(o.ctx)
	return true
}

// reply is a response whose body is closed when the test ends.
type reply struct {
	*http.Response
	t testing.TB
}

func (s *fixture) send(method, path string, body io.Reader, headers ...string) reply {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.front.URL+path, body)
	require.NoError(s, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header[headers[i]] = []string{headers[i+1]}
	}
	response, err := s.front.Client().Do(request)
	require.NoError(s, err)
	s.Cleanup(func() { _ = response.Body.Close() })
	return reply{Response: response, t: s}
}

func (s *fixture) get(headers ...string) reply { return s.send(http.MethodGet, "/", nil, headers...) }

// raw opens a connection and writes the lines to it.
func (s *fixture) raw(lines ...string) net.Conn {
	conn, err := new(net.Dialer).DialContext(s.Context(), "tcp", s.front.Listener.Addr().String())
	require.NoError(s, err)
	s.Cleanup(func() { _ = conn.Close() })
	require.NoError(s, conn.SetDeadline(time.Now().Add(testTimeout)))
	_, err = io.WriteString(conn, strings.Join(lines, "\r\n"))
	require.NoError(s, err)
	return conn
}

func (s *fixture) awaitIdle() {
	s.Helper()
	require.Eventually(s, func() bool { return s.underWay.Load() == 0 }, testTimeout, tick)
}

func (r reply) text() string {
	content, err := io.ReadAll(r.Body)
	require.NoError(r.t, err)
	return string(content)
}

// failure checks the shape of an error reply, and returns "status component/reason: message".
func (r reply) failure() string {
	r.t.Helper()
	var body ferror.InvocationError
	require.NoError(r.t, json.Unmarshal([]byte(r.text()), &body))
	require.Equal(r.t, r.Header.Get("X-Fission-Component"), string(body.Component))
	require.Equal(r.t, r.Header.Get("X-Fission-Reason"), body.Reason)
	require.NotEmpty(r.t, body.RequestID)
	require.Equal(r.t, r.Header.Get("X-Fission-Request-ID"), body.RequestID)
	return fmt.Sprintf("%d %s/%s: %s", r.StatusCode, body.Component, body.Reason, body.Message)
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

// hang never answers.
func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}
