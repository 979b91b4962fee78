package console_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/console/consoletest"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// listPlans writes the chart's ConfigMap, which the harness leaves out.
func listPlans(t *testing.T, plans string) {
	configMaps := cluster.Kube.CoreV1().ConfigMaps(harness.InstallNamespace)
	made, err := configMaps.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "fission-console-plans"}, Data: map[string]string{"plans": plans},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, configMaps.Delete(context.Background(), made.Name, metav1.DeleteOptions{})) })
}

func (u *user) annotation(t require.TestingT, key string) string {
	namespace, err := cluster.Kube.CoreV1().Namespaces().Get(u.t.Context(), u.namespace, metav1.GetOptions{})
	require.NoError(t, err)
	return namespace.Annotations[key]
}

// awaitListed waits until the operator's list has those fields for the namespace.
func (u *user) awaitListed(namespace string, want object) {
	u.t.Helper()
	harness.Eventually(u.t, func(c *assert.CollectT) {
		listed := u.get(c, "/operator/tenants?search="+namespace)["tenants"].([]any)
		require.Len(c, listed, 1)
		assert.Subset(c, listed[0], want)
	})
}

func TestAnOperatorChangesAPlanAQuotaAndASuspension(t *testing.T) {
	listPlans(t, `["console", "default", "gold", "lost"]`)
	r := startReplica(t, newDatabase(t).use, func(r *replica) {
		r.cfg.QuotaPods = "5"
		r.Config.Tenancy.StaticNamespaces = []string{"default"}
	})
	u, unchanged, operator := r.user(t), r.user(t), r.operator(t)
	put := "PUT /operator/tenants/" + u.namespace
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []any{"console", "default", "gold"}, operator.get(c, "/operator/tenants")["profiles"])
	})
	operator.awaitListed(u.namespace, object{"profile": "console", "quota": "pods=5"})

	for cause, body := range map[string]object{
		`none named "lost"`: {"profile": "lost"}, `may not choose "open".*console.plans`: {"profile": "open"},
		`quota.*"podz"`: {"quota": "podz=1", "suspended": true}, `quota.*negative`: {"quota": "pods=-1"}, "changes nothing": {},
	} {
		operator.refused(http.StatusBadRequest, cause, put, body)
	}
	operator.refused(http.StatusNotFound, "no tenant", "PUT /operator/tenants/kube-system", object{"suspended": false})
	operator.refused(http.StatusConflict, "static", "PUT /operator/tenants/default", object{"suspended": true})
	changed := operator.expect(http.StatusOK, put, object{"profile": "gold", "quota": "pods=5"})
	assert.Subset(t, changed, object{"namespace": u.namespace, "profile": "gold", "quota": "pods=5", "suspended": false})
	assert.NotContains(t, changed, "usage", "its limits would be the old ones")
	changed["suspended"] = true
	assert.Equal(t, true, operator.expect(http.StatusOK, put, changed)["suspended"], "what a GET gives can be sent back")
	u.await(http.StatusForbidden, "GET /functions")
	cluster.Unlabel(t, u.namespace)
	operator.expect(http.StatusOK, put, object{"suspended": false})
	u.await(http.StatusOK, "GET /functions")

	// The operator's quota stays, although it equals the default of its time.
	client.CloseIdleConnections()
	r.stop()
	r.cfg.QuotaPods = "7"
	r.start(t)
	r.operator(t).awaitListed(unchanged.namespace, object{"quota": "pods=7"})
	assert.Equal(t, "pods=5", operator.expect(http.StatusOK, put, object{"profile": "console"})["quota"])
	assert.Equal(t, "pods=7", operator.expect(http.StatusOK, put, object{"quota": ""})["quota"])

	cluster.Annotate(t, u.namespace, "fission.io/profile", "open")
	operator.refused(http.StatusConflict, "none of console.plans.*kubectl annotate", put, object{"profile": "console"})
	labelled := cluster.Tenant(t).Name
	operator.awaitListed(labelled, object{"source": "label"})
	for command, body := range map[string]object{
		"label --overwrite namespace " + labelled + " fission.io/managed=false":                                 {"suspended": true},
		"annotate --overwrite namespace " + labelled + " fission.io/profile=open fission.io/quota-":             {"profile": "open", "quota": ""},
		"annotate --overwrite namespace " + labelled + " 'fission.io/quota=pods=1 functions=2'":                 {"quota": "pods=1 functions=2"},
		"patch namespace " + labelled + ` --patch '{"metadata":{"annotations":{"fission.io/profile":"gold"},"l`: {"profile": "gold", "suspended": false},
	} {
		operator.refused(http.StatusConflict, regexp.QuoteMeta("kubectl "+command), "PUT /operator/tenants/"+labelled, body)
	}
}

