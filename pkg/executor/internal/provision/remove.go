package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/workload"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// removalGraceSeconds replaces the pods' own grace period: a former tenant's pods have no traffic to drain.
const removalGraceSeconds = 2

// podPatience is how long the pods have to end before the removal is reported as failed, and tried again.
const podPatience = 20 * time.Second

// OnNamespaceRemove implements tenancy.NamespaceSubscriber. Our own RoleBinding goes last, so a removal that
// is cut short is found, and can be finished, by the next executor.
func (p *Provisioner) OnNamespaceRemove(ctx context.Context, handle *tenancy.Tenant) error {
	name := handle.Name()
	namespace, err := p.kube.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (namespace.UID != handle.UID() || namespace.DeletionTimestamp != nil) {
		// Kubernetes empties a namespace that is deleted.
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}

	grants := p.kube.RbacV1().RoleBindings(name)
	bindings, err := grants.List(ctx, metav1.ListOptions{LabelSelector: provisionedSelector})
	if err != nil {
		return fmt.Errorf("listing RoleBindings: %w", err)
	}
	revoke := func(grantees ...grantee) error {
		var errs []error
		for _, g := range grantees {
			if binding := find(bindings, g); binding != nil {
				errs = append(errs, workload.Delete(ctx, grants, binding))
			}
		}
		return errors.Join(errs...)
	}
	others := []grantee{router, timer, kubewatcher, fetcher, builder, console}
	if find(bindings, executor) == nil {
		// Without it we may touch nothing else, and may not grant it again outside a tenant.
		if find(bindings, fetcher) != nil {
			handle.Logger().Error(nil, "cannot delete the tenant's pods and keys without its RoleBinding; label it and unlabel it again", "roleBinding", executor.binding())
		}
		return revoke(append(others, buildermgr)...)
	}

	core := p.kube.CoreV1()
	for _, step := range []func() error{
		// First, or a buildermgr that lags behind would bring its builders back.
		func() error { return revoke(buildermgr) },
		func() error { return p.deleteWorkloads(ctx, name, workload.FunctionSelector) },
		func() error { return p.deleteWorkloads(ctx, name, workload.BuilderSelector) },
		func() error { return revoke(others...) },
		func() error { return deleteEach(ctx, core.ServiceAccounts(name), provisionedSelector) },
		func() error { return deleteEach(ctx, core.Secrets(name), provisionedSelector) },
		func() error { return p.awaitNoPods(ctx, name) },
		func() error {
			return reconcile.Together(
				func() error { return deleteEach(ctx, p.kube.NetworkingV1().NetworkPolicies(name), provisionedSelector) },
				func() error { return deleteEach(ctx, core.ResourceQuotas(name), provisionedSelector) },
				func() error { return deleteEach(ctx, core.LimitRanges(name), provisionedSelector) },
			)
		},
		func() error { return revoke(executor) },
	} {
		if err := tenancy.AwaitAccess(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func find(bindings *rbacv1.RoleBindingList, g grantee) *rbacv1.RoleBinding {
	if i := slices.IndexFunc(bindings.Items, func(b rbacv1.RoleBinding) bool { return b.Name == g.binding() }); i >= 0 {
		return &bindings.Items[i]
	}
	return nil
}

// deleteWorkloads deletes owners before what they own, so that nothing is made again.
func (p *Provisioner) deleteWorkloads(ctx context.Context, namespace, selector string) error {
	for _, kind := range []interface {
		DeleteCollection(context.Context, metav1.DeleteOptions, metav1.ListOptions) error
	}{
		p.kube.AutoscalingV2().HorizontalPodAutoscalers(namespace),
		p.kube.AppsV1().Deployments(namespace),
		p.kube.AppsV1().ReplicaSets(namespace),
		p.kube.CoreV1().Pods(namespace),
	} {
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(removalGraceSeconds))}
		if err := kind.DeleteCollection(ctx, options, metav1.ListOptions{LabelSelector: selector}); err != nil {
			return fmt.Errorf("deleting workloads: %w", err)
		}
	}
	return deleteEach(ctx, p.kube.CoreV1().Services(namespace), selector)
}

// awaitNoPods keeps a pod confined for as long as its code runs.
func (p *Provisioner) awaitNoPods(ctx context.Context, namespace string) error {
	for _, selector := range []string{workload.FunctionSelector, workload.BuilderSelector} {
		err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, podPatience, true, func(ctx context.Context) (bool, error) {
			pods, err := p.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1})
			return err == nil && len(pods.Items) == 0 && pods.Continue == "", err
		})
		if err != nil {
			return fmt.Errorf("waiting for the pods to end: %w", err)
		}
	}
	return nil
}

func deleteEach[List runtime.Object](ctx context.Context, kind interface {
	workload.Deleter
	List(context.Context, metav1.ListOptions) (List, error)
}, selector string,
) error {
	list, err := kind.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		object, err := meta.Accessor(item)
		if err != nil {
			return err
		}
		return workload.Delete(ctx, kind, object)
	})
}
