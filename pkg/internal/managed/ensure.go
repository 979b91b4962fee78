// Package managed writes and deletes the Deployments, Services and autoscalers that the roles manage for tenants.
package managed

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// wantedAnnotation holds the hash of what was last written, which shows when a field was taken away.
const wantedAnnotation = "fission.io/wanted"

// Writer is the part of a generated client that keeps an object.
type Writer[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// Deleter is the part of a generated client that deletes an object.
type Deleter interface {
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// EnsureDeployment creates the wanted Deployment if current is nil, and otherwise updates current if it has
// drifted. Replicas stay as they are if wanted has none. The selectors must be equal. It takes over wanted.
func EnsureDeployment(ctx context.Context, client Writer[*appsv1.Deployment], current, wanted *appsv1.Deployment) error {
	shape := func(d *appsv1.Deployment) any { return []any{d.Spec.Template, d.Spec.Strategy, d.Spec.Paused} }
	scaled := current != nil && wanted.Spec.Replicas != nil && *wanted.Spec.Replicas != *current.Spec.Replicas
	return keep(ctx, client, current, wanted, shape, scaled || current != nil && runsAnotherCommand(current, wanted), func(d *appsv1.Deployment) {
		if wanted.Spec.Replicas == nil {
			wanted.Spec.Replicas = d.Spec.Replicas
		}
		d.Spec = wanted.Spec
	})
}

// runsAnotherCommand finds the additions to our containers that no default or injection explains.
func runsAnotherCommand(current, wanted *appsv1.Deployment) bool {
	for _, want := range wanted.Spec.Template.Spec.Containers {
		for _, have := range current.Spec.Template.Spec.Containers {
			if have.Name == want.Name && (!slices.Equal(have.Command, want.Command) || !slices.Equal(have.Args, want.Args)) {
				return true
			}
		}
	}
	return false
}

// EnsureService is [EnsureDeployment] for a Service.
func EnsureService(ctx context.Context, client Writer[*corev1.Service], current, wanted *corev1.Service) error {
	shape := func(s *corev1.Service) any { return []any{s.Spec.Type, s.Spec.Ports, s.Spec.Selector} }
	narrowed := current != nil && !maps.Equal(current.Spec.Selector, wanted.Spec.Selector)
	return keep(ctx, client, current, wanted, shape, narrowed, func(s *corev1.Service) {
		s.Spec.Type, s.Spec.Ports, s.Spec.Selector = wanted.Spec.Type, wanted.Spec.Ports, wanted.Spec.Selector
	})
}

// EnsureAutoscaler is [EnsureDeployment] for a HorizontalPodAutoscaler.
func EnsureAutoscaler(ctx context.Context, client Writer[*autoscalingv2.HorizontalPodAutoscaler], current, wanted *autoscalingv2.HorizontalPodAutoscaler) error {
	shape := func(a *autoscalingv2.HorizontalPodAutoscaler) any { return a.Spec }
	return keep(ctx, client, current, wanted, shape, false, func(a *autoscalingv2.HorizontalPodAutoscaler) { a.Spec = wanted.Spec })
}

// Delete deletes that very object, and in the background what it owns. It succeeds if the object is gone.
func Delete(ctx context.Context, client Deleter, object metav1.Object) error {
	err := client.Delete(ctx, object.GetName(), metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(object.GetUID())),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", object.GetName(), err)
	}
	return nil
}

func keep[T tenancy.Object](ctx context.Context, client Writer[T], current, wanted T, shape func(T) any, force bool, reshape func(T)) error {
	whole := func(object T) any {
		return []any{shape(object), object.GetLabels(), object.GetAnnotations(), object.GetOwnerReferences()}
	}
	wanted.SetAnnotations(maputil.Merge(wanted.GetAnnotations(), map[string]string{wantedAnnotation: digest.Short(whole(wanted))}))

	var none T
	var err error
	switch {
	case current == none:
		if _, err = client.Create(ctx, wanted, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
			// It may have lost the label that it is watched by, and would then never come back into the cache.
			_, err = client.Update(ctx, wanted, metav1.UpdateOptions{})
		}
	case force || !contains(decoded(whole(current)), decoded(whole(wanted))):
		updated, _ := current.DeepCopyObject().(T)
		updated.SetLabels(wanted.GetLabels())
		updated.SetAnnotations(maputil.Merge(current.GetAnnotations(), wanted.GetAnnotations()))
		updated.SetOwnerReferences(wanted.GetOwnerReferences())
		reshape(updated)
		_, err = client.Update(ctx, updated, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", wanted.GetName(), err)
	}
	return nil
}

func decoded(value any) (plain any) {
	// API types always encode and decode.
	content, _ := json.Marshal(value)
	_ = json.Unmarshal(content, &plain)
	return plain
}

// contains reports whether have holds all that want sets. What the API server or an admission webhook added
// is no drift. Semantic.DeepDerivative would take a defaulted number for one.
func contains(have, want any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := have.(map[string]any)
		for name, value := range want {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := have.([]any)
		for _, wantedItem := range want {
			for len(items) > 0 && !contains(items[0], wantedItem) {
				items = items[1:]
			}
			if len(items) == 0 {
				return false
			}
			items = items[1:]
		}
		return true
	default:
		return have == want
	}
}
