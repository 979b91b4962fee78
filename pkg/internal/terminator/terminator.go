// Package terminator ends the pods of tenants whose namespace is being deleted.
//
// Kubernetes would give them their whole grace period, and may delete their NetworkPolicies and our RoleBindings long
// before that is over. A kubelet goes by a pod's first deletion, and the namespace controller waits only five seconds
// with its own. So two roles do this work, either of which may be down, and they need no RoleBinding for it.
package terminator

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"github.com/fission-mt/fission-mt/internal/backoff"
	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/pkg/internal/managed"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	workerCount      = 4
	terminateTimeout = 30 * time.Second
)

var retryBackoff = backoff.Exponential{Initial: 20 * time.Millisecond, Max: 5 * time.Second}

// RunsIn reports whether the role is one of the two to which the chart gives the right.
func RunsIn(name string) bool { return name == role.Executor || name == role.Buildermgr }

// Terminator does this work for one role. That role's condition on a Namespace marks the work as still to do, also for
// the role's next leader, and is removed when it is done.
type Terminator struct {
	Role string
	Kube kubernetes.Interface
	Log  logr.Logger
}

type deletedNamespace struct {
	name string
	uid  types.UID
	// failures counts the attempts to end its pods.
	failures int
}

// Run works until ctx ends. It has its own few workers, so that it never waits behind the removal of other tenants.
func (t Terminator) Run(ctx context.Context) {
	queue := workqueue.NewTypedDelayingQueue[deletedNamespace]()
	var workers sync.WaitGroup
	defer workers.Wait()
	defer queue.ShutDown()
	for range workerCount {
		workers.Go(func() { t.work(ctx, queue) })
	}
	terminating := informer.Namespaces(t.Kube.CoreV1().Namespaces())
	terminating.FieldSelector = "status.phase=" + string(corev1.NamespaceTerminating)
	terminating.MayLag = true
	informer.Follow(ctx, terminating, metav1.NamespaceAll, t.Log, func(before, after *corev1.Namespace) {
		if t.hasCondition(after) && !t.hasCondition(before) {
			queue.Add(deletedNamespace{name: after.Name, uid: after.UID})
		}
	}, func() {})
}

func (t Terminator) hasCondition(namespace *corev1.Namespace) bool {
	if namespace == nil {
		return false
	}
	phase, _ := tenancy.Published(namespace, t.Role)
	return phase != ""
}

func (t Terminator) work(ctx context.Context, queue workqueue.TypedDelayingInterface[deletedNamespace]) {
	// The first failures are not logged, since the API server's admission may learn of the deletion a moment after we do.
	const quietFailures = 5
	for {
		namespace, shutDown := queue.Get()
		if shutDown {
			return
		}
		err := reconcile.Recovering(func() error { return t.endPods(ctx, namespace) })()
		queue.Done(namespace)
		if err == nil || ctx.Err() != nil {
			continue
		}
		namespace.failures++
		if namespace.failures > quietFailures {
			t.Log.Error(err, "cannot end the pods of a deleted namespace; retrying", "namespace", namespace.name)
		}
		queue.AddAfter(namespace, retryBackoff.Delay(namespace.failures))
	}
}

func (t Terminator) endPods(ctx context.Context, namespace deletedNamespace) error {
	ctx, cancel := context.WithTimeout(ctx, terminateTimeout)
	defer cancel()
	// A watch that lags must not end the pods of a successor of the same name.
	namespaces := t.Kube.CoreV1().Namespaces()
	current, err := namespaces.Get(ctx, namespace.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && current.UID != namespace.uid {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the namespace: %w", err)
	}
	if err := managed.DeleteAllNow(ctx, t.Kube.CoreV1().Pods(namespace.name)); err != nil {
		return fmt.Errorf("deleting pods: %w", err)
	}
	noConditions := applycorev1.Namespace(namespace.name).WithUID(namespace.uid).WithStatus(applycorev1.NamespaceStatus())
	_, err = namespaces.ApplyStatus(ctx, noConditions, metav1.ApplyOptions{FieldManager: "fission-" + t.Role, Force: true})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("clearing the conditions: %w", err)
	}
	return nil
}
