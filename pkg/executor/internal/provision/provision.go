package provision

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// provision makes what is missing and mends what has drifted.
func (t *tenant) provision(ctx context.Context) error {
	t.followMasterKey()
	forPods := func() error {
		credentials, err := t.prepareForPods(ctx)
		if err != nil {
			return err
		}
		if t.isNew() {
			if t.profile == nil {
				// The part "profile" says why it gets no pods.
				return nil
			}
			if err := t.awaitQuota(ctx); err != nil {
				return err
			}
		}
		if before := t.credentials.Swap(&credentials); before == nil || *before != credentials {
			t.changed(t.handle.Name())
		}
		// Last, so that buildermgr cannot make a pod too early either.
		return t.grant(ctx, buildermgr)
	}
	forConsole := func() error {
		if wellknown.MadeByConsole(t.handle.Namespace()) {
			return t.grant(ctx, console)
		} else if binding := t.cachedBinding(t.handle.Name(), console); binding != nil {
			return managed.Delete(ctx, t.kube.RbacV1().RoleBindings(t.handle.Name()), binding)
		}
		return nil
	}
	return reconcile.Parallel(forPods, forConsole, t.granting(ctx, router), t.granting(ctx, timer), t.granting(ctx, kubewatcher))
}

// isNew reports whether no executor has let the tenant have pods yet.
func (t *tenant) isNew() bool {
	return t.credentials.Load() == nil && t.cachedBinding(t.handle.Name(), buildermgr) == nil
}

func (t *tenant) granting(ctx context.Context, g grantee) func() error {
	return func() error { return t.grant(ctx, g) }
}

func (t *tenant) grant(ctx context.Context, g grantee) error {
	wanted := roleBinding(t.handle.Name(), t.installNamespace, g)
	if g == buildermgr {
		wanted.Annotations = map[string]string{annotation.Keys: t.keysDigest}
	}
	return t.keepBinding(ctx, t.cachedBinding(t.handle.Name(), g), wanted)
}

func (t *tenant) prepareForPods(ctx context.Context) (credentials string, err error) {
	if err := t.grant(ctx, executor); err != nil {
		return "", err
	}
	if err := t.watch(ctx); err != nil {
		return "", err
	}
	var fetcherAccount *corev1.ServiceAccount
	if err := reconcile.Parallel(
		func() (err error) { fetcherAccount, err = t.account(ctx, fetcher); return err },
		func() (err error) { _, err = t.account(ctx, builder); return err },
		t.granting(ctx, fetcher),
		t.granting(ctx, builder),
		func() error { return t.writeKeys(ctx) },
		func() error { return t.confine(ctx) },
	); err != nil {
		return "", err
	}
	return t.masterKey.Fingerprint(t.handle.Name(), t.handle.UID(), fetcherAccount.UID), nil
}

func (t *tenant) watch(ctx context.Context) (err error) {
	if t.accounts == nil {
		t.accounts, err = tenancy.Watch(ctx, t.handle, tenancy.Kind[*corev1.ServiceAccount]{
			Resource: "serviceaccounts",
			Client:   tenancy.ClientFor(t.kube.CoreV1().ServiceAccounts),
		}, func(before, _ *corev1.ServiceAccount) {
			if before != nil && (before.Name == fetcher.account() || before.Name == builder.account()) {
				t.handle.RequestResync()
			}
		})
	}
	if err == nil {
		err = t.watchKeys(ctx)
	}
	return err
}

// account accepts one that a platform made earlier as it is, and leaves what a platform adds to ours.
func (t *tenant) account(ctx context.Context, g grantee) (*corev1.ServiceAccount, error) {
	wanted := serviceAccount(t.handle.Name(), g)
	client := t.kube.CoreV1().ServiceAccounts(wanted.Namespace)
	current, err := obtain(ctx, t.handle, client, t.accounts.Get(wanted.Name), wanted)
	if err == nil && isProvisioned(current) && !ptr.Equal(current.AutomountServiceAccountToken, wanted.AutomountServiceAccountToken) {
		repaired := current.DeepCopy()
		repaired.AutomountServiceAccountToken = wanted.AutomountServiceAccountToken
		_, err = client.Update(ctx, repaired, metav1.UpdateOptions{})
	}
	return current, describe("ServiceAccount", wanted, err)
}
