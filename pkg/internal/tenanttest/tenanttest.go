// Package tenanttest gives unit tests a tenant, without an API server. It works in a synctest bubble.
package tenanttest

import (
	"context"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Name is the tenant's.
const Name = "team-a"

// Serve adds the tenant to the subscriber. It is served until end is called or the test is over.
func Serve(t *testing.T, subscriber tenancy.NamespaceSubscriber) (end func()) {
	t.Helper()
	kube := fake.NewSimpleClientset(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Name, UID: "uid-of-" + Name}})
	manager, err := tenancy.NewManager(tenancy.Config{StaticNamespaces: []string{Name}}, kube, logr.Discard(), subscriber)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { manager.Run(ctx) })
	end = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(end)

	<-manager.Ready()
	record, _ := manager.Get(Name)
	require.Equal(t, tenancy.PhaseActive, record.Phase, record)
	return end
}

// New returns the handle of a tenant that is served as by [Serve].
func New(t *testing.T) (tenant *tenancy.Tenant, end func()) {
	t.Helper()
	end = Serve(t, tenancy.Subscriber{Part: "test", Add: func(_ context.Context, added *tenancy.Tenant) error {
		tenant = added
		return nil
	}})
	return tenant, end
}
