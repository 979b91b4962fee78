package console_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const tenantQuota = "fission-tenant"

// atOnce counts the statuses of that many requests.
func atOnce(count int, request func(i int) answer) map[int]int {
	answers := make([]answer, count)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() { answers[i] = request(i) })
	}
	callers.Wait()
	statuses := map[int]int{}
	for _, got := range answers {
		statuses[got.status]++
	}
	return statuses
}

func TestReplicasTogetherUseAllOfTheQuotaAndNoMore(t *testing.T) {
	replicas := []*replica{startReplica(t), startReplica(t)}
	u := replicas[0].user(t)
	u.at(replicas[1]).await(http.StatusOK, "GET /functions")
	u.setQuota(tenantQuota, "functions", 20)
	create := func(prefix string) func(int) answer {
		return func(i int) answer {
			got := u.at(replicas[i%2]).do("POST /functions", function(fmt.Sprint(prefix, i)))
			if got.status != http.StatusCreated {
				assert.Contains(t, got.body, "the quota of functions is used up: the limit is 20")
			}
			return got
		}
	}
	assert.Equal(t, map[int]int{http.StatusCreated: 20, http.StatusForbidden: 6}, atOnce(26, create("f")))
	assert.Len(t, u.stored(t), 3*20+1)

	u.expect(http.StatusOK, "DELETE /functions/"+u.names("functions")[0], nil)
	assert.Equal(t, map[int]int{http.StatusCreated: 1, http.StatusForbidden: 3}, atOnce(4, create("g")))
	assert.Len(t, u.stored(t), 3*20+1)
}

func TestOfTenantsThatAskForOneRouteAtOnceOneGetsIt(t *testing.T) {
	replicas := []*replica{startReplica(t), startReplica(t)}
	users := []*user{replicas[0].user(t), replicas[1].user(t), replicas[0].user(t), replicas[1].user(t)}
	draft := with(function("f"), users[0].chosenRoute())
	assert.Equal(t, map[int]int{http.StatusCreated: 1, http.StatusConflict: 3}, atOnce(len(users), func(i int) answer {
		return users[i].do("POST /functions", draft)
	}))
	var objects int
	for _, u := range users {
		objects += len(u.stored(t))
	}
	assert.Equal(t, 5, objects, "the others have nothing")
}

func TestEachQuotaThatIsUsedUpIsNamed(t *testing.T) {
	u := startReplica(t).user(t)
	u.setQuota(tenantQuota, "packages", 1)
	u.create("f")
	u.refused(http.StatusForbidden, "packages is used up: the limit is 1", "POST /functions", function("g"))
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "a release takes none of the quota"})
	u.setQuota(tenantQuota, "httptriggers", 1)
	u.refused(http.StatusForbidden, "httptriggers is used up: the limit is 1", "POST /functions", function("g"))
	u.setQuota(tenantQuota, "timetriggers", 0)
	u.refused(http.StatusForbidden, "timetriggers is used up: the limit is 0", "POST /timetriggers", schedule("t", "f"))
}

func TestACreateThatAnOperatorsOwnQuotaRefusesLeavesNothing(t *testing.T) {
	u := startReplica(t).user(t)
	quota := u.setQuota("none", "functions", 0)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: quota.Spec.Hard}
	_, err := cluster.Kube.CoreV1().ResourceQuotas(u.namespace).UpdateStatus(t.Context(), quota, metav1.UpdateOptions{})
	require.NoError(t, err)
	harness.Eventually(t, func(c *assert.CollectT) {
		// The API server enforces it once its own cache shows the status.
		u.do("DELETE /functions/f", nil)
		got := u.do("POST /functions", with(function("f"), u.chosenRoute()))
		assert.Equal(c, http.StatusForbidden, got.status)
		assert.Contains(c, got.body, "limited: count/functions.fission.io=0")
	})
	assert.Empty(t, u.stored(t))
}

func TestReplicasTogetherMakeNoMoreTenantsThanTheyMay(t *testing.T) {
	// Those of earlier tests count too, since nothing here finishes their deletion.
	existing, err := cluster.Kube.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{LabelSelector: "managed-by=fission-console"})
	require.NoError(t, err)
	limit := func(r *replica) { r.cfg.MaxTenants = len(existing.Items) + 2 }
	replicas := []*replica{startReplica(t, limit), startReplica(t, limit)}
	assert.Equal(t, map[int]int{http.StatusOK: 2, http.StatusForbidden: 4}, atOnce(6, func(i int) answer {
		return replicas[i%2].stranger(t).do("GET /ns/status", nil)
	}))

	late := replicas[0].stranger(t)
	late.refused(http.StatusForbidden, fmt.Sprint("tenants is used up: the limit is ", len(existing.Items)+2), "GET /functions", nil)
	late.assertNoNamespace()
}

func TestATenantsRateIsItsOwn(t *testing.T) {
	setup := startReplica(t)
	flooder, quiet := setup.user(t), setup.user(t)
	r := startReplica(t, func(r *replica) { r.cfg.RequestsPerSecond = 0.01 })
	flooder.at(r).names("functions")
	flooder.at(r).refused(http.StatusTooManyRequests, "0.01 requests a second", "GET /functions", nil)
	_, header := flooder.at(r).send("GET /functions", nil)
	assert.NotEmpty(t, header.Get("Retry-After"))
	quiet.at(r).names("functions")
}
