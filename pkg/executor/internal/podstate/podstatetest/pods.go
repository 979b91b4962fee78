package podstatetest

import (
	"fmt"
	"maps"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// Edit changes a pod before the store sees it.
type Edit func(*corev1.Pod)

// AddGenericPod adds a ready pod to the pool.
func (n *Tenant) AddGenericPod(name string, edits ...Edit) {
	n.addPod(name, n.WantedPool().Spec.Template, edits)
}

// AddSpecializedPod adds a ready and published pod of the function's present revision.
func (n *Tenant) AddSpecializedPod(name string, edits ...Edit) {
	n.addOwnPod(FunctionUID, name, edits)
}

// AddStandInPod is [Tenant.AddSpecializedPod] for the stand-in.
func (n *Tenant) AddStandInPod(name string, edits ...Edit) { n.addOwnPod(StandInUID, name, edits) }

func (n *Tenant) addOwnPod(function types.UID, name string, edits []Edit) {
	r := n.Store.Function(function, Now).Revision
	template := n.WantedPool().Spec.Template
	maps.Copy(template.Labels, objects.ClaimLabels(r.Function))
	template.Labels[fv1.SERVED_LABEL] = fv1.SERVED_VALUE
	template.Annotations[objects.RevisionAnnotation] = r.ID
	n.addPod(name, template, edits)
}

// AddSharedPod adds a ready pod to an infinite environment's pool, with the function's present revision loaded.
func (n *Tenant) AddSharedPod(name string, edits ...Edit) {
	template := n.WantedPool().Spec.Template
	template.Labels[fv1.SERVED_LABEL] = fv1.SERVED_VALUE
	template.Annotations[objects.LoadedAnnotation(FunctionUID)] = fmt.Sprintf("%d/%s", n.Function.Generation, n.Snapshot().Revision.ID)
	n.addPod(name, template, edits)
}

// AddReplicaPod adds a ready pod of the function's Deployment.
func (n *Tenant) AddReplicaPod(name string, edits ...Edit) {
	n.addPod(name, n.WantedDeployment().Spec.Template, edits)
}

// EditPod gives the store the pod's next version.
func (n *Tenant) EditPod(name string, edits ...Edit) {
	before, exists := n.Store.Pods.Get(types.UID(name))
	require.True(n.t, exists)
	after := before.DeepCopy()
	for _, edit := range edits {
		edit(after)
	}
	podstate.TrimPod(after)
	n.Store.Pods.Changed(before.Pod, after, LongAgo)
}

// Use notes a call on the pod.
func (n *Tenant) Use(name string, at time.Time) {
	n.Store.Pods.MarkUsed([]types.UID{types.UID(name)}, at)
}

func (n *Tenant) addPod(name string, template corev1.PodTemplateSpec, edits []Edit) {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = name
	pod.UID = types.UID(name)
	pod.CreationTimestamp = metav1.NewTime(LongAgo)
	pod.Status = corev1.PodStatus{
		Phase:      corev1.PodRunning,
		PodIP:      "192.0.2.1",
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	for _, container := range pod.Spec.Containers {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, Ready: true, State: running})
	}
	for _, edit := range edits {
		edit(pod)
	}
	podstate.TrimPod(pod)
	n.Store.Pods.Changed(nil, pod, LongAgo)
}

// Unpublished removes the label that routers look for.
func Unpublished(pod *corev1.Pod) { delete(pod.Labels, fv1.SERVED_LABEL) }

// Evicted ends the pod.
func Evicted(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }

// Terminating has the API server accept the pod's deletion.
func Terminating(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(Now)) }

// Restarted makes the runtime lose its code.
func Restarted(pod *corev1.Pod) { pod.Status.ContainerStatuses[0].RestartCount++ }

// Detached takes the pod from its ReplicaSet.
func Detached(pod *corev1.Pod) { pod.Annotations[objects.DetachedAnnotation] = "true" }

// Stock removes the annotations that stock Fission does not write.
func Stock(pod *corev1.Pod) {
	pod.Annotations = map[string]string{wellknown.MainContainerAnnotation: pod.Annotations[wellknown.MainContainerAnnotation]}
}

// CannotPull makes a pod that has never been ready, because its image does not exist.
func CannotPull(pod *corev1.Pod) {
	pod.Status.Conditions[0].Status = corev1.ConditionFalse
	pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
}

// UnreadyFor makes a pod that was ready until that long ago.
func UnreadyFor(d time.Duration) Edit {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions[0] = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(Ago(d))}
	}
}

// StartingFor makes a pod whose containers have run for that long, and that is not ready.
func StartingFor(d time.Duration) Edit {
	return func(pod *corev1.Pod) {
		UnreadyFor(d)(pod)
		for i := range pod.Status.ContainerStatuses {
			pod.Status.ContainerStatuses[i].Ready = false
			pod.Status.ContainerStatuses[i].State.Running.StartedAt = metav1.NewTime(Ago(d))
		}
	}
}

// AgentExited makes a pod that has never been ready, and whose agent waits to be started again after that error.
func AgentExited(code agentapi.Code, message string) Edit {
	return func(pod *corev1.Pod) {
		pod.CreationTimestamp = metav1.NewTime(Ago(time.Second))
		StartingFor(time.Second)(pod)
		agent := &pod.Status.ContainerStatuses[1]
		agent.RestartCount = 1
		agent.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		agent.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Message: fmt.Sprintf(`{"code": %q, "message": %q}`, code, message)}
	}
}

// WithFetcher makes a pod of an earlier release, whose sidecar is upstream's fetcher.
func WithFetcher(pod *corev1.Pod) { delete(pod.Annotations, wellknown.AgentAnnotation) }

// OfReplicaSet labels the pod as one of the ReplicaSet with that hash.
func OfReplicaSet(hash string) Edit {
	return func(pod *corev1.Pod) { pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash }
}
