package problem

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// OfDeployment says why the Deployment cannot create pods, if its status tells.
func OfDeployment(deployment *appsv1.Deployment) *Problem {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return notAdmitted(condition.Message)
		}
	}
	return nil
}

// OfPod says why the pod is not getting ready. It is nil while the pod may just be slow, and leaves out what the pod's
// agent reports, which concerns one version of one function.
func OfPod(pod *corev1.Pod) *Problem {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			// A cluster autoscaler may yet bring a node.
			return Pending(reason.Unschedulable, condition.Message, "no node has room for the function's pod")
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if container.Name == wellknown.AgentContainer && podstatus.AgentFailure(pod) != nil {
			continue
		}
		if found := ofContainer(container); found != nil {
			return found
		}
	}
	return nil
}

// ofContainer leaves out of its messages what changes at each of the kubelet's retries, or each would be a write of status.
func ofContainer(container corev1.ContainerStatus) *Problem {
	ended := container.State.Terminated
	if container.State.Running != nil || ended != nil && ended.ExitCode == 0 && container.Ready {
		return nil
	}
	failed := func(why reason.Reason, what string) *Problem {
		message := fmt.Sprintf("container %s %s", container.Name, what)
		return &Problem{Reason: why, Message: message, Hint: "the function's pod cannot start", Wait: WaitForPod}
	}
	waiting := cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{})
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		return failed(reason.ImagePullFailed, fmt.Sprintf("cannot pull its image %q", container.Image))
	case "CreateContainerConfigError", "CreateContainerError":
		if kubeletWasSlow(waiting.Message) {
			return nil
		}
		return failed(reason.ContainerFailed, "cannot be created: "+waiting.Message)
	}
	if last := cmp.Or(ended, container.LastTerminationState.Terminated); last != nil && container.RestartCount > 0 {
		return failed(reason.ContainerFailed, strings.TrimSpace(fmt.Sprintf("keeps exiting with code %d (%s) %s", last.ExitCode, last.Reason, last.Message)))
	}
	return nil
}

// kubeletWasSlow tells a busy node from a fault of the pod's. The kubelet waits only a second for a Secret or a ConfigMap,
// and then tries again by itself.
func kubeletWasSlow(message string) bool {
	return strings.Contains(message, "timed out waiting for the condition") || strings.Contains(message, "context deadline exceeded")
}
