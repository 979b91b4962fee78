// Package helmtest runs Helm on the chart, for tests.
package helmtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/fission-mt/fission-mt/test/checkout"
)

// Everything turns on each optional role and most features.
const Everything = "--set=console.demo=true,kafka.enabled=true,mqt_keda.enabled=true,mcp.enabled=true,authentication.enabled=true," +
	"canaryDeployment.enabled=true,prometheus.serviceEndpoint=http://127.0.0.1:9090," +
	"runtimePodSpec.enabled=true,builderPodSpec.enabled=true,gatewayAPI.enabled=true,gatewayAPI.defaultParentRef=edge," +
	"packageRegistry.enabled=true,packageRegistry.repositoryPrefix=registry.test/builds," +
	"router.autoscaling.enabled=true,router.podDisruptionBudget.enabled=true,openTelemetry.otlpCollectorEndpoint=127.0.0.1:4317"

// NoValidation spares Helm the seconds that it takes to read the API server's OpenAPI schemas. It is for upstream's
// chart, which is not under test, and for ours once TestUpgrades has validated it.
const NoValidation = "--disable-openapi-validation"

// Chart is the chart's directory.
func Chart() string { return checkout.Path("charts/fission-all") }

// TryRender returns what `helm template` prints, or an error with its standard error.
func TryRender(t testing.TB, args ...string) ([]byte, error) {
	t.Helper()
	return helm(t, append([]string{"template", "fission", Chart()}, args...))
}

// Objects is a rendered chart.
type Objects []*unstructured.Unstructured

// Render returns the chart's objects.
func Render(t testing.TB, args ...string) (objects Objects) {
	t.Helper()
	manifest, err := TryRender(t, args...)
	require.NoError(t, err)
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		object := &unstructured.Unstructured{}
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object.Object != nil {
			objects = append(objects, object)
		}
	}
}

// ByName returns the objects of a kind.
func ByName[T any](t testing.TB, objects Objects, kind string) map[string]T {
	t.Helper()
	found := map[string]T{}
	for _, object := range objects {
		if object.GetKind() == kind {
			var typed T
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, &typed, true))
			found[object.GetName()] = typed
		}
	}
	return found
}

// Kubeconfig writes the configuration to a file, and returns its path.
func Kubeconfig(t testing.TB, config *rest.Config) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken}},
		Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, file))
	return file
}

// Release installs or upgrades the release `fission`, taking over the objects that are there already.
func Release(t testing.TB, admin *rest.Config, chart string, args ...string) {
	t.Helper()
	require.NoError(t, TryRelease(t, admin, chart, args...))
}

// TryRelease is [Release] for one that may be refused.
func TryRelease(t testing.TB, admin *rest.Config, chart string, args ...string) error {
	_, err := helm(t, append([]string{"upgrade", "--install", "fission", chart, "--kubeconfig", Kubeconfig(t, admin),
		"--skip-crds", "--no-hooks", "--take-ownership", "--force-conflicts", "--qps=1000", "--burst-limit=1000"}, args...))
	return err
}

// ModuleDir returns the directory of a module that this one depends on.
func ModuleDir(t testing.TB, module string) string {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	require.NoError(t, err)
	return string(bytes.TrimSpace(dir))
}

func helm(t testing.TB, args []string) ([]byte, error) {
	command := exec.CommandContext(t.Context(), checkout.Path(".local/bin/helm"), append(args, "--namespace=fission")...)
	command.Env = append(os.Environ(), "KUBECACHEDIR="+t.TempDir())
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("helm: %w: %s", err, &stderr)
	}
	return output, nil
}
