package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// answering is a tenant whose warm function "f" says the tenant's name.
func answering(t testing.TB) (n *tenant, address string) {
	t.Helper()
	n = newTenant(t)
	n.nodeEnv(noPool)
	address = n.function("f", "node", says(n.name), "--requestsperpod=200", "--idletimeout=900")
	require.Equal(t, n.name, served(t, address))
	return n, address
}

func TestATenantCannotTakeAnothersRoute(t *testing.T) {
	t.Parallel()
	// The thief's trigger is the older.
	b, _ := answering(t)
	a, address := answering(t)
	a.awaitCondition("httptriggers/f", "RouteAdmitted", "RouteAdmitted")
	host := a.name + ".test"
	onHost := func(c require.TestingT, path string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, routerURL+path, nil)
		require.NoError(c, err)
		request.Host = host
		response, err := client.Do(request)
		require.NoError(c, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		require.NoError(c, response.Body.Close())
		return strings.TrimSpace(string(body))
	}
	assert.Equal(t, b.name, onHost(t, "/"+b.name+"/f"))
	a.kubectl("annotate", "namespace", a.name, "fission.io/hosts="+host)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, onHost(c, "/"+b.name+"/f"), "route_not_found")
	}, time.Minute, 100*time.Millisecond, "a granted host serves only its holders")

	refused := func(spec, reason string) {
		t.Helper()
		b.patch("httptrigger/f", `{"spec": `+spec+`}`)
		// The message may quote the host, which the thief wrote.
		assert.NotContains(t, strings.ReplaceAll(b.awaitCondition("httptriggers/f", "RouteAdmitted", reason), host, ""), a.name)
		assert.Equal(t, a.name, served(t, address))
		assert.Equal(t, a.name, onHost(t, "/"+a.name+"/f"))
	}

	hosted := fmt.Sprintf(`{"host": %q, "relativeurl": "/%s/f"}`, host, a.name)
	refused(hosted, "HostNotGranted")
	b.kubectl("annotate", "namespace", b.name, "fission.io/hosts="+host)
	refused(hosted, "RouteConflict")
	refused(`{"host": ""}`, "RouteConflict")
	refused(`{"relativeurl": "/`+a.name+`/{any}"}`, "RouteConflict")
	refused(`{"relativeurl": "/{any}/f"}`, "HostNotGranted")
}

func TestAHostileTemplateCostsOnlyItsOwnTrigger(t *testing.T) {
	t.Parallel()
	_, quiet := answering(t)
	n, own := answering(t)
	n.cli("route", "create", "--name=hostile", "--function=f", "--url=/"+n.name+"/hostile")
	underLoad(t, quiet, 1, func() {
		for _, template := range []string{"{open", "{}", "{x:(}", "{x:(abcd){1000}}", "{x:((a{100}){100}){100}}", strings.Repeat("{x}", 40)} {
			n.patch("httptrigger/hostile", fmt.Sprintf(`{"spec": {"relativeurl": "/%s/hostile/%s"}}`, n.name, template))
			n.awaitCondition("httptriggers/hostile", "RouteAdmitted", "InvalidRouteTemplate")
			assert.Equal(t, n.name, served(t, own))
		}
		// This one is valid, and would keep a backtracking matcher busy for ever.
		n.patch("httptrigger/hostile", `{"spec": {"relativeurl": "/`+n.name+`/hostile/{x:(a+)+b}"}}`)
		n.awaitCondition("httptriggers/hostile", "RouteAdmitted", "RouteAdmitted")
		assert.Equal(t, n.name, served(t, routerURL+"/"+n.name+"/hostile/aab"))
		assert.Equal(t, http.StatusNotFound, call(t, routerURL+"/"+n.name+"/hostile/"+strings.Repeat("a", 8000)).status)
	})
}

func TestATenantCannotInvokeAnothersPrivateFunction(t *testing.T) {
	t.Parallel()
	a := newTenant(t)
	b, address := answering(t)
	b.kubectl("annotate", "httptrigger/f", "fission.io/visibility=private")
	awaitAnswer(t, address, http.StatusNotFound, "route_not_found")

	a.cli("route", "create", "--name=f", "--function=f", "--url=/"+a.name+"/f")
	a.awaitCondition("httptriggers/f", "RouteAdmitted", "FunctionNotFound")

	secret := func(namespace, name string) map[string][]byte {
		found, err := kube.CoreV1().Secrets(namespace).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		require.NotEmpty(t, found.Data)
		return found.Data
	}
	signed := func(key []byte, path string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, routerInternalURL+path, nil)
		require.NoError(t, err)
		response, err := hmac.NewSigner(key, client.Transport, time.Now).RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	namespace, err := kube.CoreV1().Namespaces().Get(t.Context(), b.name, metav1.GetOptions{})
	require.NoError(t, err)
	routersKey := hmac.DeriveServiceKey(secret(installNamespace, "fission-internal-auth")["secret"], hmac.ServiceRouterInternal)

	for _, path := range []string{"/fission-function/" + b.name + "/f", fmt.Sprintf("/fission-invoke/%s/%s/f", b.name, namespace.UID)} {
		assert.Equal(t, http.StatusOK, signed(routersKey, path), "the control plane can")
		assert.Equal(t, http.StatusNotFound, call(t, routerURL+path).status, path)
		assert.Equal(t, http.StatusUnauthorized, call(t, routerInternalURL+path).status, path)
		for name, encoded := range secret(a.name, fv1.TenantAuthKeysSecret) {
			key := hmac.DecodeKeyFromEnv(string(encoded))
			assert.Equal(t, http.StatusUnauthorized, signed(key, path), name)
			assert.Equal(t, http.StatusUnauthorized, signed(hmac.DeriveServiceKey(key, hmac.ServiceRouterInternal), path), name)
		}
	}
}

func TestAColdBurstIsServedWholeWithinThePodLimit(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv()
	address := n.function("burst", "node", podName, "--concurrency=3", "--requestsperpod=10")
	awaitRoute(t, address)
	require.Empty(t, n.pods(t, "functionName=burst"))

	answers := together(t, 30, address+"?wait=1000")
	for _, answer := range answers {
		assert.Equal(t, http.StatusOK, answer.status, answer.body)
	}
	assert.LessOrEqual(t, len(bodies(answers, http.StatusOK)), 3, "pods that answered")
	assert.LessOrEqual(t, len(n.pods(t, "functionName=burst")), 3)
}

func TestATenantThatFloodsItsPoolGetsBoundedErrorsAndDisturbsNobody(t *testing.T) {
	t.Parallel()
	_, quiet := answering(t)
	n := newTenant(t)
	n.nodeEnv()
	address := n.function("flooded", "node", podName, "--concurrency=2")
	served(t, address)

	underLoad(t, quiet, 1, func() {
		refused := 0
		for range 3 {
			for _, answer := range together(t, 100, address+"?wait=1000") {
				if answer.status != http.StatusOK {
					refused++
					assert.Equal(t, http.StatusTooManyRequests, answer.status, answer.body)
				}
			}
			assert.LessOrEqual(t, len(n.pods(t, "functionName=flooded")), 2)
		}
		assert.Positive(t, refused)
	})
	awaitAnswer(t, address, http.StatusOK, "")
}
