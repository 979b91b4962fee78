// Package provision gives each tenant the accounts, grants and keys that Fission needs there, repairs them,
// and takes them away again with all workloads.
package provision

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacinformers "k8s.io/client-go/informers/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Provisioner is the subscriber "provisioning", for one term of leadership.
type Provisioner struct {
	kube             kubernetes.Interface
	master           keys.Pair
	installNamespace string
	changed          func(namespace string)
	bindings         cache.SharedIndexInformer
	tenants          tenancy.Registry[*tenant]
}

type tenant struct {
	*Provisioner
	handle *tenancy.Tenant
	// Only the subscriber's calls, which never overlap, use these.
	accounts    *tenancy.Cache[*corev1.ServiceAccount]
	secrets     *tenancy.Cache[*corev1.Secret]
	keysWritten bool

	hasPods     atomic.Bool
	credentials atomic.Pointer[string]
}

// New returns a provisioner that calls changed whenever a tenant's [Provisioner.Credentials] do.
func New(kube kubernetes.Interface, master keys.Pair, installNamespace string, changed func(namespace string)) *Provisioner {
	ours := func(options *metav1.ListOptions) { options.LabelSelector = provisionedSelector }
	return &Provisioner{
		kube:             kube,
		master:           master,
		installNamespace: installNamespace,
		changed:          changed,
		bindings:         rbacinformers.NewFilteredRoleBindingInformer(kube, metav1.NamespaceAll, 0, nil, ours),
	}
}

// Watch follows our RoleBindings in all namespaces until ctx ends. No tenant is added without it. It also
// finds the namespaces whose label went while no executor was running.
func (p *Provisioner) Watch(ctx context.Context, manager *tenancy.Manager) {
	check := func(item any) {
		name, err := cache.DeletionHandlingObjectToName(item)
		if t, ok := p.tenants.Get(name.Namespace); ok && err == nil {
			t.handle.RequestResync()
		}
	}
	// Neither can fail before the informer has run.
	_ = p.bindings.SetTransform(func(item any) (any, error) {
		if binding, ok := item.(*rbacv1.RoleBinding); ok {
			binding.ManagedFields = nil
		}
		return item, nil
	})
	_, _ = p.bindings.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) {
			if binding, ok := item.(*rbacv1.RoleBinding); ok {
				manager.Sweep(binding.Namespace)
			}
		},
		UpdateFunc: func(_, item any) { check(item) },
		DeleteFunc: check,
	})
	p.bindings.RunWithContext(ctx)
}

// Credentials returns the fingerprint of the fetchers' account and keys, which is empty until they exist.
// The first call also starts watching the keys, which matter only to pods.
func (p *Provisioner) Credentials(namespace string) string {
	t, ok := p.tenants.Get(namespace)
	if !ok {
		return ""
	}
	if !t.hasPods.Swap(true) {
		t.handle.RequestResync()
	}
	if credentials := t.credentials.Load(); credentials != nil {
		return *credentials
	}
	return ""
}

// Name implements tenancy.NamespaceSubscriber.
func (*Provisioner) Name() string { return "provisioning" }

// OnNamespaceAdd implements tenancy.NamespaceSubscriber.
func (p *Provisioner) OnNamespaceAdd(ctx context.Context, handle *tenancy.Tenant) error {
	if !cache.WaitFor(ctx, "", p.bindings.HasSyncedChecker()) {
		return fmt.Errorf("listing RoleBindings: %w", ctx.Err())
	}
	t := &tenant{Provisioner: p, handle: handle}
	p.tenants.Put(handle, t)
	return t.provision(ctx)
}

// OnNamespaceResync implements tenancy.NamespaceSubscriber. It makes no request unless something has drifted.
func (p *Provisioner) OnNamespaceResync(ctx context.Context, handle *tenancy.Tenant) error {
	t, ok := p.tenants.Get(handle.Name())
	if !ok {
		return handle.Context().Err()
	}
	return t.provision(ctx)
}
