// Package console_test runs the console alone against a real API server. The test plays the other roles.
// No garbage collector runs, so whatever is deleted here is deleted by the console.
package console_test

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/fission-mt/fission-mt/pkg/console"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
	"github.com/fission-mt/fission-mt/test/postgres"
)

const (
	versionHeader = "X-Fission-Function-Version"
	hello         = `def main(): return "hello"`
	operatorToken = "the-operator"
)

var (
	cluster = harness.Cluster{HelmArgs: []string{
		"--set=console.demo=true,console.demoOperator=" + operatorToken + ",tenancy.profiles.gold.quota.pods=99,tenancy.profiles.open.network=open",
	}}
	databases postgres.Server
	client    = &http.Client{Timeout: harness.Timeout}
)

func TestMain(m *testing.M) {
	code := cluster.Main(m)
	databases.Close()
	os.Exit(code)
}

// replica is one console, behind a proxy that fails its API requests on cue.
type replica struct {
	*harness.Replica
	cfg   console.Config
	proxy *faults.Proxy
	// profile is the console's, in JSON.
	profile string
	// router by default answers with the version that the console asked for.
	router http.HandlerFunc
	stop   func()
}

func startReplica(t *testing.T, configure ...func(*replica)) *replica {
	cfg, err := env.ParseAsWithOptions[console.Config](env.Options{Environment: map[string]string{
		"CONSOLE_DEMO": "true", "CONSOLE_LANGUAGES": `{"python": {"image": "python"}, "nodejs": {"image": "node"}}`,
	}})
	require.NoError(t, err)
	proxy, err := faults.NewProxy(cluster.Admin)
	require.NoError(t, err)
	front := httptest.NewUnstartedServer(proxy)
	front.EnableHTTP2, front.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})

	r := &replica{Replica: cluster.Replica(t, "console"), cfg: cfg, proxy: proxy, profile: "{}", router: func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Header.Get(versionHeader))
	}}
	r.Config.MetricsAddr, r.cfg.Addr = harness.FreeAddress(t), harness.FreeAddress(t)
	r.Config.Kube.Host = front.URL
	r.Config.Kube.TLSClientConfig = rest.TLSClientConfig{CAData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})}
	r.cfg.ExecutorURL = harness.Serve(t, harness.LoopbackIP(), 0, http.HandlerFunc(serveExecutor)).URL
	for _, change := range configure {
		change(r)
	}
	cluster.SetProfiles(t, `{"default": {}, "gold": {}, "open": {"network": "open"}, "console": `+r.profile+`}`)
	router := httptest.NewServer(r.router)
	t.Cleanup(router.Close)
	r.cfg.RouterURL, r.cfg.StorageURL = router.URL, router.URL

	r.start(t)
	return r
}

// start may be called again after stop.
func (r *replica) start(t *testing.T) {
	r.stop = r.Run(t, func(ctx context.Context, common role.Config) error { return console.Run(ctx, common, r.cfg) })
	t.Cleanup(func() {
		r.proxy.Set(nil)
		// The console would wait for a connection that was opened and never used.
		client.CloseIdleConnections()
	})
	for _, url := range []string{r.Config.MetricsAddr + "/readyz", r.cfg.Addr + "/console/api/info"} {
		harness.Eventually(t, func(c *assert.CollectT) {
			response, err := client.Get("http://" + url)
			require.NoError(c, err)
			assert.NoError(c, response.Body.Close())
			assert.Equal(c, http.StatusOK, response.StatusCode)
		})
	}
}

// timeline is the clock of one or more replicas. It stands still unless the test steps it.
type timeline struct{ *clocktesting.FakeClock }

func newTimeline() timeline { return timeline{clocktesting.NewFakeClock(time.Now())} }

func (l timeline) use(r *replica) { r.cfg.Clock = l }

// runUntil lets an hour pass before each check, which is more than any lock or pending part lasts.
func (l timeline) runUntil(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		l.Step(time.Hour)
		check(c)
	})
}

func (r *replica) joinService(t *testing.T) { listBehind(t, "console", "http", r.cfg.Addr) }

// listBehind lists an address behind a Service, as Kubernetes would. It is given as a name, since an EndpointSlice
// holds no loopback IP.
func listBehind(t *testing.T, service, port, address string) {
	host, _, err := net.SplitHostPort(address)
	require.NoError(t, err)
	endpointSlices := cluster.Kube.DiscoveryV1().EndpointSlices(harness.InstallNamespace)
	slice, err := endpointSlices.Create(t.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{GenerateName: service + "-", Labels: map[string]string{discoveryv1.LabelServiceName: service}},
		AddressType: discoveryv1.AddressTypeFQDN,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{host}}},
		Ports:       []discoveryv1.EndpointPort{{Name: &port, Port: new(int32(netip.MustParseAddrPort(address).Port()))}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, endpointSlices.Delete(context.Background(), slice.Name, metav1.DeleteOptions{}))
	})
}
