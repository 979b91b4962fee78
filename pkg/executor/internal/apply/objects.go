package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
)

func (a *Applier) ensurePool(ctx context.Context, step action.EnsurePool) error {
	err := managed.EnsureDeployment(ctx, a.Kube.AppsV1().Deployments(a.Namespace), step.Deployment.Current, step.Deployment.Wanted)
	return recordValidation(a.Store.Environments.SetValidation, step.Environment, step.Epoch, err)
}

func (a *Applier) dryRunPool(ctx context.Context, step action.DryRunPool) error {
	_, err := a.Kube.AppsV1().Deployments(a.Namespace).Create(ctx, step.Deployment, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil, apierrors.IsAlreadyExists(err):
		err = nil
		a.Store.Environments.SetDryRunGeneration(step.Environment, step.Generation)
	case problem.Rejected(err) == nil:
		return fmt.Errorf("%w: %w", ErrNotValidated, err)
	default:
		err = fmt.Errorf("writing %s: %w", step.Deployment.Name, err)
	}
	return recordValidation(a.Store.Environments.SetValidation, step.Environment, step.Epoch, err)
}

func (a *Applier) ensureDeployment(ctx context.Context, step action.EnsureDeployment) error {
	err := managed.EnsureDeployment(ctx, a.Kube.AppsV1().Deployments(a.Namespace), step.Deployment.Current, step.Deployment.Wanted)
	if err == nil {
		if step.ColdStart {
			a.Metrics.StartBegan(step.Function)
			a.Metrics.StartSucceeded()
		}
		err = errors.Join(
			managed.EnsureService(ctx, a.Kube.CoreV1().Services(a.Namespace), step.Service.Current, step.Service.Wanted),
			managed.EnsureAutoscaler(ctx, a.Kube.AutoscalingV2().HorizontalPodAutoscalers(a.Namespace), step.Autoscaler.Current, step.Autoscaler.Wanted),
		)
	}
	return recordValidation(a.Store.Functions.SetValidation, step.Function, step.Epoch, err)
}

// recordValidation records what a write's outcome says about the owner's spec, and returns the error if a retry could
// help. None helps an invalid spec, which shows in the conditions. A quota, however, may have room later.
func recordValidation(record func(types.UID, podstate.Validation), owner types.UID, epoch int, err error) error {
	rejected := problem.Rejected(err)
	if err != nil && rejected == nil {
		return err
	}
	record(owner, podstate.Validation{Epoch: epoch, Problem: rejected})
	if rejected != nil && rejected.Wait == problem.NoWait {
		return nil
	}
	return err
}

func (a *Applier) deleteObject(ctx context.Context, step action.DeleteObject) error {
	switch step.Object.(type) {
	case *appsv1.Deployment:
		return managed.Delete(ctx, a.Kube.AppsV1().Deployments(a.Namespace), step.Object)
	case *corev1.Service:
		return managed.Delete(ctx, a.Kube.CoreV1().Services(a.Namespace), step.Object)
	case *autoscalingv2.HorizontalPodAutoscaler:
		return managed.Delete(ctx, a.Kube.AutoscalingV2().HorizontalPodAutoscalers(a.Namespace), step.Object)
	default:
		return fmt.Errorf("deleting %s: the executor has no client for a %T", step.Object.GetName(), step.Object)
	}
}

func (a *Applier) setFinalizers(ctx context.Context, step action.SetFinalizers) error {
	fn := step.Function
	patch, err := json.Marshal(fields{"metadata": fields{"resourceVersion": fn.ResourceVersion, "finalizers": step.Finalizers}})
	if err == nil {
		_, err = a.Fission.CoreV1().Functions(a.Namespace).Patch(ctx, fn.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("releasing the finalizer of %s: %w", fn.Name, err)
	}
	return nil
}
