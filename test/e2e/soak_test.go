package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	k8srand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/test/faults"
)

var (
	soakTenants = flag.Int("soak.tenants", 6, "how many namespaces the soak test has")
	soakSteps   = flag.Int("soak.steps", 60, "how many random steps the soak test takes")
	soakSeed    = flag.Uint64("soak.seed", 1, "the seed of the soak test's steps, kills and faults")
	soakStrict  = flag.Bool("soak.strict", false, "wait for idle connections to end, and allow nothing for them or for caches")
)

const (
	failingShare = 0.1
	stepInterval = 300 * time.Millisecond
	// The pace gives way to a node that cannot keep up.
	maxStepsUnderWay = 8
	stepsPerCut      = 25
	maxStepsPerKill  = 10
	// Only the first steps have kills. A process that was just restarted could show no leak.
	shareWithKills = 0.6
	allowedGrowth  = 1.05
	pruneInterval  = 15 * time.Second
	// probeTimeout has room for a pod to start on a node that the steps keep busy.
	probeTimeout = 30 * time.Second
)

// TestSoak is for `make soak`. The flags' defaults give its short form.
func TestSoak(t *testing.T) {
	t.Logf("%d tenants, %d steps, seed %d", *soakTenants, *soakSteps, *soakSeed)
	proxy := routeThroughProxy(t, "--set=router.replicas=2,pprof.enabled=true,storagesvc.archivePruner.interval="+pruneInterval.String())
	archives := newArchives(t)
	bystander := newSoakTenant(t, archives, "soak-bystander-"+k8srand.String(5), 0)
	bystander.create(true)
	bystander.assertServes(routerURL)
	tenants := make([]*soakTenant, *soakTenants)
	for i := range tenants {
		tenants[i] = newSoakTenant(t, archives, fmt.Sprintf("soak-%d-%s", i, k8srand.String(5)), i)
	}
	each(tenants, func(n *soakTenant) { n.create(true) })

	everyone := append([]*soakTenant{bystander}, tenants...)
	began := time.Now()
	calls := underLoad(t, bystander.url(routerURL)+"?wait=10", 2, func() {
		proxy.Set(faults.Random(*soakSeed, failingShare))
		kills := churn(t, proxy, tenants)
		proxy.Set(nil)
		t.Logf("steps took %s; kills: %v; API requests: %v", time.Since(began).Round(time.Second), kills, proxy.Tally())
		assert.NotEmpty(t, kills)
		var answers int
		for _, n := range tenants {
			answers += n.answers
		}
		t.Logf("%d calls of new or relabelled tenants were answered meanwhile", answers)
		assert.Positive(t, answers)

		began = time.Now()
		awaitRollouts(t)
		each(tenants, (*soakTenant).awaitSettled)
		awaitRecords(t, everyone)
		t.Logf("settled in %s", time.Since(began).Round(time.Second))
	})
	t.Logf("the bystander answered %d calls", calls)

	// First, so that every function is fetched from its archive after the pruner has had its chance.
	archives.assertOnlyReferencedRemain(everyone)
	soaked := footprintsAfterCalls(t, "soaked", proxy, everyone)
	restartAll(t)
	awaitRecords(t, everyone)
	fresh := footprintsAfterCalls(t, "fresh", proxy, everyone)
	spare := footprint{Goroutines: 20, HeapKiB: 512}
	if *soakStrict {
		spare = footprint{}
	}
	for _, role := range roles {
		t.Logf("%-11s soaked %+v, fresh %+v", role, soaked[role], fresh[role])
		assert.LessOrEqual(t, float64(soaked[role].Goroutines-spare.Goroutines), allowedGrowth*float64(fresh[role].Goroutines), "goroutines of %s", role)
		assert.LessOrEqual(t, float64(soaked[role].HeapKiB-spare.HeapKiB), allowedGrowth*float64(fresh[role].HeapKiB), "heap of %s", role)
		assert.InEpsilon(t, fresh[role].Watches, soaked[role].Watches, allowedGrowth-1, "watches of %s", role)
	}
}

