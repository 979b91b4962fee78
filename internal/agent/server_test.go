package agent_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	auth "github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

func (p *pod) dial() net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(p.url, "http://"))
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(p.t, conn.SetDeadline(time.Now().Add(wait)))
	return conn
}

func statusOn(t *testing.T, conn net.Conn, request string) int {
	_, err := io.WriteString(conn, request)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestOnlySealedCallsAreServed(t *testing.T) {
	pod := newPod(t, newRuntime(t, allFeatures, nil).Server).start()
	assert.NoError(t, pod.callWith(t.Context(), oldPodKey, agentapi.DescribePath, nil, nil))

	for _, path := range []string{agentapi.DescribePath, agentapi.SpecializePath, agentapi.FetchPath, agentapi.UploadPath} {
		call, body, err := agentapi.NewPodKey([]byte("current"), "another pod").NewCall(path, nil)
		require.NoError(t, err)
		for _, seal := range []string{"", call.Seal} {
			// No body follows, so an answer shows that none was awaited.
			request := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: pod\r\n%s: %s\r\nContent-Length: %d\r\n\r\n", path, agentapi.SealHeader, seal, len(body))
			assert.Equal(t, http.StatusUnauthorized, statusOn(t, pod.dial(), request))
		}
	}
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge,
		statusOn(t, pod.dial(), "GET /healthz HTTP/1.1\r\nHost: pod\r\nLong: "+strings.Repeat("x", 16<<10)+"\r\n\r\n"))
}

func TestACallThatChangesSomethingCannotBeReplayed(t *testing.T) {
	runtime := newRuntime(t, "", nil)
	pod := newPod(t, runtime.Server).start()
	call, body, err := podKey.NewCall(agentapi.SpecializePath, function("code"))
	require.NoError(t, err)
	send := func() int {
		response, err := pod.post(t.Context(), agentapi.SpecializePath, call.Seal, body)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	assert.Equal(t, http.StatusOK, send())
	assert.Equal(t, http.StatusUnauthorized, send())
	require.NoError(t, pod.stop())
	pod.start()
	assert.Equal(t, http.StatusUnauthorized, send())
	_, loads := runtime.seen()
	assert.Len(t, loads, 1)
}

// remoteListener makes each connection seem to come from the address that is next in the channel, or else from its own.
type remoteListener struct {
	net.Listener
	addresses chan net.IP
}

type remoteConn struct {
	net.Conn
	address net.IP
}

func (l remoteListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	select {
	case address := <-l.addresses:
		return &remoteConn{conn, address}, nil
	default:
		return conn, nil
	}
}

func (c remoteConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: c.address, Port: 1} }

func newRemoteListener(t *testing.T) remoteListener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return remoteListener{listener, make(chan net.IP, 1)}
}

func TestWebSocketEventsAreTakenOnlyFromThePod(t *testing.T) {
	listener := newRemoteListener(t)
	pod := newPod(t, newRuntime(t, "", nil).Server).startOn(listener)
	for _, path := range []string{"/wsevent/start", "/wsevent/end"} {
		assert.Equal(t, http.StatusOK, pod.status(path))
		listener.addresses <- net.IPv4(192, 0, 2, 1)
		assert.Equal(t, http.StatusUnauthorized, pod.status(path))
	}
}

func TestIdleStrangersDisplaceOnlyThemselves(t *testing.T) {
	loading, proceed := make(chan struct{}), make(chan struct{})
	listener := newRemoteListener(t)
	pod := newPod(t, newRuntime(t, "", func(http.ResponseWriter, *http.Request) {
		close(loading)
		<-proceed
	}).Server).startOn(listener)
	result := make(chan error)
	go func() { result <- pod.specialize(function("code")) }()
	<-loading
	listener.addresses <- net.IPv4(192, 0, 2, 1)
	kubelet := pod.dial()

	first := pod.dial()
	for range 100 {
		pod.dial()
	}
	_, err := first.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
	assert.Equal(t, http.StatusOK, statusOn(t, kubelet, "GET /healthz HTTP/1.1\r\nHost: pod\r\n\r\n"))
	assert.Equal(t, http.StatusOK, pod.status(agentapi.LivePath))
	close(proceed)
	assert.NoError(t, <-result)
}

func TestANeighborThatServesAnyoneIsRefusedWhereNothingElseProtectsIt(t *testing.T) {
	oldBuilder := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusMethodNotAllowed) })
	builder := auth.Verifier(auth.VerifierOpts{Secret: []byte("key"), Bypass: []string{"/healthz"}})(oldBuilder)
	start := func(p *pod, isBuilder bool) *pod {
		p.Builder = isBuilder
		p.RequireAuthentication = true
		return p.start()
	}
	start(newPod(t, newRuntime(t, allFeatures, nil).Server), false).awaitReady()
	start(newPod(t, serve(t, builder)), true).awaitReady()
	assertFailure(t, start(newPod(t, serve(t, oldBuilder)), true).ended(), agentapi.Unauthenticated, "the builder's image")

	for _, features := range []string{"", "variables"} {
		runtime := newRuntime(t, features, nil)
		pod := newPod(t, runtime.Server)
		request := function("code")
		pod.Specialize = &request
		// A restart must not forget the refusal.
		for range 2 {
			assertFailure(t, start(pod, false).ended(), agentapi.Unauthenticated, "the runtime's image")
		}
		_, loads := runtime.seen()
		assert.Empty(t, loads)
	}
}

func TestStoppingEndsTheWorkAsWorthAnotherTry(t *testing.T) {
	loading := make(chan struct{})
	pod := newPod(t, newRuntime(t, "", func(_ http.ResponseWriter, r *http.Request) {
		close(loading)
		<-r.Context().Done()
	}).Server).start()
	result := make(chan error)
	go func() { result <- pod.specialize(function("code")) }()
	<-loading
	require.NoError(t, pod.stop())
	assertFailure(t, <-result, agentapi.Unavailable, "cancelled")
}
