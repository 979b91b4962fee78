package provision

import (
	"context"
	"sync"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Config is what all terms of leadership have in common.
type Config struct {
	Kube     kubernetes.Interface
	Fission  versioned.Interface
	Log      logr.Logger
	Master   *keys.Ring
	Profiles *profile.Store
	Tenancy  tenancy.Config
	Network  Network
	Timings  timing.Timings
	// Recorder says that the install runs that role.
	Recorder bool
	// ConsoleInAll says that the console serves every labelled tenant, and not only those that it made.
	ConsoleInAll bool
}

// Provisioner is the subscriber "provisioning", for one term of leadership.
type Provisioner struct {
	cfg                Config
	credentialsChanged func(namespace string)
	tenants            tenancy.Registry[*tenant]
	bindings           *bindings
	profileKinds       *profileKinds
	// manager is set before the informers start, and only their handlers use it.
	manager *tenancy.Manager
	// routerGrants and newTenants pace [Provisioner.Gate].
	routerGrants, newTenants pace.Semaphore
}

// New returns a provisioner that calls credentialsChanged whenever a tenant's [Provisioner.Credentials] or
// [Provisioner.PullSecrets] change.
func New(cfg Config, credentialsChanged func(namespace string)) *Provisioner {
	p := &Provisioner{
		cfg:                cfg,
		credentialsChanged: credentialsChanged,
		routerGrants:       pace.NewSemaphore(maxConcurrentRouterGrants),
		newTenants:         pace.NewSemaphore(maxConcurrentNewTenants),
	}
	p.bindings = newBindings(cfg, func(namespace string) { p.manager.Sweep(namespace) }, p.requestResync)
	p.profileKinds = newProfileKinds(cfg, p.requestResync, p.checkCount)
	return p
}

func (p *Provisioner) requestResync(namespace string) {
	if t, ok := p.tenants.Get(namespace); ok {
		t.handle.RequestResync()
	}
}

func (p *Provisioner) checkCount(namespace string) {
	if t, ok := p.tenants.Get(namespace); ok {
		t.recounter.check()
	}
}

// clusterInformer follows the objects of one kind that we made, in all namespaces.
type clusterInformer interface {
	Run(context.Context)
	WaitForSync(context.Context) error
}

func (p *Provisioner) informers() []clusterInformer {
	kinds := p.profileKinds
	return []clusterInformer{p.bindings.informer, kinds.quotas.informer, kinds.limits.informer, kinds.policies.informer}
}

// Watch follows what we made in all namespaces until ctx ends. No tenant is added without it. It also tells the manager
// of each namespace with one of our RoleBindings, which is how a label that went while no executor was running is found.
func (p *Provisioner) Watch(ctx context.Context, manager *tenancy.Manager) {
	p.manager = manager
	var running sync.WaitGroup
	for _, informer := range p.informers() {
		running.Go(func() { informer.Run(ctx) })
	}
	running.Wait()
}

// Credentials returns the fingerprint of the function pods' account and keys. It is empty until the tenant may have pods.
func (p *Provisioner) Credentials(namespace string) string {
	return p.credentialsOf(namespace).fingerprint
}

// PullSecrets returns the names of that account's pull secrets, which also open the images of OCI packages.
func (p *Provisioner) PullSecrets(namespace string) []string {
	return p.credentialsOf(namespace).pullSecrets
}

func (p *Provisioner) credentialsOf(namespace string) credentials {
	t, ok := p.tenants.Get(namespace)
	if !ok {
		return credentials{}
	}
	return ptr.Deref(t.credentials.Load(), credentials{})
}

// NeedKeys starts or stops watching the tenant's keys. They matter only to pods, and each watch is the tenant's own,
// since the executor may not read Secrets in all namespaces.
func (p *Provisioner) NeedKeys(namespace string, needed bool) {
	t, ok := p.tenants.Get(namespace)
	if !ok {
		return
	}
	if wasNeeded := t.keys.needed.Swap(needed); wasNeeded != needed {
		t.handle.RequestResync()
	}
}

// QuotaUsage returns nil for a namespace without a quota.
func (p *Provisioner) QuotaUsage(namespace string) profile.Usage {
	if quota := p.profileKinds.quotas.informer.Get(namespace, quotaName); quota != nil {
		return profile.UsageOf(quota)
	}
	return nil
}

// ProfileCheck is the subscriber "profile", which fails while a tenant's profile is unknown or its quota malformed. It is
// apart from "provisioning" because a tenant whose provisioning fails at start-up gets no pods.
func (p *Provisioner) ProfileCheck() tenancy.NamespaceSubscriber {
	check := func(_ context.Context, handle *tenancy.Tenant) error {
		chosen, err := p.cfg.Profiles.Find(handle)
		if err == nil {
			_, err = chosen.QuotaOf(handle.Namespace())
		}
		return err
	}
	return tenancy.Subscriber{Part: "profile", Add: check, Resync: check}
}

// Name implements tenancy.NamespaceSubscriber.
func (*Provisioner) Name() string { return "provisioning" }

// OnNamespaceAdd implements tenancy.NamespaceSubscriber.
func (p *Provisioner) OnNamespaceAdd(ctx context.Context, handle *tenancy.Tenant) error {
	for _, informer := range p.informers() {
		if err := informer.WaitForSync(ctx); err != nil {
			return err
		}
	}
	t := p.newTenant(handle)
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
