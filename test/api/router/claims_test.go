package router_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func host(name string) func(*fv1.HTTPTriggerSpec) {
	return func(spec *fv1.HTTPTriggerSpec) { spec.Host = name }
}

// rivals are two tenants, each with the function "f".
func rivals(t *testing.T) (a, b string) {
	t.Helper()
	a, b = cluster.Tenant(t, "router").Name, cluster.Tenant(t, "router").Name
	deploy(t, a, "f")
	deploy(t, b, "f")
	return a, b
}

func TestNoEditByAnotherTenantMovesAnAdmittedRoute(t *testing.T) {
	a, b := rivals(t)
	cluster.Annotate(t, a, "fission.io/hosts", "shop.test")
	cluster.Annotate(t, b, "fission.io/hosts", "shop.test")
	var older []*fv1.HTTPTrigger
	for i := range 3 {
		older = append(older, createTrigger(t, b, fmt.Sprint("t", i), "f", fmt.Sprint("/b/", i)))
	}
	replicas := []*replica{start(t), start(t)}
	awaitReady(t, createTrigger(t, a, "pay", "f", "/shop/pay"))
	replicas[1].awaitBody(t, "/shop/pay", a+"/f /")

	random := rand.New(rand.NewPCG(1, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for step := range 60 {
		spec := fmt.Sprintf(`{"host":%q,"relativeurl":%q,"prefix":%q}`, pick("", "shop.test"),
			pick("/shop/pay", "/shop/{x}", "/{x}/pay", "/s{x:.*}", "/b"), pick("", "", "", "/shop", "/shop/pay"))
		trigger := older[random.IntN(len(older))]
		if step%10 == 0 {
			trigger = createTrigger(t, b, fmt.Sprint("new", step), "f", "/shop/pay")
		}
		patchTrigger(t, trigger, spec)
		if step == 30 {
			replicas[0].stop()
			replicas[0] = start(t)
		}
		for _, r := range replicas {
			require.Equal(t, a+"/f /", r.get(t, "/shop/pay", "Host", "shop.test").body, "step %d: %s", step, spec)
		}
	}

	patchTrigger(t, older[0], `{"host":"shop.test","relativeurl":"/shop/pay","prefix":""}`)
	assert.NotContains(t, awaitReason(t, older[0], admitted, "RouteConflict"), a)
	for _, r := range append(replicas, start(t)) {
		assert.Equal(t, a+"/f /", r.get(t, "/shop/pay", "Host", "shop.test").body)
	}
}

func TestAClaimOutlastsItsFunctionButNotAReservation(t *testing.T) {
	a, b := rivals(t)
	r := start(t)
	first := createTrigger(t, a, "pay", "f", "/pay/now")
	awaitReady(t, first)
	second := createTrigger(t, b, "pay", "f", "/pay/{when}")
	awaitReason(t, second, admitted, "RouteConflict")
	assert.Equal(t, http.StatusNotFound, r.get(t, "/pay/later").status, "it is refused whole")

	require.NoError(t, cluster.Fission.CoreV1().Functions(a).Delete(t.Context(), "f", metav1.DeleteOptions{}))
	awaitReason(t, first, admitted, "FunctionNotFound")
	assert.Equal(t, http.StatusNotFound, r.get(t, "/pay/now").status)
	deploy(t, a, "f")
	r.awaitBody(t, "/pay/now", a+"/f /")

	awaitRecord(t, a, "/pay/now")
	cluster.Unlabel(t, a)
	free(t, a)
	awaitReady(t, second)
	cluster.Label(t, a)
	awaitReason(t, first, admitted, "RouteConflict")
	r.awaitBody(t, "/pay/now", b+"/f /")

	cluster.Annotate(t, a, "fission.io/route-prefixes", "/pay")
	awaitReady(t, first)
	assert.Contains(t, awaitReason(t, second, admitted, "RouteConflict"), "reserved")
	r.awaitBody(t, "/pay/now", a+"/f /")
}

func TestAReplicaThatLacksATenantGivesNoneOfItsRoutesAway(t *testing.T) {
	a, b := rivals(t)
	cluster.Unlabel(t, a)
	rival := createTrigger(t, b, "older", "f", "/b")
	start(t, func(r *replica) { r.Config.Tenancy.StaticNamespaces = []string{a} })
	awaitReady(t, createTrigger(t, a, "pay", "f", "/pay"))
	patchTrigger(t, rival, `{"relativeurl":"/pay"}`)
	awaitReason(t, rival, admitted, "RouteConflict")
	awaitReady(t, createTrigger(t, b, "own", "f", "/own"))

	lacking := start(t)
	assert.Equal(t, http.StatusOK, lacking.get(t, "/own").status)
	assert.Equal(t, http.StatusNotFound, lacking.get(t, "/pay").status)
}

func TestStaticNamespacesKeepUpstreamsRulesAmongThemselves(t *testing.T) {
	a, b := rivals(t)
	stranger := cluster.Tenant(t, "router").Name
	r := start(t, func(r *replica) { r.Config.Tenancy.StaticNamespaces = []string{a, b} })
	awaitReady(t, createTrigger(t, a, "all", "f", "/{x}"))
	awaitReady(t, createTrigger(t, b, "pay", "f", "/pay", host("shop.test"), withIngress))
	r.awaitBody(t, "/pay", a+"/f /")
	r.awaitBody(t, "/pay", b+"/f /", "Host", "shop.test")
	awaitReason(t, createTrigger(t, stranger, "t", "f", "/t"), admitted, "RouteConflict")
}

func TestHostsAndTheRootNeedAGrant(t *testing.T) {
	a, b := rivals(t)
	r := start(t)
	awaitReady(t, createTrigger(t, b, "old", "f", "/old"))
	site := createTrigger(t, a, "site", "f", "/{page}", host("shop.test"))
	assert.Contains(t, awaitReason(t, site, admitted, "HostNotGranted"), "shop.test")

	cluster.Annotate(t, a, "fission.io/hosts", "shop.test")
	awaitReady(t, site)
	awaitReason(t, createTrigger(t, a, "everywhere", "f", "/{page}"), admitted, "HostNotGranted")
	awaitReady(t, createTrigger(t, b, "new", "f", "/new"))
	r.awaitBody(t, "/old", a+"/f /", "Host", "shop.test")
	assert.Equal(t, http.StatusNotFound, r.get(t, "/old", "Host", "Shop.test:443").status)
	assert.Equal(t, a+"/f /", r.get(t, "/new", "Host", "shop.test").body)
	r.awaitBody(t, "/new", b+"/f /")

	cluster.Annotate(t, b, "fission.io/hosts", "shop.test")
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, b+"/f /", r.get(t, "/old", "Host", "shop.test").body, "a holder's older claim stands")
	})
	assert.Equal(t, a+"/f /", r.get(t, "/new", "Host", "shop.test").body)

	cluster.Annotate(t, a, "fission.io/hosts", "")
	awaitReason(t, site, admitted, "HostNotGranted")
	r.awaitBody(t, "/new", b+"/f /", "Host", "shop.test")
}

