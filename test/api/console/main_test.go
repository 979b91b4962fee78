// Package console_test runs the console alone against a real API server. The test plays the executor and the router.
package console_test

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/pkg/console"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

const (
	versionHeader = "X-Fission-Function-Version"
	hello         = `def main(): return "hello"`
)

var (
	cluster = harness.Cluster{HelmArgs: []string{"--set=console.demo=true"}}
	client  = &http.Client{Timeout: harness.Timeout}
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// replica is one console, behind a proxy that fails its API requests on cue.
type replica struct {
	*harness.Replica
	cfg   console.Config
	proxy *faults.Proxy
	// profile is the console's, in JSON.
	profile string
	// router by default answers with the version that the console asked for.
	router http.HandlerFunc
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
	for _, change := range configure {
		change(r)
	}
	cluster.SetProfiles(t, `{"default": {}, "console": `+r.profile+`}`)
	router := httptest.NewServer(r.router)
	t.Cleanup(router.Close)
	r.cfg.RouterURL, r.cfg.StorageURL = router.URL, router.URL

	r.Run(t, func(ctx context.Context, common role.Config) error { return console.Run(ctx, common, r.cfg) })
	t.Cleanup(func() {
		proxy.Set(nil)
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
	return r
}

// joinService lists the replica behind the Service console, as Kubernetes would. Its address is given as a name,
// since an EndpointSlice holds no loopback IP.
func (r *replica) joinService(t *testing.T) {
	host, _, err := net.SplitHostPort(r.cfg.Addr)
	require.NoError(t, err)
	endpointSlices := cluster.Kube.DiscoveryV1().EndpointSlices(harness.InstallNamespace)
	_, err = endpointSlices.Create(t.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: r.Config.PodName, Labels: map[string]string{discoveryv1.LabelServiceName: "console"}},
		AddressType: discoveryv1.AddressTypeFQDN,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{host}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(netip.MustParseAddrPort(r.cfg.Addr).Port()))}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, endpointSlices.Delete(context.Background(), r.Config.PodName, metav1.DeleteOptions{}))
	})
}

// user is someone with a demo token.
type user struct {
	t                *testing.T
	replica          *replica
	token, namespace string
}

// stranger has no tenant.
func (r *replica) stranger(t *testing.T) *user {
	token := "token-" + rand.String(10)
	return &user{t: t, replica: r, token: token, namespace: fmt.Sprintf("fission-%.8x", sha256.Sum256([]byte(token)))}
}

// user has a tenant that is ready.
func (r *replica) user(t *testing.T) *user {
	u := r.stranger(t)
	cluster.NamedNamespace(t, u.namespace)
	cluster.Grant(t, u.namespace, "console")
	status := fmt.Sprintf(`{"status": {"conditions": [{"type": %q, "status": "True"}, {"type": "fission.io/executor", "status": "True"}]}}`, tenancy.ReadyCondition)
	_, err := cluster.Kube.CoreV1().Namespaces().Patch(t.Context(), u.namespace, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
	require.NoError(t, err)
	cluster.Label(t, u.namespace)
	cluster.SetLabel(t, u.namespace, "managed-by", "fission-console")
	u.await(http.StatusOK, "GET /functions")
	// The leader visits each new tenant once.
	harness.Eventually(t, func(c *assert.CollectT) {
		locks, err := cluster.Kube.CoordinationV1().Leases(harness.InstallNamespace).List(t.Context(), metav1.ListOptions{LabelSelector: "fission-console/lock=" + u.namespace})
		require.NoError(c, err)
		require.Len(c, locks.Items, 1)
		assert.Contains(c, locks.Items[0].Annotations["fission-console/note"], "settings")
	})
	return u
}

// at is the same user at another replica.
func (u *user) at(r *replica) *user {
	return &user{t: u.t, replica: r, token: u.token, namespace: u.namespace}
}

// object is JSON. A form is names and values in turn, and gets a zip as its archive.
type (
	object = map[string]any
	form   []string
)

type answer struct {
	status int
	body   string
}

func encode(t require.TestingT, body any) (content []byte, contentType string) {
	switch body := body.(type) {
	case nil:
		return nil, ""
	case string:
		return []byte(body), "application/json"
	case form:
		var buffer bytes.Buffer
		writer := multipart.NewWriter(&buffer)
		for field := range slices.Chunk(body, 2) {
			require.NoError(t, writer.WriteField(field[0], field[1]))
		}
		part, err := writer.CreateFormFile("archive", "code.zip")
		require.NoError(t, err)
		archive := zip.NewWriter(part)
		_, err = archive.Create("main.py")
		require.NoError(t, err)
		require.NoError(t, archive.Close())
		require.NoError(t, writer.Close())
		return buffer.Bytes(), writer.FormDataContentType()
	default:
		content, err := json.Marshal(body)
		require.NoError(t, err)
		return content, "application/json"
	}
}

// do takes a request such as "GET /functions". One that gets no answer has the status 0.
func (u *user) do(request string, body any) answer {
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, "/fn/") {
		path = "/console/api" + path
	}
	content, contentType := encode(u.t, body)
	out, err := http.NewRequestWithContext(u.t.Context(), method, "http://"+u.replica.cfg.Addr+path, bytes.NewReader(content))
	if err != nil {
		return answer{body: err.Error()}
	}
	out.Header.Set("X-Auth-Token", u.token)
	out.Header.Set("Content-Type", contentType)
	response, err := client.Do(out)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text)}
}

func (u *user) expect(status int, request string, body any) (fields object) {
	u.t.Helper()
	got := u.do(request, body)
	require.Equal(u.t, status, got.status, "%s: %.500s", request, got.body)
	require.NoError(u.t, json.Unmarshal([]byte(got.body), &fields), got.body)
	return fields
}

// refused asserts an error's status, and that its message matches the pattern.
func (u *user) refused(status int, pattern, request string, body any) {
	u.t.Helper()
	got := u.do(request, body)
	var failure struct{ Error string }
	_ = json.Unmarshal([]byte(got.body), &failure)
	if assert.Equal(u.t, status, got.status, "%s %.200v: %.300s", request, body, got.body) {
		assert.Regexp(u.t, pattern, failure.Error, request)
	}
}

func (u *user) await(status int, request string) {
	u.t.Helper()
	harness.Eventually(u.t, func(c *assert.CollectT) {
		got := u.do(request, nil)
		assert.Equal(c, status, got.status, got.body)
	})
}

// create returns the request that calls the new function.
func (u *user) create(name string) (call string) {
	u.t.Helper()
	return fmt.Sprint("GET /fn", u.expect(http.StatusCreated, "POST /functions", object{"name": name, "language": "python", "code": hello})["route"])
}

// version is the function's, as the API server has it now.
func (u *user) version(name string) string {
	fn, err := cluster.Fission.CoreV1().Functions(u.namespace).Get(u.t.Context(), name, metav1.GetOptions{})
	require.NoError(u.t, err)
	return fmt.Sprint(fn.UID, "/", fn.Generation)
}
