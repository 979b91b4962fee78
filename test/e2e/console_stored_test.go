package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// storeAsEarlier gives the tenant Python functions as an earlier release stored them, by their names and routes. It starts
// no pod for them.
func (u *user) storeAsEarlier(routes map[string]string) {
	u.t.Helper()
	u.names("functions")
	manifests := []string{strings.ReplaceAll(readFile(u.t, "testdata/stored-environment.yaml"), "$IMAGE", pythonImage)}
	for name, route := range routes {
		fill := strings.NewReplacer("$NAMESPACE", u.namespace, "$NAME", name, "$ROUTE", route, "$CODE", base64.StdEncoding.EncodeToString([]byte(helloPython)))
		manifests = append(manifests, fill.Replace(readFile(u.t, "testdata/stored-function.yaml")))
	}
	n := u.operator()
	n.dir = u.t.TempDir()
	n.kubectl("create", "--filename="+n.file("stored.yaml", strings.Join(manifests, "---\n")))
}

func TestFunctionsThatAnEarlierReleaseStoredStayPrivateAndBecomeReleaseOne(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	routes := map[string]string{"f": u.prefix() + "/f", "chosen": "/" + u.namespace}
	u.storeAsEarlier(routes)
	assertPrivate := func(name string) {
		t.Helper()
		route := routes[name]
		assert.Subset(t, u.expect(http.StatusOK, "GET /functions/"+name, nil), object{"access": "private", "route": route, "url": consoleURL + "/fn" + route})
		// Once this has been answered, the router knows the function.
		eventually(t, func(c *assert.CollectT) { assert.Equal(c, http.StatusOK, u.do("GET /fn"+route, nil).status) })
		u.refused(http.StatusUnauthorized, "no token", "GET /fn"+route, nil, "X-Auth-Token", "")
		for _, path := range []string{route, u.prefix() + route, "/" + name} {
			for _, host := range []string{"", u.prefix()[1:] + ".fn.localhost"} {
				got, err := exchange(t.Context(), http.MethodGet, routerURL+path, nil, "Host", host)
				require.NoError(t, err)
				assert.Equal(t, http.StatusNotFound, got.status, host+path)
			}
		}
	}
	onlyTheFirst := []release{{Number: 1, State: "live", Traffic: 100}}
	for name := range routes {
		assert.Equal(t, onlyTheFirst, u.releases(t, name), "before anything has been rewritten")
	}
	assertPrivate("f")

	// With the note that the earlier release left on the tenant's lock, the leader visits as it does after an upgrade.
	lock := "fission-console-tenant-" + strings.TrimPrefix(u.namespace, "fission-")
	eventually(t, func(c *assert.CollectT) {
		if assert.NotEmpty(c, u.operator().getFunction("chosen").Annotations["fission-console/format"]) {
			return
		}
		_, err := kube.CoordinationV1().Leases(installNamespace).Patch(t.Context(), lock, types.MergePatchType,
			[]byte(`{"metadata": {"annotations": {"fission-console/note": "{\"settings\":\"0123456789\"}"}}}`), metav1.PatchOptions{})
		assert.NoError(c, err)
	})
	for name := range routes {
		assert.Equal(t, onlyTheFirst, u.releases(t, name))
	}
	assertPrivate("chosen")

	assert.EqualValues(t, 2, u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "def main(): return 'second'"})["release"])
	assert.Equal(t, "second", u.invoke("f"))
	assert.EqualValues(t, 1, u.expect(http.StatusOK, "POST /functions/f/rollback", nil)["release"])
	assert.Equal(t, "hello world", u.invoke("f"))
	assertPrivate("f")
}

func TestRaisingAConsoleTenantsFunctionsMakesRoomForAllTheirParts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	routes := map[string]string{}
	for i := range 20 {
		routes[fmt.Sprint("f", i)] = fmt.Sprint(u.prefix(), "/f", i)
	}
	u.storeAsEarlier(routes)
	u.refused(http.StatusForbidden, "functions is used up: the limit is 20", "POST /functions", function("more", "python", helloPython))
	u.setQuota("functions=50", "functions", "50")
	u.create("more", "python", helloPython)
	assert.Equal(t, reply{http.StatusOK, "hello world"}, u.do("GET /fn"+u.prefix()+"/more", nil).reply)
}
