package triggers_test

import (
	"fmt"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTriggersPastTheLimitWaitForAPlace(t *testing.T) {
	w := watched{Namespace: cluster.Tenant(t, "timer", "kubewatcher"), t: t, router: newRouter(t)}
	timers := cluster.Fission.CoreV1().TimeTriggers(w.Name)
	cluster.SetProfiles(t, "default: {timers: 3, watches: 2}")
	for i := range 4 {
		name, cron := fmt.Sprint("t", i), "@yearly"
		if i == 3 {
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

	w.awaitSubscribed("t1", metav1.ConditionTrue, "Subscribed", "")
	w.awaitSubscribed("t2", metav1.ConditionFalse, "LimitExceeded", "2 KubernetesWatchTriggers")
	awaitScheduled(t, w.Namespace, "t3", metav1.ConditionFalse, "LimitExceeded", "3 TimeTriggers")

	require.NoError(t, cluster.Fission.CoreV1().KubernetesWatchTriggers(w.Name).Delete(t.Context(), "t0", metav1.DeleteOptions{}))
	w.awaitSubscribed("t2", metav1.ConditionTrue, "Subscribed", "")
	require.NoError(t, timers.Delete(t.Context(), "t0", metav1.DeleteOptions{}))
	w.router.await(t, w.Namespace, "t3", 1)

	cluster.SetProfiles(t, "default: {timers: 1, watches: 3}")
	w.awaitSubscribed("t3", metav1.ConditionTrue, "Subscribed", "")
	awaitScheduled(t, w.Namespace, "t2", metav1.ConditionFalse, "LimitExceeded", "1 TimeTriggers")
	awaitScheduled(t, w.Namespace, "t3", metav1.ConditionFalse, "LimitExceeded", "1 TimeTriggers")

	cluster.SetProfiles(t, "default: {timers: 3, watches: 1}")
	w.awaitSubscribed("t2", metav1.ConditionFalse, "LimitExceeded", "1 KubernetesWatchTriggers")
	awaitScheduled(t, w.Namespace, "t3", metav1.ConditionTrue, "CronRegistered", "")
	cluster.SetProfiles(t, "default: {watches: 2}")
	w.awaitSubscribed("t3", metav1.ConditionFalse, "LimitExceeded", "2 KubernetesWatchTriggers")
}
