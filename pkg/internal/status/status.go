// Package status writes the status of Fission's objects, which several components share.
package status

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const maxMessageBytes = 2048

// Patcher is the part of a generated client that writes status.
type Patcher[T any] interface {
	Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
}

// Condition builds a condition whose message fits, whatever it quotes.
func Condition(conditionType string, holds bool, reason, message string) metav1.Condition {
	value := metav1.ConditionFalse
	if holds {
		value = metav1.ConditionTrue
	}
	message = strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "")
	return metav1.Condition{Type: conditionType, Status: value, Reason: reason, Message: message}
}

// Merge returns a copy of current with the wanted conditions set for the object's generation. Conditions of
// other types stay.
func Merge(object metav1.Object, current []metav1.Condition, wanted ...metav1.Condition) (merged []metav1.Condition, changed bool) {
	merged = slices.Clone(current)
	for _, condition := range wanted {
		condition.ObservedGeneration = object.GetGeneration()
		changed = meta.SetStatusCondition(&merged, condition) || changed
	}
	return merged, changed
}

// Patch sets the given fields of the status, by their JSON names. It fails with a conflict if the object has
// changed since it was read, and succeeds if it is gone.
func Patch[T any](ctx context.Context, client Patcher[T], object metav1.Object, fields map[string]any) error {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": object.GetResourceVersion()},
		"status":   fields,
	})
	if err == nil {
		_, err = client.Patch(ctx, object.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("writing the status of %s: %w", object.GetName(), err)
	}
	return nil
}
