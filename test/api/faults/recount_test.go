package faults_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The test plays a quota controller that has yet to find Fission's CRDs. The real one also looks at a quota again only
// when its hard limits change.
func TestAQuotaThatWasCountedBeforeTheCRDsWereFoundIsCountedAgain(t *testing.T) {
	cluster.SetProfiles(t, "default: {quota: {pods: 3, functions: 2}}")
	n := startPlane(t).namespace()
	n.label()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	quotas := cluster.Kube.CoreV1().ResourceQuotas(n.name)
	quota := n.awaitPodQuota(3)
	limits := quota.Spec.Hard
	quota.Status = corev1.ResourceQuotaStatus{Hard: limits, Used: corev1.ResourceList{"pods": {}}}
	quota, err := quotas.UpdateStatus(ctx, quota, metav1.UpdateOptions{})
	require.NoError(t, err)
	changes, err := quotas.Watch(ctx, metav1.ListOptions{ResourceVersion: quota.ResourceVersion})
	require.NoError(t, err)
	defer changes.Stop()

	// The first recount may come too early as well, so there must be a second.
	for recounts, changed := 0, false; recounts < 2; {
		quota, isQuota := (<-changes.ResultChan()).Object.(*corev1.ResourceQuota)
		require.True(t, isQuota, "the watch ended after %d recounts", recounts)
		assert.Subset(t, quota.Spec.Hard, limits, "the limits hold throughout")
		restored := equality.Semantic.DeepEqual(limits, quota.Spec.Hard)
		if changed && restored {
			recounts++
		}
		changed = !restored
	}
}
