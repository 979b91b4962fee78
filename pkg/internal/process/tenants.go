package process

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/terminator"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// NewManager returns a manager for [Process.Follow].
func (p *Process) NewManager(subscribers ...tenancy.NamespaceSubscriber) (*tenancy.Manager, error) {
	var recording []tenancy.NamespaceSubscriber
	for _, subscriber := range subscribers {
		recording = append(recording, profileRecorder{subscriber, p.Profiles})
	}
	config := p.cfg.Tenancy
	config.CacheLimit = func(tenant *tenancy.Tenant) int { return p.Profiles.Of(tenant).CacheMiB << 20 }
	return tenancy.NewManager(config, p.Kube, p.Log, recording...)
}

// profileRecorder looks a tenant's profile up whenever that may have changed. The store then has the tenant's last
// limits to fall back on, also for a subscriber that asks only now and then.
type profileRecorder struct {
	tenancy.NamespaceSubscriber
	profiles *profile.Store
}

func (r profileRecorder) OnNamespaceAdd(ctx context.Context, tenant *tenancy.Tenant) error {
	r.profiles.Of(tenant)
	return r.NamespaceSubscriber.OnNamespaceAdd(ctx, tenant)
}

func (r profileRecorder) OnNamespaceResync(ctx context.Context, tenant *tenancy.Tenant) error {
	r.profiles.Of(tenant)
	return r.NamespaceSubscriber.OnNamespaceResync(ctx, tenant)
}

// Follow runs the manager until ctx ends. Meanwhile it is the one behind readiness, /tenants and the metrics.
func (p *Process) Follow(ctx context.Context, manager *tenancy.Manager) {
	p.Metrics.MustRegister(manager.Metrics())
	defer p.Metrics.Unregister(manager.Metrics())
	p.manager.Store(manager)
	defer p.manager.Store(nil)

	var readers sync.WaitGroup
	defer readers.Wait()
	// readFirst starts a reader of settings, and waits for its first reading.
	readFirst := func(follow func(announce func())) {
		read := make(chan struct{})
		readers.Go(func() { follow(sync.OnceFunc(func() { close(read) })) })
		select {
		case <-read:
		case <-ctx.Done():
		}
	}
	home := p.cfg.Tenancy.InstallNamespace
	readFirst(func(announce func()) {
		p.Profiles.Follow(ctx, p.Kube, home, p.Log, func() {
			announce()
			manager.ResyncAll()
		})
	})
	if startsPods(p.name) {
		readFirst(func(announce func()) {
			p.Profiles.FollowEnforcement(ctx, p.Kube, home, p.Log, announce, manager.ResyncAll)
		})
	}
	manager.Run(ctx)
}

// startsPods reports whether the role makes pods in tenants, and so must know whether NetworkPolicies protect them.
func startsPods(role string) bool { return role == "executor" || role == "buildermgr" }

// Term is the work of a role in which only the leader follows the tenants.
type Term struct {
	Subscribers []tenancy.NamespaceSubscriber
	// ReadyWhen and Note are those of [tenancy.Status].
	ReadyWhen []string
	Note      func(namespace *corev1.Namespace, static bool) string
	// Gate, if set, replaces the wait for the role's RoleBinding.
	Gate tenancy.Gate
	// GrantSeen, if set, hears of each version of the role's RoleBinding in a namespace, and of nil when it goes.
	// It must not wait.
	GrantSeen func(namespace string, grant *rbacv1.RoleBinding)
	// Alongside, if set, runs beside the manager until its context ends.
	Alongside func(context.Context, *tenancy.Manager)
}

// LeadTenants campaigns until ctx ends. For each term that it wins, it runs a new manager with what begin
// returns, and publishes the role's condition.
func (p *Process) LeadTenants(ctx context.Context, begin func() Term) error {
	p.standby.Store(true)
	return p.Lead(ctx, func(ctx context.Context) error {
		term := begin()
		manager, err := p.NewManager(term.Subscribers...)
		if err != nil {
			return err
		}
		var others sync.WaitGroup
		defer others.Wait()
		if term.Gate != nil {
			manager.SetGate(term.Gate)
		} else {
			grants := p.WaitForGrants(manager)
			grants.seen = term.GrantSeen
			others.Go(func() { grants.Follow(ctx) })
		}
		status := tenancy.Status{Component: p.name, ReadyWhen: term.ReadyWhen, Note: term.Note}
		others.Go(func() { manager.PublishStatus(ctx, status) })
		if terminator.RunsIn(p.name) {
			others.Go(func() { terminator.Terminator{Role: p.name, Kube: p.Kube, Log: p.Log}.Run(ctx) })
		}
		if term.Alongside != nil {
			others.Go(func() { term.Alongside(ctx, manager) })
		}
		p.Follow(ctx, manager)
		return nil
	})
}
