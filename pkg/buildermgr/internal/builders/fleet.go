package builders

import (
	"context"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/podspec"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/sleep"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// The keys in a fleet's queue are the names of Environments, and these two, which no Environment can have.
const (
	// orphansKey stands for the objects that no Environment asks for.
	orphansKey = "(orphans)"
	// deadPodsKey stands for the pods that will take no further build.
	deadPodsKey = "(dead pods)"
)

// Factory holds what the fleets of all tenants share.
type Factory struct {
	proc       *process.Process
	composer   *podspec.Composer
	registries Registries
	memory     *metering.MemoryMeter
	fleets     tenancy.Registry[*Fleet]
	// keys holds the digest of the keys that the executor has written in each namespace in which we have our RoleBinding.
	keys sync.Map
}

// NewFactory registers the builders' metrics.
func NewFactory(proc *process.Process, settings role.Pods, registries Registries) *Factory {
	return &Factory{proc: proc, composer: podspec.NewComposer(settings, sharedMount), registries: registries, memory: metering.NewMemoryMeter(proc.Metrics)}
}

// Fleet is one tenant's builders.
type Fleet struct {
	factory  *Factory
	tenant   *tenancy.Tenant
	changed  func()
	building func(environment string) bool
	queue    *reconcile.Queue
	memory   *metering.MemoryAccount
	// Only the queue's worker uses checkedForLeftovers.
	checkedForLeftovers bool

	// mu guards the fields below, not the caches behind them. Once the queue runs, only its worker sets the caches, so
	// that worker may read them without the lock.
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

// builderState is how the last reconcile of an Environment's builder went, and for which Environment and policy.
type builderState struct {
	environment types.UID
	generation  int64
	policy      podpolicy.Policy
	// template is the digest of the Deployment's pod template.
	template string
	// asleep is set if the builder was scaled to zero. Otherwise again, if positive, is when it may be.
	asleep bool
	again  time.Duration
	// halted is set if its image may not run, since other tenants could call it.
	halted bool
	// invalid is set if only a change of the Environment, or of the policy, can remove err.
	invalid bool
	err     error
}

// Start watches the tenant's Environments. It calls changed, which must not wait, whenever an answer of
// [Fleet.Find] may have changed. No builder goes to sleep while building reports true.
func (f *Factory) Start(ctx context.Context, tenant *tenancy.Tenant, limiter process.RateLimiter, changed func(), building func(environment string) bool) (*Fleet, error) {
	fleet := &Fleet{
		factory:  f,
		tenant:   tenant,
		changed:  changed,
		building: building,
		memory:   f.memory.Open(tenant),
		states:   map[string]builderState{},
		sleep:    map[string]*sleep.Timer{},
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

// ReadPolicy has the builders reconciled again if the tenant's pod policy or idle time has changed.
func (f *Fleet) ReadPolicy() {
	given := f.factory.proc.Profiles.Of(f.tenant)
	policy := podpolicy.For(given, f.tenant.Namespace())
	policy.Exposed = f.factory.proc.Profiles.Exposed(f.tenant)
	f.mu.Lock()
	defer f.mu.Unlock()
	if policy != f.policy || given.IdleTime.Duration != f.idleTime {
		f.policy = policy
		f.idleTime = given.IdleTime.Duration
		f.queueAll()
	}
}

func (f *Fleet) queueAll() {
	for _, env := range f.environments.List() {
		f.queue.Add(env.Name)
	}
}
