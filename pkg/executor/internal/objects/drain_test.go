package objects

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
)

func TestADeployedPodOutlastsItsFunctionsTimeout(t *testing.T) {
	for name, row := range map[string]struct {
		spec                fv1.FunctionSpec
		given, drain, grace int64
	}{
		"no grace period":    {given: 0, drain: 62, grace: 64},
		"a short one":        {spec: fv1.FunctionSpec{FunctionTimeout: 90}, given: 5, drain: 92, grace: 94},
		"a long one":         {spec: fv1.FunctionSpec{FunctionTimeout: 10}, given: 360, drain: 12, grace: 360},
		"a stream":           {spec: fv1.FunctionSpec{Streaming: &fv1.StreamingConfig{MaxDurationSeconds: 500}}, given: 5, drain: 502, grace: 504},
		"a timeout of a day": {spec: fv1.FunctionSpec{FunctionTimeout: 86400}, given: 5, drain: 3600, grace: 3600},
	} {
		builder, env, fn := fixtures(fv1.ExecutorTypeNewdeploy)
		fn.Spec, env.Spec.TerminationGracePeriod = row.spec, row.given
		newdeploy, err := builder.NewDeploy(fn, env, Inputs{}, "credentials", "revision", podpolicy.Policy{})
		require.NoError(t, err)
		fn.Spec.PodSpec = &corev1.PodSpec{
			TerminationGracePeriodSeconds: &row.given,
			Containers:                    []corev1.Container{{Name: "hello", Image: "hello", Ports: []corev1.ContainerPort{{ContainerPort: 9000}}}},
		}
		container, err := builder.Container(fn, Inputs{}, "revision", podpolicy.Policy{})
		require.NoError(t, err)

		for _, deployment := range []*appsv1.Deployment{newdeploy, container} {
			pod := deployment.Spec.Template.Spec
			assert.Equal(t, row.grace, *pod.TerminationGracePeriodSeconds, name)
			require.NotNil(t, pod.Containers[0].Lifecycle, name)
			assert.Equal(t, row.drain, pod.Containers[0].Lifecycle.PreStop.Sleep.Seconds, name)
		}
	}
}
