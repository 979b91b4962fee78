// Package triggertest runs a trigger role's subscriber for one tenant, without an API server or a router. It needs a
// synctest bubble.
package triggertest

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/fission/fission/pkg/generated/clientset/versioned"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// Start starts a leader of the role, whose calls go to router, and returns once it is idle.
func Start(t *testing.T, name string, newSubscriber triggerrole.NewSubscriber, kube kubernetes.Interface, fission versioned.Interface, router http.RoundTripper) (stop func()) {
	t.Helper()
	p, err := process.New(name, role.Config{
		Kube: &rest.Config{}, Log: logr.Discard(), Tenancy: tenancy.Config{InstallNamespace: "fission"},
		MasterKey: []byte("the-master-key-of-these-tests-0123456789"), PodName: name, PodIP: "127.0.0.1",
	})
	require.NoError(t, err)
	p.Kube, p.Fission = kube, fission
	caller, err := delivery.NewCaller(name, "http://router", p.Master, int64(p.Memory), router, p.Metrics)
	require.NoError(t, err)
	stop = tenanttest.Serve(t, newSubscriber(p, caller))
	synctest.Wait()
	return stop
}
