package process

import (
	"cmp"
	"context"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// grantTimeout without a grant in any namespace means that the executor is not about to make this one either.
const grantTimeout = 3 * time.Second

// Grants knows in which namespaces the role has its RoleBinding. Without it the role would ask the API server again
// and again, in every tenant that the executor has yet to reach.
type Grants struct {
	process *Process
	// seen, if set, hears of each version of a grant, and of nil when it goes.
	seen func(namespace string, grant *rbacv1.RoleBinding)

	mu sync.Mutex
	// byNamespace holds nil for a grant that is there, and for one that is awaited a channel that it closes.
	byNamespace map[string]chan struct{}
	latest      time.Time
}

// WaitForGrants has the manager hold each new tenant back until the result, which must be followed, sees its grant.
func (p *Process) WaitForGrants(manager *tenancy.Manager) *Grants {
	g := &Grants{process: p, byNamespace: map[string]chan struct{}{}}
	manager.SetGate(func(ctx context.Context, namespace string) func() {
		g.await(ctx, namespace, func() bool {
			wanted := manager.WantedNamespace(namespace)
			if wanted == nil || ctx.Err() != nil {
				return true
			}
			phase, _ := tenancy.Published(wanted, role.Executor)
			return phase == tenancy.PhaseFailed
		})
		return func() {}
	})
	return g
}

// Follow runs until ctx ends.
func (g *Grants) Follow(ctx context.Context) {
	informer.Follow(ctx, tenancy.Kind[*rbacv1.RoleBinding]{
		Resource:      "rolebindings",
		Client:        tenancy.ClientFor(g.process.Kube.RbacV1().RoleBindings),
		FieldSelector: "metadata.name=fission-tenant-" + g.process.name,
		MayLag:        true,
		Trim: func(binding *rbacv1.RoleBinding) {
			binding.Labels = nil
			binding.Subjects = nil
			binding.RoleRef = rbacv1.RoleRef{}
		},
	}, metav1.NamespaceAll, g.process.Log, g.changed, func() {})
}

func (g *Grants) changed(before, after *rbacv1.RoleBinding) {
	if g.seen != nil {
		g.seen(cmp.Or(after, before).Namespace, after)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if after == nil {
		delete(g.byNamespace, before.Namespace)
		return
	}
	if awaited := g.byNamespace[after.Namespace]; awaited != nil {
		close(awaited)
	}
	g.byNamespace[after.Namespace] = nil
	if before == nil {
		g.latest = time.Now()
	}
}

// await returns once the grant is there, hopeless says so, or no grant has come anywhere for grantTimeout. While the
// executor works through a thousand new tenants, each grant that it makes thus extends the wait of those behind it.
// It relies on the manager, whose calls for one namespace never overlap.
func (g *Grants) await(ctx context.Context, namespace string, hopeless func() bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, granted := g.byNamespace[namespace]; granted {
		return
	}
	arrived := make(chan struct{})
	g.byNamespace[namespace] = arrived
	left := grantTimeout
	for left > 0 && !hopeless() && g.byNamespace[namespace] == arrived {
		g.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		case <-time.After(left):
		}
		g.mu.Lock()
		left = grantTimeout - time.Since(g.latest)
	}
	if g.byNamespace[namespace] == arrived {
		delete(g.byNamespace, namespace)
	}
}
