package directory

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/router/internal/expose"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
	"github.com/fission-mt/fission-mt/pkg/router/internal/table"
	"github.com/fission-mt/fission-mt/pkg/router/internal/tenanthost"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Options are what a directory works with.
type Options struct {
	Kube     kubernetes.Interface
	Fission  versioned.Interface
	Fleet    *pods.Fleet
	Metrics  *metrics.Metrics
	Profiles *profile.Store
	// Records is nil without a database.
	Records *records.Writer
	// Wanted is that of the namespace manager.
	Wanted func(namespace string) (types.UID, bool)
	// Leading reports whether this replica leads, which it does some time before [Directory.Lead] has a term.
	Leading func() bool
	// Reserved reports whether a path is the router's own.
	Reserved func(path string) bool
	// TenantDomain is empty unless tenants have hosts of their own.
	TenantDomain tenanthost.Domain
}

// Directory is the router's part of every tenant.
type Directory struct {
	options Options
	routes  *table.Table[*Target]
	ledger  *routeclaim.Ledger
	tenants tenancy.Registry[*tenant]
	waiters waiters
	// term is nil unless this replica leads.
	term atomic.Pointer[term]
}

// term is one period in which this replica leads.
type term struct {
	ctx     context.Context
	exposer *expose.Reconciler
}

// New returns a directory that is filled through its [Directory.Subscriber].
func New(options Options) *Directory {
	return &Directory{options: options, routes: table.New[*Target](), ledger: routeclaim.NewLedger()}
}

// Ledger holds the claims of the directory's tenants, and must be told of suspended ones.
func (d *Directory) Ledger() *routeclaim.Ledger { return d.ledger }

// Subscriber is for the replica's namespace manager.
func (d *Directory) Subscriber() tenancy.NamespaceSubscriber {
	return tenancy.Subscriber{
		Part: "routes",
		Add:  d.add,
		Resync: func(ctx context.Context, handle *tenancy.Tenant) error {
			d.ledger.Prune(d.options.Wanted)
			if t, ok := d.tenants.Get(handle.Name()); ok {
				t.followNamespace()
				return t.watchPods(ctx)
			}
			return nil
		},
		Remove: func(ctx context.Context, handle *tenancy.Tenant) error {
			d.ledger.Prune(d.options.Wanted)
			if !d.options.Leading() {
				return nil
			}
			return status.MarkSuspended(ctx, handle, d.options.Fission.CoreV1().HTTPTriggers(handle.Name()))
		},
	}
}

// Lookup finds the trigger for a request. The path is given decoded, which is what claims are about, and as it was sent.
func (d *Directory) Lookup(method, host, path, sent string) table.Match[*Target] {
	if label, below := d.options.TenantDomain.Label(host); below {
		return d.lookupOnTenantHost(method, label, path, sent)
	}
	soleOwner, site := d.ledger.SoleOwner(host, path), d.ledger.Site(host)
	return d.routes.LookupSent(method, host, path, sent, func(t *Target) bool {
		return t.claimant.Serves(t.area, soleOwner) && (t.area.Host != "" || site.Allows(t.claimant))
	})
}

// lookupOnTenantHost looks among the triggers with no host of the tenant that holds /<label>/. Grants of hosts do not count here.
func (d *Directory) lookupOnTenantHost(method, label, path, sent string) table.Match[*Target] {
	if label == "" || !strings.HasPrefix(path, "/") {
		return table.Match[*Target]{}
	}
	holder := d.ledger.PrefixHolder(label)
	return d.routes.LookupSent(method, "", "/"+label+path, "/"+label+sent, func(t *Target) bool {
		return t.claimant.BelongsTo(holder) && t.claimant.Serves(t.area, nil)
	})
}

// IsTenantHost reports whether a Host header lies below the tenant domain, where all paths are a tenant's.
func (d *Directory) IsTenantHost(host string) bool {
	_, below := d.options.TenantDomain.Label(host)
	return below
}

// Tenant returns the UID of the namespace, if it is served.
func (d *Directory) Tenant(namespace string) (types.UID, bool) {
	t, ok := d.tenants.Get(namespace)
	if !ok {
		return "", false
	}
	return t.handle.UID(), true
}

// Watches reports whether the namespace is served, and its watch shows the pod.
func (d *Directory) Watches(namespace string, pod types.UID) bool {
	t, ok := d.tenants.Get(namespace)
	return ok && t.pods.Watches(pod)
}

// Function finds a function of the namespace with that UID, to be called without a trigger.
func (d *Directory) Function(namespace string, uid types.UID, name string) (proxy.Invocation, bool) {
	t, ok := d.tenants.Get(namespace)
	if !ok || t.handle.UID() != uid {
		return proxy.Invocation{}, false
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	fn := t.functions[name]
	if fn == nil {
		return proxy.Invocation{}, false
	}
	return proxy.Invocation{Backend: fn.direct, Account: t.account, TenantContext: t.handle.Context()}, true
}

// Lead writes the triggers' conditions and maintains their Ingresses and HTTPRoutes, until ctx ends.
func (d *Directory) Lead(ctx context.Context, manager *tenancy.Manager, options expose.Options) {
	// Until all tenants are known, neither a conflict nor an orphan can be told.
	select {
	case <-manager.Ready():
	case <-ctx.Done():
		return
	}
	exposer := expose.NewReconciler(options, expose.Owners{
		Exists: func(namespace string) bool {
			_, wanted := manager.Wanted(namespace)
			return wanted
		},
		Changed: func(trigger types.NamespacedName) {
			if t, ok := d.tenants.Get(trigger.Namespace); ok {
				t.publisher.queue.Add(trigger.Name)
			}
		},
	})
	defer d.term.Store(nil)
	exposer.Run(ctx, func() {
		d.term.Store(&term{ctx: ctx, exposer: exposer})
		for t := range d.tenants.All {
			t.publisher.addAll()
		}
	})
}
