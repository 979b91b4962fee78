package directory

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/router/internal/grants"
	"github.com/fission-mt/fission-mt/pkg/router/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/router/internal/pods"
	"github.com/fission-mt/fission-mt/pkg/router/internal/proxy"
	"github.com/fission-mt/fission-mt/pkg/router/internal/recording"
	"github.com/fission-mt/fission-mt/pkg/router/internal/routeclaim"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// tenant is all that the router knows of one tenant.
type tenant struct {
	*Directory
	handle    *tenancy.Tenant
	pods      *pods.Tenant
	owner     *routeclaim.Owner
	meter     *metrics.Tenant
	account   *proxy.Account
	recording *recording.Tenant
	publisher *publisher
	// wantsPods is set by the first Function. Only the manager's calls, which never overlap, use watchesPods.
	wantsPods, added atomic.Bool
	watchesPods      bool

	mu        sync.RWMutex
	functions map[string]*function
	triggers  map[string]*trigger
	// splits has the functions that give a share of their calls to another, with that one's name.
	splits map[*function]string
	// inForce has the triggers that are within the limit.
	inForce *objectlimit.Limit
	limit   routeLimit
	grants  grants.Grants
}

// add loads a tenant, and serves it until its context ends.
func (d *Directory) add(ctx context.Context, handle *tenancy.Tenant) error {
	t := &tenant{
		Directory: d, handle: handle, pods: d.options.Fleet.Tenant(handle),
		functions: map[string]*function{}, splits: map[*function]string{}, triggers: map[string]*trigger{}, inForce: objectlimit.New(0, 0),
		owner: d.ledger.Join(handle.Name(), handle.UID(), handle.Static()), meter: d.options.Metrics.Tenant(handle.Name()),
	}
	t.recording = recording.NewTenant(d.options.Records, records.Tenant{UID: handle.UID(), Namespace: handle.Name()})
	t.account = proxy.NewAccount(t.meter, t.recording)
	t.publisher = newPublisher(t)
	handle.Defer(t.purge)
	t.followNamespace()

	// Functions and pods come first, so that a route is warm from its first request.
	client := d.options.Fission.CoreV1()
	functions := tenancy.Kind[*fv1.Function]{Resource: "functions", Client: tenancy.ClientFor(client.Functions), Trim: trimFunction}
	if _, err := tenancy.Watch(ctx, handle, functions, t.functionChanged); err != nil {
		return err
	}
	if err := t.watchPods(ctx); err != nil {
		return err
	}
	triggers := tenancy.Kind[*fv1.HTTPTrigger]{Resource: "httptriggers", Client: tenancy.ClientFor(client.HTTPTriggers)}
	if _, err := tenancy.Watch(ctx, handle, triggers, t.triggerChanged); err != nil {
		return err
	}
	t.added.Store(true)
	t.owner.SetLoaded(true)
	// The first Function may have come since the last call, too early to ask for a resync.
	if err := t.watchPods(ctx); err != nil {
		return err
	}

	d.tenants.Put(handle, t)
	d.waiters.wake(handle.Name())
	t.publisher.addAll()
	t.publisher.queue.Start()
	return nil
}

// followNamespace applies the tenant's profile and grants.
func (t *tenant) followNamespace() {
	profile := t.options.Profiles.Of(t.handle)
	t.account.SetRate(profile.RequestsPerSecond, profile.RequestBurst)
	t.account.SetMaxOpen(profile.OpenRequests)
	t.recording.SetRetention(profile.LogRetention.Duration)

	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.grants
	t.grants = grants.Grants{Static: t.handle.Static(), Annotations: t.handle.Namespace().Annotations}
	t.owner.Grant(t.grants.Hosts())
	t.owner.Reserve(t.grants.Prefixes())
	limit := limitFor(profile.Routes, t.handle.Static())
	limit.provisional = profile.Unknown
	t.setLimitLocked(limit)
	if !maps.Equal(before.Annotations, t.grants.Annotations) {
		for _, tr := range t.triggers {
			t.rerouteLocked(tr)
		}
	}
}

// watchPods starts the watch of the pods, once. A tenant that has never had a Function does without it.
func (t *tenant) watchPods(ctx context.Context) error {
	if t.watchesPods || !t.wantsPods.Load() {
		return nil
	}
	_, err := tenancy.Watch(ctx, t.handle, tenancy.Kind[*corev1.Pod]{
		Resource:      "pods",
		Client:        tenancy.ClientFor(t.options.Kube.CoreV1().Pods),
		LabelSelector: wellknown.ServedSelector,
		Trim:          podstatus.TrimPod,
	}, t.pods.PodChanged)
	t.watchesPods = err == nil
	return err
}

// purge runs when the tenant has ended. Its route claims stay held, since it may be only suspended.
func (t *tenant) purge() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.owner.SetLoaded(false)
	for _, tr := range t.triggers {
		t.dropLocked(tr)
	}
	t.owner.LeaveUnless(t.options.Wanted)
	for name := range t.functions {
		t.removeFunctionLocked(name)
	}
	t.meter.Release()
	t.waiters.wake(t.handle.Name())
	if term := t.term.Load(); term != nil {
		term.exposer.LookForOrphans()
	}
}
