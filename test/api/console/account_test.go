package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestATenantCanBeAskedAboutWithoutBeingMade(t *testing.T) {
	r := startReplica(t)
	awaitState := func(u *user, state string) {
		harness.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, u.do("GET /me", nil).body, `"tenant":"`+state+`"`) })
	}
	stranger := r.stranger(t).with("X-Create-Tenant", "false")
	for _, request := range []string{"GET /ns/status", "GET /functions", "GET /usage", "GET /fn/a"} {
		stranger.refused(http.StatusGone, "no tenant", request, nil)
	}
	stranger.with("X-Create-Tenant", "no").refused(http.StatusBadRequest, "true or false", "GET /functions", nil)
	awaitState(stranger, "none")
	_, err := cluster.Kube.CoreV1().Namespaces().Get(t.Context(), stranger.namespace, metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err), err)

	u := r.user(t).with("X-Create-Tenant", "false")
	u.expect(http.StatusOK, "GET /ns/status", nil)
	awaitState(u, "active")
	suspend := []byte(`{"metadata": {"labels": {"` + tenancy.ManagedLabel + `": null}}}`)
	_, err = cluster.Kube.CoreV1().Namespaces().Patch(t.Context(), u.namespace, types.MergePatchType, suspend, metav1.PatchOptions{})
	require.NoError(t, err)
	awaitState(u, "suspended")
	require.NoError(t, cluster.Kube.CoreV1().Namespaces().Delete(t.Context(), u.namespace, metav1.DeleteOptions{}))
	awaitState(u, "deleting")
}

func TestNoTwoTenantsShareARoutePrefix(t *testing.T) {
	u := startReplica(t).stranger(t)
	twin := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: "fission-" + u.prefix()[1:] + "0000", Labels: map[string]string{"managed-by": "fission-console"},
	}}
	_, err := cluster.Kube.CoreV1().Namespaces().Create(t.Context(), twin, metav1.CreateOptions{})
	require.NoError(t, err)
	u.refused(http.StatusConflict, "route prefix "+u.prefix(), "GET /ns/status", nil)
	assert.Equal(t, "none", u.expect(http.StatusOK, "GET /me", nil)["tenant"])
}

func TestInfoNamesTheLimits(t *testing.T) {
	u := startReplica(t, func(r *replica) {
		r.cfg.Languages = `{"python": {"image": "python", "resources": {"limits": {"memory": "160Mi"}}}, "php": {"resources": {"limits": {"memory": "1Gi"}}}}`
	}).stranger(t)
	assert.Subset(t, u.expect(http.StatusOK, "GET /info", nil), object{
		"max_archive_size": float64(50 << 20), "max_unpacked_size": float64(250 << 20), "default_memory": object{"python": "160Mi"},
	})
}
