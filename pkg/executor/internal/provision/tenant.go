package provision

import (
	"context"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// tenant runs the steps that provision one tenant, in their order.
type tenant struct {
	handle    *tenancy.Tenant
	bindings  *bindings
	accounts  tenantAccounts
	keys      tenantKeys
	profile   tenantProfile
	recounter *recounter
	// recorded and consoleInAll are those of the [Config].
	recorded, consoleInAll bool
	// credentials is nil until the tenant may have pods.
	credentials        atomic.Pointer[credentials]
	credentialsChanged func(namespace string)
}

// credentials are what the pods of a tenant's functions are made with.
type credentials struct {
	fingerprint string
	pullSecrets []string
}

func (p *Provisioner) newTenant(handle *tenancy.Tenant) *tenant {
	return &tenant{
		handle:             handle,
		bindings:           p.bindings,
		accounts:           tenantAccounts{handle: handle, kube: p.cfg.Kube},
		keys:               tenantKeys{handle: handle, kube: p.cfg.Kube, ring: p.cfg.Master},
		profile:            tenantProfile{handle: handle, profiles: p.cfg.Profiles, kinds: p.profileKinds},
		recorded:           p.cfg.Recorder,
		consoleInAll:       p.cfg.ConsoleInAll,
		recounter:          newRecounter(handle, p.profileKinds),
		credentialsChanged: p.credentialsChanged,
	}
}

// provision makes what is missing and repairs what has drifted. The roles that make no pods get their RoleBindings
// whatever becomes of the rest.
func (t *tenant) provision(ctx context.Context) error {
	t.recounter.check()
	steps := []func() error{
		func() error { return t.allowPods(ctx) },
		func() error { return t.grantIf(ctx, console, t.usesConsole()) },
		func() error { return t.grantIf(ctx, recorder, t.recorded) },
	}
	for _, g := range triggerWriters() {
		steps = append(steps, func() error { return t.grant(ctx, g) })
	}
	return reconcile.Parallel(steps...)
}

// allowPods makes all that a pod needs and all that confines it. Only then does it let the two roles that make pods go
// ahead: the executor by publishing the credentials, and buildermgr by granting it its rights.
func (t *tenant) allowPods(ctx context.Context) error {
	// Every other write needs this one.
	if err := t.grant(ctx, executor); err != nil {
		return err
	}
	if err := t.accounts.watch(ctx); err != nil {
		return err
	}
	if err := t.keys.updateWatch(ctx); err != nil {
		return err
	}

	t.keys.readMasterKey()
	var fetcherAccount *corev1.ServiceAccount
	if err := reconcile.Parallel(
		func() (err error) { fetcherAccount, err = t.accounts.ensure(ctx, fetcher); return err },
		func() (err error) { _, err = t.accounts.ensure(ctx, builder); return err },
		// Earlier releases gave these two accounts rights, whose tokens their remaining pods hold.
		func() error { return t.bindings.revoke(ctx, t.handle.Name(), fetcher) },
		func() error { return t.bindings.revoke(ctx, t.handle.Name(), builder) },
		func() error { return t.keys.ensure(ctx, t.bindings.cached(t.handle.Name(), buildermgr)) },
		func() error { return t.profile.ensure(ctx, t.isNew()) },
	); err != nil {
		return err
	}
	if t.isNew() {
		if t.profile.lastKnown == nil {
			// The subscriber "profile" reports why the tenant gets no pods.
			return nil
		}
		if err := t.profile.awaitQuota(ctx); err != nil {
			return err
		}
	}

	present := &credentials{fingerprint: t.keys.master.Fingerprint(t.handle.Name(), t.handle.UID(), fetcherAccount.UID)}
	for _, secret := range fetcherAccount.ImagePullSecrets {
		present.pullSecrets = append(present.pullSecrets, secret.Name)
	}
	before := t.credentials.Swap(present)
	if before == nil || before.fingerprint != present.fingerprint || !slices.Equal(before.pullSecrets, present.pullSecrets) {
		t.credentialsChanged(t.handle.Name())
	}
	return t.bindings.ensure(ctx, t.handle, buildermgr, t.keys.annotations())
}

// usesConsole is false for a static tenant without the label, which the console does not know.
func (t *tenant) usesConsole() bool {
	namespace := t.handle.Namespace()
	return wellknown.MadeByConsole(namespace) || t.consoleInAll && namespace.Labels[tenancy.ManagedLabel] == "true"
}

// isNew reports whether no executor has let the tenant have pods yet.
func (t *tenant) isNew() bool {
	return t.credentials.Load() == nil && t.bindings.cached(t.handle.Name(), buildermgr) == nil
}

// grantIf gives an account its rights if it needs them here, and otherwise revokes them.
func (t *tenant) grantIf(ctx context.Context, g grantee, needed bool) error {
	if needed {
		return t.grant(ctx, g)
	}
	return t.bindings.revoke(ctx, t.handle.Name(), g)
}

func (t *tenant) grant(ctx context.Context, g grantee) error {
	return t.bindings.ensure(ctx, t.handle, g, nil)
}
