package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/remote"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const pollInterval = 500 * time.Millisecond

// ErrSuspended says that there is nothing to wait for.
var ErrSuspended = errors.New("the tenant is suspended")

// finalReasons are those of the condition Ready that no waiting changes.
var finalReasons = []string{"RouteConflict", "HostNotGranted", "IngressNotGranted", "PackageBuildFailed", "InvalidSpec", "InvalidCron", "LimitExceeded", "PodRefused"}

// Await waits until the tenant, its Functions and its triggers are ready, and returns those that are not. It calls no function.
func (p *Plan) Await(ctx context.Context, c *remote.Cluster, timeout time.Duration) (unready []string, err error) {
	deadline := time.Now().Add(timeout)
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var settled bool
		unready, settled, err = p.findUnready(ctx, c)
		return settled || time.Now().After(deadline), err
	})
	return unready, err
}

func (p *Plan) findUnready(ctx context.Context, c *remote.Cluster) (unready []string, settled bool, _ error) {
	namespace, err := c.Kube.CoreV1().Namespaces().Get(ctx, p.Tenant.Name, metav1.GetOptions{})
	if err != nil {
		return nil, false, err
	}
	if !c.Tenancy.Wants(namespace) {
		return nil, false, ErrSuspended
	}
	ready := corev1.NamespaceCondition{Message: "no role has reported yet"}
	for _, condition := range namespace.Status.Conditions {
		if condition.Type == tenancy.ReadyCondition {
			ready = condition
		}
	}
	if ready.Status != corev1.ConditionTrue {
		return []string{fmt.Sprintf("Namespace %s: %q", namespace.Name, ready.Message)}, false, nil
	}
	if visited, err := p.consoleHasVisited(ctx, c); !visited {
		return []string{"The console has not taken up the tenant yet. Its log says why."}, false, err
	}

	objects, err := c.List(ctx, p.Tenant.Name, tenant.Functions, tenant.HTTPTriggers, tenant.TimeTriggers, tenant.WatchTriggers)
	settled = true
	for _, object := range objects {
		// The message may hold a tenant's text, so it is quoted to keep escape sequences from the terminal.
		if ready := readiness(object); ready.Status != metav1.ConditionTrue {
			unready = append(unready, fmt.Sprintf("%s: %s: %q", tenant.IDOf(object), ready.Reason, ready.Message))
			settled = settled && slices.Contains(finalReasons, ready.Reason)
		}
	}
	return unready, settled, err
}

// consoleHasVisited is true for a tenant that needs no visit. The leader notes its settings on the tenant's lock after one.
func (p *Plan) consoleHasVisited(ctx context.Context, c *remote.Cluster) (bool, error) {
	if !p.Tenant.Console || !c.Console {
		return true, nil
	}
	lock, err := c.Kube.CoordinationV1().Leases(c.Tenancy.InstallNamespace).Get(ctx, p.consoleLock(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var note struct{ Settings string }
	return json.Unmarshal([]byte(lock.Annotations[consoleNote]), &note) == nil && note.Settings != "", nil
}

func readiness(object tenant.Object) metav1.Condition {
	var typed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	// The CRDs hold conditions to this form.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed)
	if ready := meta.FindStatusCondition(typed.Status.Conditions, "Ready"); ready != nil {
		return *ready
	}
	return metav1.Condition{Reason: "Unknown", Message: "its role has not reported yet"}
}
