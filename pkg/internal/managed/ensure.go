// Package managed writes and deletes the Deployments, Services and autoscalers that the roles manage for tenants.
//
// Each Ensure function takes the object as the caller's cache has it, or nil, and the wanted one, which it changes. It
// makes no request unless the two differ (see drift.go). A write fails if the cached object is out of date, so it
// neither undoes a later change nor brings a deleted object back. It removes what others have added to the labels,
// the owners and our part of the spec, and leaves their annotations.
package managed

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/ssa"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const fieldManager = "fission"

// DeploymentWriter is the part of a generated client that [EnsureDeployment] needs.
type DeploymentWriter interface {
	Create(context.Context, *appsv1.Deployment, metav1.CreateOptions) (*appsv1.Deployment, error)
	Update(context.Context, *appsv1.Deployment, metav1.UpdateOptions) (*appsv1.Deployment, error)
}

// EnsureDeployment creates or repairs a Deployment. If wanted has no replicas, they are left to the autoscaler. The
// selectors of current and wanted must be equal.
//
// A Deployment is the one kind that we write by create and update, because server-side apply cannot write every valid
// pod template. Ours are merged from several sources. Say that an Environment names one pull secret both in
// imagepullsecret and in its pod spec, or that the operator and the tenant each give a host alias for one address.
// Kubernetes accepts the repeat, as it does a variable that the operator's sidecar sets twice. But to server-side apply
// these lists are maps, and it answers a repeated key with the status 500, which looks like a passing fault. Dropping
// the repeats would replace such pods at an upgrade, and can change what a variable expands to.
// TestServerSideApplyCannotWriteEveryValidDeployment shows when this exception can go.
func EnsureDeployment(ctx context.Context, client DeploymentWriter, current, wanted *appsv1.Deployment) error {
	compared := func(d *appsv1.Deployment) any { return []any{d.Spec.Template, d.Spec.Strategy, d.Spec.Paused} }
	addDigest(wanted, compared)
	var err error
	switch {
	case current == nil:
		_, err = client.Create(ctx, wanted, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			// It may have lost the label that it is watched by, and would then never come back into the cache.
			_, err = client.Update(ctx, wanted, metav1.UpdateOptions{})
		}
	case hasDrifted(current, wanted, compared), needsScaling(current, wanted), runsAnotherCommand(current, wanted):
		updated := current.DeepCopy()
		updated.Labels = wanted.Labels
		updated.Annotations = maputil.Merge(current.Annotations, wanted.Annotations)
		updated.OwnerReferences = wanted.OwnerReferences
		updated.Spec = wanted.Spec
		if wanted.Spec.Replicas == nil {
			updated.Spec.Replicas = new(*current.Spec.Replicas)
		}
		_, err = client.Update(ctx, updated, metav1.UpdateOptions{})
	}
	return wrapError(wanted, err)
}

func needsScaling(current, wanted *appsv1.Deployment) bool {
	return wanted.Spec.Replicas != nil && *wanted.Spec.Replicas != *current.Spec.Replicas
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

// EnsureService creates or repairs a Service. A label that was added to its selector is drift too, since the Service
// would then match none of our pods.
func EnsureService(ctx context.Context, client ssa.Client[*corev1.Service], current, wanted *corev1.Service) error {
	compared := func(s *corev1.Service) any { return []any{s.Spec.Type, s.Spec.Ports, s.Spec.Selector} }
	addDigest(wanted, compared)
	if current != nil && !hasDrifted(current, wanted, compared) && maps.Equal(current.Spec.Selector, wanted.Spec.Selector) {
		return nil
	}
	return apply(ctx, client, current, wanted, "spec.type", "spec.ports", "spec.selector")
}

// EnsureAutoscaler creates or repairs a HorizontalPodAutoscaler.
func EnsureAutoscaler(ctx context.Context, client ssa.Client[*autoscalingv2.HorizontalPodAutoscaler], current, wanted *autoscalingv2.HorizontalPodAutoscaler) error {
	compared := func(a *autoscalingv2.HorizontalPodAutoscaler) any { return a.Spec }
	addDigest(wanted, compared)
	if current != nil && !hasDrifted(current, wanted, compared) {
		return nil
	}
	return apply(ctx, client, current, wanted, "spec")
}

func apply[T tenancy.Object](ctx context.Context, client ssa.Client[T], current, wanted T, exclusive ...string) error {
	_, err := ssa.Apply(ctx, client, fieldManager, current, wanted, append(exclusive, "metadata.labels", "metadata.ownerReferences")...)
	return wrapError(wanted, err)
}

func wrapError(object metav1.Object, err error) error {
	if err != nil {
		return fmt.Errorf("writing %s: %w", object.GetName(), err)
	}
	return nil
}
