package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/internal/subprocess"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/checkout"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

func migrate(t *testing.T, config *rest.Config, args ...string) (string, error) {
	var out bytes.Buffer
	command := newCommand()
	command.SetArgs(append(args, "--kubeconfig", helmtest.Kubeconfig(t, config)))
	command.SetOut(&out)
	command.SetErr(&out)
	err := command.ExecuteContext(t.Context())
	return out.String(), err
}

// readOnly is the API server behind a front that fails the test at any write.
func readOnly(t *testing.T) *rest.Config {
	server, err := url.Parse(cluster.Admin.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(cluster.Admin)
	require.NoError(t, err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if assert.Equal(t, http.MethodGet, r.Method, r.URL) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return &rest.Config{Host: front.URL}
}

// adminKubectl returns a function that runs kubectl. Its calls share a cache, so that only the first reads the discovery.
func adminKubectl(t *testing.T) func(args string) string {
	flags := []string{"--kubeconfig", helmtest.Kubeconfig(t, cluster.Admin), "--cache-dir", t.TempDir()}
	return func(args string) string {
		t.Helper()
		output, err := subprocess.Output(exec.CommandContext(t.Context(), checkout.Path(".local/bin/kubectl"), append(strings.Fields(args), flags...)...))
		require.NoError(t, err)
		return output
	}
}

func TestFromUpstreamsChartToOurs(t *testing.T) {
	stock := filepath.Join(helmtest.ModuleDir(t, "github.com/fission/fission"), "charts", "fission-all")
	releaseStock := func(arg string) { helmtest.Release(t, cluster.Admin, stock, helmtest.NoValidation, arg) }
	admin := adminKubectl(t)
	_, err := migrate(t, readOnly(t), "check")
	require.ErrorContains(t, err, "--namespace")
	admin("create --filename testdata/objects.yaml")

	releaseStock("--set=functionNamespace=elsewhere,createNamespace=true,persistence.enabled=false")
	for _, command := range []string{"check", "prepare"} {
		output, err := migrate(t, readOnly(t), command)
		require.ErrorIs(t, err, errRefused)
		assert.Contains(t, output, `The value functionNamespace sends pods to the namespace "elsewhere"`)
		assert.Contains(t, output, "no persistent volume, so its archives end with its pod, such as that of Package shop/stored")
		assert.Contains(t, output, "MessageQueueTrigger default/orders has a KEDA connector")
	}
	admin("delete messagequeuetrigger --namespace default orders")

	releaseStock("--set=tenancy.mode=cluster")
	admin("create --filename testdata/bystander.yaml")
	output, err := migrate(t, readOnly(t), "check")
	require.NoError(t, err)
	assert.Contains(t, output, "Label Namespace shop")
	assert.NotContains(t, output, "Label Namespace database")
	admin("delete fissiontenant database")

	releaseStock("--reset-values")
	output, err = migrate(t, readOnly(t), "check")
	require.NoError(t, err)
	for _, want := range []string{
		"Function shop/borrower names an Environment or a Package of another namespace",
		"Function stray/forgotten has a pod spec",
		"kubectl label namespace stray fission.io/managed=true",
		"HTTPTrigger shop/hosted names a host",
		"CanaryConfig shop/canary will have no effect",
		"kubectl delete secret --namespace shop fission-internal-auth",
		"kubectl delete rolebinding careless --namespace shop",
		"kubectl edit clusterrolebinding shared",
		"Label Namespace shop",
		"Let Namespace shop go on opening the archives that it shares",
		"A labelled tenant may store a quarter of the volume",
		`Environment shop/node has the runtime "ghcr.io/fission/node-env"`,
		"name this release's agent",
	} {
		assert.Contains(t, output, want)
	}
	assert.NotContains(t, output, "kube-public")
	assert.NotContains(t, output, "--namespace default fission-internal-auth", "Helm deletes its own copy")

	_, err = migrate(t, readOnly(t), "finish")
	require.ErrorContains(t, err, "still installed")
	require.ErrorContains(t, helmtest.TryRelease(t, cluster.Admin, helmtest.Chart()), "fission-migrate prepare")

	const accountUIDs = "get --namespace=default serviceaccount/fission-fetcher serviceaccount/fission-builder --output=jsonpath={..uid}"
	before := admin(accountUIDs)
	for range 2 {
		_, err = migrate(t, cluster.Admin, "prepare")
		require.NoError(t, err)
	}
	assert.Equal(t, "0 0", admin("get --namespace=fission deployment/executor deployment/timer --output=jsonpath={..spec.replicas}"))
	helmtest.Release(t, cluster.Admin, helmtest.Chart(), helmtest.NoValidation)
	// No pod runs here to answer.
	admin("delete validatingwebhookconfigurations --all")
	output, err = migrate(t, cluster.Admin, "finish")
	require.NoError(t, err)
	assert.Contains(t, output, "kubectl delete secret --namespace shop fission-internal-auth")

	assert.Equal(t, before, admin(accountUIDs))
	assert.Equal(t, "0b1c7c5e-3f0e-4a52-9d0b-7a8f6f1d2c34", admin(`get namespace shop --output=jsonpath={.metadata.annotations.fission\.io/shared-archives}`))
	assert.Equal(t, "1 1", admin("get --namespace=fission deployment/executor deployment/timer --output=jsonpath={..spec.replicas}"))
	assert.Equal(t, "namespace/shop", admin("get namespaces --selector=fission.io/managed=true --output=name"))
	assert.Equal(t, `["example.com/theirs"]`, admin("get functions,fissiontenants --all-namespaces --output=jsonpath={..finalizers}"))
	assert.Equal(t, "rolebinding.rbac.authorization.k8s.io/careless", admin("get rolebindings --namespace=shop --output=name"))
	assert.Empty(t, admin("get serviceaccounts --namespace=shop --output=jsonpath={..ownerReferences}"))
	assert.Empty(t, admin("get secrets --namespace=default --output=name"))
	admin("create configmap --namespace=fission fission-network-probe --from-literal=networkPolicies=NotEnforced")
	output, err = migrate(t, readOnly(t), "check")
	require.NoError(t, err)
	assert.Contains(t, output, "Since your CNI does not enforce NetworkPolicies")
	assert.NotContains(t, output, "name this release's agent")
	_, err = migrate(t, readOnly(t), "prepare")
	assert.ErrorContains(t, err, "done already")
}

func TestValuesLoseUpstreamsImagesAndNothingElse(t *testing.T) {
	for input, want := range map[string]string{
		"null\n": "{}\n",
		"persistence: {s3: {endPoint: 'minio:9000'}}":                                            "persistence:\n  s3:\n    endPoint: http://minio:9000\n",
		"persistence: {s3: {endPoint: s3.amazonaws.com}}":                                        "persistence:\n  s3:\n    endPoint: s3.amazonaws.com\n",
		"USER-SUPPLIED VALUES:\nimageTag: v1.22.0\ndebugEnv: true\n":                             "debugEnv: true\n",
		"\ufefffetcher: {image: old, volumeSize: 1Gi}\r\ntenancy: {mode: dynamic}\r\nimage: old": "fetcher:\n  volumeSize: 1Gi\ntenancy: {}\n",
	} {
		var out bytes.Buffer
		require.NoError(t, translateValues(strings.NewReader(input), &out))
		assert.Equal(t, want, out.String())
	}
	for _, wrong := range []string{"- a list", "", "\n"} {
		assert.ErrorContains(t, translateValues(strings.NewReader(wrong), &bytes.Buffer{}), "helm get values")
	}
}
