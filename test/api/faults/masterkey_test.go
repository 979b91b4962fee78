package faults_test

import (
	"net/http"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

const nextMasterKey = "the-next-master-key-of-the-api-tests"

func (n *tenant) fetcherKey(t require.TestingT) string {
	secret, err := cluster.Kube.CoreV1().Secrets(n.name).Get(n.t.Context(), fv1.TenantAuthKeysSecret, metav1.GetOptions{})
	require.NoError(t, err)
	return string(secret.Data[fv1.TenantAuthFetcherKey])
}

func TestRolesFollowTheMasterKeyWhicheverRestarts(t *testing.T) {
	cluster.SetMasterKey(t, harness.MasterKey)
	p := startPlane(t)
	n := p.tenant("warm", "cold", "colder")
	n.addPod()
	n.assertServes("warm")
	firstKey, firstPool := n.fetcherKey(t), n.pool(t).Spec.Template

	cluster.SetMasterKey(t, nextMasterKey)
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NotEqual(c, firstKey, n.fetcherKey(c))
		assert.NotEqual(c, firstPool, n.pool(c).Spec.Template)
	})
	n.assertServes("warm")

	// This router has never had the key of the warm pod, so its call waits for that pod's successor.
	p.stop(p.router)
	p.router.Config.MasterKey = []byte(nextMasterKey)
	p.start(p.router)
	waiting := n.callInBackground("warm", "")
	n.addPod()
	assert.Equal(t, n.own("warm"), <-waiting)
	n.addPod()
	n.assertServes("cold")

	// This container began before the change, and so with the first key.
	secondKey := n.fetcherKey(t)
	p.stop(p.executor)
	p.start(p.executor)
	n.addPod()
	n.assertServes("colder")
	assert.Equal(t, secondKey, n.fetcherKey(t))
}

func TestAMasterKeyThatDiffersIsNamed(t *testing.T) {
	p := startPlane(t)
	n := p.tenant("cold")

	p.stop(p.router)
	p.router.Config.MasterKey = []byte(nextMasterKey)
	p.start(p.router)
	refused := n.call(t, "cold")
	assert.Equal(t, http.StatusInternalServerError, refused.status)
	assert.Contains(t, refused.body, "master keys differ")
	p.router.Logs.Await(t, "cannot report activity", "master keys differ")
}

func TestABuilderIsReplacedOnlyOnceItsNewKeysAreThere(t *testing.T) {
	cluster.SetMasterKey(t, harness.MasterKey)
	p := startPlane(t)
	n := p.tenant()
	n.patch("environments", "node", `{"builder": {"image": "builder"}}`)
	builder := func(t require.TestingT) int64 {
		list, err := cluster.Kube.AppsV1().Deployments(n.name).List(n.t.Context(), metav1.ListOptions{LabelSelector: "owner=buildermgr"})
		require.NoError(t, err)
		require.Len(t, list.Items, 1)
		return list.Items[0].Generation
	}
	harness.Eventually(t, func(c *assert.CollectT) { builder(c) })
	firstKey, first := n.fetcherKey(t), builder(t)

	p.stop(p.executor, p.buildermgr)
	cluster.SetMasterKey(t, nextMasterKey)
	p.buildermgr.Config.MasterKey = []byte(nextMasterKey)
	p.start(p.buildermgr)
	// This edit shows that buildermgr has been through the builder with the new master key.
	n.patch("environments", "node", `{"builder": {"image": "newer"}}`)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, first+1, builder(c)) })
	assert.Equal(t, firstKey, n.fetcherKey(t))

	p.start(p.executor)
	harness.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, first+2, builder(c)) })
	assert.NotEqual(t, firstKey, n.fetcherKey(t))
}
