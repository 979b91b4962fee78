// Package podstatus reads from a Pod whether it is healthy, and which functions it may get requests for.
package podstatus

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// Endpoint is a pod that serves a function.
type Endpoint struct {
	Function types.UID `json:"function"`
	// Generation is 0 for the pods of a Deployment, which its rollout replaces.
	Generation int64     `json:"generation,omitempty"`
	Pod        types.UID `json:"pod"`
	Address    string    `json:"address"`
	// Agent says that the pod has our agent, which knows whether the runtime authenticates its callers.
	Agent bool `json:"agent,omitempty"`
}

// Endpoints returns what the pod may get requests for: one function or none, or any number in an infinite
// environment.
func Endpoints(pod *corev1.Pod) []Endpoint {
	if pod == nil || pod.Labels[fv1.SERVED_LABEL] != fv1.SERVED_VALUE || !Reachable(pod) || RuntimeRestarted(pod) {
		return nil
	}
	endpoint := func(function, generation string) Endpoint {
		number, _ := strconv.ParseInt(generation, 10, 64)
		return Endpoint{Function: types.UID(function), Generation: number, Pod: pod.UID, Address: Address(pod), Agent: HasAgent(pod)}
	}
	if function := pod.Labels[fv1.FUNCTION_UID]; function != "" {
		return []Endpoint{endpoint(function, pod.Labels[fv1.FUNCTION_GENERATION])}
	}
	var loaded []Endpoint
	for key, value := range pod.Annotations {
		if function, ok := strings.CutPrefix(key, wellknown.LoadedAnnotationPrefix); ok {
			generation, _, _ := strings.Cut(value, "/")
			loaded = append(loaded, endpoint(function, generation))
		}
	}
	return loaded
}

// Address is where the pod takes requests.
func Address(pod *corev1.Pod) string {
	port, _ := strconv.ParseUint(pod.Annotations[wellknown.PortAnnotation], 10, 16)
	return net.JoinHostPort(pod.Status.PodIP, strconv.FormatUint(cmp.Or(port, wellknown.RuntimePort), 10))
}

// Reachable reports whether the pod is ready, not on its way out, and has an address of its own.
func Reachable(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil || Ended(pod) || pod.Spec.HostNetwork || pod.Status.PodIP == "" {
		return false
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// RuntimeRestarted reports whether the pod's runtime has restarted since it was specialized. The pods of container
// functions have no code to lose.
func RuntimeRestarted(pod *corev1.Pod) bool {
	recorded, _ := strconv.Atoi(pod.Annotations[wellknown.RestartsAnnotation])
	return pod.Labels[fv1.EXECUTOR_TYPE] != string(fv1.ExecutorTypeContainer) && Restarts(pod) > recorded
}

// Restarts counts the restarts of the pod's runtime, or of all but the sidecar if none is marked.
func Restarts(pod *corev1.Pod) (restarts int) {
	for _, container := range pod.Status.ContainerStatuses {
		if isRuntime(pod, container.Name) {
			restarts += int(container.RestartCount)
		}
	}
	return restarts
}

// RuntimeStatus returns the status of the pod's runtime, which is empty if there is none yet.
func RuntimeStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, container := range pod.Status.ContainerStatuses {
		if isRuntime(pod, container.Name) {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

// TrimPod drops what neither this package nor a pod's identity needs, before the pod is cached.
func TrimPod(pod *corev1.Pod) {
	NoteMemoryLimit(pod)
	pod.Spec = corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork}
	for i, container := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i] = corev1.ContainerStatus{
			Name:                 container.Name,
			Image:                container.Image,
			Ready:                container.Ready,
			State:                container.State,
			LastTerminationState: container.LastTerminationState,
			RestartCount:         container.RestartCount,
		}
	}
}
