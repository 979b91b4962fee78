package podstatus

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// HasAgent reports whether the pod's sidecar is our agent.
func HasAgent(pod *corev1.Pod) bool { return pod.Annotations[wellknown.AgentAnnotation] == "true" }

// AgentStatus returns the status of the pod's sidecar, which is empty if there is none.
func AgentStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == wellknown.AgentContainer {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

// AgentFailure returns the error with which the pod's agent last exited, unless it has become ready since. An agent exits
// if it cannot do what its pod was made for, and the kubelet starts it again.
func AgentFailure(pod *corev1.Pod) *agentapi.Error {
	agent := AgentStatus(pod)
	ended := cmp.Or(agent.State.Terminated, agent.LastTerminationState.Terminated)
	if ended == nil || agent.Ready || !HasAgent(pod) {
		return nil
	}
	return agentapi.ParseTermination(ended.Message)
}
