package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	keepAnnotation = "helm.sh/resource-policy"
	// stopTimeout is well above the grace period of upstream's pods.
	stopTimeout = 5 * time.Minute
)

// step is one change. Steps are made from what is still to do, so a command that was cut short can be repeated.
type step struct {
	description string
	run         func(context.Context) error
}

func describe(steps []step) (descriptions []string) {
	for _, s := range steps {
		descriptions = append(descriptions, s.description)
	}
	return descriptions
}

func runSteps(ctx context.Context, steps []step, out report) error {
	for _, s := range steps {
		out.line(s.description)
		if err := s.run(ctx); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("%w; mend that, and run this command again", err)
		}
	}
	return nil
}

type fields = map[string]any

func (in *install) patch(description string, resource schema.GroupVersionResource, object metav1.ObjectMeta, patch fields) step {
	return step{description, func(ctx context.Context) error {
		content, err := json.Marshal(patch)
		if err == nil {
			_, err = in.client.Resource(resource).Namespace(object.Namespace).Patch(ctx, object.Name, types.MergePatchType, content, metav1.PatchOptions{})
		}
		return err
	}}
}

func (in *install) ownedByRelease(object metav1.ObjectMeta) bool {
	const name, namespace = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
	return object.Annotations[namespace] == in.namespace && object.Annotations[name] == in.deployment("executor").Annotations[name]
}

func (in *install) preparingSteps() (steps []step) {
	protect := func(kind, resource string, object metav1.ObjectMeta) {
		if in.ownedByRelease(object) && object.Annotations[keepAnnotation] != "keep" {
			steps = append(steps, in.patch("Keep Helm from deleting "+nameOf(kind, object), core(resource), object,
				fields{"metadata": fields{"annotations": fields{keepAnnotation: "keep"}}}))
		}
	}
	for _, claim := range in.volumeClaims {
		protect("PersistentVolumeClaim", "persistentvolumeclaims", claim.ObjectMeta)
	}
	for _, secret := range in.masterKeys {
		if secret.Namespace == in.namespace {
			protect("Secret", "secrets", secret.ObjectMeta)
		}
	}
	for _, account := range in.podAccounts {
		// The tokens of the running pods would end with their account.
		protect("ServiceAccount", "serviceaccounts", account.ObjectMeta)
		others := slices.DeleteFunc(slices.Clone(account.OwnerReferences), func(owner metav1.OwnerReference) bool { return owner.Kind == "FissionTenant" })
		if len(others) < len(account.OwnerReferences) {
			steps = append(steps, in.patch("Let "+nameOf("ServiceAccount", account.ObjectMeta)+" outlive its FissionTenant", core("serviceaccounts"),
				account.ObjectMeta, fields{"metadata": fields{"ownerReferences": others}}))
		}
	}
	for _, namespace := range in.namespaces {
		protect("Namespace", "namespaces", namespace.ObjectMeta)
		if in.needsLabel(namespace) {
			steps = append(steps, in.patch("Label "+nameOf("Namespace", namespace.ObjectMeta)+" "+tenancy.ManagedLabel+"=true", core("namespaces"),
				namespace.ObjectMeta, fields{"metadata": fields{"labels": fields{tenancy.ManagedLabel: "true"}}}))
		}
	}
	steps = append(steps, in.sharingSteps()...)
	// These come last, since the interruption begins here.
	return append(steps, in.stoppingSteps()...)
}

// stoppingSteps end the roles that must never run beside ours, with which they share no Lease.
func (in *install) stoppingSteps() (steps []step) {
	// These are the names of stock Fission's Deployments, so the list does not follow our own roles.
	roles := []string{"tenantcontroller", "buildermgr", "timer", "kubewatcher", "executor"}
	for _, role := range roles {
		if deployment := in.deployment(role); deployment != nil && *deployment.Spec.Replicas > 0 {
			steps = append(steps, in.patch(fmt.Sprintf("Scale %s from %d to 0", nameOf("Deployment", deployment.ObjectMeta), *deployment.Spec.Replicas),
				appsv1.SchemeGroupVersion.WithResource("deployments"), deployment.ObjectMeta, fields{"spec": fields{"replicas": 0}}))
		}
	}
	running := metav1.ListOptions{LabelSelector: "svc in (" + strings.Join(roles, ",") + ")", FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	return append(steps, step{"Wait for their pods to end", func(ctx context.Context) error {
		return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, stopTimeout, true, func(ctx context.Context) (bool, error) {
			pods, err := in.client.Resource(core("pods")).Namespace(in.namespace).List(ctx, running)
			return err == nil && len(pods.Items) == 0, err
		})
	}})
}

func (in *install) finishingSteps() (steps []step) {
	// Nothing would release them outside the tenants, and their namespaces could never be deleted.
	for _, fn := range in.functions {
		steps = append(steps, in.removeFinalizer("Function", "functions", fn.ObjectMeta, "fission.io/function-cleanup")...)
	}
	for _, tenant := range in.tenants {
		steps = append(steps, in.removeFinalizer("FissionTenant", "fissiontenants", tenant.ObjectMeta, "fission.io/tenant-cleanup")...)
	}
	// They name ClusterRoles that the upgrade replaces or deletes, and would outlast a tenant's label.
	for _, binding := range in.bindings {
		if binding.Labels["app.kubernetes.io/managed-by"] == "fission-tenant-controller" {
			steps = append(steps, step{"Delete " + nameOf("RoleBinding", binding.ObjectMeta), func(ctx context.Context) error {
				return in.client.Resource(rbacv1.SchemeGroupVersion.WithResource("rolebindings")).Namespace(binding.Namespace).
					Delete(ctx, binding.Name, metav1.DeleteOptions{})
			}})
		}
	}
	return steps
}

func (in *install) removeFinalizer(kind, resource string, object metav1.ObjectMeta, finalizer string) []step {
	if !slices.Contains(object.Finalizers, finalizer) {
		return nil
	}
	return []step{{"Release the finalizer of " + nameOf(kind, object), func(ctx context.Context) error {
		// The executor releases those of its tenants meanwhile.
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			current, err := in.client.Resource(fission(resource)).Namespace(object.Namespace).Get(ctx, object.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			others := slices.DeleteFunc(current.GetFinalizers(), func(name string) bool { return name == finalizer })
			return in.patch("", fission(resource), object, fields{"metadata": fields{"resourceVersion": current.GetResourceVersion(), "finalizers": others}}).run(ctx)
		})
	}}}
}
