package triggers_test

import (
	"fmt"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestTriggersPastTheLimitWaitForAPlace(t *testing.T) {
	w := watched{Namespace: cluster.Tenant(t, "timer", "kubewatcher"), t: t, router: newRouter(t)}
	timers := cluster.Fission.CoreV1().TimeTriggers(w.Name)
	for i := range 101 {
		name, cron := fmt.Sprintf("t%03d", i), "@yearly"
		if i == 100 {
			cron = "@every 1s"
		}
		w.createTrigger(name, "job")
		_, err := timers.Create(t.Context(), &fv1.TimeTrigger{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fv1.TimeTriggerSpec{Cron: cron, FunctionReference: named(name)},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	startTimer(t, w.router)
	startKubewatcher(t, w.router)

	w.awaitSubscribed("t099", metav1.ConditionTrue, "Subscribed", "")
	w.awaitSubscribed("t100", metav1.ConditionFalse, "LimitExceeded", "100 KubernetesWatchTriggers")
	harness.Eventually(t, func(c *assert.CollectT) {
		last, err := timers.Get(t.Context(), "t100", metav1.GetOptions{})
		require.NoError(c, err)
		requireConditions(c, last.Status.Conditions, "Scheduled", 1, metav1.ConditionFalse, "LimitExceeded", "100 TimeTriggers")
	})

	require.NoError(t, cluster.Fission.CoreV1().KubernetesWatchTriggers(w.Name).Delete(t.Context(), "t000", metav1.DeleteOptions{}))
	w.awaitSubscribed("t100", metav1.ConditionTrue, "Subscribed", "")
	require.NoError(t, timers.Delete(t.Context(), "t000", metav1.DeleteOptions{}))
	w.router.await(t, w.Namespace, "t100", 1)
}
