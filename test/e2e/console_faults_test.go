package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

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
			if resource == "functions" {
				// Its parts are spared for as long as the write may yet arrive.
				eventually(t, func(c *assert.CollectT) { assert.Empty(c, u.remains(c)) })
			}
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

func TestConsoleSparesAFunctionThatTookTheNameDuringItsCreate(t *testing.T) {
	t.Parallel()
	console := newSpare(t)
	u := newUser(t).at(console.origin)
	u.names("functions")
	console.proxy.Set(failing(http.MethodPost, "functions", faults.Hold))
	var creator sync.WaitGroup
	creator.Go(func() {
		if got, err := u.try("POST /functions", function("f", "python", helloPython)); assert.NoError(t, err) {
			assert.Equal(t, http.StatusConflict, got.status, got.body)
		}
	})
	eventually(t, func(c *assert.CollectT) { assert.Positive(c, console.proxy.Tally()[faults.Hold]) })
	u.operator().cli("fn", "create", "--name=f", "--pkg=f-pkg")
	console.proxy.Set(nil)
	creator.Wait()
	assert.Contains(t, u.remains(t), "functions/f")
}

func TestConsoleKeepsTheOldCodeWhenAnUpdateFails(t *testing.T) {
	t.Parallel()
	console := newSpare(t)
	u := newUser(t).at(console.origin)
	u.create("f", "python", helloPython)
	before := u.remains(t)
	console.proxy.Set(failing(http.MethodPatch, "functions", faults.Unavailable))
	u.refused(http.StatusBadGateway, "the cluster's API", "PUT /functions/f/code", object{"code": "def main(): return 'new'"})
	assert.Equal(t, "hello world", u.invoke("f"))
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, before, u.remains(c)) })

	// The write arrives after all, once the console has given up on it.
	u.refused(http.StatusBadGateway, "the cluster's API", "PUT /functions/f/code", object{"code": "def main(): return 'late'"})
	packages := u.names("packages")
	require.Len(t, packages, 2)
	_, err := fission.CoreV1().Functions(u.namespace).Patch(t.Context(), "f", types.MergePatchType,
		fmt.Appendf(nil, `{"spec": {"package": {"packageref": {"name": %q}}}}`, packages[1]), metav1.PatchOptions{})
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, packages[1:], u.names("packages")) })
	assert.Equal(t, "late", u.invoke("f"))

	// If each call waited for the API server, 40 would outlast the test's patience.
	console.proxy.Set(func(faults.Request) faults.Fault { return faults.Hold })
	defer console.proxy.Set(nil)
	console.proxy.CutWatches(func(faults.Request) bool { return true })
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(t, "late", u.do("GET /fn"+u.prefix()+"/f", nil).body, "a warm function needs no API server")
		assert.Positive(c, console.proxy.Tally()[faults.Hold])
	})
	eventually(t, func(c *assert.CollectT) {
		for range 40 {
			got, err := u.try("GET /fn"+u.prefix()+"/f", nil)
			require.NoError(c, err)
			require.Equal(c, "late", got.body)
		}
	})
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

func TestConsoleNamesEachQuotaThatIsUsedUp(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.names("functions")
	limit := func(resource, count string) {
		u.operator().kubectl("annotate", "--overwrite", "namespace", u.namespace, "fission.io/quota=pods=0,"+resource+"="+count)
		path := "{.status.hard." + strings.ReplaceAll(resource, ".", `\.`) + "}"
		u.operator().kubectl("wait", "--for=jsonpath="+path+"="+count, "quota/fission-tenant", "--timeout="+patience.String())
	}
	limit("count/packages.fission.io", "1")
	u.create("f", "python", helloPython)
	u.refused(http.StatusForbidden, "limited: pods=0", "POST /functions/f/invoke", nil)
	u.refused(http.StatusForbidden, "packages is used up: the limit is 1", "PUT /functions/f/code", object{"code": helloPython})
	limit("count/httptriggers.fission.io", "1")
	u.refused(http.StatusForbidden, "httptriggers is used up: the limit is 1", "POST /functions", function("g", "python", helloPython))
	limit("count/timetriggers.fission.io", "0")
	u.refused(http.StatusForbidden, "timetriggers is used up: the limit is 0", "POST /timetriggers", object{"name": "t", "functionName": "f", "cron": "@daily"})
}

func TestConsoleKeepsWhatItDidNotLeaveBehindItself(t *testing.T) {
	t.Parallel()
	u, rival := newUser(t), newUser(t)
	// As from an earlier console, and from a restore whose Function is yet to come.
	n := namedNamespace(t, u.namespace)
	n.nodeEnv("--poolsize=0")
	n.function("old", "node", says("old"))
	for _, name := range []string{"restored-pkg", "f-pkg"} {
		n.cli("pkg", "create", "--name="+name, "--env=node", "--code="+n.file("code.js", says("left")))
	}
	n.kubectl("label", "package/restored-pkg", "managed-by=fission-console")
	n.kubectl("label", "namespace", n.name, "managed-by=fission-console", "fission.io/managed=true")

	route := "/" + n.name + "/old"
	assert.Equal(t, reply{http.StatusOK, "old"}, u.do("GET /fn"+route, nil).reply)
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, u.remains(c), "claim"+route) })
	rival.refused(http.StatusConflict, "taken", "POST /functions", function("f", "python", helloPython, object{"route": route}))

	u.create("f", "python", helloPython, object{"ttl": "0.05m"})
	u.expect(http.StatusOK, "DELETE /functions/old", nil)
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []string{"packages/restored-pkg", "environments/node"}, u.remains(c), "once the TTL has run out")
	})
}

// It needs the number of tenants to hold still, and so does not run in parallel.
func TestConsoleReplicasTogetherMakeNoMoreTenantsThanTheyMay(t *testing.T) {
	var existing int
	eventually(t, func(c *assert.CollectT) {
		list, err := kube.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{LabelSelector: "managed-by=fission-console"})
		require.NoError(c, err)
		for _, namespace := range list.Items {
			require.Nil(c, namespace.DeletionTimestamp)
		}
		existing = len(list.Items)
	})
	limit := fmt.Sprint("CONSOLE_MAX_TENANTS=", existing+2)
	origins, statuses := []string{newSpare(t, limit).origin, newSpare(t, limit).origin}, make([]int, 6)
	var newcomers sync.WaitGroup
	for i := range statuses {
		u := newUser(t).at(origins[i%2])
		newcomers.Go(func() {
			got, err := u.try("GET /ns/status", nil)
			assert.NoError(t, err)
			statuses[i] = got.status
		})
	}
	newcomers.Wait()
	assert.ElementsMatch(t, []int{200, 200, 403, 403, 403, 403}, statuses)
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

	for _, pod := range controlPlane(t).pods(t, "svc=console") {
		evict(t, pod)
		require.NoError(t, kill(pod))
	}
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, expiring.remains(c)) })
	assert.False(t, time.Now().Before(expires))
	expiring.operator().awaitPods("", 0)

	upgrade(t, "--set=console.quota.functions=5,console.languages.python.poolSize=0", `--set-json=console.extraEnv=[{"name": "QUOTA_PODS", "value": "7"}]`)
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
