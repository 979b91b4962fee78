package harness

import (
	"cmp"
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"
)

const profilesName = "fission-profiles"

// SetProfiles replaces the profiles of all tenants, as an upgrade of the chart would, until the test ends. They
// are the YAML of the value tenancy.profiles. As in the chart, there is always a profile "default".
func (c *Cluster) SetProfiles(t testing.TB, profiles string) {
	t.Helper()
	write := func(text string) {
		all := map[string]any{"default": nil}
		require.NoError(t, yaml.Unmarshal([]byte(cmp.Or(text, "{}")), &all))
		whole, err := yaml.Marshal(all)
		require.NoError(t, err)
		configMap := applycorev1.ConfigMap(profilesName, InstallNamespace).WithData(map[string]string{"profiles.yaml": string(whole)})
		_, err = c.Kube.CoreV1().ConfigMaps(InstallNamespace).Apply(context.Background(), configMap, metav1.ApplyOptions{FieldManager: "harness", Force: true})
		require.NoError(t, err)
	}
	write(profiles)
	t.Cleanup(func() { write("") })
}
