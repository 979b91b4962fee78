package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/scale"
)

// ticker prints a rising number ten times a second, until a call with "?stop" returns the last.
const ticker = `let count = 0;
const timer = setInterval(() => console.log("tick " + ++count), 100);
module.exports = async ({request}) => {
	if (request.query.stop) clearInterval(timer);
	return {body: String(count)};
};`

func TestTheLedgerAndTheLogAreExactThroughRestartsAndAnOutageOfTheDatabase(t *testing.T) {
	const outage = time.Minute
	calls := scale.Count(100_000, 20_000)
	system := controlPlane(t)
	setReplicas := func(deployment string, replicas int) {
		system.kubectl("scale", "deployment", deployment, fmt.Sprint("--replicas=", replicas))
	}
	t.Cleanup(func() {
		setReplicas("router", 1)
		setReplicas("database", 1)
		awaitRollouts(t)
	})
	setReplicas("router", 2)
	n, developer := newTenant(t), newUser(t)
	n.nodeEnv(noPool)
	path := strings.TrimPrefix(n.function("f", "node", ticker, "--requestsperpod=100", "--concurrency=1"), routerURL)
	developer.create("app", "nodejs", says("first"))
	deploy := func(word string) {
		developer.expect(http.StatusOK, "PUT /functions/app/code", object{"code": says(word)})
		assert.Equal(t, word, developer.invoke("app"))
	}
	awaitRollouts(t)
	// Through the Service's own address, which spreads the callers' connections over both routers.
	url := "http://" + system.kubectl("get", "service", "router", "--output=jsonpath={.spec.clusterIP}") + path
	for _, router := range system.pods(t, "svc=router") {
		awaitRoute(t, "http://"+router.Status.PodIP+":8888"+path)
	}

	// The calls are spread over both faults, and the rest follow at full speed.
	pace := rate.NewLimiter(rate.Limit(calls)/140, 100)
	var begun, failed atomic.Int64
	var callers sync.WaitGroup
	defer callers.Wait()
	defer begun.Store(int64(calls))
	for range 16 {
		callers.Go(func() {
			for pace.Wait(t.Context()) == nil && begun.Add(1) <= int64(calls) {
				if answer, err := send(t.Context(), http.MethodPost, url); (err != nil || answer.status != http.StatusOK) && failed.Add(1) < 5 {
					t.Errorf("a call failed: %v %v", answer, err)
				}
			}
		})
	}
	for _, router := range system.pods(t, "svc=router") {
		eventually(t, func(c *assert.CollectT) {
			assert.Regexp(c, `fission_tenant_invocations_total\{tenant="`+n.name+`"\} [1-9]`, call(t, "http://"+router.Status.PodIP+":8080/metrics").body)
		})
	}

	setReplicas("database", 0)
	system.awaitPodsGone(metav1.ListOptions{LabelSelector: "svc=database"})
	back := time.After(outage)
	deploy("without the database")
	developer.refused(http.StatusServiceUnavailable, "database", "GET /functions/app/logs", nil)
	<-back
	// However long the rest takes, calls are left for its end.
	pace.SetLimit(rate.Limit(int64(calls)-begun.Load()) / rate.Limit(3*waitTimeout.Seconds()))
	setReplicas("database", 1)
	eventually(t, func(c *assert.CollectT) { assert.Positive(c, n.billed(c, "f").Invocations) })

	system.kubectl("rollout", "restart", "deployment")
	deploy("during the restart")
	awaitRollouts(t)
	require.Less(t, begun.Load(), int64(calls), "the calls span both faults")
	pace.SetLimit(rate.Inf)
	callers.Wait()
	require.Zero(t, failed.Load())

	eventually(t, func(c *assert.CollectT) { assert.Equal(c, calls, n.billed(c, "f").Invocations) })
	ticks, err := strconv.Atoi(call(t, url+"?stop=1").body)
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) {
		assertCountsUp(c, numbersIn(n.keptLog(c, "f"), "tick"), ticks)
		assert.Equal(c, calls+1, n.billed(c, "f").Invocations)
		deploys := 0
		for _, entry := range read[struct{ Entries []struct{ Function string } }](c, developer, "/audit").Entries {
			if entry.Function == "app" {
				deploys++
			}
		}
		assert.Equal(c, 3, deploys, "the audit trail has the deploy during the outage too")
	})

	killRouterUnderLoad(t, n, path, calls+1)
}

// killRouterUnderLoad takes how many calls of the function have been billed so far.
func killRouterUnderLoad(t *testing.T, n *tenant, path string, before int) {
	const mayBeLost = 5 * time.Second
	routers := controlPlane(t).pods(t, "svc=router")
	at := func(router corev1.Pod) string { return "http://" + router.Status.PodIP + ":8888" + path }
	var answered []time.Time
	var killedAt time.Time
	killed := make(chan error, 1)
	time.AfterFunc(mayBeLost+2*time.Second, func() { killed <- kill(routers[0]) })
	for next := time.Tick(10 * time.Millisecond); killedAt.IsZero(); <-next {
		if answer, err := send(t.Context(), http.MethodPost, at(routers[0])); err != nil {
			killedAt = time.Now()
		} else {
			require.Equal(t, http.StatusOK, answer.status, answer.body)
			answered = append(answered, time.Now())
		}
	}
	require.NoError(t, <-killed)
	mustBeKept, _ := slices.BinarySearchFunc(answered, killedAt.Add(-mayBeLost), time.Time.Compare)
	require.Positive(t, mustBeKept)

	// Once the router is back, it has had its chance to count anything again.
	awaitRoute(t, at(routers[0]))
	kept := n.billed(t, "f").Invocations - before
	t.Logf("%d of %d calls were billed", kept, len(answered))
	assert.GreaterOrEqual(t, kept, mustBeKept)
	assert.LessOrEqual(t, kept, len(answered)+1, "one may have been under way")
}
