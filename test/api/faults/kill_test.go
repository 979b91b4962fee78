package faults_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/faults"
)

// An operation is something that the executor does for one tenant, in several steps.
type operation struct {
	// prepare returns a tenant in the state before the operation. The fuse will count that tenant's steps.
	prepare func(*faults.Fuse) *tenant
	begin   func(*tenant)
	// assertDone holds once the executor has taken the last step.
	assertDone func(*tenant, *assert.CollectT)
}

// fusedTenant is one run of an operation.
type fusedTenant struct {
	*tenant
	operation
	fuse *faults.Fuse
}

// killAtEveryStep records a clean run of each operation. It then runs the operation again in a new tenant for each
// step, lets it get no further than that step, and kills the executor. It returns those tenants, by operation.
func (p *plane) killAtEveryStep(operations ...operation) [][]*tenant {
	var clean, interrupted []fusedTenant
	for _, o := range operations {
		recorder := faults.NewRecorder()
		clean = append(clean, fusedTenant{o.prepare(recorder), o, recorder})
	}
	p.runUntilBlownOrDone(clean)

	tenants := make([][]*tenant, len(operations))
	for i, run := range clean {
		p.t.Logf("the steps of a clean run: %q", run.fuse.Steps())
		fuses := run.fuse.Fuses()
		require.Greater(p.t, len(fuses), 1, "an operation has several steps")
		for _, fuse := range fuses {
			n := run.prepare(fuse)
			tenants[i] = append(tenants[i], n)
			interrupted = append(interrupted, fusedTenant{n, run.operation, fuse})
		}
	}
	p.runUntilBlownOrDone(interrupted)
	p.killExecutor()
	return tenants
}

func (p *plane) runUntilBlownOrDone(runs []fusedTenant) {
	fuses := map[string]*faults.Fuse{}
	for _, run := range runs {
		fuses[run.name] = run.fuse
	}
	// Events and conditions vary in number, and are no part of the work.
	reports := []string{"events", "namespaces", "functions", "environments"}
	p.proxy.Set(func(r faults.Request) faults.Fault {
		fuse := fuses[r.Namespace]
		if fuse == nil || r.Account != executorAccount || slices.Contains(reports, r.Resource) {
			return faults.None
		}
		return fuse.Rule(r)
	})
	for _, run := range runs {
		run.begin(run.tenant)
	}
	for _, run := range runs {
		harness.Eventually(p.t, func(c *assert.CollectT) {
			if !run.fuse.Blown() {
				run.assertDone(run.tenant, c)
			}
		})
	}
}

// finishEitherWay decides, while no executor runs, which of the tenants are wanted, and then starts one.
func (p *plane) finishEitherWay(wanted, unwanted []*tenant) {
	for _, n := range wanted {
		n.label()
	}
	for _, n := range unwanted {
		n.unlabel()
	}
	p.start(p.executor)
	for _, n := range wanted {
		n.awaitProvisioned()
	}
	for _, n := range unwanted {
		n.awaitNothingLeft()
	}
}

func TestAnExecutorKilledAtAnyStepOfAnOnboardingLeavesNoOrphan(t *testing.T) {
	p := startPlane(t)
	onboarding := operation{
		prepare:    func(*faults.Fuse) *tenant { return p.namespace() },
		begin:      (*tenant).label,
		assertDone: (*tenant).assertProvisioned,
	}
	tenants := p.killAtEveryStep(onboarding, onboarding)
	p.finishEitherWay(tenants[0], tenants[1])
}

func TestAnExecutorKilledAtAnyStepOfARemovalLeavesNoOrphan(t *testing.T) {
	p := startPlane(t)
	removal := operation{
		prepare: func(*faults.Fuse) *tenant {
			n := p.tenant()
			n.addPod()
			return n
		},
		begin:      (*tenant).unlabel,
		assertDone: (*tenant).assertNothingLeft,
	}
	tenants := p.killAtEveryStep(removal, removal)
	p.finishEitherWay(tenants[0], tenants[1])
}

