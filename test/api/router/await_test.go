package router_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

type awaited struct {
	Shown   bool
	Refusal string
}

func written(o metav1.Object) object {
	return object{"name": o.GetName(), "uid": o.GetUID(), "resourceVersion": o.GetResourceVersion()}
}

func deleted(o metav1.Object) object {
	return object{"name": o.GetName(), "uid": o.GetUID(), "deleted": true}
}

func deleteFunction(t *testing.T, fn metav1.Object) {
	t.Helper()
	require.NoError(t, cluster.Fission.CoreV1().Functions(fn.GetNamespace()).Delete(t.Context(), fn.GetName(), metav1.DeleteOptions{}))
}

func (r *replica) postAwait(t require.TestingT, tenant *corev1.Namespace, kind string, writes ...object) answer {
	body, err := json.Marshal(object{"namespace": tenant.Name, "namespaceUID": tenant.UID, kind: writes})
	require.NoError(t, err)
	signer := hmac.ServiceSigner([]byte(harness.MasterKey), hmac.ServiceRouterInternal, &http.Transport{}, time.Now)
	return send(t, signer, http.MethodPost, "http://"+r.cfg.InternalAddr+"/fission-await", bytes.NewReader(body))
}

// shown waits until the replica shows the writes, of "functions" or "triggers", and returns any refusal.
func (r *replica) shown(t *testing.T, tenant *corev1.Namespace, kind string, writes ...object) (refusal string) {
	t.Helper()
	got := r.postAwait(t, tenant, kind, writes...)
	var result awaited
	require.NoError(t, json.Unmarshal([]byte(got.body), &result))
	require.True(t, result.Shown, got.body)
	return result.Refusal
}

func TestNoCallMissesAWriteThatWasAwaited(t *testing.T) {
	leader := start(t)
	tenant := cluster.Tenant(t, "router")
	fn := createFunction(t, tenant.Name, "f")
	awaitReady(t, createTrigger(t, tenant.Name, "elected", "f", "/elected"))
	replicas := []*replica{start(t), leader}

	for i := range 3 {
		path := fmt.Sprintf("/awaited-%d", i)
		trigger := createTrigger(t, tenant.Name, path[1:], "f", path)
		for _, r := range replicas {
			assert.Empty(t, r.shown(t, tenant, "triggers", written(trigger)))
			assert.Equal(t, http.StatusMethodNotAllowed, r.call(t, http.MethodTrace, path).status)
		}
		deleteTrigger(t, trigger)
		for _, r := range replicas {
			r.shown(t, tenant, "triggers", deleted(trigger))
			assert.Equal(t, http.StatusNotFound, r.call(t, http.MethodTrace, path).status)
		}
		fn = patchFunction(t, fn, fmt.Sprintf(`{"spec": {"functionTimeout": %d}}`, i+1))
		for _, r := range replicas {
			r.shown(t, tenant, "functions", written(fn))
			assert.Equal(t, "specialization_failed", r.signed(t, invokePath(tenant, "f"), versionHeader, versionOf(fn)).header.Get("X-Fission-Reason"))
		}
	}
}

func TestAnAwaitEndsHoweverTheObjectFares(t *testing.T) {
	tenant := cluster.Namespace(t)
	cluster.Grant(t, tenant.Name, "router")
	gone, replaced := createFunction(t, tenant.Name, "gone"), createFunction(t, tenant.Name, "f")
	deleteFunction(t, gone)
	deleteFunction(t, replaced)
	fn := createFunction(t, tenant.Name, "f")
	r := start(t)

	r.shown(t, tenant, "functions", deleted(gone))
	early := make(chan answer, 1)
	go func() {
		defer close(early)
		early <- r.postAwait(new(assert.CollectT), tenant, "functions", written(fn)) //nolint:testifylint // A CollectT ends only this goroutine.
	}()
	cluster.Label(t, tenant.Name)
	assert.JSONEq(t, `{"shown": true}`, (<-early).body, "the tenant was not known yet")
	r.shown(t, tenant, "functions", written(gone), written(replaced), deleted(replaced), object{"name": "f", "uid": replaced.UID})

	assert.Empty(t, r.shown(t, tenant, "triggers", written(createTrigger(t, tenant.Name, "a-first", "f", "/fares"))))
	other := cluster.Tenant(t, "router")
	createFunction(t, other.Name, "f")
	assert.Contains(t, r.shown(t, other, "triggers", written(createTrigger(t, other.Name, "rival", "f", "/fares"))), "in another namespace")
	for refusal, trigger := range map[string]metav1.Object{
		`the older trigger "a-first"`: createTrigger(t, tenant.Name, "second", "f", "/fares"),
		`no function "gone"`:          createTrigger(t, tenant.Name, "orphan", "gone", "/orphan"),
		"never closed":                createTrigger(t, tenant.Name, "malformed", "f", "/malformed/{"),
	} {
		assert.Contains(t, r.shown(t, tenant, "triggers", written(trigger)), refusal)
	}
	createFunction(t, tenant.Name, "late")
	assert.Empty(t, r.shown(t, tenant, "triggers", written(createTrigger(t, tenant.Name, "late", "late", "/late"))))

	got := r.postAwait(t, tenant, "functions", object{"name": "f", "uid": fn.UID, "resourceVersion": "soon"})
	assert.Equal(t, http.StatusBadRequest, got.status)
	assert.Contains(t, got.body, "soon")
	assert.Equal(t, http.StatusUnauthorized, send(t, &http.Transport{}, http.MethodPost, "http://"+r.cfg.InternalAddr+"/fission-await", nil).status)
}
