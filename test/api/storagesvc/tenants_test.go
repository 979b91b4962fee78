package storagesvc_test

import (
	"net/http"
	"testing"

	"github.com/fission/fission/pkg/storagesvc/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestTenantKeyReachesOnlyItsOwn(t *testing.T) {
	s := newService(t)
	const oldMaster = "the-master-key-before-the-rotation"
	s.Config.OldMasterKey = []byte(oldMaster)
	s.start(t)
	a, b := cluster.Namespace(t), cluster.Namespace(t)
	agentA, agentB := s.tenant(t, a), s.tenant(t, b)
	cluster.AwaitCondition(t, a.Name, "fission.io/storagesvc", corev1.ConditionTrue)

	id := agentA.put(t, "built")
	assert.Contains(t, id, "/_tenant_/"+a.Name+"/")
	assert.Equal(t, "built", agentA.read(t, id))
	assert.Equal(t, "uploaded", agentA.read(t, s.cli(a.Name).put(t, "uploaded")))
	_, err := agentA.List(t.Context())
	require.ErrorContains(t, err, "403")
	require.ErrorContains(t, agentA.Delete(t.Context(), id), "403")

	createPackage(t, b.Name, deployedFrom(agentA.GetUrl(id)))
	assert.Equal(t, http.StatusNotFound, agentB.status(t, id))
	assert.Equal(t, http.StatusUnauthorized, s.agent(harness.MasterKey, b, a.Name).status(t, id))
	assert.Equal(t, http.StatusUnauthorized, s.agent(harness.MasterKey, b, b.Name+"/"+string(b.UID)).status(t, id))
	assert.Equal(t, http.StatusUnauthorized, caller{client.MakeClient(s.url, nil)}.status(t, id))

	for _, old := range []caller{
		s.agent(oldMaster, a, a.Name),
		{client.MakeClientNS(s.url, []byte(oldMaster), a.Name)},
		{client.MakeClient(s.url, []byte(oldMaster))},
	} {
		assert.Equal(t, "built", old.read(t, id))
	}

	cluster.Unlabel(t, a.Name)
	harness.Eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, http.StatusUnauthorized, agentA.status(collect, id))
	})
	assert.Equal(t, "built", s.tenant(t, a).read(t, id))
}

func TestUnscopedArchiveOpensForItsFirstPackage(t *testing.T) {
	first, second, static := cluster.Namespace(t), cluster.Namespace(t), cluster.Namespace(t)
	s := newService(t)
	s.Config.Tenancy.StaticNamespaces = []string{static.Name}
	s.start(t)
	id := s.operator().put(t, "shared")
	spec := deployedFrom(s.operator().GetUrl(id))

	assert.Equal(t, http.StatusNotFound, s.tenant(t, first).status(t, id))
	pkg := createPackage(t, first.Name, spec)
	assert.Equal(t, "shared", s.tenant(t, first).read(t, id))

	awaitSecondAfter(pkg.CreationTimestamp.Time)
	createPackage(t, second.Name, spec)
	createPackage(t, static.Name, spec)
	assert.Equal(t, http.StatusNotFound, s.tenant(t, second).status(t, id))
	assert.Equal(t, "shared", s.tenant(t, first).read(t, id))
	assert.Equal(t, "shared", s.tenant(t, static).read(t, id))
}
