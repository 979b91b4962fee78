package router_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const versionHeader = "X-Fission-Function-Version"

func versionOf(fn *fv1.Function) string { return fmt.Sprintf("%s/%d", fn.UID, fn.Generation) }

func invokePath(tenant *corev1.Namespace, function string) string {
	return "/fission-invoke/" + tenant.Name + "/" + string(tenant.UID) + "/" + function
}

func patchFunction(t *testing.T, fn *fv1.Function, patch string) *fv1.Function {
	t.Helper()
	fn, err := cluster.Fission.CoreV1().Functions(fn.Namespace).Patch(t.Context(), fn.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(t, err)
	return fn
}

func TestASignedCallMayRequireAVersion(t *testing.T) {
	tenant := cluster.Tenant(t, "router")
	first := createFunction(t, tenant.Name, "f")
	fn := patchFunction(t, first, `{"spec": {"functionTimeout": 7}}`)
	var calls atomic.Int64
	createPod(t, fn, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		assert.NotContains(t, r.Header, versionHeader)
	}))
	createTrigger(t, tenant.Name, "f", "f", "/f")
	r, path := start(t, func(r *replica) { r.cfg.PortForwardInvoke = true }), invokePath(tenant, "f")
	next := string(fn.UID) + "/3"

	for _, version := range []string{next, "another-uid/2", string(fn.UID), string(fn.UID) + "/two"} {
		got := r.signed(t, path, versionHeader, version)
		assert.Equal(t, http.StatusConflict, got.status, version)
		assert.Equal(t, "router version_unknown", got.header.Get("X-Fission-Component")+" "+got.header.Get("X-Fission-Reason"), version)
	}
	assert.Zero(t, calls.Load())
	assert.NotContains(t, r.metrics(t), "version_unknown", "it is no failure")

	for _, version := range []string{versionOf(fn), versionOf(first), ""} {
		assert.Equal(t, http.StatusOK, r.signed(t, path, versionHeader, version).status, version)
	}
	for _, public := range []string{"/f", "/fission-function/" + tenant.Name + "/f"} {
		assert.Equal(t, http.StatusOK, r.get(t, public, versionHeader, next).status, public)
	}
	assert.EqualValues(t, 5, calls.Load())

	fn = patchFunction(t, fn, `{"spec": {"functionTimeout": 8}}`)
	createPod(t, fn, echo(fn))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, tenant.Name+"/f /", r.signed(c, path, versionHeader, next).body)
	})
}

func TestOnlyACallForAVersionIsToldTheExecutorsDetail(t *testing.T) {
	tenant := cluster.Tenant(t, "router")
	fn, crashing := createFunction(t, tenant.Name, "f"), createFunction(t, tenant.Name, "crashing")
	createPod(t, crashing, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	createTrigger(t, tenant.Name, "f", "f", "/f")
	r := start(t, func(r *replica) { r.cfg.PortForwardInvoke = true })
	r.ensure.Store(new(func(object) (int, any) {
		return http.StatusInternalServerError, object{"reason": "specialization_failed", "message": "the detail", "hint": "the hint"}
	}))

	assert.Contains(t, r.signed(t, invokePath(tenant, "f"), versionHeader, versionOf(fn)).body, `"the detail"`)
	for name, got := range map[string]answer{
		"signed":       r.signed(t, invokePath(tenant, "f")),
		"public":       r.get(t, "/f", versionHeader, versionOf(fn)),
		"port-forward": r.get(t, "/fission-function/"+tenant.Name+"/f", versionHeader, versionOf(fn)),
	} {
		assert.Contains(t, got.body, `"the hint"`, name)
		assert.NotContains(t, got.body, "the detail", name)
	}
	assert.Contains(t, r.signed(t, invokePath(tenant, "crashing"), versionHeader, versionOf(crashing)).body,
		`"the function's pod gave no valid response"`, "the router's own detail may name an address")
}

func TestANewestOnlyFunctionsOldPodStaysUnusedWhenTheExecutorRefuses(t *testing.T) {
	tenant := cluster.Tenant(t, "router")
	usual, strict := deploy(t, tenant.Name, "usual"), deploy(t, tenant.Name, "strict")
	patchFunction(t, usual, `{"spec": {"functionTimeout": 7}}`)
	strict = patchFunction(t, strict, `{"metadata": {"annotations": {"fission.io/newest-only": "true"}}, "spec": {"functionTimeout": 7}}`)
	createTrigger(t, tenant.Name, "strict", "strict", "/strict")
	r := start(t)

	assert.Equal(t, tenant.Name+"/usual /", r.signed(t, invokePath(tenant, "usual")).body)
	for _, got := range []answer{r.signed(t, invokePath(tenant, "strict")), r.get(t, "/strict")} {
		assert.Equal(t, "specialization_failed", got.header.Get("X-Fission-Reason"), got.body)
	}
	createPod(t, strict, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "new") }))
	r.awaitBody(t, "/strict", "new")
}
