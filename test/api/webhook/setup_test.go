// Package webhook_test has the API server call the webhook, through the chart's configurations and certificate.
package webhook_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/webhook"
	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// chart is rendered once, since that makes two RSA keys.
var chart helmtest.Objects

type fixture struct {
	config webhook.Config
	stop   func()
}

func startWebhook(t *testing.T) fixture {
	t.Helper()
	f := fixture{config: webhook.Config{Addr: harness.FreeAddress(t), CertDir: t.TempDir()}}
	if chart == nil {
		chart = helmtest.Render(t)
	}
	writeCertificate(t, chart, f.config.CertDir)
	f.stop = cluster.Replica(t, "webhook").Run(t, func(ctx context.Context, common role.Config) error {
		return webhook.Run(ctx, common, f.config)
	})
	register(t, chart, f.config.Addr)
	harness.Eventually(t, func(collect *assert.CollectT) {
		assert.ErrorContains(collect, try(t, "Function", foreignEnvironment), "cross-namespace")
		assert.NoError(collect, try(t, "Package", validPackage))
	})
	return f
}

func writeCertificate(t *testing.T, chart helmtest.Objects, dir string) {
	t.Helper()
	for name, content := range helmtest.ByName[corev1.Secret](t, chart, "Secret")["fission-webhook-certs"].Data {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
}

// register applies the chart's webhook configurations, with their Service leading to addr, until the test ends.
func register(t *testing.T, chart helmtest.Objects, addr string) {
	t.Helper()
	host, portText, err := net.SplitHostPort(addr)
	require.NoError(t, err)
	port, err := strconv.Atoi(portText)
	require.NoError(t, err)
	ctx, force := t.Context(), metav1.PatchOptions{FieldManager: "test", Force: new(true)}
	encode := func(object any) []byte {
		content, err := json.Marshal(object)
		require.NoError(t, err)
		return content
	}

	service := corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Name: "webhook-service"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: host},
	}
	_, err = cluster.Kube.CoreV1().Services(harness.InstallNamespace).Patch(ctx, service.Name, types.ApplyPatchType, encode(service), force)
	require.NoError(t, err)

	for kind, resource := range map[string]string{
		"MutatingWebhookConfiguration": "mutatingwebhookconfigurations", "ValidatingWebhookConfiguration": "validatingwebhookconfigurations",
	} {
		// The two kinds have all the fields that the chart sets in common.
		for name, configuration := range helmtest.ByName[admissionv1.ValidatingWebhookConfiguration](t, chart, kind) {
			for _, hook := range configuration.Webhooks {
				hook.ClientConfig.Service.Port = new(int32(port))
			}
			client := cluster.Dynamic.Resource(admissionv1.SchemeGroupVersion.WithResource(resource))
			_, err := client.Patch(ctx, name, types.ApplyPatchType, encode(configuration), force)
			require.NoError(t, err)
			t.Cleanup(func() { _ = client.Delete(context.Background(), name, metav1.DeleteOptions{}) })
		}
	}
}

func object(t *testing.T, kind, spec string) *unstructured.Unstructured {
	t.Helper()
	made := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{apiVersion: fission.io/v1, kind: "+kind+", spec: "+spec+"}"), made))
	made.SetName("o" + rand.String(8))
	return made
}

func resourceOf(client dynamic.Interface, kind string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: "fission.io", Version: "v1", Kind: kind})
	return client.Resource(resource).Namespace("default")
}

// try creates an object in a dry run.
func try(t *testing.T, kind, spec string) error {
	t.Helper()
	_, err := resourceOf(cluster.Dynamic, kind).Create(t.Context(), object(t, kind, spec), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
