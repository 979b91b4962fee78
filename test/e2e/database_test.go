package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// One pod runs all of testdata/database.sh. It is the chart's, but for a volume of its own and a user id that has no name.
func TestTheDatabasesImageOutlastsKillsUnderAnyUser(t *testing.T) {
	t.Parallel()
	deployment, err := kube.AppsV1().Deployments(installNamespace).Get(t.Context(), "database", metav1.GetOptions{})
	require.NoError(t, err)
	spec := deployment.Spec.Template.Spec
	id := new(int64(1000680000))
	spec.SecurityContext.RunAsUser, spec.SecurityContext.RunAsGroup, spec.SecurityContext.FSGroup = id, id, id
	spec.RestartPolicy, spec.ActiveDeadlineSeconds = corev1.RestartPolicyNever, new(int64(waitTimeout.Seconds())-15)
	for i, volume := range spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	container := &spec.Containers[0]
	container.Command, container.Args = []string{"sh", "-c", readFile(t, "testdata/database.sh")}, nil
	container.Env, container.StartupProbe, container.ReadinessProbe = nil, nil, nil

	n := newNamespace(t)
	n.kubectl("label", "namespace", n.name, "pod-security.kubernetes.io/enforce=restricted")
	pods := kube.CoreV1().Pods(n.name)
	// A new namespace has no account for a moment.
	eventually(t, func(c *assert.CollectT) {
		_, err := pods.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "database"}, Spec: spec}, metav1.CreateOptions{})
		require.NoError(c, err)
	})
	var pod *corev1.Pod
	eventually(t, func(c *assert.CollectT) {
		pod, err = pods.Get(t.Context(), "database", metav1.GetOptions{})
		require.NoError(c, err)
		require.Contains(c, []corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed}, pod.Status.Phase)
	})
	assert.Equal(t, corev1.PodSucceeded, pod.Status.Phase, n.logs(t, *pod))
}
