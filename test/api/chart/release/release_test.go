// Package release_test installs and upgrades the chart with Helm. No pod runs.
package release_test

import (
	"crypto/x509"
	"encoding/pem"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// state is what an upgrade must not disturb.
type state struct {
	secrets     map[string]map[string][]byte
	uids        map[string]string
	generations map[string]int64
	caBundle    []byte
}

func readState(t *testing.T) state {
	t.Helper()
	ctx, core := t.Context(), cluster.Kube.CoreV1()
	s := state{secrets: map[string]map[string][]byte{}, uids: map[string]string{}, generations: map[string]int64{}}

	secrets, err := core.Secrets(harness.InstallNamespace).List(ctx, metav1.ListOptions{LabelSelector: "owner!=helm"})
	require.NoError(t, err)
	for _, secret := range secrets.Items {
		s.secrets[secret.Name] = secret.Data
	}
	deployments, err := cluster.Kube.AppsV1().Deployments(harness.InstallNamespace).List(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	for _, deployment := range deployments.Items {
		s.uids["deployment/"+deployment.Name], s.generations[deployment.Name] = string(deployment.UID), deployment.Generation
	}
	services, err := core.Services(harness.InstallNamespace).List(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	for _, service := range services.Items {
		s.uids["service/"+service.Name] = string(service.UID)
	}
	claim, err := core.PersistentVolumeClaims(harness.InstallNamespace).Get(ctx, "fission-storage-pvc", metav1.GetOptions{})
	require.NoError(t, err)
	require.Nil(t, claim.DeletionTimestamp)
	s.uids["claim"] = string(claim.UID)

	hooks, err := cluster.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, "fission-validating-webhooks", metav1.GetOptions{})
	require.NoError(t, err)
	s.caBundle = hooks.Webhooks[0].ClientConfig.CABundle
	return s
}

// assertTrusted checks that the API server, with its bundle in now, accepts the certificate in served.
func assertTrusted(t *testing.T, now, served state) {
	t.Helper()
	block, _ := pem.Decode(served.secrets["fission-webhook-certs"]["tls.crt"])
	require.NotNil(t, block)
	certificate, err := x509.ParseCertificate(block.Bytes)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(now.caBundle))
	_, err = certificate.Verify(x509.VerifyOptions{Roots: roots, DNSName: "webhook-service.fission.svc"})
	assert.NoError(t, err)
}

var notOfUpstream = regexp.MustCompile(`/(console|database|recorder)`)

func TestUpgrades(t *testing.T) {
	release := func(chart string, args ...string) state {
		helmtest.Release(t, cluster.Admin, chart, append(args, helmtest.Everything)...)
		return readState(t)
	}
	stock := release(filepath.Join(helmtest.ModuleDir(t, "github.com/fission/fission"), "charts", "fission-all"), helmtest.NoValidation)
	_, err := cluster.Kube.AppsV1().Deployments(harness.InstallNamespace).
		Patch(t.Context(), "executor", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	ours := release(helmtest.Chart())

	t.Run("from upstream's chart, objects and the master key stay", func(t *testing.T) {
		retained := maps.Clone(ours.uids)
		maps.DeleteFunc(retained, func(name, _ string) bool { return notOfUpstream.MatchString(name) })
		assert.Equal(t, stock.uids, retained)
		assert.NotEmpty(t, ours.secrets["fission-internal-auth"]["secret"])
		assert.Equal(t, stock.secrets["fission-internal-auth"], ours.secrets["fission-internal-auth"])
		assertTrusted(t, ours, stock)
		assertTrusted(t, ours, ours)
	})
	t.Run("with the same values, no key changes and no pod is replaced", func(t *testing.T) {
		assert.NotEmpty(t, ours.secrets["router"]["jwtSigningKey"])
		assert.NotEmpty(t, ours.secrets["fission-database"]["url"])
		assert.Equal(t, ours, release(helmtest.Chart(), helmtest.NoValidation))
	})
}
