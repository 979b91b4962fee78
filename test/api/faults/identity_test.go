package faults_test

import (
	"context"
	"net/http"
	"sync"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// The old tenant's runtime goes on listening throughout, as on a node that was cut off.
func TestANamespaceMadeAgainNeverGetsTheOldTenantsCode(t *testing.T) {
	for name, missed := range map[string]func(faults.Request) bool{
		"all watches see it":            func(faults.Request) bool { return false },
		"the namespace watch misses it": func(r faults.Request) bool { return r.Resource == "namespaces" },
		"the tenant's watches miss it":  func(r faults.Request) bool { return r.Resource != "namespaces" },
		"all watches miss it":           func(faults.Request) bool { return true },
	} {
		t.Run(name, func(t *testing.T) {
			p := startPlane(t)
			old := p.tenant("f")
			old.addPod()
			old.assertServes("f")
			old.awaitServedPods(1)
			oldKeys := old.keys(t)

			blind := func(r faults.Request) bool { return r.Method == http.MethodGet && r.Name == "" && missed(r) }
			p.holdRequests(blind)
			cluster.DeleteNamespace(t, old.name)
			if !missed(faults.Request{Resource: "namespaces"}) || !missed(faults.Request{Resource: "pods"}) {
				// Either kind of watch is enough.
				harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, http.StatusNotFound, old.call(c, "f").status) })
				defer old.keepCalling("f", func(got answer) { assert.NotEqual(t, old.own("f"), got) })()
			}
			namespace := cluster.NamedNamespace(t, old.name)
			successor := p.populate(namespace.Name, "f")
			successor.label()

			// A watch that resumed would replay the deletion, so they expire.
			p.proxy.Set(func(r faults.Request) faults.Fault { return when(blind(r) && r.Watch, faults.Expire) })
			harness.Eventually(t, func(c *assert.CollectT) {
				for _, component := range p.all() {
					assert.Equal(c, namespace.UID, p.record(c, component, old.name).UID)
				}
			})
			p.proxy.Set(nil)

			successor.awaitProvisioned()
			assert.NotEqual(t, oldKeys, successor.keys(t))
			successor.addPod()
			successor.assertServes("f")
		})
	}
}

func TestAnExecutorThatMissedADeletionGivesTheSuccessorNoOldKey(t *testing.T) {
	p := startPlane(t)
	old := p.tenant()
	p.holdRequests(func(r faults.Request) bool { return r.Resource == "namespaces" && r.Name == "" })
	cluster.DeleteNamespace(t, old.name)
	cluster.NamedNamespace(t, old.name)
	// Its pool makes the executor look after the keys.
	p.populate(old.name).label()

	p.executor.Logs.Await(t, old.name, "the namespace has been deleted and made again")
	assert.Zero(t, old.objectCounts(t)["secrets"])
}

func TestAStaticNamespaceSurvivesLosingTheLabel(t *testing.T) {
	p := startPlane(t)
	static := &tenant{plane: p, name: staticNamespace}
	static.label()
	cluster.AwaitCondition(t, static.name, tenancy.ReadyCondition, corev1.ConditionTrue)
	before := static.objectCounts(t)
	static.unlabel()

	// Each component has seen the label go once it has seen a later one come, and go.
	later := p.tenant()
	later.unlabel()
	later.awaitNothingLeft()
	assert.Equal(t, before, static.objectCounts(t))
	for _, component := range p.all() {
		assert.Equal(t, tenancy.PhaseActive, p.record(t, component, static.name).Phase)
		assert.Empty(t, component.Logs.Matching(`"namespace":"`+static.name+`"`, "deregister"))
	}
}

func (n *tenant) keepCalling(function string, check func(answer)) (stop func()) {
	ctx, cancel := context.WithCancel(n.t.Context())
	var caller sync.WaitGroup
	caller.Go(func() { wait.Until(func() { check(n.call(n.t, function)) }, harness.Tick, ctx.Done()) })
	return func() {
		cancel()
		caller.Wait()
	}
}

func (n *tenant) keys(t require.TestingT) map[string][]byte {
	secret, err := cluster.Kube.CoreV1().Secrets(n.name).Get(n.t.Context(), fv1.TenantAuthKeysSecret, metav1.GetOptions{})
	require.NoError(t, err)
	return secret.Data
}
