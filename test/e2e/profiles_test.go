package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

func TestAChangedProfileTakesEffectAndAnUnknownOneIsReportedLive(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	awaitObjects := func(want string) {
		eventually(t, func(c *assert.CollectT) {
			assert.ElementsMatch(c, strings.Fields(want), n.names(c, "", "resourcequotas", "limitranges"))
		})
	}
	const both = "resourcequotas/fission-tenant limitranges/fission-tenant"
	awaitObjects("")

	n.chooseProfile("e2e-quota")
	awaitObjects(both)
	n.kubectl("wait", "resourcequota/fission-tenant", "--for=jsonpath={.status.hard.pods}=3", "--timeout="+waitTimeout.String())
	n.nodeEnv("--poolsize=4")
	eventually(t, func(c *assert.CollectT) {
		events, err := kube.CoreV1().Events(n.name).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=FailedCreate"})
		require.NoError(c, err)
		assert.Contains(c, events.String(), "exceeded quota: fission-tenant")
	})
	n.awaitPods("managed=true", 3)
	assert.Equal(t, "128Mi", n.pods(t, "managed=true")[0].Spec.Containers[0].Resources.Limits.Memory().String())

	n.chooseProfile("nonesuch")
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, n.conditions(c)[tenancy.ReadyCondition].Message, `"nonesuch"`)
	})
	awaitObjects(both)

	n.kubectl("delete", "environment/node")
	n.chooseProfile("default")
	awaitObjects("")
	n.awaitReady()
}

func TestTheControlPlaneRunsUnderPodSecurityRestricted(t *testing.T) {
	t.Parallel()
	_, err := kube.CoreV1().Pods(installNamespace).Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "plain"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "plain", Image: nodeImage}}},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.ErrorContains(t, err, `violates PodSecurity "restricted`)

	plane := controlPlane(t)
	plane.kubectl("wait", "deployments", "--all", "--for=condition=Available", "--timeout="+waitTimeout.String())
	pods := plane.pods(t, "app.kubernetes.io/part-of=fission")
	require.NotEmpty(t, pods)
	for _, pod := range pods {
		// It may be older than the namespace's label.
		twin := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{GenerateName: "twin-"}, Spec: pod.Spec}
		_, err := kube.CoreV1().Pods(installNamespace).Create(t.Context(), twin, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		assert.NoError(t, err, pod.Name)
	}
}
