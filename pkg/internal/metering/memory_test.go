package metering_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

func TestMemoryIsCountedWhileAPodRunsAndGoesWithTheTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewRegistry()
		tenant, end := tenanttest.New(t)
		account := metering.NewMemoryMeter(registry).Open(tenant)
		pending := &corev1.Pod{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(`spec: {
			initContainers: [{name: once, resources: {requests: {memory: 900}}}, {name: side, restartPolicy: Always, resources: {requests: {memory: 3}}}],
			containers: [{name: a, resources: {requests: {memory: 100}}}, {name: b, resources: {requests: {memory: 20}}}]}`), pending))
		metering.TrimMeteredPod(pending)
		initializing, running := pending.DeepCopy(), pending.DeepCopy()
		initializing.Status = corev1.PodStatus{Phase: corev1.PodPending, InitContainerStatuses: []corev1.ContainerStatus{{Name: "once"}}}
		running.Status.Phase = corev1.PodRunning
		for _, event := range [][2]*corev1.Pod{{nil, pending}, {pending, initializing}, {initializing, running}, {running, running}, {running, nil}} {
			account.PodChanged(event[0], event[1])
			time.Sleep(5 * time.Second)
		}

		families, err := registry.Gather()
		require.NoError(t, err)
		require.Len(t, families, 1)
		// The scheduler sets aside the init container's 900 bytes, which is more than the others' sum.
		assert.InDelta(t, 15*900, families[0].GetMetric()[0].GetCounter().GetValue(), 0.001)
		end()
		families, err = registry.Gather()
		require.NoError(t, err)
		assert.Empty(t, families)
	})
}
