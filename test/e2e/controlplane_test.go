package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/role"
)

// The tests that use these disturb every tenant, and so do not run in parallel.

// roles are those that follow tenants.
var roles = role.Names(role.Core, role.Trigger)

// upgrade changes the release's values until the test ends.
func upgrade(t *testing.T, args ...string) {
	t.Helper()
	system := controlPlane(t)
	revision := system.run("helm", "status", "fission")
	_, revision, _ = strings.Cut(revision, "REVISION: ")
	revision, _, _ = strings.Cut(revision, "\n")
	t.Cleanup(func() {
		system.run("helm", "rollback", "fission", revision, "--force-conflicts")
		awaitRollouts(t)
	})
	system.run("helm", append([]string{"upgrade", "fission", "../../charts/fission-all", "--reuse-values", "--force-conflicts"}, args...)...)
	awaitRollouts(t)
}

func restartAll(t *testing.T) {
	t.Helper()
	controlPlane(t).kubectl("rollout", "restart", "deployment")
	awaitRollouts(t)
}

// awaitRollouts waits until each role has only its new pods, and they are ready.
func awaitRollouts(t *testing.T) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		deployments, err := kube.AppsV1().Deployments(installNamespace).List(context.Background(), metav1.ListOptions{})
		require.NoError(c, err)
		for _, d := range deployments.Items {
			wanted, status := *d.Spec.Replicas, d.Status
			require.Equal(c, d.Generation, status.ObservedGeneration, d.Name)
			require.Equal(c, []int32{wanted, wanted, wanted}, []int32{status.Replicas, status.UpdatedReplicas, status.ReadyReplicas}, d.Name)
			pods, err := kube.CoreV1().Pods(installNamespace).List(context.Background(), metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)})
			require.NoError(c, err)
			require.Len(c, pods.Items, int(wanted), d.Name)
		}
	})
}

// leader waits until a pod that is not being deleted holds the role's Lease.
func leader(t *testing.T, name string) (found corev1.Pod) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		lease, err := kube.CoordinationV1().Leases(installNamespace).Get(t.Context(), "fission-mt-"+name, metav1.GetOptions{})
		require.NoError(c, err)
		pods := controlPlane(t).pods(c, "svc="+name)
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return strings.HasPrefix(*lease.Spec.HolderIdentity, pod.Name+"_") })
		require.GreaterOrEqual(c, i, 0)
		found = pods[i]
	})
	return found
}

func askWebhook() error {
	_, err := fission.CoreV1().Environments("default").Create(context.Background(), &fv1.Environment{
		ObjectMeta: metav1.ObjectMeta{Name: "probe"},
		Spec:       fv1.EnvironmentSpec{Version: 3, Runtime: fv1.Runtime{Image: nodeImage}},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}

func fault(args ...string) error {
	if output, err := exec.Command("fission-local", append([]string{"fault"}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func kill(pod corev1.Pod) error { return fault("kill", pod.Status.ContainerStatuses[0].ContainerID) }

func evict(t *testing.T, pod corev1.Pod) {
	t.Helper()
	require.NoError(t, kube.CoreV1().Pods(pod.Namespace).Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
}
