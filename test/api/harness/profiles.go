package harness

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

// SetProfiles replaces the profiles of all tenants, as an upgrade of the chart would, until the test ends. They
// are the YAML of the value tenancy.profiles.
func (c *Cluster) SetProfiles(t testing.TB, profiles string) {
	t.Helper()
	write := func(text string) {
		configMap := applycorev1.ConfigMap("fission-profiles", InstallNamespace).WithData(map[string]string{"profiles.yaml": text})
		_, err := c.Kube.CoreV1().ConfigMaps(InstallNamespace).Apply(context.Background(), configMap, metav1.ApplyOptions{FieldManager: "harness"})
		require.NoError(t, err)
	}
	write(profiles)
	t.Cleanup(func() { write("") })
}
