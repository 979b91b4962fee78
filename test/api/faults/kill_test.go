package faults_test

import (
	"net/http"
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

// A fuse lets the executor take so many steps in one tenant, and none after them. To that tenant it died right
// there, so that one real kill stands for a kill at every step.
type fuse struct {
	*tenant
	allowed int
	taken   atomic.Int64
}

func (f *fuse) step() bool  { return f.taken.Add(1) <= int64(f.allowed) }
func (f *fuse) blown() bool { return f.taken.Load() > int64(f.allowed) }

func (p *plane) wire(fuses ...*fuse) {
	byName := map[string]*fuse{}
	for _, f := range fuses {
		byName[f.name] = f
	}
	p.proxy.Set(func(r faults.Request) faults.Fault {
		f := byName[r.Namespace]
		// Events and conditions vary in number, and are no part of the work.
		isStep := r.Account == executorAccount && r.Method != http.MethodGet && r.Resource != "events" &&
			r.Resource != "namespaces" && r.Resource != "functions" && r.Resource != "environments"
		return when(f != nil && isStep && !f.step(), faults.Drop)
	})
}

func (p *plane) killWhenBlown(fuses []*fuse) {
	for _, f := range fuses {
		require.Eventually(p.t, f.blown, harness.Timeout, harness.Tick, "%s never came to step %d", f.name, f.allowed+1)
	}
	p.killExecutor()
}

// twoFusesPerStep makes one for a tenant that will be wanted afterwards, and one for a tenant that will not.
func twoFusesPerStep(steps int, prepare func() *tenant) (fuses []*fuse) {
	for i := range 2 * steps {
		fuses = append(fuses, &fuse{tenant: prepare(), allowed: i / 2})
	}
	return fuses
}

// finishEitherWay settles, while no executor runs, which of the tenants are wanted, and then starts one.
func (p *plane) finishEitherWay(fuses []*fuse) {
	for i, f := range fuses {
		if i%2 == 0 {
			f.label()
		} else {
			f.unlabel()
		}
	}
	p.start(p.executor)
	for i, f := range fuses {
		if i%2 == 0 {
			f.awaitProvisioned()
		} else {
			f.awaitNothingLeft()
		}
	}
}

func TestAnExecutorKilledAtAnyStepOfAnOnboardingLeavesNoOrphan(t *testing.T) {
	// Seven RoleBindings, two accounts, the keys, two NetworkPolicies and the pool.
	const steps = 13
	p := startPlane(t)
	fuses := twoFusesPerStep(steps, func() *tenant { return p.namespace() })
	p.wire(fuses...)
	for _, f := range fuses {
		f.label()
	}
	p.killWhenBlown(fuses)
	p.finishEitherWay(fuses)
}

func TestAnExecutorKilledAtAnyStepOfARemovalLeavesNoOrphan(t *testing.T) {
	// The others' RoleBindings, functions' and builders' pods and Deployments, five kinds that were provisioned, and its own RoleBinding.
	const steps = 11
	p := startPlane(t)
	fuses := twoFusesPerStep(steps, func() *tenant {
		n := p.tenant()
		n.addPod()
		return n
	})
	p.wire(fuses...)
	for _, f := range fuses {
		f.unlabel()
	}
	p.killWhenBlown(fuses)
	p.finishEitherWay(fuses)
}

func TestAnExecutorKilledAtAnyStepOfDeployingAFunctionLeavesNoOrphan(t *testing.T) {
	// Its Deployment, Service and autoscaler.
	const steps = 3
	p := startPlane(t)
	fuses := twoFusesPerStep(steps, func() *tenant { return p.tenant("f") })
	p.wire(fuses...)
	for _, f := range fuses {
		f.patch("functions", "f", `{"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "newdeploy", "MaxScale": 1}}}`)
	}
	p.killWhenBlown(fuses)
	for i := 1; i < len(fuses); i += 2 {
		fuses[i].unlabel()
	}
	p.start(p.executor)
	for i := 0; i < len(fuses); i += 2 {
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Subset(c, fuses[i].holdings(c), map[string]int{"deployments": 2, "services": 1, "horizontalpodautoscalers": 1})
		})
		fuses[i].unlabel()
	}
	for _, f := range fuses {
		f.awaitNothingLeft()
	}
}

func TestAnExecutorKilledAtAnyStepOfAColdStartLeavesNoOrphanAndNoWrongPod(t *testing.T) {
	// The claim or the making of a pod, the call of the fetcher, and the label that shows the pod to routers.
	// A claimed pod also leaves its pool.
	const steps = 3
	p := startPlane(t)
	var fuses []*fuse
	var killed atomic.Bool
	for i := range 2*steps + 1 {
		f := &fuse{tenant: p.tenant("first", "second"), allowed: i / 2}
		f.reachFetcher = func() bool { return killed.Load() || f.step() }
		fuses = append(fuses, f)
		if i%2 == 0 {
			for range 3 {
				f.addPod()
			}
			continue
		}
		f.patch("environments", "node", `{"poolsize": 0}`)
		harness.Eventually(t, func(c *assert.CollectT) { assert.Zero(c, *f.pool(c).Spec.Replicas) })
		f.runPodsOnDemand()
	}

	p.wire(fuses...)
	var callers sync.WaitGroup
	defer callers.Wait()
	for _, f := range fuses {
		// The caller waits through the kill.
		callers.Go(func() { f.assertServes("first") })
	}
	p.killWhenBlown(fuses)
	killed.Store(true)
	p.start(p.executor)
	callers.Wait()

	for _, f := range fuses {
		f.assertServes("second")
	}
	for _, f := range fuses {
		harness.Eventually(t, func(c *assert.CollectT) {
			for _, pod := range f.pods(c) {
				if pod.Labels[fv1.MANAGED] == "true" {
					assert.Empty(c, f.codeOf(pod.Name), "a pod of the pool has code")
					continue
				}
				assert.Equal(c, fv1.SERVED_VALUE, pod.Labels[fv1.SERVED_LABEL], "a claimed pod serves nothing")
				assert.Equal(c, []types.UID{types.UID(pod.Labels[fv1.FUNCTION_UID])}, f.codeOf(pod.Name))
			}
		})
		f.assertServes("first")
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
