package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/faults"
)

func failing(method, resource string, fault faults.Fault) faults.Rule {
	return func(r faults.Request) faults.Fault {
		if r.Method == method && r.Resource == resource {
			return fault
		}
		return faults.None
	}
}

func TestConsoleLeavesNothingOfACreateThatFailsHalfWay(t *testing.T) {
	t.Parallel()
	console := newSpare(t)
	u := newUser(t).at(console.origin)
	u.names("functions")
	draft := function("f", "python", helloPython, object{"route": "/" + u.namespace})

	for _, resource := range []string{"environments", "packages", "httptriggers", "functions"} {
		for _, fault := range []faults.Fault{faults.Unavailable, faults.DropAnswer} {
			console.proxy.Set(failing(http.MethodPost, resource, fault))
			u.refused(http.StatusBadGateway, "the cluster's API", "POST /functions", draft)
			assert.Empty(t, u.remains(t), "%s of %s", fault, resource)
		}
	}

	// A quota of the operator's own, which the console does not know of.
	console.proxy.Set(nil)
	u.operator().kubectl("create", "quota", "none", "--hard=count/functions.fission.io=0")
	u.operator().kubectl("wait", "--for=jsonpath={.status.used}", "quota/none", "--timeout="+patience.String())
	u.refused(http.StatusForbidden, "limited: count/functions.fission.io=0", "POST /functions", draft)
	assert.Empty(t, u.remains(t))
	u.operator().kubectl("delete", "quota", "none")

	held := make(chan struct{})
	hold := sync.OnceFunc(func() { close(held) })
	console.proxy.Set(func(r faults.Request) faults.Fault {
		fault := failing(http.MethodPost, "functions", faults.Hold)(r)
		if fault == faults.Hold {
			hold()
		}
		return fault
	})
	go func() { <-held; console.kill() }()
	_, err := u.try("POST /functions", draft)
	console.kill()
	console.proxy.Set(failing(http.MethodPost, "functions", faults.Drop))
	require.Error(t, err)
	assert.ElementsMatch(t, []string{"packages/f-pkg", "httptriggers/f-route", "environments/python-env", "claim/" + u.namespace}, u.remains(t))
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, u.remains(c), "with no further request") })
	u.operator().awaitPods("", 0)
	u.at(consoleURL).expect(http.StatusCreated, "POST /functions", draft)
}

func TestConsoleKeepsTheOldCodeWhenAnUpdateFails(t *testing.T) {
	t.Parallel()
	console := newSpare(t)
	u := newUser(t).at(console.origin)
	u.create("f", "python", helloPython)
	before := u.remains(t)
	console.proxy.Set(failing(http.MethodPatch, "functions", faults.Unavailable))
	u.refused(http.StatusBadGateway, "the cluster's API", "PUT /functions/f/code", object{"code": "def main(): return 'new'"})
	assert.Equal(t, before, u.remains(t))
	assert.Equal(t, "hello world", u.invoke("f"))

	console.proxy.Set(func(faults.Request) faults.Fault { return faults.Unavailable })
	assert.Never(t, func() bool { return u.do("GET /fn"+u.prefix()+"/f", nil).status != http.StatusOK }, 2*time.Second, tick,
		"a warm function needs no API server")
}

func TestConsoleReplicasTogetherUseAllOfTheQuotaAndNoMore(t *testing.T) {
	t.Parallel()
	u, origins := newUser(t), replicas(t)
	createAtOnce := func(prefix string, count int) map[int]int {
		var mu sync.Mutex
		var creators sync.WaitGroup
		statuses := map[int]int{}
		for i := range count {
			creators.Go(func() {
				got, err := u.at(origins[i%2]).try("POST /functions", function(fmt.Sprint(prefix, i), "python", helloPython))
				if assert.NoError(t, err) && got.status != http.StatusCreated {
					assert.Contains(t, got.body, "the quota of functions is used up: the limit is 20")
				}
				mu.Lock()
				defer mu.Unlock()
				statuses[got.status]++
			})
		}
		creators.Wait()
		return statuses
	}
	// These are the tenant's first requests, too.
	assert.Equal(t, map[int]int{http.StatusCreated: 20, http.StatusForbidden: 6}, createAtOnce("f", 26))
	assert.Len(t, u.remains(t), 3*20+1)

	u.expect(http.StatusOK, "DELETE /functions/"+u.names("functions")[0], nil)
	assert.Equal(t, map[int]int{http.StatusCreated: 1, http.StatusForbidden: 3}, createAtOnce("g", 4))
	assert.Len(t, u.remains(t), 3*20+1)
}

func TestConsoleNamesTheQuotaThatKeepsAPodOut(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.names("functions")
	u.operator().kubectl("annotate", "namespace", u.namespace, "fission.io/quota=pods=0")
	u.operator().kubectl("wait", "--for=jsonpath={.status.hard.pods}=0", "quota/fission-tenant", "--timeout="+patience.String())
	u.create("f", "python", helloPython)
	u.refused(http.StatusForbidden, "limited: pods=0", "POST /functions/f/invoke", nil)
}

// It replaces the console's pods, and so does not run in parallel.
func TestConsoleTTLsOutlastARestartAndNewSettingsReachEveryTenant(t *testing.T) {
	expiring, staying := newUser(t), newUser(t)
	staying.create("f", "python", helloPython, object{"ttl": "1h"})
	made := expiring.create("f", "nodejs", says("brief"), object{"ttl": "0.25m", "route": "/" + expiring.namespace})
	expires, err := time.Parse(time.RFC3339, made["expires_at"].(string))
	require.NoError(t, err)
	expiring.expect(http.StatusCreated, "POST /timetriggers", object{"name": "t", "functionName": "f", "cron": "@daily"})
	require.Len(t, expiring.remains(t), 6)

	// No replica that saw the function is there when it expires.
	system := controlPlane(t)
	system.kubectl("scale", "deployment/console", "--replicas=0")
	awaitRollouts(t)
	require.Len(t, expiring.remains(t), 6)
	upgrade(t, "--set=console.quota.functions=5,console.languages.python.poolSize=0", `--set-json=console.extraEnv=[{"name": "QUOTA_PODS", "value": "7"}]`)

	eventually(t, func(c *assert.CollectT) { assert.Empty(c, expiring.remains(c)) })
	assert.False(t, time.Now().Before(expires))
	expiring.operator().awaitPods("", 0)
	eventually(t, func(c *assert.CollectT) {
		env, err := fission.CoreV1().Environments(staying.namespace).Get(t.Context(), "python-env", metav1.GetOptions{})
		require.NoError(c, err)
		assert.Zero(c, env.Spec.Poolsize)
		got, err := staying.try("GET /usage", nil)
		require.NoError(c, err)
		assert.Contains(c, got.body, `"functions":{"used":"1","limit":"5"}`)
		assert.Contains(c, got.body, `"pods":{"used":"0","limit":"7"}`)
	})
}
