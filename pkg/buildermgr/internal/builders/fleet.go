// Package builders keeps a builder for each of a tenant's Environments that asks for one, and finds its pod.
package builders

import (
	"context"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/sleep"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// orphansKey stands in the queue for the objects that no Environment asks for.
const orphansKey = "(strays)"

// Factory holds what the fleets of all tenants share.
type Factory struct {
	proc     *process.Process
	composer *podspec.Composer
	memory   *metering.MemoryMeter
	fleets   tenancy.Registry[*Fleet]
	// keys holds the digest of each namespace's keys.
	keys sync.Map
}

// NewFactory fails if the fetcher's settings are wrong.
func NewFactory(proc *process.Process, settings role.Pods) (*Factory, error) {
	composer, err := podspec.NewComposer(settings, sharedMount)
	return &Factory{proc: proc, composer: composer, memory: metering.NewMemoryMeter(proc.Metrics)}, err
}

// Fleet is one tenant's builders.
type Fleet struct {
	factory  *Factory
	tenant   *tenancy.Tenant
	changed  func()
	building func(environment string) bool
	queue    *reconcile.Queue
	memory   *metering.MemoryAccount
	// surveyed is the worker's own.
	checkedForLeftovers bool

	// mu guards the fields, not the caches behind them. Only the queue's one worker writes after Start.
	mu           sync.Mutex
	environments *tenancy.Cache[*fv1.Environment]
	deployments  *tenancy.Cache[*appsv1.Deployment]
	services     *tenancy.Cache[*corev1.Service]
	pods         *tenancy.Cache[*corev1.Pod]
	accounts     *tenancy.Cache[*corev1.ServiceAccount]
	states       map[string]builderState
	sleep        map[string]*sleep.Timer
	// policy and idleTime are written by [Fleet.ReadPolicy].
	policy   podpolicy.Policy
	idleTime time.Duration
}

// builderState is how the last reconcile of an Environment's builder went.
type builderState struct {
	environment types.UID
	generation  int64
	policy      podpolicy.Policy
	template    string
	// asleep is set if the builder was scaled to zero. Otherwise again, if positive, is when it may be.
	asleep bool
	again  time.Duration
	// invalid is set if only a change of the Environment, or of the policy, can mend err.
	invalid bool
	err     error
}

// Start watches the tenant's Environments. It calls changed, which must not wait, whenever an answer of
// [Fleet.Find] may have changed. No builder goes to sleep while building reports true.
func (f *Factory) Start(ctx context.Context, tenant *tenancy.Tenant, limiter process.RateLimiter, changed func(), building func(environment string) bool) (*Fleet, error) {
	fleet := &Fleet{
		factory: f, tenant: tenant, changed: changed, building: building, memory: f.memory.Open(tenant), states: map[string]builderState{}, sleep: map[string]*sleep.Timer{},
	}
	fleet.queue = reconcile.NewQueue(tenant, "builder", 1, limiter.Limit(fleet.reconcile))
	kind := tenancy.Kind[*fv1.Environment]{Resource: "environments", Client: tenancy.ClientFor(f.proc.Fission.CoreV1().Environments)}
	err := watchOnce(ctx, fleet, &fleet.environments, kind, func(env *fv1.Environment) {
		fleet.queue.Add(env.Name)
		fleet.queue.Add(orphansKey)
	})
	if err != nil {
		return nil, err
	}
	f.fleets.Put(tenant, fleet)
	fleet.ReadPolicy()
	fleet.queue.Start()
	return fleet, nil
}

// ReadPolicy has the builders judged anew if what they are held to has changed.
func (f *Fleet) ReadPolicy() {
	given := f.factory.proc.Profiles.Of(f.tenant)
	policy := podpolicy.For(given, f.tenant.Namespace())
	f.mu.Lock()
	defer f.mu.Unlock()
	if policy != f.policy || given.IdleTime.Duration != f.idleTime {
		f.policy, f.idleTime = policy, given.IdleTime.Duration
		f.queueAll()
	}
}

func (f *Fleet) queueAll() {
	for _, env := range f.environments.List() {
		f.queue.Add(env.Name)
	}
}

// watchOnce fills one of the fleet's caches, unless that is done. For an update, touched hears of both versions.
func watchOnce[T tenancy.Object](ctx context.Context, f *Fleet, field **tenancy.Cache[T], kind tenancy.Kind[T], touched func(T)) error {
	if *field != nil {
		return nil
	}
	cache, err := tenancy.Watch(ctx, f.tenant, kind, func(before, after T) {
		var none T
		for _, object := range []T{before, after} {
			if object != none {
				touched(object)
			}
		}
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	*field = cache
	return err
}

func (f *Factory) deploymentKind() tenancy.Kind[*appsv1.Deployment] {
	return tenancy.Kind[*appsv1.Deployment]{
		Resource: "deployments", Client: tenancy.ClientFor(f.proc.Kube.AppsV1().Deployments), LabelSelector: wellknown.BuilderSelector,
	}
}

func (f *Factory) serviceKind() tenancy.Kind[*corev1.Service] {
	return tenancy.Kind[*corev1.Service]{
		Resource: "services", Client: tenancy.ClientFor(f.proc.Kube.CoreV1().Services), LabelSelector: wellknown.BuilderSelector,
	}
}

// watchObjects is needed once an Environment asks for a builder, or one is left over.
func (f *Fleet) watchObjects(ctx context.Context) error {
	err := watchOnce(ctx, f, &f.deployments, f.factory.deploymentKind(), func(deployment *appsv1.Deployment) { f.queueOwner(deployment) })
	if err != nil {
		return err
	}
	return watchOnce(ctx, f, &f.services, f.factory.serviceKind(), func(service *corev1.Service) { f.queueOwner(service) })
}

// watchObjectsIfAnyExist looks once for builders from before, so that a tenant without any costs no watch of them.
func (f *Fleet) watchObjectsIfAnyExist(ctx context.Context) error {
	if f.checkedForLeftovers {
		return nil
	}
	found, err := tenancy.Exists(ctx, f.tenant, f.factory.deploymentKind())
	if err == nil && !found {
		found, err = tenancy.Exists(ctx, f.tenant, f.factory.serviceKind())
	}
	if found {
		err = f.watchObjects(ctx)
	}
	f.checkedForLeftovers = err == nil
	return err
}

// watchPods is needed once an Environment asks for a builder.
func (f *Fleet) watchPods(ctx context.Context) error {
	core := f.factory.proc.Kube.CoreV1()
	err := watchOnce(ctx, f, &f.accounts, tenancy.Kind[*corev1.ServiceAccount]{
		Resource: "serviceaccounts", Client: tenancy.ClientFor(core.ServiceAccounts), FieldSelector: "metadata.name=" + fv1.FissionBuilderSA,
	}, func(*corev1.ServiceAccount) { f.queueAll() })
	if err != nil || f.pods != nil {
		return err
	}
	pods, err := tenancy.Watch(ctx, f.tenant, tenancy.Kind[*corev1.Pod]{
		Resource: "pods", Client: tenancy.ClientFor(core.Pods), LabelSelector: wellknown.BuilderSelector, Trim: metering.TrimMeteredPod,
	}, func(before, after *corev1.Pod) {
		f.memory.PodChanged(before, after)
		f.queue.Add(deadPodsKey)
		f.changed()
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pods = pods
	return err
}

func (f *Fleet) queueOwner(object metav1.Object) {
	for _, env := range f.environments.List() {
		if object.GetLabels()[environmentLabel] == string(env.UID) {
			f.queue.Add(env.Name)
		}
	}
	f.queue.Add(orphansKey)
}
