package podstatus_test

import (
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func TestEndpoints(t *testing.T) {
	serving := func(address string) []podstatus.Endpoint {
		return []podstatus.Endpoint{{Function: "f", Generation: 3, Pod: "p", Address: address}}
	}
	usual := serving("10.0.0.1:8888")
	for name, c := range map[string]struct {
		change func(*corev1.Pod)
		want   []podstatus.Endpoint
	}{
		"specialized":       {func(*corev1.Pod) {}, usual},
		"IPv6":              {func(p *corev1.Pod) { p.Status.PodIP = "fd00::1" }, serving("[fd00::1]:8888")},
		"another port":      {func(p *corev1.Pod) { p.Annotations[wellknown.PortAnnotation] = "80" }, serving("10.0.0.1:80")},
		"a host as port":    {func(p *corev1.Pod) { p.Annotations[wellknown.PortAnnotation] = "80@elsewhere" }, usual},
		"not served":        {func(p *corev1.Pod) { delete(p.Labels, fv1.SERVED_LABEL) }, nil},
		"not ready":         {func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }, nil},
		"no address":        {func(p *corev1.Pod) { p.Status.PodIP = "" }, nil},
		"terminating":       {func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }, nil},
		"host network":      {func(p *corev1.Pod) { p.Spec.HostNetwork = true }, nil},
		"runtime restarted": {func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount++ }, nil},
		"fetcher restarted": {func(p *corev1.Pod) { p.Status.ContainerStatuses[1].RestartCount++ }, usual},
		"container function restarted": {func(p *corev1.Pod) {
			p.Labels[fv1.EXECUTOR_TYPE] = string(fv1.ExecutorTypeContainer)
			p.Status.ContainerStatuses[0].RestartCount++
		}, usual},
		"infinite environment": {func(p *corev1.Pod) {
			delete(p.Labels, fv1.FUNCTION_UID)
			p.Annotations[wellknown.LoadedAnnotationPrefix+"f"] = "3/revision"
			p.Annotations[wellknown.LoadedAnnotationPrefix+"g"] = "1/revision"
		}, append(serving("10.0.0.1:8888"), podstatus.Endpoint{Function: "g", Generation: 1, Pod: "p", Address: "10.0.0.1:8888"})},
	} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				UID:         "p",
				Labels:      map[string]string{fv1.SERVED_LABEL: fv1.SERVED_VALUE, fv1.FUNCTION_UID: "f", fv1.FUNCTION_GENERATION: "3"},
				Annotations: map[string]string{wellknown.RestartsAnnotation: "1"},
			},
			Status: corev1.PodStatus{
				PodIP:             "10.0.0.1",
				Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
				ContainerStatuses: []corev1.ContainerStatus{{Name: "main", RestartCount: 1}, {Name: wellknown.AgentContainer}},
			},
		}
		c.change(pod)
		podstatus.TrimPod(pod)
		assert.ElementsMatch(t, c.want, podstatus.Endpoints(pod), name)
	}
	assert.Empty(t, podstatus.Endpoints(nil))
}
