package proxy

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/internal/agentapi/agenttest"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

var masterKey = keys.Pair{Current: []byte("master")}

// agentPod is a pod with an agent. It has a loopback address of its own, since an agent's port is fixed.
type agentPod struct {
	*corev1.Pod
	fixture    *fixture
	credential agentapi.Credential
	runtime    *httptest.Server
	// agent and onRuntimePort say who answers on the two ports.
	agent, onRuntimePort atomic.Pointer[http.HandlerFunc]
	describes, hellos    atomic.Int64
	// received is every byte that has been read from either port.
	received syncBuffer
}

func (s *fixture) newAgentPod(handler http.HandlerFunc) *agentPod {
	p := &agentPod{fixture: s, credential: agentapi.Credential{Key: rand.Text(), Token: rand.Text()}}
	address := [4]byte{127}
	_, _ = rand.Read(address[1:])
	address[1] |= 0x80
	address[3] = address[3]%250 + 1
	ip := netip.AddrFrom4(address).String()
	p.listen(ip, agentapi.Port, &p.agent)
	p.runtime = p.listen(ip, 0, &p.onRuntimePort)
	p.Pod = podAt(p.runtime)
	p.UID = types.UID(ip)
	p.Annotations[wellknown.AgentAnnotation] = "true"
	p.agent.Store(new(p.describer("team-uid", p.UID, &p.credential)))
	p.onRuntimePort.Store(new(p.guard(handler)))
	return p
}

func (p *agentPod) listen(ip string, port int, handler *atomic.Pointer[http.HandlerFunc]) *httptest.Server {
	listener, err := new(net.ListenConfig).Listen(p.fixture.Context(), "tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
	require.NoError(p.fixture, err)
	server := &httptest.Server{Listener: tappedListener{listener, &p.received}, Config: &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*handler.Load())(w, r) }),
		ReadHeaderTimeout: testTimeout,
	}}
	server.Start()
	p.fixture.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

func (p *agentPod) publish() *agentPod {
	p.fixture.tenant.PodChanged(nil, p.Pod)
	return p
}

// describer is an agent with the key of that pod, in the namespace with that UID.
func (p *agentPod) describer(namespace, pod types.UID, credential *agentapi.Credential) http.HandlerFunc {
	key := agentapi.NewPodKey(masterKey.Tenant(hmac.ServiceFetcher, "team", namespace).Current, string(pod))
	return func(w http.ResponseWriter, r *http.Request) {
		p.describes.Add(1)
		agenttest.Serve(w, r, []agentapi.PodKey{key}, func(json.RawMessage) (any, *agentapi.Error) {
			return agentapi.Description{Credential: credential}, nil
		})
	}
}

// guard is a runtime that holds the pod's credential.
func (p *agentPod) guard(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		challenge := r.Header.Get(agentapi.ChallengeHeader)
		switch {
		case challenge != "" && r.Method == agentapi.HelloMethod && r.RequestURI == agentapi.HelloPath:
			p.hellos.Add(1)
			w.Header().Set(agentapi.ProofHeader, p.credential.Proof(challenge))
		case r.Header.Get(agentapi.TokenHeader) != p.credential.Token:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler(w, r)
		}
	}
}

type syncBuffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *syncBuffer) take() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.data.Reset()
	return b.data.String()
}

type tappedListener struct {
	net.Listener
	tap io.Writer
}

func (l tappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return tappedConn{conn, io.TeeReader(conn, l.tap)}, err
}

type tappedConn struct {
	net.Conn
	reader io.Reader
}