func TestAnExecutorKilledAtAnyStepOfDeployingAFunctionLeavesNoOrphan(t *testing.T) {
	p := startPlane(t)
	deployment := operation{
		prepare: func(*faults.Fuse) *tenant { return p.tenant("f") },
		begin: func(n *tenant) {
			n.patch("functions", "f", `{"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "newdeploy", "MaxScale": 1}}}`)
		},
		assertDone: func(n *tenant, c *assert.CollectT) {
			assert.Subset(c, n.objectCounts(c), map[string]int{"deployments": 2, "services": 1, "horizontalpodautoscalers": 1})
		},
	}
	tenants := p.killAtEveryStep(deployment, deployment)
	wanted, unwanted := tenants[0], tenants[1]
	for _, n := range unwanted {
		n.unlabel()
	}
	p.start(p.executor)
	for _, n := range wanted {
		harness.Eventually(t, func(c *assert.CollectT) { deployment.assertDone(n, c) })
		n.unlabel()
	}
	for _, n := range slices.Concat(wanted, unwanted) {
		n.awaitNothingLeft()
	}
}

func TestAnExecutorKilledAtAnyStepOfAColdStartLeavesNoOrphanAndNoWrongPod(t *testing.T) {
	p := startPlane(t)
	var killed atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	coldStart := func(providePods func(*tenant)) operation {
		return operation{
			prepare: func(fuse *faults.Fuse) *tenant {
				n := p.tenant("first", "second")
				n.reachAgent = func() bool { return killed.Load() || fuse.Step("the call of the agent") }
				providePods(n)
				return n
			},
			// The caller waits through the kill.
			begin:      func(n *tenant) { callers.Go(func() { n.assertServes("first") }) },
			assertDone: func(n *tenant, c *assert.CollectT) { assert.Len(c, n.servedPods(c), 1) },
		}
	}
	fromPool := coldStart(func(n *tenant) {
		for range 3 {
			n.addPod()
		}
	})
	onDemand := coldStart(func(n *tenant) {
		n.patch("environments", "node", `{"poolsize": 0}`)
		harness.Eventually(t, func(c *assert.CollectT) { assert.Zero(c, *n.pool(c).Spec.Replicas) })
		n.runPodsOnDemand()
	})

	tenants := slices.Concat(p.killAtEveryStep(fromPool, onDemand)...)
	killed.Store(true)
	p.start(p.executor)
	callers.Wait()

	for _, n := range tenants {
		n.assertServes("second")
	}
	for _, n := range tenants {
		harness.Eventually(t, func(c *assert.CollectT) {
			for _, pod := range n.pods(c) {
				if pod.Labels[fv1.MANAGED] == "true" {
					assert.Empty(c, n.codeOf(pod.Name), "a pod of the pool has code")
					continue
				}
				assert.Equal(c, fv1.SERVED_VALUE, pod.Labels[fv1.SERVED_LABEL], "a claimed pod serves nothing")
				assert.Equal(c, []types.UID{types.UID(pod.Labels[fv1.FUNCTION_UID])}, n.codeOf(pod.Name))
			}
		})
		n.assertServes("first")
	}
}

func TestAColdStartOutlastsLostRequestsAndAnswers(t *testing.T) {
	p := startPlane(t)
	for _, fault := range []faults.Fault{faults.Drop, faults.DropAnswer, faults.Unavailable} {
		n := p.tenant("f")
		n.addPod()
		var writes atomic.Int64
		p.proxy.Set(func(r faults.Request) faults.Fault {
			return when(r.Resource == "pods" && r.Method == http.MethodPatch && writes.Add(1) <= 2, fault)
		})
		// The pool has no second pod to fall back on.
		n.assertServes("f")
		n.awaitServedPods(1)
		assert.Equal(t, 2, p.proxy.Tally()[fault])
	}
}
