package router_test

import (
	"fmt"
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func annotation(key, value string) string {
	return fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, key, value)
}

func annotateTrigger(t *testing.T, trigger *fv1.HTTPTrigger, key, value string) *fv1.HTTPTrigger {
	t.Helper()
	trigger, err := cluster.Fission.CoreV1().HTTPTriggers(trigger.Namespace).Patch(t.Context(), trigger.Name,
		types.MergePatchType, []byte(annotation(key, value)), metav1.PatchOptions{})
	require.NoError(t, err)
	return trigger
}

// tell answers with the URL that it was given and with these headers, separated by spaces.
func tell(headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.RequestURI)
		for _, name := range headers {
			_, _ = fmt.Fprint(w, " ", r.Header.Get(name))
		}
	}
}

func TestASplitSharesAFunctionsCallsHoweverTheyArrive(t *testing.T) {
	const split = "fission.io/split"
	tenant := cluster.Tenant(t, "router")
	fn := patchFunction(t, deploy(t, tenant.Name, "f"), annotation(split, "next=50"))
	deploy(t, tenant.Name, "third")
	trigger := createTrigger(t, tenant.Name, "f", "f", "/shared")
	r := start(t)
	r.shown(t, tenant, "triggers", written(trigger))
	r.awaitBody(t, "/shared", tenant.Name+"/f /")
	expect := func(calls int, bodies ...string) {
		t.Helper()
		public, named := map[string]bool{}, map[string]bool{}
		for range calls {
			public[r.get(t, "/shared").body] = true
			named[r.signed(t, invokePath(tenant, "f"), versionHeader, versionOf(fn)).body] = true
		}
		want := map[string]bool{}
		for _, body := range bodies {
			want[body] = true
		}
		assert.Equal(t, want, public)
		assert.Equal(t, want, named)
	}
	own, standIn := tenant.Name+"/f /", "/ f"
	expect(5, own)

	next := patchFunction(t, createFunction(t, tenant.Name, "next"), `{"metadata": {"labels": {"fission.io/stand-in-for": "f"}}}`)
	createPod(t, next, tell("X-Fission-Function-Name"))
	r.awaitBody(t, "/shared", standIn)
	r.shown(t, tenant, "functions", written(patchFunction(t, next, annotation(split, "third=100"))))
	expect(40, own, standIn)

	for value, body := range map[string]string{"next=100": standIn, "next=0": own, "next=101": own, "next": own, "f=100": own} {
		r.shown(t, tenant, "functions", written(patchFunction(t, fn, annotation(split, value))))
		expect(5, body)
	}
	r.shown(t, tenant, "functions", written(patchFunction(t, fn, annotation(split, "next=100"))))
	assert.Equal(t, http.StatusConflict, r.signed(t, invokePath(tenant, "f"), versionHeader, versionOf(next)).status)
	deleteFunction(t, next)
	r.shown(t, tenant, "functions", deleted(next))
	expect(5, own)
}

func TestARelayedCallKeepsItsRoute(t *testing.T) {
	const paramsHeader, urlHeader = "X-Fission-Function-Params", "X-Fission-Function-Caller-Url"
	tenant := cluster.Tenant(t, "router")
	createPod(t, createFunction(t, tenant.Name, "f"), tell("X-Forwarded-Prefix", "X-Fission-Full-Url", "X-Fission-Route-Params", "X-Fission-Params-Id"))
	createTrigger(t, tenant.Name, "f", "f", "/relayed")
	r, path := start(t), invokePath(tenant, "f")

	assert.Equal(t, "/a%2Fb/c?q=1 /fn/o/caf%C3%A9 /fn/o/caf%C3%A9/a%2Fb/c?q=1 z=1&id=caf%C3%A9 café",
		r.signed(t, path+"/a%2Fb/c?q=1", urlHeader, "console.test/fn/o/caf%C3%A9/a%2Fb/c", paramsHeader, "z=1&id=caf%C3%A9").body)
	assert.Equal(t, "/elsewhere /fn/o /fn/o  ", r.signed(t, path+"/elsewhere", urlHeader, "console.test/fn/o").body)
	for _, form := range []string{"a b=1", "=1", "id=%zz", "id=%0A"} {
		assert.Equal(t, http.StatusBadRequest, r.signed(t, path, paramsHeader, form).status, form)
	}
	assert.Equal(t, "/ /relayed /relayed  ", r.get(t, "/relayed", paramsHeader, "id=forged").body)
}

func TestAPriorityAppliesAsSoonAsItIsEdited(t *testing.T) {
	const priority = "fission.io/route-priority"
	tenant := cluster.Tenant(t, "router")
	deploy(t, tenant.Name, "item")
	deploy(t, tenant.Name, "new")
	createTrigger(t, tenant.Name, "item", "item", "/orders/{id}")
	literal := createTrigger(t, tenant.Name, "new", "new", "/orders/new")
	r := start(t)
	r.awaitBody(t, "/orders/new", tenant.Name+"/item /")

	assert.Empty(t, r.shown(t, tenant, "triggers", written(annotateTrigger(t, literal, priority, "1"))))
	assert.Equal(t, tenant.Name+"/new /", r.get(t, "/orders/new").body)
	assert.Contains(t, r.shown(t, tenant, "triggers", written(annotateTrigger(t, literal, priority, "high"))), priority)
}
