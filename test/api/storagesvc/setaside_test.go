package storagesvc_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/fission/fission/pkg/auth/hmac"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// To the service, this is a restore whose Packages come late.
func TestPrunedArchivesComeBack(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		s := f.service().pruning(0).start(t)
		namespace := cluster.Namespace(t)
		agent := s.tenant(t, namespace)
		asked, referred, deleted := agent.put(t, "asked"), agent.put(t, "referred"), agent.put(t, "deleted")
		s.awaitListed(t)
		s.awaitRounds(t)

		assert.Equal(t, "asked", agent.read(t, asked))
		createPackage(t, namespace.Name, deployedFrom(agent.GetUrl(referred)))
		s.awaitListed(t, referred)
		assert.Equal(t, "referred", agent.read(t, referred))

		require.NoError(t, s.operator().Delete(t.Context(), deleted))
		assert.Equal(t, http.StatusNotFound, agent.status(t, deleted))
	})
}

func TestAnInstallPrunesOnlyItsOwn(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		other := f.service()
		other.Config.Kube, other.Config.Tenancy.InstallNamespace = rest.CopyConfig(cluster.Admin), cluster.Namespace(t).Name
		other.start(t)
		theirs := []string{other.operator().put(t, "unscoped"), other.cli("team-a").put(t, "scoped"), f.plant("", "stock"), f.plant("team-a", "stock")}

		s := f.service().pruning(time.Millisecond).start(t)
		own := s.cli("team-a").put(t, "own")
		harness.Eventually(t, func(collect *assert.CollectT) { assert.False(collect, f.exists(own)) })
		s.awaitRounds(t)
		// A list can still show an archive that is deleted meanwhile.
		harness.Eventually(t, func(collect *assert.CollectT) { assert.ElementsMatch(collect, theirs, s.operator().list(collect)) })

		// The other install is gone, as after a restore into a new cluster, and the operator says so.
		s.stop()
		s.config.PruneExclusive = true
		s.start(t)
		for _, id := range theirs {
			harness.Eventually(t, func(collect *assert.CollectT) { assert.False(collect, f.exists(id)) })
		}
	})
}

func TestSetAsideArchivesMakeRoomForTheirTenant(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		cluster.SetProfiles(t, "default: {storage: 1Ki}")
		s := f.service().pruning(0).start(t)
		namespace := cluster.Namespace(t)
		agent, bystander := s.tenant(t, namespace), s.tenant(t, cluster.Namespace(t))
		release := strings.Repeat("a", 300)
		others, live := bystander.put(t, release), agent.put(t, release)
		createPackage(t, namespace.Name, deployedFrom(agent.GetUrl(live)))

		var releases []string
		for range 4 {
			releases = append(releases, agent.put(t, release))
			s.awaitListed(t, live)
		}
		// One that cannot fit costs nothing that is set aside.
		_, err := agent.upload(strings.Repeat("a", 800))
		require.ErrorContains(t, err, "limit of 1Ki")

		var remaining []string
		for _, id := range releases {
			if f.exists(id) {
				remaining = append(remaining, id)
			}
		}
		assert.Equal(t, releases[2:], remaining, "the newest that fit the limit")
		assert.Equal(t, release, agent.read(t, live))
		assert.Equal(t, release, bystander.read(t, others))
	})
}

// setAside returns the status of a request that is signed with the key of that scope, for the namespace.
func (s *service) setAside(t *testing.T, scope, namespace, id string) int {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/v1/archive/aside?id="+url.QueryEscape(id), nil)
	require.NoError(t, err)
	request.Header.Set(hmac.HeaderNamespace, namespace)
	response, err := hmac.ServiceSignerNS([]byte(harness.MasterKey), hmac.ServiceStoragesvc, scope, nil, time.Now).RoundTrip(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

func TestAnArchiveIsSetAsideOnRequestWithThePrunerOff(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		cluster.SetProfiles(t, "default: {storage: 1Ki}")
		s, namespace := f.service().start(t), cluster.Namespace(t)
		agent, name, release := s.tenant(t, namespace), namespace.Name, strings.Repeat("a", 300)
		named, read, dropped := agent.put(t, release), agent.put(t, release), agent.put(t, release)
		createPackage(t, name, deployedFrom(agent.GetUrl(named)))

		assert.Equal(t, http.StatusForbidden, s.setAside(t, name+"/"+string(namespace.UID), name, dropped))
		assert.Equal(t, http.StatusUnauthorized, s.setAside(t, "stranger", name, dropped))
		assert.Equal(t, http.StatusNotFound, s.setAside(t, "stranger", "stranger", dropped))
		assert.Equal(t, http.StatusNotFound, s.setAside(t, name, name, dropped+"0"))
		assert.Equal(t, http.StatusBadRequest, s.setAside(t, name, name, ""))
		_, err := agent.upload(release)
		require.ErrorContains(t, err, "limit of 1Ki")

		for _, id := range []string{named, read, dropped, dropped} {
			require.Equal(t, http.StatusOK, s.setAside(t, name, name, id))
		}
		assert.Equal(t, release, agent.read(t, read))
		next := agent.put(t, release)
		assert.False(t, f.exists(dropped))

		_, err = agent.upload(release)
		require.ErrorContains(t, err, "limit of 1Ki", "what a Package refers to does not give way")
		s.stop()
		s.start(t).awaitListed(t, named, read, next)
	})
}

func TestAMisspeltProfileCostsNoArchive(t *testing.T) {
	cluster.SetProfiles(t, "{default: {storage: 1Ki}, gold: {storage: 1Gi}}")
	s := newService(t).pruning(0).start(t)
	namespace := cluster.Namespace(t)
	cluster.Annotate(t, namespace.Name, "fission.io/profile", "gold")
	agent, release := s.tenant(t, namespace), strings.Repeat("a", 600)
	id := agent.put(t, release)
	s.awaitListed(t)

	s.stop()
	cluster.Annotate(t, namespace.Name, "fission.io/profile", "glod")
	s.start(t)
	_, err := agent.upload(release)
	require.ErrorContains(t, err, "413 the namespace's profile is unknown")
	assert.Equal(t, release, agent.read(t, id))
}
