package podstatus

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Ended reports whether the pod will never run again, as after an eviction. A ReplicaSet makes another in its place,
// but does not delete it.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// UnreadySince returns when a pod that has been ready ceased to be so with all its containers running: its node is
// lost, or its readiness probe fails. Kubernetes replaces the first after five minutes, and the second never.
//
// It is false for a pod that is still starting or keeps crashing, since another would do no better.
func UnreadySince(pod *corev1.Pod) (since time.Time, lost bool) {
	var ready corev1.PodCondition
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			ready = condition
		}
	}
	if ready.Status == "" || ready.Status == corev1.ConditionTrue || ready.Reason == "ReadinessGatesNotReady" {
		return time.Time{}, false
	}
	// A pod that has never been ready has been unready since before its containers started. On a lost node nobody
	// updates the containers' statuses, so they still say ready.
	since = ready.LastTransitionTime.Time
	allStartedBefore, allReady := true, true
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Running == nil {
			return time.Time{}, false
		}
		allStartedBefore = allStartedBefore && container.State.Running.StartedAt.Time.Before(since)
		allReady = allReady && container.Ready
	}
	// A sidecar among the init containers keeps a starting pod unready too.
	for _, container := range pod.Status.InitContainerStatuses {
		allReady = allReady && (container.Ready || container.State.Terminated != nil)
	}
	return since, len(pod.Status.ContainerStatuses) > 0 && (allStartedBefore || allReady)
}
