package provision

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/pkg/internal/ssa"
)

const (
	maxConcurrentRouterGrants = 8
	// One tenant is enough to use up the client's rate, since its writes go out together. More would only crowd out
	// other clients.
	maxConcurrentNewTenants = 1
	earlyGrantTimeout       = time.Second
)

// Gate is the executor's tenancy.Gate, which paces new tenants. Say that a thousand namespaces are labelled at once.
// Their routes need only the router's RoleBinding, so all of those are made first, several at a time. Then one tenant
// after the other gets the executor's RoleBinding, which all subscribers need, and is provisioned.
func (p *Provisioner) Gate(ctx context.Context, namespace string) (done func()) {
	routerSlot := p.routerGrants.Acquire(ctx)
	p.bindings.grantEarly(ctx, namespace, router)
	routerSlot.Release()

	tenantSlot := p.newTenants.Acquire(ctx)
	p.bindings.grantEarly(ctx, namespace, executor)
	return tenantSlot.Release
}

// grantEarly tries once to make a binding that is missing. If that fails, provisioning tries again and reports the error.
func (b *bindings) grantEarly(ctx context.Context, namespace string, g grantee) {
	if b.cached(namespace, g) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, earlyGrantTimeout)
	defer cancel()
	if _, err := ssa.Apply(ctx, b.kube.RbacV1().RoleBindings(namespace), fieldManager, nil, roleBinding(namespace, b.installNamespace, g)); err != nil {
		return
	}
	// Once our watch has seen the binding, the API server's authorizer has most likely seen it too.
	_ = wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(context.Context) (bool, error) {
		return b.cached(namespace, g) != nil, nil
	})
}
