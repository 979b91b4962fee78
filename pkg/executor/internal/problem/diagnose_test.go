package problem_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
)

func TestABusyNodeIsNoFaultOfThePods(t *testing.T) {
	for message, isFault := range map[string]bool{
		"failed to sync secret cache: timed out waiting for the condition":    false,
		"failed to sync configmap cache: timed out waiting for the condition": false,
		"context deadline exceeded":                                           false,
		`secret "missing" not found`:                                          true,
	} {
		waiting := &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: message}
		pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: waiting}}}}}
		assert.Equal(t, isFault, problem.OfPod(pod) != nil, message)
	}
}
