package podstate_test

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
)

func TestAKillForMemoryCountsOnlyUnderThePresentLimits(t *testing.T) {
	killed := func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses[0].State = corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", FinishedAt: metav1.NewTime(fix.Now)},
		}
	}
	for executor, addPod := range map[fv1.ExecutorType]func(*fix.Tenant, string){
		fv1.ExecutorTypePoolmgr: func(n *fix.Tenant, name string) { n.AddSpecializedPod(name) },
		fv1.ExecutorTypeNewdeploy: func(n *fix.Tenant, name string) {
			n.Store.Functions.SetTemplate(fix.FunctionUID, n.WantedDeployment().Spec.Template.Annotations[objects.RevisionAnnotation])
			n.AddReplicaPod(name)
		},
	} {
		t.Run(string(executor), func(t *testing.T) {
			n := fix.New(t, executor)
			addPod(n, "earlier")
			n.EditFunction(func(fn *fv1.Function) { fn.Spec.FunctionTimeout = 600 })
			addPod(n, "present")

			n.EditPod("earlier", killed)
			assert.Nil(t, n.Snapshot().Function.MemoryKill)
			n.EditPod("present", killed)
			assert.NotNil(t, n.Snapshot().Function.MemoryKill)
		})
	}
}
