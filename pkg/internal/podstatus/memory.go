package podstatus

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// OutOfMemory returns a sentence that names the limit, if the pod's runtime last ended by a kill for memory. Otherwise it
// returns "". The sentence holds nothing else of the tenant's, so any caller may see it.
func OutOfMemory(pod *corev1.Pod) string {
	limit := pod.Annotations[memoryLimitAnnotation]
	switch _, killed := KilledForMemory(pod); {
	case !killed:
		return ""
	case limit == "":
		return "the function was killed because its node ran out of memory; it has no memory limit"
	default:
		return "the function was killed for using more than its memory limit of " + limit
	}
}

// KilledForMemory returns when the pod's runtime last ended, if that was by a kill for memory.
func KilledForMemory(pod *corev1.Pod) (at time.Time, killed bool) {
	for _, container := range pod.Status.ContainerStatuses {
		ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		if isRuntime(pod, container.Name) && ended != nil && ended.Reason == "OOMKilled" {
			return ended.FinishedAt.Time, true
		}
	}
	return time.Time{}, false
}

// memoryLimitAnnotation holds the runtime's limit in a pod whose spec is dropped. It exists only in our caches.
const memoryLimitAnnotation = "memory limit"

// NoteMemoryLimit keeps for [OutOfMemory] what it needs of the spec. Call it before that is trimmed.
func NoteMemoryLimit(pod *corev1.Pod) {
	for _, container := range pod.Spec.Containers {
		if limit, limited := container.Resources.Limits[corev1.ResourceMemory]; limited && isRuntime(pod, container.Name) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, memoryLimitAnnotation, limit.String())
			return
		}
	}
}

// isRuntime takes all but the sidecar for the runtime if none is marked.
func isRuntime(pod *corev1.Pod, container string) bool {
	main := pod.Annotations[wellknown.MainContainerAnnotation]
	return container == main || main == "" && container != wellknown.AgentContainer
}
