package chart_test

import (
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestAKindThatNoRoleServesGetsAWarning(t *testing.T) {
	warningsIn := func(namespace string) string {
		var warnings strings.Builder
		config := rest.CopyConfig(cluster.Admin)
		config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
		_, err := versioned.NewForConfigOrDie(config).CoreV1().CanaryConfigs(namespace).Create(t.Context(), &fv1.CanaryConfig{
			ObjectMeta: metav1.ObjectMeta{Name: "c"},
			Spec:       fv1.CanaryConfigSpec{Trigger: "t", OldFunction: "a", NewFunction: "b"},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		require.NoError(t, err)
		return warnings.String()
	}
	assert.Contains(t, warningsIn(cluster.Tenant(t).Name), "this object has no effect")
	assert.NotContains(t, warningsIn("default"), "no effect")
}
