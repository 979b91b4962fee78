// Package storagesvc_test runs the storage service against a real API server and a real S3 server, and calls it
// with upstream's client.
package storagesvc_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/fission/fission/pkg/storagesvc/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/storagesvc"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) {
	// It may accept no object for its first 15 s, so it starts beside the API server.
	s3Server.startErr = s3Server.start()
	code := cluster.Main(m)
	s3Server.stop()
	os.Exit(code)
}

type service struct {
	*harness.Replica
	config storagesvc.Config
	url    string
	// stop ends the replica that start has started.
	stop func()
}

// newService prepares a replica with a volume of its own, which does not prune.
func newService(t *testing.T) *service {
	address := harness.FreeAddress(t)
	s := &service{
		Replica: cluster.Replica(t, "storagesvc"),
		config:  storagesvc.Config{Addr: address, Type: "local", Root: t.TempDir(), Subdir: "fission-functions", MaxUpload: "1Gi"},
		url:     "http://" + address,
	}
	s.Config.MetricsAddr = harness.FreeAddress(t)
	return s
}

func (s *service) start(t *testing.T) *service {
	s.stop = s.Run(t, func(ctx context.Context, common role.Config) error { return storagesvc.Run(ctx, common, s.config) })
	harness.Eventually(t, func(collect *assert.CollectT) {
		status, _ := get(collect, s.url+"/readyz")
		assert.Equal(collect, http.StatusOK, status)
	})
	return s
}

func (s *service) metrics(t require.TestingT) string {
	_, body := get(t, "http://"+s.Config.MetricsAddr+"/metrics")
	return body
}

func get(t require.TestingT, url string) (status int, body string) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(t, err)
	return send(t, request)
}

func send(t require.TestingT, request *http.Request) (status int, body string) {
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(content)
}

// caller is upstream's client with one key.
type caller struct{ client.ClientInterface }

func (s *service) operator() caller {
	return caller{client.MakeClient(s.url, []byte(harness.MasterKey))}
}

// cli signs as the stock CLI does when it makes a Package.
func (s *service) cli(namespace string) caller {
	return caller{client.MakeClientNS(s.url, []byte(harness.MasterKey), namespace)}
}

// agent signs as a tenant's pods do, while it claims to be in the namespace.
func (s *service) agent(master string, tenant *corev1.Namespace, namespace string) caller {
	signer := hmac.ServiceSignerNS([]byte(master), hmac.ServiceStoragesvc, tenant.Name+"/"+string(tenant.UID), nil, time.Now)
	return caller{client.MakeClientWithTransport(s.url, roundTripper(func(r *http.Request) (*http.Response, error) {
		r.Header.Set(hmac.HeaderNamespace, namespace)
		return signer.RoundTrip(r)
	}))}
}

// tenant labels the namespace, and returns its agent once that is let in.
func (s *service) tenant(t *testing.T, namespace *corev1.Namespace) caller {
	cluster.Label(t, namespace.Name)
	agent := s.agent(harness.MasterKey, namespace, namespace.Name)
	harness.Eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, http.StatusNotFound, agent.status(collect, "absent"))
	})
	return agent
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (c caller) upload(content string) (string, error) {
	return c.UploadReader(context.Background(), "archive.zip", strings.NewReader(content), int64(len(content)), nil)
}

func (c caller) put(t *testing.T, content string) string {
	t.Helper()
	id, err := c.upload(content)
	require.NoError(t, err)
	return id
}

func (c caller) download(t require.TestingT, id string) (status int, content string) {
	response, err := c.GetFile(context.Background(), id)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func (c caller) status(t require.TestingT, id string) int {
	status, _ := c.download(t, id)
	return status
}

func (c caller) read(t *testing.T, id string) string {
	t.Helper()
	status, content := c.download(t, id)
	require.Equal(t, http.StatusOK, status, content)
	return content
}

func (c caller) list(t require.TestingT) []string {
	ids, err := c.List(context.Background())
	require.NoError(t, err)
	return ids
}

func createPackage(t *testing.T, namespace string, spec fv1.PackageSpec) *fv1.Package {
	t.Helper()
	spec.Environment = fv1.EnvironmentReference{Namespace: namespace, Name: "python"}
	packages := cluster.Fission.CoreV1().Packages(namespace)
	pkg, err := packages.Create(t.Context(), &fv1.Package{ObjectMeta: metav1.ObjectMeta{GenerateName: "pkg-"}, Spec: spec}, metav1.CreateOptions{})
	require.NoError(t, err)
	// Nothing empties a deleted namespace here, and each later pruner would list what is left many times a second.
	t.Cleanup(func() {
		assert.NoError(t, ctrlclient.IgnoreNotFound(packages.Delete(context.Background(), pkg.Name, metav1.DeleteOptions{})))
	})
	return pkg
}

func deployedFrom(url string) fv1.PackageSpec {
	return fv1.PackageSpec{Deployment: fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: url}}
}

// awaitSecondAfter waits until whatever is created next is younger by its timestamp, which counts seconds.
func awaitSecondAfter(moment time.Time) {
	time.Sleep(time.Until(moment.Truncate(time.Second).Add(time.Second)))
}
