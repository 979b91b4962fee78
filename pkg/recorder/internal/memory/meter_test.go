package memory_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/recorder/internal/memory"
)

func TestAPodIsBilledToItsPoolAndThenToItsFunctionWhileItRuns(t *testing.T) {
	began := time.Now().Truncate(time.Second)
	at := func(seconds time.Duration) time.Time { return began.Add(seconds * time.Second) }
	var spans []string
	meter := memory.NewMeter(func(s records.MemorySpan) {
		spans = append(spans, fmt.Sprintf("%s %q %d %s-%s %t", s.Pod, s.Function, s.Bytes, s.From.Sub(began), s.Until.Sub(began), s.Last))
	})
	pod := func(uid types.UID, phase corev1.PodPhase) *corev1.Pod {
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: uid},
			Spec:       corev1.PodSpec{Resources: &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64")}}},
			Status:     corev1.PodStatus{Phase: phase, StartTime: new(metav1.NewTime(began))},
		}
	}

	meter.Update(pod("new", corev1.PodPending), "", at(0))
	meter.Update(pod("new", corev1.PodRunning), "", at(2))
	meter.Update(pod("new", corev1.PodRunning), "", at(3))
	meter.Update(pod("new", corev1.PodRunning), "f", at(5))
	meter.Flush(at(15))
	meter.Remove("new", at(20))
	meter.Update(pod("found", corev1.PodRunning), "g", at(25))
	meter.Flush(at(30))

	assert.Equal(t, []string{
		`new "" 0 0s-2s false`, `new "" 64 2s-5s false`, `new "f" 64 5s-15s false`, `new "f" 64 15s-20s true`, `found "g" 64 0s-30s false`,
	}, spans)
}
