package podstatus_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
)

func TestAPodThatWaitsForItsSidecarIsNotLost(t *testing.T) {
	began := time.Now()
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(began.Add(time.Second))}}
	for _, sidecarReady := range []bool{false, true} {
		_, lost := podstatus.UnreadySince(&corev1.Pod{Status: corev1.PodStatus{
			Conditions:            []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(began)}},
			InitContainerStatuses: []corev1.ContainerStatus{{State: running, Ready: sidecarReady}},
			ContainerStatuses:     []corev1.ContainerStatus{{State: running, Ready: true}},
		}})
		assert.Equal(t, sidecarReady, lost, "only a lost node leaves a pod unready with all its containers ready")
	}
}
