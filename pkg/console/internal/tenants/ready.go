package tenants

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/profile"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// readyTimeout is how long a request waits for a new tenant. An older one is used even while a component
	// reports a fault in it, which may not concern the request.
	readyTimeout      = 45 * time.Second
	openTimeout       = readyTimeout + 15*time.Second
	readyPollInterval = 10 * time.Millisecond
	quotaPollInterval = 100 * time.Millisecond
)

// Stage is one step on a tenant's way to being ready.
type Stage struct {
	Name    string `json:"name" enum:"namespace,rbac,control-plane"`
	Done    bool   `json:"done"`
	Message string `json:"message,omitempty" doc:"What is in the way, if that is known"`
}

// Stages says how far the namespace has come.
func Stages(namespace *corev1.Namespace) []Stage {
	stages := []Stage{
		{Name: "namespace", Done: true},
		stageOf(namespace, "rbac", "fission.io/executor"),
		stageOf(namespace, "control-plane", tenancy.ReadyCondition),
	}
	if err := checkServed(namespace); err != nil {
		stages[0] = Stage{Name: stages[0].Name, Message: err.Error()}
		stages[1].Done, stages[2].Done = false, false
	}
	return stages
}

// Provisioned reports whether the console has its rights in the namespace.
func Provisioned(namespace *corev1.Namespace) bool {
	// A fault of the executor's in a tenant that it once provisioned takes no right away.
	return checkServed(namespace) == nil && (Stages(namespace)[1].Done || time.Since(namespace.CreationTimestamp.Time) > readyTimeout)
}

func stageOf(namespace *corev1.Namespace, name string, kind corev1.NamespaceConditionType) Stage {
	for _, condition := range namespace.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return Stage{Name: name, Done: true}
		} else if condition.Type == kind {
			return Stage{Name: name, Message: condition.Message}
		}
	}
	return Stage{Name: name}
}

func checkServed(namespace *corev1.Namespace) error {
	switch {
	case namespace.DeletionTimestamp != nil:
		return problem.Leaving()
	case namespace.Labels[tenancy.ManagedLabel] != "true":
		return problem.New(http.StatusForbidden, "the operator has suspended your tenant")
	default:
		return nil
	}
}

// Open returns the namespace's tenant once it can be used.
func (d *Directory) Open(ctx context.Context, namespace *corev1.Namespace) (Tenant, error) {
	if err := checkServed(namespace); err != nil {
		return Tenant{}, err
	}
	return Of(namespace), d.readiness.await(ctx, namespace)
}

// readiness knows which tenants can be used, and makes requests wait for the others.
type readiness struct {
	clients process.Clients
	// cached returns a namespace as the watch last saw it, or nil.
	cached func(name string) *corev1.Namespace
	// ready holds the UIDs of the tenants that this replica has found ready, and that are still served.
	ready sync.Map
	// opening lets all requests that wait for one tenant share one wait.
	opening singleflight.Group
}

func (r *readiness) forget(tenant types.UID) { r.ready.Delete(tenant) }

// await makes no request for a tenant that it has found ready before.
func (r *readiness) await(ctx context.Context, namespace *corev1.Namespace) error {
	t := Of(namespace)
	if _, ready := r.ready.Load(t.UID); ready {
		return nil
	}
	opened := r.opening.DoChan(string(t.UID), func() (any, error) {
		// Others may be waiting for this, so it goes on if its own caller leaves.
		ctx, cancel := context.WithTimeout(apiclient.Charge(context.WithoutCancel(ctx), t.Name), openTimeout)
		defer cancel()
		return nil, r.poll(ctx, t, namespace)
	})
	select {
	case result := <-opened:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// poll waits until the console has its rights in the tenant, and Kubernetes admits its objects.
func (r *readiness) poll(ctx context.Context, t Tenant, namespace *corev1.Namespace) error {
	var ready Stage
	_ = wait.PollUntilContextTimeout(ctx, readyPollInterval, time.Until(namespace.CreationTimestamp.Add(readyTimeout)), true, func(context.Context) (bool, error) {
		if cached := r.cached(t.Name); cached != nil && cached.UID == t.UID {
			ready = stageOf(cached, "", tenancy.ReadyCondition)
		}
		return ready.Done, nil
	})
	err := kubeerr.RetryForbidden(ctx, func() error {
		_, err := r.clients.Fission.CoreV1().Functions(t.Name).List(ctx, metav1.ListOptions{Limit: 1})
		return err
	})
	if apierrors.IsForbidden(err) {
		return &problem.Problem{Status: http.StatusBadGateway, Message: "your tenant is not ready yet; GET /console/api/ns/status says why", Cause: err}
	} else if err != nil {
		return err
	}
	_ = wait.PollUntilContextTimeout(ctx, quotaPollInterval, time.Until(namespace.CreationTimestamp.Add(readyTimeout)), true, func(ctx context.Context) (bool, error) {
		quota, err := r.clients.Kube.CoreV1().ResourceQuotas(t.Name).Get(ctx, profile.QuotaName, metav1.GetOptions{})
		return err == nil && profile.HasCountedFissionKinds(quota), err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.ready.Store(t.UID, true)
	return nil
}
