package tenant

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/apply"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/coldstart"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/revision"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/podpolicy"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const workersPerKind = 4

// tenant is the executor's parts for one namespace. None of its fields changes once it is made.
type tenant struct {
	handle      *tenancy.Tenant
	profiles    *profile.Store
	provisioner Provisioner

	store     *podstate.Store
	informers *informers
	starter   *coldstart.Starter
	wakeups   *coldstart.Wakeups
	// The queues' keys are UIDs, which the objects of a deleted owner still carry.
	functions, environments *reconcile.Queue
	// listed is closed once the workloads that were there before this term have been counted.
	listed chan struct{}
}

func newTenant(e *Executor, handle *tenancy.Tenant) *tenant {
	namespace := handle.Name()
	metrics := e.Metrics.Open(handle)
	t := &tenant{handle: handle, profiles: e.Profiles, provisioner: e.provisioner, wakeups: &coldstart.Wakeups{}, listed: make(chan struct{})}
	t.informers = &informers{clients: &e.Dependencies, handle: handle, metrics: metrics, wakeups: t.wakeups}
	t.store = podstate.NewStore(podstate.Config{
		Objects: e.Objects,
		Timings: e.Timings,
		References: revision.References{
			Packages:    &t.informers.packages,
			Secrets:     &t.informers.secrets,
			ConfigMaps:  &t.informers.configMaps,
			PullSecrets: func() []string { return e.provisioner.PullSecrets(namespace) },
			StorageHost: e.StorageHost,
		},
		Credentials: func() string { return e.provisioner.Credentials(namespace) },
		Routers:     &e.routers,
		Listener:    t,
	}, time.Now())
	t.informers.store = t.store

	r := &reconciler{
		store:     t.store,
		informers: t.informers,
		applier:   &apply.Applier{Namespace: namespace, Kube: e.Kube, Fission: e.Fission, Store: t.store, Metrics: metrics, Timings: e.Timings},
		status:    &apply.StatusWriter{Client: e.Fission.CoreV1(), Events: e.Kube.CoreV1(), Timings: e.Timings, Static: handle.Static()},
		listener:  t,
	}
	rate := e.NewRateLimiter()
	t.functions = reconcile.NewQueue(handle, "Function", workersPerKind, rate.Limit(r.reconcileFunction))
	t.environments = reconcile.NewQueue(handle, "Environment", workersPerKind, rate.Limit(r.reconcileEnvironment))

	t.starter = coldstart.New(coldstart.Config{
		Tenant:      handle,
		Store:       t.store,
		Wakeups:     t.wakeups,
		Pods:        e.ColdStart.Core.Pods(namespace),
		Secrets:     e.ColdStart.Core.Secrets(namespace),
		ConfigMaps:  e.ColdStart.Core.ConfigMaps(namespace),
		Packages:    e.ColdStart.Fission.Packages(namespace),
		RateLimiter: e.NewRateLimiter(),
		Watch:       t.informers.watchForStart,
		Functions:   t.functions,
		Master:      e.Master,
		Objects:     e.Objects,
		Metrics:     metrics,
		Timings:     e.Timings,
		Memory:      e.Memory,
	})
	return t
}

// readProfile gives each part its share of the tenant's profile.
func (t *tenant) readProfile() {
	given := t.profiles.Of(t.handle)
	policy := podpolicy.For(given, t.handle.Namespace())
	policy.Exposed = t.profiles.Exposed(t.handle)
	t.store.SetProfile(podstate.Profile{
		Policy:   policy,
		PodLimit: objects.PodLimit(given.FunctionPods),
		IdleTime: given.IdleTime.Duration,
	}, given.Unknown)
	t.starter.SetLimit(given.ColdStarts)
}

func (t *tenant) markStuck(report executorapi.FunctionActivity) {
	for _, uid := range report.Pods {
		if name, news := t.store.Pods.MarkStuck(uid, time.Now()); news {
			t.handle.Logger().Info("replacing a pod that did not recover from a timeout", "pod", name, "function", report.Function.Name)
		}
	}
}

// These methods implement [podstate.Listener].

func (t *tenant) QueueFunction(uid types.UID)    { t.functions.Add(string(uid)) }
func (t *tenant) QueueEnvironment(uid types.UID) { t.environments.Add(string(uid)) }
func (t *tenant) Wake(function types.UID)        { t.wakeups.Wake(function) }
func (t *tenant) NeedKeys(needed bool)           { t.provisioner.NeedKeys(t.handle.Name(), needed) }
