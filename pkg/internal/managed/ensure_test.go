package managed_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
)

// lastWrite stands in for a client.
type lastWrite struct{ deployment *appsv1.Deployment }

func (w *lastWrite) Create(_ context.Context, d *appsv1.Deployment, _ metav1.CreateOptions) (*appsv1.Deployment, error) {
	w.deployment = d
	return d, nil
}

func (w *lastWrite) Update(ctx context.Context, d *appsv1.Deployment, _ metav1.UpdateOptions) (*appsv1.Deployment, error) {
	return w.Create(ctx, d, metav1.CreateOptions{})
}

func TestEnsureDeploymentWritesOnlyForDrift(t *testing.T) {
	main := func(d *appsv1.Deployment) *corev1.Container { return &d.Spec.Template.Spec.Containers[0] }
	for name, c := range map[string]struct {
		change  func(current, wanted *appsv1.Deployment)
		written bool
	}{
		"unchanged": {func(_, _ *appsv1.Deployment) {}, false},
		"defaults and injections": {func(current, _ *appsv1.Deployment) {
			main(current).StartupProbe.PeriodSeconds = 10
			current.Spec.Strategy.Type = appsv1.RollingUpdateDeploymentStrategyType
			current.Spec.Template.Spec.Containers = []corev1.Container{{Name: "mesh"}, *main(current)}
			current.Annotations["deployment.kubernetes.io/revision"] = "1"
		}, false},
		"image edited":         {func(current, _ *appsv1.Deployment) { main(current).Image = "other" }, true},
		"arguments swapped":    {func(current, _ *appsv1.Deployment) { main(current).Args = []string{"b", "a"} }, true},
		"command added":        {func(current, _ *appsv1.Deployment) { main(current).Command = []string{"sleep"} }, true},
		"label removed":        {func(current, _ *appsv1.Deployment) { current.Labels = nil }, true},
		"paused":               {func(current, _ *appsv1.Deployment) { current.Spec.Paused = true }, true},
		"field no more wanted": {func(_, wanted *appsv1.Deployment) { main(wanted).Args = nil }, true},
		"same replicas wanted": {func(_, wanted *appsv1.Deployment) { wanted.Spec.Replicas = new(int32(5)) }, false},
		"zero replicas wanted": {func(_, wanted *appsv1.Deployment) { wanted.Spec.Replicas = new(int32(0)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			wanted := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "d", Labels: map[string]string{"ours": "yes"}}}
			wanted.Spec.Template.Spec.Containers = []corev1.Container{{
				Name: "main", Image: "image", Args: []string{"a", "b"}, StartupProbe: &corev1.Probe{ProbeHandler: podspec.Listening(1)},
			}}
			var created, updated lastWrite
			require.NoError(t, managed.EnsureDeployment(t.Context(), &created, nil, wanted.DeepCopy()))
			current := created.deployment
			current.Spec.Replicas = new(int32(5))

			c.change(current, wanted)
			cached := current.DeepCopy()
			require.NoError(t, managed.EnsureDeployment(t.Context(), &updated, current, wanted.DeepCopy()))
			assert.Equal(t, cached, current, "the cached object is untouched")
			require.Equal(t, c.written, updated.deployment != nil)
			if !c.written {
				return
			}
			var again lastWrite
			require.NoError(t, managed.EnsureDeployment(t.Context(), &again, updated.deployment, wanted.DeepCopy()))
			assert.Nil(t, again.deployment, "one write settles it")
			if wanted.Spec.Replicas == nil {
				wanted.Spec.Replicas = current.Spec.Replicas
			}
			assert.Equal(t, wanted.Spec, updated.deployment.Spec)
		})
	}
}

// With another digest, an upgrade would write every Deployment again.
func TestTheDigestIsThatOfEarlierReleases(t *testing.T) {
	wanted := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{
		Name:            "d",
		Labels:          map[string]string{"ours": "yes"},
		Annotations:     map[string]string{"note": "a"},
		OwnerReferences: []metav1.OwnerReference{{Kind: "Function", Name: "f"}},
	}}
	wanted.Spec.Strategy.Type = appsv1.RollingUpdateDeploymentStrategyType
	wanted.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "image"}}
	var created lastWrite
	require.NoError(t, managed.EnsureDeployment(t.Context(), &created, nil, wanted))
	assert.Equal(t, "c95ecd2e5f", created.deployment.Annotations["fission.io/wanted"])
}