func TestAnIngressHasOnlyWhatIsGranted(t *testing.T) {
	namespace := cluster.Tenant(t, "router").Name
	deploy(t, namespace, "f")
	r := start(t)
	trigger := createTrigger(t, namespace, "shop", "f", "/shop", withIngress)
	lacks := func(annotation, value string) {
		t.Helper()
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Contains(c, awaitReason(t, trigger, fv1.HTTPTriggerConditionReady, "IngressNotGranted"), fmt.Sprintf("%s does not list %q", annotation, value))
		})
		awaitIngresses(t, namespace, 0)
	}
	lacks("fission.io/hosts", "*")
	assert.Equal(t, http.StatusOK, r.get(t, "/shop").status)

	patchTrigger(t, trigger, `{"ingressconfig":{"host":"shop.test","path":"/shop","tls":"cert","annotations":{"timeout":"x"}}}`)
	for _, grant := range [][2]string{{"hosts", "shop.test"}, {"ingress-annotations", "timeout"}, {"tls-secrets", "cert"}} {
		lacks("fission.io/"+grant[0], grant[1])
		cluster.Annotate(t, namespace, "fission.io/"+grant[0], grant[1])
	}
	awaitReady(t, trigger)
	assert.Equal(t, namespace+".shop", awaitIngresses(t, namespace, 1)[0].Name)
	cluster.Annotate(t, namespace, "fission.io/tls-secrets", "other")
	lacks("fission.io/tls-secrets", "cert")

	trigger = createTrigger(t, namespace, "gateway", "f", "/gateway", withGateway)
	lacks("fission.io/gateways", "edge/public")
}

func TestAPrivateTriggerIsNotOnThePublicListener(t *testing.T) {
	a, b := rivals(t)
	cluster.Annotate(t, a, "fission.io/hosts", "*")
	r := start(t)
	awaitReady(t, createTrigger(t, a, "secret", "f", "/secret", withIngress))
	awaitIngresses(t, a, 1)
	_, err := cluster.Fission.CoreV1().HTTPTriggers(a).Patch(t.Context(), "secret", types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"fission.io/visibility":"private"}}}`), metav1.PatchOptions{})
	require.NoError(t, err)

	r.await(t, "/secret", http.StatusNotFound)
	assert.Equal(t, http.StatusNotFound, r.call(t, http.MethodPost, "/secret").status, "not even a 405 tells of it")
	awaitIngresses(t, a, 0)
	assert.Equal(t, a+"/f /", r.signed(t, "/fission-function/"+a+"/f").body)
	awaitReady(t, createTrigger(t, b, "open", "f", "/secret"))
	r.awaitBody(t, "/secret", b+"/f /")
}
