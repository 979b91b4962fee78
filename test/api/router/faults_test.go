package router_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/connrotation"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// link is a replica's way to the API server.
type link struct {
	dialer *connrotation.Dialer
	down   atomic.Bool
}

func (l *link) attach(r *replica) {
	l.dialer = connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if l.down.Load() {
			return nil, assert.AnError
		}
		return (&net.Dialer{}).DialContext(ctx, network, address)
	})
	r.Config.Kube.Dial = l.dialer.DialContext
}

func (l *link) cut() {
	l.down.Store(true)
	l.dialer.CloseAll()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAReplicaIsNotReadyWhileAListOfRoutesFails(t *testing.T) {
	cluster.NeedListsPerTenant(t)
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	createTrigger(t, namespace, "f", "f", "/f")
	var failures atomic.Int64
	var restored atomic.Bool
	r := launch(t, func(r *replica) {
		r.Config.Kube.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				if strings.HasSuffix(request.URL.Path, namespace+"/httptriggers") && !restored.Load() {
					failures.Add(1)
					return nil, assert.AnError
				}
				return next.RoundTrip(request)
			})
		})
	})
	harness.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, failures.Load(), int64(2)) })
	assert.Equal(t, http.StatusServiceUnavailable, r.get(t, "/readyz").status)

	restored.Store(true)
	r.await(t, "/readyz", http.StatusOK)
	assert.Equal(t, http.StatusOK, r.get(t, "/f").status)
}

func TestWarmFunctionsNeedNeitherTheExecutorNorTheAPIServer(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	createTrigger(t, namespace, "f", "f", "/f")
	var api link
	r := start(t, api.attach, func(r *replica) { r.cfg.ExecutorURL = "http://" + harness.FreeAddress(t) })
	api.cut()
	defer api.down.Store(false)
	r.Logs.Await(t, "cannot follow the namespaces")

	// More callers than the pod has slots, so that some wait while the executor is asked in vain.
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 10 {
				assert.Equal(t, namespace+"/f /", r.get(t, "/f").body)
			}
		})
	}
	callers.Wait()
	assert.Equal(t, http.StatusOK, r.get(t, "/readyz").status)
}

func TestANamespaceMadeAgainUnseenGetsNothingOfItsPredecessor(t *testing.T) {
	const name = "reborn"
	found := func() {
		cluster.NamedNamespace(t, name)
		cluster.Grant(t, name, "router")
		createTrigger(t, name, "f", "f", "/f")
	}
	found()
	old := cluster.Label(t, name)
	// Its server outlives the namespace, as a pod on a lost node would.
	deploy(t, name, "f")
	var api link
	r := start(t, api.attach)
	require.Equal(t, http.StatusOK, r.get(t, "/f").status)

	api.cut()
	cluster.DeleteNamespace(t, name)
	found()
	successor, fn := cluster.Label(t, name), createFunction(t, name, "f")
	api.down.Store(false)

	r.await(t, "/f", http.StatusInternalServerError)
	createPod(t, fn, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "new") }))
	harness.Eventually(t, func(c *assert.CollectT) {
		body := r.signed(c, "/fission-invoke/"+name+"/"+string(successor.UID)+"/f").body
		assert.NotEqual(t, name+"/f /", body)
		assert.Equal(c, "new", body)
	})
	assert.Equal(t, "new", r.get(t, "/f").body)
	assert.Equal(t, http.StatusNotFound, r.signed(t, "/fission-invoke/"+name+"/"+string(old.UID)+"/f").status)
}

func TestAReplicaThatStopsFailsNoRequest(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "warm")
	cold := createFunction(t, namespace, "cold")
	createTrigger(t, namespace, "warm", "warm", "/warm")
	createTrigger(t, namespace, "cold", "cold", "/cold")
	starting, started := context.WithCancel(t.Context())
	defer started()
	working, finish := context.WithCancel(t.Context())
	defer finish()
	// The usual quiet period leaves the test time to use its connection.
	r := start(t, func(r *replica) { r.Config.QuietPeriod = 0 })
	r.ensure.Store(new(func(object) (int, any) {
		<-starting.Done()
		return http.StatusOK, object{}
	}))
	answered := r.getLater("/cold")
	harness.Eventually(t, func(c *assert.CollectT) { assert.Positive(c, r.ensured.Load()) })

	var dials atomic.Int64
	keptAlive := &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return (&net.Dialer{}).DialContext(ctx, network, address)
	}}
	toldToLeave := func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.cfg.PublicAddr+"/warm", nil)
		require.NoError(t, err)
		response, err := keptAlive.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode)
		return response.Close
	}
	require.False(t, toldToLeave())
	go r.stop()
	r.await(t, "/readyz", http.StatusServiceUnavailable)
	assert.True(t, toldToLeave())
	assert.EqualValues(t, 1, dials.Load(), "the connection was not closed under its client")

	harness.Eventually(t, func(c *assert.CollectT) {
		conn, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", r.cfg.PublicAddr)
		if !assert.Error(c, err) {
			_ = conn.Close()
		}
	})
	before := r.reports.Load()
	createPod(t, cold, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-working.Done()
		_, _ = io.WriteString(w, "finished")
	}))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Greater(c, r.reports.Load(), before+1, "the busy pod is still reported")
	})
	finish()
	assert.Equal(t, "finished", (<-answered).body)
}
