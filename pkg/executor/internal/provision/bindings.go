package provision

import (
	"cmp"
	"context"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// bindings writes the RoleBindings through which our accounts have their rights in the tenants.
type bindings struct {
	kube             kubernetes.Interface
	installNamespace string
	informer         *informer.Informer[*rbacv1.RoleBinding]
}

// newBindings calls added for each binding that appears, and changed for each that is edited or deleted.
func newBindings(cfg Config, added, changed func(namespace string)) *bindings {
	kind := informer.Kind[*rbacv1.RoleBinding]{
		Resource:      "RoleBindings",
		Client:        informer.ClientFor(cfg.Kube.RbacV1().RoleBindings),
		LabelSelector: provisionedSelector,
		Trim:          shareLabels,
		MayLag:        true,
	}
	handle := func(before, after *rbacv1.RoleBinding) {
		if before == nil {
			added(after.Namespace)
		} else {
			changed(cmp.Or(after, before).Namespace)
		}
	}
	return &bindings{
		kube:             cfg.Kube,
		installNamespace: cfg.Tenancy.InstallNamespace,
		informer:         informer.New(kind, informer.Options[*rbacv1.RoleBinding]{Log: cfg.Log, Handle: handle}),
	}
}

var sharedLabels = map[string]string{provisionedLabel: "true"}

// shareLabels lets the cached RoleBindings, five in each tenant, use one map.
func shareLabels(binding *rbacv1.RoleBinding) {
	if maps.Equal(binding.Labels, sharedLabels) {
		binding.Labels = sharedLabels
	}
}

// cached returns nil if the grantee has no binding in the namespace, or one that has lost our label.
func (b *bindings) cached(namespace string, g grantee) *rbacv1.RoleBinding {
	return b.informer.Get(namespace, g.binding())
}

func (b *bindings) ensure(ctx context.Context, handle *tenancy.Tenant, g grantee, annotations map[string]string) error {
	wanted := roleBinding(handle.Name(), b.installNamespace, g)
	wanted.Annotations = annotations
	hasOtherRole := func(binding *rbacv1.RoleBinding) bool { return binding.RoleRef != wanted.RoleRef }

	current := b.cached(handle.Name(), g)
	if current != nil && !hasOtherRole(current) && slices.Equal(current.Subjects, wanted.Subjects) && hasAnnotations(current, annotations) {
		return nil
	}
	// The subjects need not be named as exclusive, since an apply replaces that list as a whole.
	err := applyOrRecreate(ctx, handle, b.kube.RbacV1().RoleBindings(handle.Name()), current, wanted, hasOtherRole)
	return wrapError("RoleBinding", wanted.Name, err)
}

func (b *bindings) revoke(ctx context.Context, namespace string, g grantee) error {
	if current := b.cached(namespace, g); current != nil {
		return managed.Delete(ctx, b.kube.RbacV1().RoleBindings(namespace), current)
	}
	return nil
}

func hasAnnotations(binding *rbacv1.RoleBinding, annotations map[string]string) bool {
	for key, value := range annotations {
		if binding.Annotations[key] != value {
			return false
		}
	}
	return true
}
