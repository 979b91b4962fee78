package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

func TestWarmFunctionsOutlastWhateverHappensToTheControlPlane(t *testing.T) {
	n := newTenant(t)
	n.nodeEnv()
	pooled := n.function("pooled", "node", podName, "--requestsperpod=100", "--idletimeout=5")
	deployed := n.function("deployed", "node", podName, "--executortype=newdeploy", "--minscale=1")
	var cold []string
	for i := range 2 {
		cold = append(cold, n.function(fmt.Sprint("cold", i), "node", says("woken")))
	}
	served(t, deployed)
	served(t, pooled)
	n.podOf("pooled")

	// One load spans all that follows, or the short idle timeout would rightly end the pod.
	underLoad(t, pooled+"?wait=20", 2, func() {
		underLoad(t, deployed+"?wait=20", 2, func() {
			warmPods := func() []string { return identities(n.pods(t, "functionName in (pooled,deployed)")) }
			before := warmPods()
			for _, step := range []struct {
				name string
				run  func()
			}{
				{"a restart of every role's only replica", func() { restartAll(t) }},
				{"an upgrade that replaces every pod", func() {
					whileCreating(t, func() {
						upgrade(t, "--no-hooks", "--set=executor.replicas=2,router.replicas=2,pprof.enabled=true")
					})
				}},
				{"a leader that hands over", func() { coldCallDuringChangeOfLeader(t, cold[0], false) }},
				{"a leader that dies", func() { coldCallDuringChangeOfLeader(t, cold[1], true) }},
				{"an outage of the API server", func() { outlastAPIServer(t) }},
			} {
				step.run()
				require.False(t, t.Failed(), "failed in %s", step.name)
				require.ElementsMatch(t, before, warmPods(), "after %s", step.name)
			}
		})
	})
	assert.Equal(t, "after", served(t, n.function("after", "node", says("after"))))
}

// whileCreating requires the webhook to admit an object at any moment of work.
func whileCreating(t *testing.T, work func()) {
	ctx, stop := context.WithCancel(t.Context())
	var creator sync.WaitGroup
	defer creator.Wait()
	defer stop()
	creator.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			assert.NoError(t, askWebhook())
		}, tick)
	})
	work()
}

func coldCallDuringChangeOfLeader(t *testing.T, url string, sudden bool) {
	old := leader(t, "executor")
	// Deleted first, so that a killed container does not come back and carry on with its lease.
	evict(t, old)
	if sudden {
		require.NoError(t, kill(old))
	} else {
		eventually(t, func(c *assert.CollectT) {
			// It serves on for a moment after its deletion.
			lease, err := kube.CoordinationV1().Leases(installNamespace).Get(t.Context(), "fission-mt-executor", metav1.GetOptions{})
			require.NoError(c, err)
			assert.NotContains(c, *lease.Spec.HolderIdentity, old.Name)
		})
	}
	assert.Equal(t, reply{http.StatusOK, "woken"}, call(t, url))
	assert.NotEqual(t, old.Name, leader(t, "executor").Name)
	awaitRollouts(t)
}

// outlastAPIServer keeps it down until the executor has given up its lease.
func outlastAPIServer(t *testing.T) {
	metrics := "http://" + leader(t, "executor").Status.PodIP + ":8080/metrics"
	before := identities(controlPlane(t).pods(t, ""))
	func() {
		defer func() { require.NoError(t, fault("start-api-server")) }()
		require.NoError(t, fault("stop-api-server"))
		awaitAnswer(t, metrics, http.StatusOK, "fission_leader 0")
	}()
	// The new term reaps nothing until the routers have had time to report, and this takes it past that.
	idle := newTenant(t)
	idle.nodeEnv(noPool)
	served(t, idle.function("f", "node", podName, "--idletimeout=3"))
	idle.awaitPods("", 0)
	assert.ElementsMatch(t, before, identities(controlPlane(t).pods(t, "")), "no control-plane pod restarted")
}

func TestAColdStartWorksAgainAfterThePodsAccountIsDeleted(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv()
	warm, cold := n.function("warm", "node", podName, "--requestsperpod=100"), n.function("cold", "node", says("fetched"))
	served(t, warm)
	n.awaitPods("managed=true", 1)
	before := n.pods(t, "")

	underLoad(t, warm+"?wait=50", 1, func() {
		n.kubectl("delete", "serviceaccount", "fission-fetcher")
		eventually(t, func(c *assert.CollectT) {
			remaining := n.names(c, "", "pods")
			for _, pod := range before {
				assert.NotContains(c, remaining, "pods/"+pod.Name, "a token that a platform injects would have died with the account")
			}
		})
	})
	assert.Equal(t, "fetched", served(t, cold))
}

func TestANamespaceWithAFunctionCanAlwaysBeDeleted(t *testing.T) {
	var tenants []*tenant
	for range 4 {
		n := newTenant(t)
		n.nodeEnv(noPool)
		n.function("f", "node", podName)
		// As stock Fission left it.
		n.patch("function/f", `{"metadata": {"finalizers": ["fission.io/function-cleanup"]}}`)
		eventually(t, func(c *assert.CollectT) { assert.Empty(c, n.getFunction("f").Finalizers) })
		tenants = append(tenants, n)
	}
	labelled, unlabelledFirst, unlabelledAfterwards, withFissionDown := tenants[0], tenants[1], tenants[2], tenants[3]
	served(t, routerURL+"/"+withFissionDown.name+"/f")
	remove := func(n *tenant) { n.kubectl("delete", "namespace", n.name, "--wait=false") }
	awaitGone := func(tenants ...*tenant) {
		eventually(t, func(c *assert.CollectT) {
			for _, n := range tenants {
				assertNoNamespace(c, n.name)
			}
		})
	}
	remove(labelled)
	unlabelledFirst.unlabel()
	remove(unlabelledFirst)
	remove(unlabelledAfterwards)
	unlabelledAfterwards.unlabel()
	awaitGone(labelled, unlabelledFirst, unlabelledAfterwards)

	system := controlPlane(t)
	scales := strings.Fields(system.kubectl("get", "deployments", "--output=jsonpath={range .items[*]}{.metadata.name}={.spec.replicas} {end}"))
	t.Cleanup(func() {
		for _, scale := range scales {
			name, replicas, _ := strings.Cut(scale, "=")
			system.kubectl("scale", "deployment", name, "--replicas="+replicas)
		}
		awaitRollouts(t)
		// kube-proxy lags behind the pods.
		eventually(t, func(c *assert.CollectT) {
			assert.NoError(c, askWebhook())
			_, err := get(context.Background(), routerURL)
			assert.NoError(c, err)
		})
	})
	system.kubectl("scale", "deployment", "--all", "--replicas=0")
	awaitRollouts(t)
	remove(withFissionDown)
	awaitGone(withFissionDown)
}
