package podspec

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// MaxGraceSeconds bounds how long a pod outlives its deletion, and so its namespace's policies.
	MaxGraceSeconds = 3600

	// noticeSeconds covers the calls that routers send before they have seen a pod's deletion.
	noticeSeconds = 2
	// exitSeconds is what a runtime gets between SIGTERM and SIGKILL, at the least.
	exitSeconds = 2
)

// ExtendGraceForCalls lets a pod that Kubernetes deletes without asking us, as in a rollout or a scale-down, finish calls of
// that length. It raises a grace period that is too short for them, up to the longest that a tenant may have.
func ExtendGraceForCalls(spec *corev1.PodSpec, limit time.Duration) {
	drain := min(int64(limit/time.Second)+noticeSeconds, MaxGraceSeconds)
	grace := max(*spec.TerminationGracePeriodSeconds, min(drain+exitSeconds, MaxGraceSeconds))
	spec.TerminationGracePeriodSeconds = &grace
	Drain(spec, drain)
}

// Drain lets the first container finish its requests before it is told to stop, unless it has a hook of its own.
// The hook is a sleep, because an image need not have a shell, and many exit at once on SIGTERM.
func Drain(spec *corev1.PodSpec, seconds int64) {
	main := &spec.Containers[0]
	seconds = min(seconds, *spec.TerminationGracePeriodSeconds)
	if seconds <= 0 {
		return
	}
	main.Lifecycle = cmp.Or(main.Lifecycle, &corev1.Lifecycle{})
	main.Lifecycle.PreStop = cmp.Or(main.Lifecycle.PreStop, &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: seconds}})
}

// DrainSeconds is how long the pod goes on serving after it is deleted. A hook other than a sleep is trusted to use
// the whole grace period.
func DrainSeconds(pod *corev1.Pod) int64 {
	main := pod.Annotations[wellknown.MainContainerAnnotation]
	for _, container := range pod.Spec.Containers {
		if container.Name != main && (main != "" || container.Name == wellknown.AgentContainer) {
			continue
		}
		if container.Lifecycle == nil || container.Lifecycle.PreStop == nil || pod.Spec.TerminationGracePeriodSeconds == nil {
			return 0
		}
		if sleep := container.Lifecycle.PreStop.Sleep; sleep != nil {
			return min(sleep.Seconds, *pod.Spec.TerminationGracePeriodSeconds)
		}
		return *pod.Spec.TerminationGracePeriodSeconds
	}
	return 0
}
