package chart_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/chart/helmtest"
)

func TestDisruptionBudgets(t *testing.T) {
	const budget = "router.podDisruptionBudget."
	const oneMayGo, oneMustStay = "min <nil>, max 1", "min 1, max <nil>"
	for values, want := range map[string]map[string]string{
		"router.replicas=1": {},
		"router.replicas=3,webhook.replicas=2,timer.replicas=2":            {"router": oneMayGo, "webhook": oneMayGo, "timer": oneMayGo},
		"router.replicas=3,router.autoscaling.enabled=true":                {},
		"router.autoscaling.enabled=true,router.autoscaling.minReplicas=2": {"router": oneMayGo},
		"router.replicas=2," + budget + "enabled=false":                    {},
		"router.replicas=4," + budget + "minAvailable=50%":                 {"router": "min 50%, max <nil>"},
		budget + "enabled=true":                                            {"router": oneMustStay},
		"console.demo=true":                                                {"console": oneMayGo},
		"console.demo=true,console.replicas=1,console.lint.replicas=2":     {"console-lint": oneMayGo},

		"router.replicas=2," + budget + "minAvailable=null," + budget + "maxUnavailable=0": {"router": "min <nil>, max 0"},
	} {
		t.Run(values, func(t *testing.T) {
			t.Parallel()
			objects := helmtest.Render(t, "--set", "console.kubernetes.enabled=false,"+values)
			have := map[string]string{}
			for name, pdb := range helmtest.ByName[policyv1.PodDisruptionBudget](t, objects, "PodDisruptionBudget") {
				have[name] = fmt.Sprintf("min %s, max %s", pdb.Spec.MinAvailable, pdb.Spec.MaxUnavailable)
				assert.Equal(t, deployments(t, objects)[name].Spec.Selector, pdb.Spec.Selector)
				_, err := cluster.Kube.PolicyV1().PodDisruptionBudgets("default").Create(t.Context(),
					&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: pdb.Spec},
					metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				require.NoError(t, err)
			}
			assert.Equal(t, want, have)
		})
	}
}

func TestReplicasPreferDifferentNodes(t *testing.T) {
	all := deployments(t, helmtest.Render(t, demo, `--set-json=timer.affinity={"podAntiAffinity":{}}`,
		`--set-json=extraCoreComponentPodConfig.affinity={"nodeAffinity":{}}`))
	assert.Empty(t, all["timer"].Spec.Template.Spec.Affinity.PodAntiAffinity)
	delete(all, "timer")
	require.Len(t, all, 10)
	for name, deployment := range all {
		affinity := deployment.Spec.Template.Spec.Affinity
		assert.NotNil(t, affinity.NodeAffinity, name)
		assert.Empty(t, affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, name)
		preferred := affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		require.Len(t, preferred, 1, name)
		assert.Equal(t, deployment.Spec.Selector, preferred[0].PodAffinityTerm.LabelSelector, name)
	}
}

func TestOldPodServesUntilItsSuccessorIsReady(t *testing.T) {
	all := deployments(t, helmtest.Render(t, demo, "--set=router.preStopSeconds=30"))
	for name, preStop := range map[string]int64{"router": 30, "webhook": 3, "executor": 3, "console": 3} {
		pod := all[name].Spec.Template.Spec
		assert.Equal(t, "0", all[name].Spec.Strategy.RollingUpdate.MaxUnavailable.String(), name)
		assert.Equal(t, "/readyz", pod.Containers[0].ReadinessProbe.HTTPGet.Path, name)
		assert.Equal(t, preStop, pod.Containers[0].Lifecycle.PreStop.Sleep.Seconds, name)
		assert.Greater(t, *pod.TerminationGracePeriodSeconds, preStop+60, name)
	}
}