// churn starts the steps at a steady pace. Those of one namespace wait for each other.
func churn(t *testing.T, proxy *faults.Proxy, tenants []*soakTenant) (kills map[string]int) {
	random, kills := rand.New(rand.NewPCG(*soakSeed, 1)), map[string]int{}
	var workers sync.WaitGroup
	defer workers.Wait()
	underWay := make(chan struct{}, maxStepsUnderWay)
	queues := make([]chan float64, len(tenants))
	for i, n := range tenants {
		queues[i] = make(chan float64, *soakSteps)
		defer close(queues[i])
		workers.Go(func() {
			for chance := range queues[i] {
				n.step(chance)
				<-underWay
			}
		})
	}

	// A short run too kills each role once.
	stepsPerKill := max(1, min(maxStepsPerKill, int(shareWithKills*float64(*soakSteps))/len(roles)))
	var victims []int
	pace := time.NewTicker(stepInterval)
	defer pace.Stop()
	for step := 1; step <= *soakSteps && !t.Failed(); step++ {
		<-pace.C
		select {
		case underWay <- struct{}{}:
		case <-time.After(2 * waitTimeout):
			require.Fail(t, "the steps are stuck")
		}
		queues[random.IntN(len(queues))] <- random.Float64()
		if step%stepsPerCut == 0 {
			cuts := rand.New(rand.NewPCG(*soakSeed, uint64(step)))
			proxy.CutWatches(func(faults.Request) bool { return cuts.Float64() < failingShare })
		}
		if step%stepsPerKill == 0 && float64(step) <= shareWithKills*float64(*soakSteps) {
			if len(victims) == 0 {
				victims = random.Perm(len(roles))
			}
			role := roles[victims[0]]
			victims = victims[1:]
			if endPod(t, role, random.Uint()) {
				kills[role]++
			}
		}
	}
	return kills
}

// endPod ends one of the role's pods, unless one is not ready already.
func endPod(t *testing.T, role string, choice uint) bool {
	pods := controlPlane(t).pods(t, "svc="+role)
	for _, pod := range pods {
		if len(pod.Status.ContainerStatuses) == 0 || !pod.Status.ContainerStatuses[0].Ready {
			return false
		}
	}
	if len(pods) == 0 || role == "router" && len(pods) < 2 {
		return false
	}
	// A router that is killed takes its open requests with it. The kubelet delays a container's second restart.
	pod := pods[choice%uint(len(pods))]
	if role == "router" || pod.Status.ContainerStatuses[0].RestartCount > 0 {
		evict(t, pod)
		return true
	}
	// This fails if the pod's status has not caught up with the last kill.
	return kill(pod) == nil
}

func (n *soakTenant) step(chance float64) {
	reborn := n.archive == ""
	switch {
	case reborn:
		n.create(chance < 0.8)
	case chance < 0.15:
		n.delete()
	default:
		n.setLabel(!n.labelled)
	}
	if n.labelled && (reborn || chance > 0.95) {
		// Under faults it may fail, but not with the answer of another life or another tenant.
		_ = wait.PollUntilContextTimeout(n.t.Context(), tick, probeTimeout, true, func(ctx context.Context) (bool, error) {
			answer, _ := get(ctx, n.url(routerURL))
			if answer.status != http.StatusOK {
				return false, nil
			}
			require.Equal(n.t, string(n.uid), answer.body)
			n.answers++
			return true, nil
		})
	}
}

// each works on a few tenants at a time.
func each(tenants []*soakTenant, work func(*soakTenant)) {
	var workers sync.WaitGroup
	defer workers.Wait()
	slots := make(chan struct{}, 4)
	for _, n := range tenants {
		slots <- struct{}{}
		workers.Go(func() {
			defer func() { <-slots }()
			work(n)
		})
	}
}
