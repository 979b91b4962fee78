package main

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// actAsBundle makes the test binary run as fission-bundle, which spares building it a second time.
const actAsBundle = "FISSION_TEST_ACT_AS_BUNDLE"

var cluster = harness.Cluster{HelmArgs: []string{helmtest.Everything, "--set=openTelemetry.otlpCollectorEndpoint="}}

var rendered helmtest.Objects

// fullChart returns the chart with every role turned on. It is rendered only once.
func fullChart(t *testing.T) helmtest.Objects {
	if rendered == nil {
		rendered = helmtest.Render(t, cluster.HelmArgs...)
	}
	return rendered
}

func TestMain(m *testing.M) {
	if os.Getenv(actAsBundle) != "" {
		main()
		return
	}
	os.Exit(cluster.Main(m))
}

// startPod runs a Deployment's container as a process: with its arguments, variables and account, but with
// free ports, and with a stub in place of the Services. It must exit cleanly on SIGTERM when the test ends.
// The result is the address of its probes.
func startPod(t *testing.T, chart helmtest.Objects, name string, variables ...string) string {
	t.Helper()
	pod := helmtest.ByName[appsv1.Deployment](t, chart, "Deployment")[name].Spec.Template.Spec
	secrets := helmtest.ByName[corev1.Secret](t, chart, "Secret")
	container := pod.Containers[0]
	stub := harness.Serve(t, harness.LoopbackIP(), 0, http.NotFoundHandler()).URL

	args := slices.Clone(container.Args)
	for i, arg := range args {
		switch {
		case strings.HasSuffix(arg, "Port"):
			args[i+1] = freePort(t)
		case strings.HasSuffix(arg, "Url"):
			args[i+1] = stub
		}
	}
	command := exec.Command(os.Args[0], args...)
	fields := map[string]string{"metadata.name": name, "metadata.namespace": harness.InstallNamespace, "status.podIP": "127.0.0.1"}
	for _, variable := range container.Env {
		value, from := variable.Value, variable.ValueFrom
		switch {
		case from != nil && from.FieldRef != nil:
			value = fields[from.FieldRef.FieldPath]
		case from != nil:
			value = string(secrets[from.SecretKeyRef.Name].Data[from.SecretKeyRef.Key])
		}
		command.Env = append(command.Env, variable.Name+"="+value)
	}
	probes := harness.FreeAddress(t)
	command.Env = append(command.Env, actAsBundle+"=1", "METRICS_ADDR="+probes, "ROUTER_INTERNAL_URL="+stub,
		"KUBECONFIG="+helmtest.Kubeconfig(t, cluster.As(t, harness.InstallNamespace, pod.ServiceAccountName)),
		// Upstream's election reads its namespace from a file that only pods have.
		"LEADER_ELECTION_ENABLED=false",
		// The race detector would otherwise hold up each exit for a second.
		"GORACE=atexit_sleep_ms=0")
	command.Env = append(command.Env, variables...)

	var logs bytes.Buffer
	command.Stderr = &logs
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		assert.NoError(t, command.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, command.Wait(), name)
		if t.Failed() {
			t.Logf("logs of %s:\n%s", name, &logs)
		}
	})
	return probes
}

var portsTried atomic.Int32

// freePort is for a role, which listens on all addresses. So it lies below the range from which the kernel gives ports
// to other tests' listeners and connections, one of which could take it before the role has started.
func freePort(t *testing.T) string {
	const first, count = 21000, 1000
	for tried := portsTried.Add(1); tried < count; tried = portsTried.Add(1) {
		port := strconv.Itoa(first + int(tried))
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", ":"+port); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
	require.FailNow(t, "no port is free")
	return ""
}

func certificateDir(t *testing.T, chart helmtest.Objects) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range helmtest.ByName[corev1.Secret](t, chart, "Secret")["fission-webhook-certs"].Data {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}
