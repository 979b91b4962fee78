package provision

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// podsEndTimeout is how long the pods have to end before the removal is reported as failed, and tried again.
	podsEndTimeout = 20 * time.Second

	// cleanup is no account. It is a grant to the executor that allows only a removal, for a former tenant in which
	// the executor's own has been deleted.
	cleanup grantee = "cleanup"
)

var (
	workloadSelectors = []string{wellknown.FunctionSelector, wellknown.BuilderSelector}
	podsEndBackoff    = backoff.Exponential{Initial: 250 * time.Millisecond, Max: 2 * time.Second}
)

type lister[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
}

// OnNamespaceRemove implements tenancy.NamespaceSubscriber. Our own RoleBinding goes last, so a removal that
// is cut short is found, and can be finished, by the next executor. It makes fewer requests than provisioning
// does, so that tenants can leave as fast as they came.
func (p *Provisioner) OnNamespaceRemove(ctx context.Context, handle *tenancy.Tenant) error {
	name := handle.Name()
	namespace, err := p.cfg.Kube.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (namespace.UID != handle.UID() || namespace.DeletionTimestamp != nil) {
		// Kubernetes empties a namespace that is deleted, and the package terminator ends its pods.
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}

	grants := p.cfg.Kube.RbacV1().RoleBindings(name)
	revoke := func(fields string) func() error {
		return func() error {
			return grants.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: provisionedSelector, FieldSelector: fields})
		}
	}
	deleteOurs := func(kind managed.Collection) func() error {
		return func() error {
			return kind.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: provisionedSelector})
		}
	}
	own, err := p.grantForRemoval(ctx, handle, namespace)
	if err != nil {
		return err
	}
	if own == "" {
		return revoke("")()
	}

	core := p.cfg.Kube.CoreV1()
	var hadPods bool
	for _, step := range []func() error{
		// Whoever has nothing left to do loses its rights first, or a buildermgr that lags behind would bring its builders back.
		revoke(allBut(append(triggerWriters(), own)...)),
		// A kubelet goes by the grace period of a pod's first deletion, so ours must come before the garbage collector's.
		func() error { return deleteWorkloads(ctx, core.Pods(name), &hadPods) },
		// Then owners go before what they own, so that nothing is made again.
		func() error {
			return deleteWorkloads(ctx, p.cfg.Kube.AutoscalingV2().HorizontalPodAutoscalers(name), nil)
		},
		func() error { return deleteWorkloads(ctx, p.cfg.Kube.AppsV1().Deployments(name), nil) },
		func() error { return deleteWorkloads(ctx, p.cfg.Kube.AppsV1().ReplicaSets(name), nil) },
		func() error { return deleteWorkloads(ctx, core.Pods(name), &hadPods) },
		func() error { return p.deleteServices(ctx, name) },
		deleteOurs(core.ServiceAccounts(name)),
		deleteOurs(core.Secrets(name)),
		func() error { return status.MarkSuspended(ctx, handle, p.cfg.Fission.CoreV1().Functions(name)) },
		func() error { return status.MarkSuspended(ctx, handle, p.cfg.Fission.CoreV1().Environments(name)) },
		func() error { return p.awaitTriggerWriters(ctx, namespace) },
		func() error {
			if !hadPods {
				return nil
			}
			// A pod on a dead node never ends, and the other roles must not keep their rights for that long.
			if err := revoke(allBut(own))(); err != nil {
				return err
			}
			return p.awaitNoPods(ctx, name)
		},
		deleteOurs(p.cfg.Kube.NetworkingV1().NetworkPolicies(name)),
		deleteOurs(core.ResourceQuotas(name)),
		deleteOurs(core.LimitRanges(name)),
		revoke(""),
	} {
		if err := handle.AwaitAccess(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// grantForRemoval returns the grant under which the executor can empty the namespace. It is empty if nothing but
// RoleBindings can be left there.
func (p *Provisioner) grantForRemoval(ctx context.Context, handle *tenancy.Tenant, namespace *corev1.Namespace) (grantee, error) {
	grants := p.cfg.Kube.RbacV1().RoleBindings(namespace.Name)
	bindings, err := grants.List(ctx, metav1.ListOptions{LabelSelector: provisionedSelector})
	if err != nil {
		return "", fmt.Errorf("listing RoleBindings: %w", err)
	}
	for _, g := range []grantee{executor, cleanup} {
		if slices.ContainsFunc(bindings.Items, func(b rbacv1.RoleBinding) bool { return b.Name == g.binding() }) {
			return g, nil
		}
	}
	// The admission policy goes by this condition too, which the executor can add only to a tenant.
	if phase, _ := tenancy.Published(namespace, string(executor)); phase == "" {
		return "", nil
	}
	wanted := roleBinding(namespace.Name, p.cfg.Tenancy.InstallNamespace, cleanup)
	wanted.Subjects[0].Name = executor.account()
	return cleanup, wrapError("RoleBinding", wanted.Name, apply(ctx, handle, grants, nil, wanted))
}

// deleteWorkloads deletes the functions' and the builders' objects of one kind. It first asks whether the namespace has
// any of that kind, which in an idle tenant is the only request, and if so sets found, unless that is nil.
func deleteWorkloads[List runtime.Object](ctx context.Context, kind interface {
	managed.Collection
	lister[List]
}, found *bool,
) error {
	some, err := exists(ctx, kind, "")
	if some && found != nil {
		*found = true
	}
	if err == nil && some {
		err = managed.DeleteAllNow(ctx, kind)
	}
	if err != nil {
		return fmt.Errorf("deleting workloads: %w", err)
	}
	return nil
}

// deleteServices deletes them one by one, since their client cannot delete a collection.
func (p *Provisioner) deleteServices(ctx context.Context, namespace string) error {
	client := p.cfg.Kube.CoreV1().Services(namespace)
	services, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing Services: %w", err)
	}
	for _, selector := range workloadSelectors {
		// Both selectors are constants.
		ours, _ := labels.Parse(selector)
		for _, service := range services.Items {
			if !ours.Matches(labels.Set(service.Labels)) {
				continue
			}
			if err := managed.Delete(ctx, client, &service); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitNoPods waits until the pods have ended, so that they stay confined for as long as their code runs.
func (p *Provisioner) awaitNoPods(ctx context.Context, namespace string) error {
	pods := p.cfg.Kube.CoreV1().Pods(namespace)
	remaining := workloadSelectors
	ended, err := poll(ctx, podsEndBackoff, podsEndTimeout, func() (bool, error) {
		for ; len(remaining) > 0; remaining = remaining[1:] {
			if found, err := exists(ctx, pods, remaining[0]); found || err != nil {
				tenancy.EndTurn(ctx)
				return false, err
			}
		}
		return true, nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("waiting for the pods to end: %w", err)
	case !ended:
		return fmt.Errorf("waiting for the pods to end: some are left after %s", podsEndTimeout)
	default:
		return nil
	}
}

// poll reports whether done held within the timeout. Only the delays between its calls count against that, and
// not the time that their requests wait in the client's rate limiter.
func poll(ctx context.Context, delays backoff.Exponential, timeout time.Duration, done func() (bool, error)) (bool, error) {
	var waited time.Duration
	for attempt := range delays.Attempts(ctx) {
		if held, err := done(); held || err != nil || waited >= timeout {
			return held, err
		}
		waited += delays.Delay(attempt)
	}
	return false, ctx.Err()
}

func exists[List runtime.Object](ctx context.Context, kind lister[List], selector string) (bool, error) {
	list, err := kind.List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1})
	if err != nil {
		return false, err
	}
	// A page may be empty although more follow.
	page, err := meta.ListAccessor(list)
	return err == nil && (meta.LenList(list) > 0 || page.GetContinue() != ""), err
}