func (c tappedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// assertOnlyHandshakes checks that all which the pod's address has received is describe calls and hellos.
func (p *agentPod) assertOnlyHandshakes() {
	received := p.received.take()
	assert.NotEmpty(p.fixture, received, "the address was tried")
	assert.NotContains(p.fixture, received, p.credential.Token)
	assert.NotContains(p.fixture, strings.ToLower(received), "private")
	for requests := bufio.NewReader(strings.NewReader(received)); ; {
		r, err := http.ReadRequest(requests)
		if err != nil {
			assert.ErrorIs(p.fixture, err, io.EOF)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		assert.Contains(p.fixture, []string{"POST /v1/describe", "OPTIONS /fission-runtime"}, r.Method+" "+r.RequestURI)
	}
}

func (s *fixture) sendPrivate() reply {
	return s.send(http.MethodPut, "/private?private", strings.NewReader("private body"), "Private", "private")
}

// offer has the executor name the pod.
func (s *fixture) offer(pod *corev1.Pod) {
	s.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) { return podstatus.Endpoints(pod), nil }
}

// rawAnswer writes the text, in which PROOF stands for the right proof, and reads whatever else comes.
func (p *agentPod) rawAnswer(text string) *http.HandlerFunc {
	return new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(p.fixture, err) {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, strings.ReplaceAll(text, "PROOF", agentapi.ProofHeader+": "+p.credential.Proof(r.Header.Get(agentapi.ChallengeHeader))))
		_, _ = io.Copy(io.Discard, conn)
	}))
}

