package apply

import (
	"context"
	"fmt"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/role"
)

const (
	// memoryConditionType exists, and is false, after a pod of the function was killed for memory. Ready stays true, since
	// the next call gets another pod.
	memoryConditionType = "WithinMemoryLimit"
	// memoryConditionTTL lets a kill at night be seen in the morning.
	memoryConditionTTL = 24 * time.Hour
)

// memoryCondition returns the condition that the function should have, if any, and when that expires. The time of its last
// transition is that of the kill, so a new leader goes on from the stored one.
func memoryCondition(f *podstate.Function, now time.Time) (*metav1.Condition, time.Duration) {
	condition := meta.FindStatusCondition(f.Status.Conditions, memoryConditionType)
	if condition != nil && condition.ObservedGeneration != f.Generation {
		condition = nil
	}
	if kill := f.MemoryKill; kill != nil && (condition == nil || kill.At.After(condition.LastTransitionTime.Time)) {
		condition = new(status.Condition(memoryConditionType, false, string(reason.OutOfMemory), kill.Message+" (pod "+kill.Pod+")"))
		condition.ObservedGeneration = f.Generation
		condition.LastTransitionTime = metav1.NewTime(kill.At)
	}
	if condition == nil {
		return nil, 0
	}
	left := condition.LastTransitionTime.Add(memoryConditionTTL).Sub(now)
	if left <= 0 {
		return nil, 0
	}
	return condition, left
}

// replaceMemoryCondition reports whether it had to change anything.
func replaceMemoryCondition(conditions *[]metav1.Condition, wanted *metav1.Condition) bool {
	if equality.Semantic.DeepEqual(meta.FindStatusCondition(*conditions, memoryConditionType), wanted) {
		return false
	}
	meta.RemoveStatusCondition(conditions, memoryConditionType)
	if wanted != nil {
		*conditions = append(*conditions, *wanted)
	}
	return true
}

// recordMemoryKill writes an Event for a condition that the function does not have yet. Its name comes from the kill, so
// that a repeat adds none.
func (w *StatusWriter) recordMemoryKill(ctx context.Context, f *podstate.Function, wanted *metav1.Condition) error {
	if wanted == nil || equality.Semantic.DeepEqual(meta.FindStatusCondition(f.Status.Conditions, memoryConditionType), wanted) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, w.Timings.RequestTimeout)
	defer cancel()
	at := wanted.LastTransitionTime
	_, err := w.Events.Events(f.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%d.outofmemory", f.UID, at.Unix())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: fv1.SchemeGroupVersion.String(), Kind: "Function", Namespace: f.Namespace, Name: f.Name, UID: f.UID,
		},
		Source:         corev1.EventSource{Component: "fission-" + role.Executor},
		Type:           corev1.EventTypeWarning,
		Reason:         wanted.Reason,
		Message:        wanted.Message,
		FirstTimestamp: at,
		LastTimestamp:  at,
		Count:          1,
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("recording that %s was killed for memory: %w", f.Name, err)
	}
	return nil
}
