package provision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/workload"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// provision makes what is missing and mends what has drifted.
func (t *tenant) provision(ctx context.Context) error {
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
		if workload.MadeByConsole(t.handle.Namespace()) {
			return t.grant(ctx, console)
		} else if binding := t.cachedBinding(console); binding != nil {
			return workload.Delete(ctx, t.kube.RbacV1().RoleBindings(t.handle.Name()), binding)
		}
		return nil
	}
	return reconcile.Together(forPods, forConsole, t.granting(ctx, router), t.granting(ctx, timer), t.granting(ctx, kubewatcher))
}

// isNew reports whether no executor has let the tenant have pods yet.
func (t *tenant) isNew() bool {
	return t.credentials.Load() == nil && t.cachedBinding(buildermgr) == nil
}

func (t *tenant) granting(ctx context.Context, g grantee) func() error {
	return func() error { return t.grant(ctx, g) }
}

func (t *tenant) prepareForPods(ctx context.Context) (credentials string, err error) {
	if err := t.grant(ctx, executor); err != nil {
		return "", err
	}
	if err := t.watch(ctx); err != nil {
		return "", err
	}
	var fetcherAccount *corev1.ServiceAccount
	if err := reconcile.Together(
		func() (err error) { fetcherAccount, err = t.account(ctx, fetcher); return err },
		func() (err error) { _, err = t.account(ctx, builder); return err },
		t.granting(ctx, fetcher),
		t.granting(ctx, builder),
		func() error { return t.writeKeys(ctx) },
		func() error { return t.confine(ctx) },
	); err != nil {
		return "", err
	}
	return t.master.Fingerprint(t.handle.Name(), t.handle.UID(), fetcherAccount.UID), nil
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
	if err == nil && t.secrets == nil && t.hasPods.Load() {
		t.secrets, err = tenancy.Watch(ctx, t.handle, tenancy.Kind[*corev1.Secret]{
			Resource:      "secrets",
			Client:        tenancy.ClientFor(t.kube.CoreV1().Secrets),
			FieldSelector: "metadata.name=" + fv1.TenantAuthKeysSecret,
		}, func(_, _ *corev1.Secret) { t.handle.RequestResync() })
	}
	return err
}

func (t *tenant) cachedBinding(g grantee) *rbacv1.RoleBinding {
	item, _, _ := t.bindings.GetStore().GetByKey(t.handle.Name() + "/" + g.binding())
	cached, _ := item.(*rbacv1.RoleBinding)
	return cached
}

func (t *tenant) grant(ctx context.Context, g grantee) error {
	client := t.kube.RbacV1().RoleBindings(t.handle.Name())
	wanted := roleBinding(t.handle.Name(), t.installNamespace, g)
	current, err := obtain(ctx, client, t.cachedBinding(g), wanted)
	switch {
	case err != nil:
	case current.RoleRef != wanted.RoleRef:
		err = replace(ctx, client, current, wanted)
	case !slices.Equal(current.Subjects, wanted.Subjects) || !isProvisioned(current):
		repaired := current.DeepCopy()
		repaired.Subjects, repaired.Labels = wanted.Subjects, workload.Overlay(current.Labels, wanted.Labels)
		_, err = client.Update(ctx, repaired, metav1.UpdateOptions{})
	}
	return describe("RoleBinding", wanted, err)
}

// account accepts one that a platform made earlier as it is, and leaves what a platform adds to ours.
func (t *tenant) account(ctx context.Context, g grantee) (*corev1.ServiceAccount, error) {
	wanted := serviceAccount(t.handle.Name(), g)
	client := t.kube.CoreV1().ServiceAccounts(wanted.Namespace)
	current, err := obtain(ctx, client, t.accounts.Get(wanted.Name), wanted)
	if err == nil && isProvisioned(current) && !ptr.Equal(current.AutomountServiceAccountToken, wanted.AutomountServiceAccountToken) {
		repaired := current.DeepCopy()
		repaired.AutomountServiceAccountToken = wanted.AutomountServiceAccountToken
		_, err = client.Update(ctx, repaired, metav1.UpdateOptions{})
	}
	return current, describe("ServiceAccount", wanted, err)
}

func (t *tenant) writeKeys(ctx context.Context) error {
	if t.keysWritten && t.secrets == nil {
		return nil
	}
	client := t.kube.CoreV1().Secrets(t.handle.Name())
	wanted := keysSecret(t.master, t.handle.Name(), t.handle.UID())
	intact := func(secret *corev1.Secret) bool {
		return secret != nil && maps.EqualFunc(secret.Data, wanted.Data, bytes.Equal) && isProvisioned(secret)
	}
	cached := t.secrets.Get(wanted.Name)
	if intact(cached) {
		return nil
	}
	if err := t.confirmIdentity(ctx); err != nil {
		return err
	}
	current, err := obtain(ctx, client, cached, wanted)
	switch {
	case err != nil, intact(current):
	case current.Immutable != nil && *current.Immutable:
		err = replace(ctx, client, current, wanted)
	default:
		repaired := current.DeepCopy()
		repaired.Data, repaired.Labels = wanted.Data, workload.Overlay(current.Labels, wanted.Labels)
		_, err = client.Update(ctx, repaired, metav1.UpdateOptions{})
	}
	t.keysWritten = err == nil
	return describe("Secret", wanted, err)
}

// confirmIdentity keeps a tenant's keys out of a successor of the same name, which a lagging watch may hide.
func (t *tenant) confirmIdentity(ctx context.Context) error {
	namespace, err := t.kube.CoreV1().Namespaces().Get(ctx, t.handle.Name(), metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}
	if namespace.UID != t.handle.UID() {
		return errors.New("the namespace has been deleted and made again")
	}
	return nil
}

type client[T any] interface {
	workload.Deleter
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

// obtain returns the cached object, or else the one that it creates or finds in the way.
func obtain[T tenancy.Object](ctx context.Context, c client[T], cached, wanted T) (current T, err error) {
	if cached != current {
		return cached, nil
	}
	err = tenancy.AwaitAccess(ctx, func() error {
		current, err = c.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	})
	// Admission, such as that of a full quota, refuses before storage can say that the object exists.
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) {
		if existing, getErr := c.Get(ctx, wanted.GetName(), metav1.GetOptions{}); getErr == nil || apierrors.IsAlreadyExists(err) {
			return existing, getErr
		}
	}
	return current, err
}

func replace[T tenancy.Object](ctx context.Context, c client[T], current, wanted T) error {
	if err := workload.Delete(ctx, c, current); err != nil {
		return err
	}
	var none T
	_, err := obtain(ctx, c, none, wanted)
	return err
}

func describe(kind string, object metav1.Object, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", kind, object.GetName(), err)
	}
	return nil
}
