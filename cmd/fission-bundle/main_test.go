package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestBadFlagIsNamed(t *testing.T) {
	for args, want := range map[string]string{
		"":                                       "choose a role with one of --executorPort",
		"--timer=false":                          "choose a role",
		"--timer --kubewatcher":                  "--timer and --kubewatcher",
		"--routerPort 1 --executorPort 2":        "--routerPort and --executorPort",
		"--executorPort 70000":                   "executorPort: a port is a number",
		"--routerPort 1 --routerInternalPort no": "routerInternalPort",
		"--webhookPort":                          "webhookPort",
		"--timer=maybe":                          "timer",
		"--timer now":                            `unexpected argument "now"`,
		"--frobnicate":                           "frobnicate",
		"--tenantController":                     "--tenantController is not in Fission MT",
		"--seedTenants":                          "--seedTenants is not in Fission MT",
		"--logger":                               "--logger is not in Fission MT",
	} {
		_, err := parseFlags(strings.Fields(args), io.Discard)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestBadVariableIsNamed(t *testing.T) {
	const valid = "POD_NAME=p POD_NAMESPACE=fission FISSION_INTERNAL_AUTH_SECRET=key KUBECONFIG=/no/such/file FETCHER_IMAGE=agent "
	for _, row := range []struct{ args, setting string }{
		{"--timer", "DEBUG_ENV=loud"},
		{"--timer", "METRICS_ADDR=:http-alt"},
		{"--timer", "KUBE_CLIENT_QPS=0"},
		{"--timer", "KUBE_CLIENT_BURST=many"},
		{"--timer", "FISSION_REMOVAL_STRATEGY=purge"},
		{"--timer", "FISSION_WATCH_SCOPE=all"},
		{"--timer", "FISSION_RESOURCE_NAMESPACES=a,Team_B"},
		{"--timer", "FISSION_FUNCTION_NAMESPACE=pods"},
		{"--timer", "FISSION_TENANCY_MODE=dynamic"},
		{"--timer", "FISSION_INTERNAL_AUTH_SECRET="},
		{"--timer", "POD_NAMESPACE="},
		{"--timer", "KUBECONFIG=/no/such/file"},
		{"--routerPort 8888", "ROUTER_STREAM_IDLE_TIMEOUT=60"},
		{"--executorPort 8888", "RUNTIME_IMAGE_PULL_POLICY=Sometimes"},
		{"--executorPort 8888", "DISABLE_OWNER_REFERENCES=please"},
		{"--executorPort 8888", "FETCHER_IMAGE="},
		{"--builderMgr", "FETCHER_MAXMEM=lots"},
		{"--builderMgr", "BUILDERMGR_PACKAGE_CONCURRENCY=five"},
		{"--storageServicePort 8000", "PRUNE_ENABLED=perhaps"},
		{"--webhookPort 9443", "WEBHOOK_CERT_DIR=/no/such/directory"},
		{"--consolePort 8090", "CONSOLE_MAX_TENANTS=many"},
		{"--canaryConfig", "FISSION_DEFAULT_NAMESPACE="},
	} {
		variable, _, _ := strings.Cut(row.setting, "=")
		err := run(t.Context(), strings.Fields(row.args), env.ToMap(strings.Fields(valid+row.setting)))
		assert.ErrorContains(t, err, variable)
	}
}

func TestStaticNamespaces(t *testing.T) {
	s, err := readSettings(environment{"FISSION_DEFAULT_NAMESPACE": ""})
	require.NoError(t, err)
	assert.Empty(t, s.staticNamespaces())

	s, err = readSettings(environment{"FISSION_DEFAULT_NAMESPACE": "b", "FISSION_RESOURCE_NAMESPACES": "a, b,,c"})
	require.NoError(t, err)
	assert.Equal(t, []string{"b", "a", "c"}, s.staticNamespaces())
}

func TestPodSpecPatch(t *testing.T) {
	file := filepath.Join(t.TempDir(), "patch.yaml")
	in := inputs{vars: environment{"FETCHER_IMAGE": "agent"}}
	pods, err := in.pods("RUNTIME_IMAGE_PULL_POLICY", file)
	require.NoError(t, err)
	assert.Nil(t, pods.Patch)
	assert.Equal(t, corev1.PullIfNotPresent, pods.PullPolicy)

	require.NoError(t, os.WriteFile(file, []byte("nodeSelector: {pool: functions}"), 0o600))
	pods, err = in.pods("RUNTIME_IMAGE_PULL_POLICY", file)
	require.NoError(t, err)
	assert.Equal(t, &corev1.PodSpec{NodeSelector: map[string]string{"pool": "functions"}}, pods.Patch)

	require.NoError(t, os.WriteFile(file, []byte("nodeSelektor: {}"), 0o600))
	_, err = in.pods("RUNTIME_IMAGE_PULL_POLICY", file)
	require.ErrorContains(t, err, file)
	assert.ErrorContains(t, err, "nodeSelektor")
}
