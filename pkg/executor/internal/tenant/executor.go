// Package tenant wires the executor's parts together for each tenant: it feeds the informers' events into the store, runs
// the planners from two work queues, and passes routers' requests to the tenant's cold starts. It decides nothing about pods.
package tenant

import (
	"context"
	"strconv"
	"time"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/coldstart"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/metrics"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Dependencies outlast a term of leadership.
type Dependencies struct {
	Kube           kubernetes.Interface
	ColdStart      process.ColdStartClients
	Fission        versioned.Interface
	Metadata       metadata.Interface
	Master         keys.Source
	Objects        *objects.Builder
	Metrics        *metrics.Metrics
	Profiles       *profile.Store
	NewRateLimiter func() process.RateLimiter
	Timings        timing.Timings
	// Memory is what cold starts share.
	Memory *fairshare.Budget[types.UID]
	// StorageHost is the storage service's, as in a URL.
	StorageHost string
	// Unowned says that objects get no owner references, so that only we clean up after their owners.
	Unowned bool
}

// Provisioner prepares tenants for their pods. Its methods must not wait.
type Provisioner interface {
	// Credentials is empty while the namespace may have no pod.
	Credentials(namespace string) string
	// PullSecrets names those of the pods' ServiceAccount.
	PullSecrets(namespace string) []string
	// NeedKeys says whether the namespace has pods, or is about to.
	NeedKeys(namespace string, needed bool)
}

// Executor is the subscriber "functions", for one term of leadership.
type Executor struct {
	Dependencies
	provisioner Provisioner
	began       time.Time
	tenants     tenancy.Registry[*tenant]
	routers     podstate.RouterReports
	// listSlots paces the lists that a new term makes in each tenant.
	listSlots pace.Semaphore
}

// NewExecutor returns an executor that is filled through its [Executor.Subscriber].
func NewExecutor(dependencies Dependencies, provisioner Provisioner) *Executor {
	return &Executor{Dependencies: dependencies, provisioner: provisioner, began: time.Now(), listSlots: pace.NewSemaphore(maxListsAtOnce)}
}

// Subscriber is the executor as a part of each tenant. Provisioning removes what it leaves behind.
func (e *Executor) Subscriber() tenancy.NamespaceSubscriber {
	return tenancy.Subscriber{Part: "functions", Add: e.add, Resync: e.resync}
}

func (e *Executor) add(ctx context.Context, handle *tenancy.Tenant) error {
	t := newTenant(e, handle)
	t.readProfile()
	if err := t.informers.watchOwners(ctx); err != nil {
		return err
	}
	t.store.MarkListed()
	// Before the reconcilers start, so that they miss no change of the credentials.
	e.tenants.Put(handle, t)
	t.store.Refresh()
	t.environments.Start()
	t.functions.Start()
	e.adopt(t)
	return nil
}

// resync puts a change of the profile, or of the Namespace's Pod Security label, into effect.
func (e *Executor) resync(_ context.Context, handle *tenancy.Tenant) error {
	if t, ok := e.tenants.Get(handle.Name()); ok {
		t.readProfile()
	}
	return nil
}

// CredentialsChanged has the tenant's pods made, or replaced, with its present credentials.
func (e *Executor) CredentialsChanged(namespace string) {
	if t, ok := e.tenants.Get(namespace); ok {
		t.store.Refresh()
	}
}

// Starter returns the cold starts of the function's tenant.
func (e *Executor) Starter(function executorapi.Function) (*coldstart.Starter, error) {
	t, ok := e.tenantOf(function)
	if !ok {
		return nil, &executorapi.Error{Reason: executorapi.Unavailable, Message: "the executor does not serve namespace " + function.Namespace}
	}
	return t.starter, nil
}

// Report notes which pods are in use, which keeps them from being reaped, and which are stuck.
func (e *Executor) Report(activity executorapi.Activity) {
	for _, report := range activity.Functions {
		if t, ok := e.tenantOf(report.Function); ok {
			t.store.Functions.MarkActive(report.Function.UID, time.Now())
			t.store.Pods.MarkUsed(report.Pods, time.Now())
		}
	}
	for _, report := range activity.Stuck {
		if t, ok := e.tenantOf(report.Function); ok {
			t.markStuck(report)
		}
	}
	e.routers.Record(activity, time.Now())
}

// Usage counts a tenant's functions and their pods, those of pools included. It is empty for any other namespace.
// In a tenant of the console it leaves out the stand-ins, and counts the Packages without those that are only kept.
func (e *Executor) Usage(namespace string) profile.Usage {
	t, ok := e.tenants.Get(namespace)
	if !ok {
		return profile.Usage{}
	}
	counts := t.store.Counts()
	usage := profile.Usage{"functions": {Used: strconv.Itoa(counts.Functions)}, "pods": {Used: strconv.Itoa(counts.Pods)}}
	if wellknown.MadeByConsole(t.handle.Namespace()) {
		usage["functions"] = profile.Amount{Used: strconv.Itoa(counts.Functions - counts.StandIns)}
		usage["packages"] = profile.Amount{Used: strconv.Itoa(counts.Packages)}
	}
	return usage
}

// tenantOf finds no tenant for a function of an earlier namespace of the same name.
func (e *Executor) tenantOf(function executorapi.Function) (*tenant, bool) {
	t, ok := e.tenants.Get(function.Namespace)
	return t, ok && t.handle.UID() == function.NamespaceUID
}
