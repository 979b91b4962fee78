package tenancy_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// component is a manager that publishes its status under a role's account. Its one part does as it is told.
type component struct {
	*harness.Replica
	*tenancy.Manager
	status                tenancy.Status
	stop                  func()
	addFails, removeFails atomic.Bool

	mu      sync.Mutex
	removed []types.UID
}

func newComponent(t *testing.T, name string, readyWhen ...string) *component {
	return &component{Replica: cluster.Replica(t, name), status: tenancy.Status{Component: name, ReadyWhen: readyWhen}}
}

// start returns once the manager is ready.
func (c *component) start(t *testing.T, others ...tenancy.NamespaceSubscriber) *component {
	part := tenancy.Subscriber{
		Part: "part",
		Add:  func(context.Context, *tenancy.Tenant) error { return failIf(&c.addFails) },
		Remove: func(_ context.Context, tenant *tenancy.Tenant) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.removed = append(c.removed, tenant.UID())
			return failIf(&c.removeFails)
		},
	}
	manager, err := tenancy.NewManager(c.Config.Tenancy, kubernetes.NewForConfigOrDie(c.Config.Kube), c.Config.Log, append(others, part)...)
	require.NoError(t, err)
	c.Manager = manager
	c.stop = c.Replica.Run(t, func(ctx context.Context, _ role.Config) error {
		var publishing sync.WaitGroup
		publishing.Go(func() { manager.PublishStatus(ctx, c.status) })
		manager.Run(ctx)
		publishing.Wait()
		return nil
	})
	<-manager.Ready()
	return c
}

func failIf(broken *atomic.Bool) error {
	if broken.Load() {
		return errors.New("out of order")
	}
	return nil
}

func (c *component) removals() []types.UID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.removed)
}

func (c *component) awaitActive(t *testing.T, namespaces ...*corev1.Namespace) {
	t.Helper()
	want := map[types.UID]tenancy.Phase{}
	for _, namespace := range namespaces {
		want[namespace.UID] = tenancy.PhaseActive
	}
	harness.Eventually(t, func(collect *assert.CollectT) {
		got := map[types.UID]tenancy.Phase{}
		for _, record := range c.Snapshot() {
			got[record.UID] = record.Phase
		}
		assert.Equal(collect, want, got)
	})
}

func awaitReason(t *testing.T, namespace string, conditionType corev1.NamespaceConditionType, reason string) (found corev1.NamespaceCondition) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) {
		found = cluster.Condition(collect, namespace, conditionType)
		assert.Equal(collect, reason, found.Reason, found.Message)
	})
	return found
}