func TestASuspendedLabelledTenantStaysListedWithItsOwnerAndMonth(t *testing.T) {
	db := newDatabase(t)
	before, meanwhile, never := cluster.Namespace(t).Name, cluster.Tenant(t).Name, cluster.Namespace(t).Name
	cluster.Annotate(t, before, "fission.io/owner", "Acme")
	db.fill(tenantNamed(t, before), "acme", time.Now())
	db.write(func(w *consoletest.Writer) {
		w.Status(tenantNamed(t, before), consoletest.TenantStatus{Time: time.Now(), State: "suspended"})
		w.Status(consoletest.Tenant{UID: uuid.NewUUID(), Namespace: never}, consoletest.TenantStatus{Time: time.Now(), State: "active"})
	})
	operator := startReplica(t, db.use).operator(t)

	operator.awaitListed(before, object{"phase": "suspended", "suspended": true, "owner": "Acme", "month": object{
		"invocations": 6.0, "errors": 6.0, "execution_seconds": 0.0, "memory_gib_seconds": 0.0, "stored_bytes": 0.0,
	}})
	cluster.Unlabel(t, meanwhile)
	operator.awaitListed(meanwhile, object{"phase": "suspended"})
	assert.Empty(t, operator.get(t, "/operator/tenants?search="+never)["tenants"], "only an earlier namespace of its name was a tenant")

	functions := "/operator/tenants/" + before + "/functions/"
	assert.Len(t, operator.get(t, functions+"f/logs")["lines"], 3)
	assert.Len(t, operator.get(t, functions+"f/invocations")["invocations"], 3)
	assert.Subset(t, operator.get(t, functions+"f/metrics")["total"], object{"calls": 3.0})
	operator.refused(http.StatusNotFound, "no records", "GET "+functions+"g/logs", nil)
}

func TestATenantGetsItsOwnerUnlessItHasOne(t *testing.T) {
	const owner = "fission.io/owner"
	i, subject := newIssuer(t), "ada-"+rand.String(8)
	r := startReplica(t, withStands(t, object{"prod": object{"issuer": i.url, "audience": "fission", "caBundle": i.ca}}))
	u, want := r.subject(t, subject, i.sign(subject, nil)), subject+"@example.test (prod:"+subject+")"
	u.get(t, "/ns/status")
	t.Cleanup(func() { cluster.DiscardNamespace(t, u.namespace) })
	assert.Equal(t, want, u.annotation(t, owner))

	cluster.Annotate(t, u.namespace, owner, "")
	harness.Eventually(t, func(c *assert.CollectT) {
		u.get(c, "/ns/status")
		assert.Equal(c, want, u.annotation(c, owner))
	})
	cluster.Annotate(t, u.namespace, owner, "Acme")
	u.provision()
	u.await(http.StatusOK, "GET /functions")
	assert.Equal(t, "Acme", u.annotation(t, owner))
}

func TestACallNamesTheConsoleAndADeployItsRelease(t *testing.T) {
	u := startReplica(t, func(r *replica) {
		r.router = func(w http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprint(w, r.Header.Values("X-Fission-Function-Trigger"))
		}
	}).user(t).with("X-Fission-Function-Trigger", "schedule/nightly")
	assert.Equal(t, "[console]", u.do(u.create("f"), nil).body)
	assert.Equal(t, "[console]", u.expect(http.StatusOK, "POST /functions/f/invoke", nil)["response_raw"])

	releaseOf := func(name string) (number, standIn string) {
		fn, err := u.resource("functions").Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		standIn, _, _ = strings.Cut(fn.GetAnnotations()["fission.io/split"], "=")
		return fn.GetAnnotations()["fission.io/release"], standIn
	}
	u.expect(http.StatusOK, "PUT /functions/f/code", object{"code": "second"})
	u.expect(http.StatusOK, "PUT /functions/f/code?traffic=10", object{"code": "third"})
	current, standIn := releaseOf("f")
	onTrial, _ := releaseOf(standIn)
	u.expect(http.StatusOK, "POST /functions/f/rollback", object{"release": 1})
	rolledBack, _ := releaseOf("f")
	assert.Equal(t, []string{"2", "3", "1"}, []string{current, onTrial, rolledBack})
}
