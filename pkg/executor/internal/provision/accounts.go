package provision

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// tenantAccounts writes the ServiceAccounts under which one tenant's pods run.
type tenantAccounts struct {
	handle *tenancy.Tenant
	kube   kubernetes.Interface
	cache  *tenancy.Cache[*corev1.ServiceAccount]
}

// watch starts the watch, unless it runs already. It has no label selector, since an account may be a platform's.
func (a *tenantAccounts) watch(ctx context.Context) (err error) {
	if a.cache != nil {
		return nil
	}
	kind := tenancy.Kind[*corev1.ServiceAccount]{Resource: "serviceaccounts", Client: tenancy.ClientFor(a.kube.CoreV1().ServiceAccounts)}
	a.cache, err = tenancy.Watch(ctx, a.handle, kind, func(before, _ *corev1.ServiceAccount) {
		if before != nil && (before.Name == fetcher.account() || before.Name == builder.account()) {
			a.handle.RequestResync()
		}
	})
	return err
}

// ensure returns the grantee's account. One that a platform made earlier is used as it is, and what a platform adds
// to ours stays.
func (a *tenantAccounts) ensure(ctx context.Context, g grantee) (*corev1.ServiceAccount, error) {
	wanted := serviceAccount(a.handle.Name(), g)
	current, err := a.getOrCreate(ctx, wanted)
	if err == nil && isProvisioned(current) && !ptr.Equal(current.AutomountServiceAccountToken, wanted.AutomountServiceAccountToken) {
		err = apply(ctx, a.handle, a.kube.CoreV1().ServiceAccounts(wanted.Namespace), current, wanted)
	}
	return current, wrapError("ServiceAccount", wanted.Name, err)
}

// getOrCreate does not use server-side apply, which cannot be told to leave an existing object alone. It would put our
// label on a platform's account that the watch has not shown yet, and a removal deletes what has that label.
func (a *tenantAccounts) getOrCreate(ctx context.Context, wanted *corev1.ServiceAccount) (*corev1.ServiceAccount, error) {
	if cached := a.cache.Get(wanted.Name); cached != nil {
		return cached, nil
	}
	client := a.kube.CoreV1().ServiceAccounts(wanted.Namespace)
	var created *corev1.ServiceAccount
	err := a.handle.AwaitAccess(ctx, func() (err error) {
		created, err = client.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	})
	// Admission, such as that of a full quota, refuses a create before storage can say that the object exists.
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) {
		existing, getErr := client.Get(ctx, wanted.Name, metav1.GetOptions{})
		if getErr == nil || apierrors.IsAlreadyExists(err) {
			return existing, getErr
		}
	}
	return created, err
}
