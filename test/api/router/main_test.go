// Package router_test runs the router against a real API server. Servers on loopback addresses stand in for
// pods and for the executor.
package router_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/router"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// object is JSON on its way to or from the executor.
type object = map[string]any

// replica is a running router.
type replica struct {
	*harness.Replica
	cfg  router.Config
	stop func()
	// ensure answers the router's requests for pods, which ensured counts.
	ensure  atomic.Pointer[func(object) (status int, reply any)]
	ensured atomic.Int64
	// reports counts the reports of activity.
	reports atomic.Int64
}

func start(t *testing.T, changes ...func(*replica)) *replica {
	t.Helper()
	r := launch(t, changes...)
	r.await(t, "/readyz", http.StatusOK)
	return r
}

// launch does not wait until the replica is ready.
func launch(t *testing.T, changes ...func(*replica)) *replica {
	t.Helper()
	r := &replica{Replica: cluster.Replica(t, "router")}
	require.NoError(t, env.ParseWithOptions(&r.cfg, env.Options{Environment: map[string]string{}}))
	r.cfg.Timings = router.Timings{ReportInterval: 200 * time.Millisecond, SaveInterval: 100 * time.Millisecond}
	// A follower asks for the Lease every fifteenth of this.
	r.Config.LeaseDuration = 8 * time.Second
	r.Config.MetricsAddr = harness.FreeAddress(t)
	r.cfg.PublicAddr, r.cfg.InternalAddr = harness.FreeAddress(t), harness.FreeAddress(t)
	r.cfg.ExecutorURL = harness.Serve(t, harness.LoopbackIP(), 0, hmac.ServiceVerifier(
		[]byte(harness.MasterKey), nil, hmac.ServiceExecutor, hmac.VerifierOpts{})(http.HandlerFunc(r.executor))).URL
	for _, change := range changes {
		change(r)
	}
	r.stop = r.Run(t, func(ctx context.Context, common role.Config) error { return router.Run(ctx, common, r.cfg) })
	return r
}

func (r *replica) executor(w http.ResponseWriter, request *http.Request) {
	status, reply := http.StatusOK, any(struct{}{})
	if request.URL.Path == "/v3/activity" {
		r.reports.Add(1)
	}
	if request.URL.Path == "/v3/ensure" {
		r.ensured.Add(1)
		var podRequest object
		_ = json.NewDecoder(request.Body).Decode(&podRequest)
		status, reply = http.StatusInternalServerError, object{"reason": "specialization_failed"}
		if ensure := r.ensure.Load(); ensure != nil {
			status, reply = (*ensure)(podRequest)
		}
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func send(t require.TestingT, transport http.RoundTripper, method, url string, body io.Reader, headers ...string) answer {
	request, err := http.NewRequestWithContext(context.Background(), method, url, body)
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := transport.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{status: response.StatusCode, header: response.Header, body: string(content)}
}

func (r *replica) call(t require.TestingT, method, path string, headers ...string) answer {
	return send(t, &http.Transport{}, method, "http://"+r.cfg.PublicAddr+path, nil, headers...)
}

func (r *replica) get(t require.TestingT, path string, headers ...string) answer {
	return r.call(t, http.MethodGet, path, headers...)
}

// getLater gives the zero answer if the call fails.
func (r *replica) getLater(path string) <-chan answer {
	answered := make(chan answer, 1)
	go func() {
		defer close(answered)
		answered <- r.get(new(assert.CollectT), path)
	}()
	return answered
}

func (r *replica) signed(t require.TestingT, path string, headers ...string) answer {
	signer := hmac.ServiceSigner([]byte(harness.MasterKey), hmac.ServiceRouterInternal, &http.Transport{}, time.Now)
	return send(t, signer, http.MethodPost, "http://"+r.cfg.InternalAddr+path, nil, headers...)
}

func (r *replica) metrics(t require.TestingT) string {
	return send(t, &http.Transport{}, http.MethodGet, "http://"+r.Config.MetricsAddr+"/metrics", nil).body
}

func (r *replica) await(t *testing.T, path string, status int, headers ...string) (got answer) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		got = r.get(c, path, headers...)
		assert.Equal(c, status, got.status, "%s: %s", path, got.body)
	})
	return got
}

// awaitRoute calls no function, and so counts against no limit.
func (r *replica) awaitRoute(t *testing.T, path string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, http.StatusMethodNotAllowed, r.call(c, http.MethodTrace, path).status, path)
	})
}

func (r *replica) awaitBody(t *testing.T, path, body string, headers ...string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, body, r.get(c, path, headers...).body) })
}