func TestWhoeverTakesOverAPodsAddressGetsNoByteOfARequest(t *testing.T) {
	t.Parallel()
	runtime := func(answer string) func(*agentPod) {
		return func(p *agentPod) { p.onRuntimePort.Store(p.rawAnswer(answer)) }
	}
	for name, row := range map[string]struct {
		takeOver func(*agentPod)
		cause    error
	}{
		"a stock runtime": {runtime("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"), podhttp.ErrRuntimeUnproven},
		"a runtime with another credential": {func(p *agentPod) {
			p.onRuntimePort.Store(new((&agentPod{credential: agentapi.Credential{Key: "other"}}).guard(echo)))
		}, podhttp.ErrRuntimeUnproven},
		"a proof and an error":   {runtime("HTTP/1.1 500 Error\r\nPROOF\r\nContent-Length: 0\r\n\r\n"), podhttp.ErrRuntimeUnproven},
		"a proof and a body":     {runtime("HTTP/1.1 200 OK\r\nPROOF\r\nContent-Length: 9\r\n\r\n"), podhttp.ErrRuntimeUnproven},
		"a proof and a response": {runtime("HTTP/1.1 200 OK\r\nPROOF\r\nContent-Length: 0\r\n\r\nHTTP/1.1 204 Forged\r\n\r\n"), podhttp.ErrRuntimeUnproven},
		"early hints":            {runtime("HTTP/1.1 103 Early Hints\r\nLink: </forged>\r\n\r\n"), podhttp.ErrRuntimeUnproven},
		"an endless head":        {runtime("HTTP/1.1 200 OK\r\nPROOF\r\nA: " + strings.Repeat("a", 20<<10)), podhttp.ErrRuntimeUnproven},
		"another tenant's agent": {func(p *agentPod) { p.agent.Store(new(p.describer("other-uid", p.UID, nil))) }, podhttp.ErrAgentUnproven},
		"another pod's agent":    {func(p *agentPod) { p.agent.Store(new(p.describer("team-uid", "other", nil))) }, podhttp.ErrAgentUnproven},
		"an agent that says, unsealed, that the runtime is stock": {func(p *agentPod) {
			p.agent.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"result":{}}`) })))
		}, podhttp.ErrAgentUnproven},
		"a stock fetcher": {func(p *agentPod) { p.agent.Store(new(http.HandlerFunc(http.NotFound))) }, podhttp.ErrAgentUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t)
			taken, other := s.newAgentPod(echo), s.newAgentPod(echo)
			row.takeOver(taken)
			s.offer(other.Pod)
			s.start()
			taken.publish()
			assert.Equal(t, "private body", s.sendPrivate().text())
			taken.assertOnlyHandshakes()

			alone := newFixture(t)
			alone.options.DialAttempts = 2
			alone.start().tenant.PodChanged(nil, taken.Pod)
			assert.Equal(t, "500 function/dial_error: "+row.cause.Error(), alone.sendPrivate().failure())
			taken.assertOnlyHandshakes()
		})
	}
}

func TestAnEarlierProofOpensNoOtherConnection(t *testing.T) {
	s := newFixture(t)
	taken, stock := s.newAgentPod(echo), s.newAgentPod(nil)
	stock.agent.Store(new(stock.describer("team-uid", stock.UID, nil)))
	stock.onRuntimePort.Store(new(http.HandlerFunc(echo)))
	s.offer(stock.Pod)
	s.start()
	taken.publish()
	require.Equal(t, "private body", s.sendPrivate().text())
	s.awaitIdle()
	_, rest, _ := strings.Cut(taken.received.take(), agentapi.ChallengeHeader+": ")
	challenge, _, _ := strings.Cut(rest, "\r\n")
	require.NotEmpty(t, challenge)

	taken.onRuntimePort.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(agentapi.ProofHeader, taken.credential.Proof(challenge))
	})))
	taken.runtime.CloseClientConnections()
	assert.Equal(t, "private body", s.sendPrivate().text())
	taken.assertOnlyHandshakes()
	assert.NotRegexp(t, "X-Fission-Auth-(Token|Challenge)", stock.received.take(), "a stock runtime gets no hello, nor the other pod's token")
}

func TestAnAgentIsAskedOnceAndARuntimeOncePerConnection(t *testing.T) {
	const connections = 5
	s := newFixture(t)
	s.spec.RequestsPerPod = connections
	var together sync.WaitGroup
	together.Add(connections)
	pod := s.start().newAgentPod(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			together.Done()
			together.Wait()
		}
		hello(w, r)
	}).publish()
	s.keepAlive(connections)
	s.master.Set(keys.Pair{Current: []byte("second")})
	s.master.Set(keys.Pair{Current: []byte("third")})
	assert.Equal(t, "hello", s.send(http.MethodGet, "/kept-alive", nil).text())
	assert.EqualValues(t, connections, pod.hellos.Load())

	pod.runtime.CloseClientConnections()
	assert.Equal(t, "hello", s.send(http.MethodGet, "/anew", nil).text())
	assert.EqualValues(t, connections+1, pod.hellos.Load())
	assert.EqualValues(t, 1, pod.describes.Load())
}

func TestTheFunctionsOfOnePodShareItsAgentsAnswer(t *testing.T) {
	s := newFixture(t).start()
	pod := s.newAgentPod(hello)
	delete(pod.Labels, fv1.FUNCTION_UID)
	pod.Annotations[wellknown.LoadedAnnotationPrefix+"f-uid"] = "1"
	pod.Annotations[wellknown.LoadedAnnotationPrefix+"g-uid"] = "1"
	pod.publish()
	assert.Equal(t, "hello", s.get().text())

	second := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Name: "g", UID: "g-uid", Generation: 1}}
	balancer := s.tenant.Open(second)
	defer s.tenant.Close(balancer)
	invocation := s.invocation
	invocation.Function = NewFunction(second, balancer)
	reply := httptest.NewRecorder()
	s.proxy.Forward(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), invocation)
	assert.Equal(t, "hello", reply.Body.String())
	assert.EqualValues(t, 1, pod.describes.Load())
}

func TestAnAgentThatFailedIsAskedAgain(t *testing.T) {
	pod := newFixture(t).start().newAgentPod(hello)
	agent := pod.agent.Load()
	pod.agent.Store(new(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		pod.agent.Store(agent)
		panic(http.ErrAbortHandler)
	})))
	assert.Equal(t, "hello", pod.publish().fixture.get().text())
}

func TestACallerNeitherSetsNorSeesTheHandshake(t *testing.T) {
	s := newFixture(t).start()
	pod := s.newAgentPod(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(agentapi.TokenHeader, r.Header.Get(agentapi.TokenHeader))
		w.Header().Set(agentapi.ProofHeader, "proof")
		hello(w, r)
	}).publish()
	got := s.send(agentapi.HelloMethod, agentapi.HelloPath, nil, agentapi.ChallengeHeader, "forged", "X_Fission_Auth_Challenge", "forged",
		agentapi.TokenHeader, "forged", agentapi.ProofHeader, "forged", "Connection", agentapi.TokenHeader)
	assert.Equal(t, "hello", got.text())
	assert.Empty(t, got.Header.Get(agentapi.TokenHeader)+got.Header.Get(agentapi.ProofHeader))
	assert.NotContains(t, pod.received.take(), "forged")
}

func TestSilenceAtAnAddressHoldsNoRequestOnceItsPodIsGone(t *testing.T) {
	for _, reserved := range []bool{false, true} {
		for _, port := range []string{"agent", "runtime"} {
			s := newFixture(t)
			taken, other := s.newAgentPod(echo), s.newAgentPod(echo)
			silent := new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				s.tenant.PodChanged(taken.Pod, nil)
				hang(w, r)
			}))
			map[string]*atomic.Pointer[http.HandlerFunc]{"agent": &taken.agent, "runtime": &taken.onRuntimePort}[port].Store(silent)
			// Only the pod's leaving can end the wait before this does.
			s.tune = func(v *version) { v.limit = 4 * time.Second }
			s.offer(other.Pod)
			s.spec.OnceOnly = reserved
			s.reserve = func(request executorapi.PodRequest) *corev1.Pod {
				if len(request.Failed) < 2 {
					return taken.Pod
				}
				return other.Pod
			}
			s.start()
			if !reserved {
				taken.publish()
			}
			assert.Equal(t, "private body", s.sendPrivate().text(), "%s, reserved: %t", port, reserved)
			taken.assertOnlyHandshakes()
		}
	}
}

func TestALateHelloIsALateAnswer(t *testing.T) {
	t.Parallel()
	r := newReporting(t)
	r.spec.FunctionTimeout = 30
	r.ensure = func(executorapi.PodRequest) ([]podstatus.Endpoint, error) {
		assert.Fail(t, "the pod was taken for dead")
		return nil, nil
	}
	pod := r.start().newAgentPod(echo)
	prompt := *pod.onRuntimePort.Load()
	pod.onRuntimePort.Store(new(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == agentapi.HelloMethod {
			// Longer than a connection may take.
			assert.Never(t, r.stuck.Load, 2200*time.Millisecond, tick)
		}
		prompt(w, request)
	})))
	pod.publish()
	assert.Equal(t, "private body", r.sendPrivate().text())
}

func TestAPodThatIsStuckIsReportedWhereverItsCallsTimeOut(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		runtime func(*agentPod) http.HandlerFunc
		calls   int
	}{
		"silent in the hello": {func(p *agentPod) http.HandlerFunc {
			return func(http.ResponseWriter, *http.Request) { <-p.fixture.Context().Done() }
		}, 1},
		"hanging up in each hello":               {func(*agentPod) http.HandlerFunc { return hang }, 3},
		"answering each hello, and then no call": {func(p *agentPod) http.HandlerFunc { return p.guard(hang) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReporting(t)
			r.tune = func(v *version) { v.limit = 500 * time.Millisecond }
			pod := r.start().newAgentPod(nil)
			pod.onRuntimePort.Store(new(row.runtime(pod)))
			pod.publish()
			for range row.calls {
				require.False(t, r.stuck.Load())
				require.Contains(t, r.get().failure(), "504 timeout/function_timeout")
			}
			require.Eventually(t, r.stuck.Load, testTimeout, tick)
		})
	}
}

func TestARequestThatWaitsForAHelloLeavesWithItsClient(t *testing.T) {
	s, entered := newFixture(t).start(), make(chan struct{})
	pod := s.newAgentPod(nil)
	pod.onRuntimePort.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { close(entered); hang(w, r) })))
	pod.publish()
	conn := s.raw("POST / HTTP/1.1", "Host: f", "Content-Length: 4", "", "body")
	<-entered
	require.NoError(t, conn.Close())
	s.awaitIdle()
}
