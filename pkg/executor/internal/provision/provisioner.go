// Package provision gives each tenant the accounts, grants and keys that Fission needs there and what its
// profile asks for, repairs them, and takes them away again with all workloads.
package provision

import (
	"context"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacinformers "k8s.io/client-go/informers/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Provisioner is the subscriber "provisioning", for one term of leadership.
type Provisioner struct {
	confinement
	isolation        isolation
	profiles         *profile.Store
	kube             kubernetes.Interface
	master           *keys.Ring
	installNamespace string
	changed          func(namespace string)
	bindings         cache.SharedIndexInformer
	bindingsError    *listError
	tenants          tenancy.Registry[*tenant]
	routerTurns      pace.Semaphore
	turns            pace.Semaphore
}

type tenant struct {
	*Provisioner
	handle *tenancy.Tenant
	// Only the subscriber's calls, which never overlap, use these. keysDigest is that of the keys that masterKey gives.
	masterKey   keys.Pair
	keysDigest  string
	accounts    *tenancy.Cache[*corev1.ServiceAccount]
	secrets     *tenancy.Cache[*corev1.Secret]
	stopSecrets func()
	keysWritten bool
	confined    bool
	// profile is the last known one, if any.
	profile *profile.Profile

	needsKeys   atomic.Bool
	credentials atomic.Pointer[string]
}

// Config is what all terms have in common.
type Config struct {
	Kube     kubernetes.Interface
	Master   *keys.Ring
	Profiles *profile.Store
	Tenancy  tenancy.Config
	Network  Network
}

// New returns a provisioner that calls changed whenever a tenant's [Provisioner.Credentials] do.
func New(cfg Config, changed func(namespace string)) *Provisioner {
	bindingsError := &listError{}
	return &Provisioner{
		bindingsError:    bindingsError,
		confinement:      newConfinement(cfg.Kube),
		isolation:        newIsolation(cfg.Network, cfg.Tenancy),
		profiles:         cfg.Profiles,
		kube:             cfg.Kube,
		master:           cfg.Master,
		installNamespace: cfg.Tenancy.InstallNamespace,
		changed:          changed,
		routerTurns:      pace.NewSemaphore(routersGrantedAtOnce),
		turns:            pace.NewSemaphore(provisionedAtOnce),
		bindings:         rbacinformers.NewFilteredRoleBindingInformer(cfg.Kube, metav1.NamespaceAll, 0, nil, bindingsError.onlyProvisioned),
	}
}

// informers returns each with the error of its latest list.
func (p *Provisioner) informers() []followed {
	return []followed{
		{"RoleBindings", p.bindings, p.bindingsError},
		{"ResourceQuotas", p.quotas.informer, p.quotas.listError},
		{"LimitRanges", p.limits.informer, p.limits.listError},
		{"NetworkPolicies", p.policies.informer, p.policies.listError},
	}
}

// Watch follows what we made in all namespaces until ctx ends. No tenant is added without it. It also
// finds the namespaces whose label went while no executor was running.
func (p *Provisioner) Watch(ctx context.Context, manager *tenancy.Manager) {
	resync := func(namespace string) {
		if t, ok := p.tenants.Get(namespace); ok {
			t.handle.RequestResync()
		}
	}
	for _, f := range p.informers() {
		// It cannot fail before the informer has run.
		_ = f.informer.SetWatchErrorHandlerWithContext(f.listError.note)
	}
	var watches sync.WaitGroup
	defer watches.Wait()
	watches.Go(func() { p.quotas.watch(ctx, resync) })
	watches.Go(func() { p.limits.watch(ctx, resync) })
	watches.Go(func() { p.policies.watch(ctx, resync) })

	check := func(item any) {
		if name, err := cache.DeletionHandlingObjectToName(item); err == nil {
			resync(name.Namespace)
		}
	}
	// Neither can fail before the informer has run.
	_ = p.bindings.SetTransform(func(item any) (any, error) {
		if binding, ok := item.(*rbacv1.RoleBinding); ok {
			shareCommonParts(binding)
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
func (p *Provisioner) Credentials(namespace string) string {
	t, ok := p.tenants.Get(namespace)
	if !ok {
		return ""
	}
	return ptr.Deref(t.credentials.Load(), "")
}

// NeedKeys starts or stops watching the tenant's keys. They matter only to pods, and no watch of Secrets can be shared.
func (p *Provisioner) NeedKeys(namespace string, needed bool) {
	if t, ok := p.tenants.Get(namespace); ok && t.needsKeys.Swap(needed) != needed {
		t.handle.RequestResync()
	}
}

// Name implements tenancy.NamespaceSubscriber.
func (*Provisioner) Name() string { return "provisioning" }

// OnNamespaceAdd implements tenancy.NamespaceSubscriber.
func (p *Provisioner) OnNamespaceAdd(ctx context.Context, handle *tenancy.Tenant) error {
	for _, f := range p.informers() {
		if err := f.awaitFirstList(ctx); err != nil {
			return err
		}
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
