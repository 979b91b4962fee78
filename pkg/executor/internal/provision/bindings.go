package provision

import (
	"context"
	"maps"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
)

const (
	routersGrantedAtOnce = 8
	// provisionedAtOnce is enough to use up the client's rate, since a tenant's writes go out together. More would
	// only crowd out other clients.
	provisionedAtOnce = 1
	admissionPatience = time.Second
)

// Admit is the executor's [tenancy.Gate]. It grants the router first, so that routes wait for nothing else
// when many tenants come at once, and then the executor, which all parts need. The part "provisioning" repeats and
// reports what fails here.
func (p *Provisioner) Admit(ctx context.Context, namespace string) (done func()) {
	grant := func(g grantee) {
		ctx, cancel := context.WithTimeout(ctx, admissionPatience)
		defer cancel()
		if p.cachedBinding(namespace, g) != nil {
			return
		}
		if _, err := p.kube.RbacV1().RoleBindings(namespace).Create(ctx, roleBinding(namespace, p.installNamespace, g), metav1.CreateOptions{}); err != nil {
			return
		}
		// By then the API server's authorizer has most likely seen it too.
		_ = wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) {
			return p.cachedBinding(namespace, g) != nil, nil
		})
	}
	endRouterTurn := p.routerTurns.Acquire(ctx).Release
	grant(router)
	endRouterTurn()
	done = p.turns.Acquire(ctx).Release
	grant(executor)
	return done
}

func (p *Provisioner) cachedBinding(namespace string, g grantee) *rbacv1.RoleBinding {
	item, _, _ := p.bindings.GetStore().GetByKey(namespace + "/" + g.binding())
	cached, _ := item.(*rbacv1.RoleBinding)
	return cached
}

func (t *tenant) keepBinding(ctx context.Context, cached, wanted *rbacv1.RoleBinding) error {
	client := t.kube.RbacV1().RoleBindings(wanted.Namespace)
	current, err := obtain(ctx, t.handle, client, cached, wanted)
	switch {
	case err != nil:
	case current.RoleRef != wanted.RoleRef:
		err = replace(ctx, t.handle, client, current, wanted)
	case !slices.Equal(current.Subjects, wanted.Subjects), !isProvisioned(current),
		current.Annotations[annotation.Keys] != wanted.Annotations[annotation.Keys] && wanted.Annotations != nil:
		repaired := current.DeepCopy()
		repaired.Subjects, repaired.Labels = wanted.Subjects, maputil.Merge(current.Labels, wanted.Labels)
		repaired.Annotations = maputil.Merge(current.Annotations, wanted.Annotations)
		_, err = client.Update(ctx, repaired, metav1.UpdateOptions{})
	}
	return describe("RoleBinding", wanted, err)
}

// shareCommonParts keeps one copy of what the cached RoleBindings, seven in each tenant, have in common.
func shareCommonParts(binding *rbacv1.RoleBinding) {
	binding.ManagedFields = nil
	if maps.Equal(binding.Labels, provisionedOnly) {
		binding.Labels = provisionedOnly
	}
}

var provisionedOnly = map[string]string{provisionedLabel: "true"}
