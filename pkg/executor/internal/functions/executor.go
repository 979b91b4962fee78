// Package functions runs the pods of each tenant's functions.
//
// Two reconcilers per tenant, for Environments and for Functions, keep the cluster's objects as they should
// be. Routers' demands start pods beside them. All lasting state is in the labels and annotations of the
// cluster's objects, so a new leader carries on from there.
package functions

import (
	"context"
	"strconv"
	"time"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/fission-mt/fission-mt/internal/pace"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/podstatus"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Dependencies outlast a term of leadership.
type Dependencies struct {
	Kube         kubernetes.Interface
	Fission      versioned.Interface
	Metadata     metadata.Interface
	Master       keys.Source
	Objects      *objects.Builder
	Metrics      *Metrics
	Profiles     *profile.Store
	NewAllowance func() process.RateLimiter
	// StorageHost is the one host to which a fetcher may send a signature.
	StorageHost string
	// Unowned says that objects get no owner references, so that only we clean up after their owners.
	Unowned bool
}

// Provisioner prepares tenants for their pods.
type Provisioner interface {
	// Credentials is empty while the namespace may have no pod.
	Credentials(namespace string) string
	// NeedKeys says whether the namespace has pods, or is about to. It must not wait.
	NeedKeys(namespace string, needed bool)
}

// Executor is the subscriber "functions", for one term of leadership.
type Executor struct {
	Dependencies
	provisioner Provisioner
	began       time.Time
	tenants     tenancy.Registry[*tenant]
	// surveys paces the lists that a new term makes in each tenant.
	surveys pace.Semaphore
	reports routerReports
}

// New returns an executor that is filled through its [Executor.Subscriber].
func New(dependencies Dependencies, provisioner Provisioner) *Executor {
	return &Executor{Dependencies: dependencies, provisioner: provisioner, began: time.Now(), surveys: pace.NewSemaphore(surveysAtOnce)}
}

// Subscriber is the executor as a part of each tenant. Provisioning removes what it leaves behind.
func (e *Executor) Subscriber() tenancy.NamespaceSubscriber {
	return tenancy.Subscriber{Part: "functions", Resync: e.resync, Add: func(ctx context.Context, handle *tenancy.Tenant) error {
		t := newTenant(e, handle)
		if err := t.watch(ctx); err != nil {
			return err
		}
		t.locked(func() { t.listed = true })
		// Before the reconcilers start, so that they miss no change of the credentials.
		e.tenants.Put(handle, t)
		t.locked(t.noteKeyUse)
		t.environmentQueue.Start()
		t.functionQueue.Start()
		t.adopt()
		return nil
	}}
}

// CredentialsChanged has the tenant's pods made, or replaced, with its present credentials.
func (e *Executor) CredentialsChanged(namespace string) {
	if t, ok := e.tenants.Get(namespace); ok {
		t.locked(t.noteKeyUse)
		t.reconcileAll()
	}
}

// noteKeyUse follows each change of the pods, Deployments and environments. It needs the lock.
func (t *tenant) noteKeyUse() {
	needed := len(t.pods.byUID) > 0
	for _, owned := range t.deployments {
		for _, deployment := range owned {
			needed = needed || *deployment.Spec.Replicas > 0
		}
		if needed {
			break
		}
	}
	for _, env := range t.environments {
		// Its builder's pods are not the executor's to see.
		if needed = needed || env.Spec.Builder.Image != ""; needed {
			break
		}
	}
	t.provisioner.NeedKeys(t.namespace, needed)
}

func (e *Executor) tenantOf(ref executorapi.Function) (*tenant, *executorapi.Error) {
	t, ok := e.tenants.Get(ref.Namespace)
	if !ok || t.handle.UID() != ref.NamespaceUID {
		return nil, unavailable("the executor does not serve namespace " + ref.Namespace)
	}
	return t, nil
}

// Usage counts a tenant's functions and their pods, those of pools included. It is empty for any other namespace.
func (e *Executor) Usage(namespace string) profile.Usage {
	t, ok := e.tenants.Get(namespace)
	if !ok {
		return profile.Usage{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var pods int
	for _, p := range t.pods.byUID {
		if !podstatus.Ended(p.Pod) {
			pods++
		}
	}
	return profile.Usage{"functions": {Used: strconv.Itoa(len(t.functions))}, "pods": {Used: strconv.Itoa(pods)}}
}

// Report notes which pods are in use, which keeps them from being reaped, and which are stuck.
func (e *Executor) Report(activity executorapi.Activity) {
	for _, report := range activity.Functions {
		if t, err := e.tenantOf(report.Function); err == nil {
			t.noteActivity(report)
		}
	}
	for _, report := range activity.Stuck {
		if t, err := e.tenantOf(report.Function); err == nil {
			t.retireStuck(report)
		}
	}
	e.reports.note(activity, time.Now())
}
