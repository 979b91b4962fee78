package storagesvc_test

import (
	"net/http"
	"path"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func (c caller) awaitOpens(t *testing.T, id string) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) { assert.Equal(collect, http.StatusOK, c.status(collect, id)) })
}

func repoint(t *testing.T, pkg *fv1.Package, url string) {
	pkg.Spec.Deployment.URL = url
	_, err := cluster.Fission.CoreV1().Packages(pkg.Namespace).Update(t.Context(), pkg, metav1.UpdateOptions{})
	require.NoError(t, err)
}

func TestASuccessorOpensNothingUnlessItIsRestored(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		s := f.service().start(t)
		predecessor, stranger := cluster.Namespace(t), cluster.Namespace(t)
		name, oldFetcher := predecessor.Name, s.tenant(t, predecessor)
		unscoped, strangers := s.operator().put(t, "unscoped"), s.operator().put(t, "a stranger's")
		createPackage(t, name, deployedFrom(oldFetcher.GetUrl(unscoped)))
		createPackage(t, stranger.Name, deployedFrom(oldFetcher.GetUrl(strangers)))
		oldFetcher.read(t, unscoped)
		s.tenant(t, stranger).read(t, strangers)
		ids := []string{unscoped, oldFetcher.put(t, "built"), s.cli(name).put(t, "uploaded")}

		cluster.DeleteNamespace(t, name)
		successor := cluster.NamedNamespace(t, name)
		agent := s.tenant(t, successor)
		// A backup may hold the annotation of an earlier restore.
		cluster.Annotate(t, name, "fission.io/restore-archives", string(predecessor.UID))
		for _, id := range append(ids, strangers) {
			createPackage(t, name, deployedFrom(agent.GetUrl(id)))
			assert.Equal(t, http.StatusUnauthorized, oldFetcher.status(t, id))
			assert.Equal(t, http.StatusNotFound, agent.status(t, id), id)
			assert.Equal(t, http.StatusNotFound, s.cli(name).status(t, id), "the console reads %s with this key", id)
		}
		assert.NotEmpty(t, s.Logs.Matching("fission.io/restore-archives", name))

		cluster.Annotate(t, name, "fission.io/restore-archives", string(successor.UID))
		for _, id := range ids {
			agent.awaitOpens(t, id)
		}
		assert.Equal(t, http.StatusNotFound, agent.status(t, strangers))
	})
}

func TestAnUnscopedArchiveStaysItsOwners(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		s := f.service().start(t)
		owner, rival := cluster.Namespace(t), cluster.Namespace(t)
		ownerKey, rivalKey := s.tenant(t, owner), s.tenant(t, rival)
		older := createPackage(t, rival.Name, deployedFrom("https://example.com/other.zip"))
		awaitSecondAfter(older.CreationTimestamp.Time)

		// The owner has not even fetched it yet.
		id := s.operator().put(t, "the owner's")
		pkg := createPackage(t, owner.Name, deployedFrom(ownerKey.GetUrl(id)))
		repoint(t, older, rivalKey.GetUrl(id))
		assert.Equal(t, http.StatusNotFound, rivalKey.status(t, id))
		assert.Equal(t, "the owner's", ownerKey.read(t, id))

		// Nor does it change hands while the owner has no Package.
		require.NoError(t, cluster.Fission.CoreV1().Packages(owner.Name).Delete(t.Context(), pkg.Name, metav1.DeleteOptions{}))
		s.stop()
		s.start(t)
		assert.Equal(t, http.StatusNotFound, rivalKey.status(t, id))
		assert.Equal(t, "the owner's", ownerKey.read(t, id))

		scoped := ownerKey.put(t, "built")
		cluster.Annotate(t, rival.Name, "fission.io/shared-archives", path.Base(scoped)+", "+path.Base(id))
		rivalKey.awaitOpens(t, id)
		assert.Equal(t, http.StatusNotFound, rivalKey.status(t, scoped))
	})
}

func TestWhatOpenedBeforeTheUpgradeStillOpens(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		s := f.service().pruning(0)
		// The first two were stored for an earlier namespace of this name.
		name := "team-" + rand.String(8)
		inherited, forgotten, unscoped, dormant := f.plant(name, "restored"), f.plant(name, "a predecessor's"), f.plant("", "unscoped"), f.plant("", "suspended")
		awaitSecondAfter(time.Now())
		restored, suspended, rival := cluster.NamedNamespace(t, name), cluster.Namespace(t), cluster.Namespace(t)
		url := s.operator().GetUrl
		createPackage(t, name, deployedFrom(url(inherited)))
		createPackage(t, suspended.Name, deployedFrom(url(dormant)))
		edited := createPackage(t, name, deployedFrom("https://example.com/other.zip"))
		repoint(t, edited, url(unscoped))
		awaitSecondAfter(edited.CreationTimestamp.Time)
		createPackage(t, rival.Name, deployedFrom(url(unscoped)))
		own := f.plant(name, "own")

		s.start(t).awaitRounds(t)
		agent := s.tenant(t, restored)
		assert.Equal(t, http.StatusNotFound, s.tenant(t, rival).status(t, unscoped))
		assert.Equal(t, "restored", agent.read(t, inherited))
		assert.Equal(t, "unscoped", agent.read(t, unscoped))
		assert.Equal(t, "own", agent.read(t, own))
		assert.Equal(t, "suspended", s.tenant(t, suspended).read(t, dormant))

		// A Package that comes after the upgrade proves nothing.
		createPackage(t, name, deployedFrom(url(forgotten)))
		s.awaitRounds(t)
		assert.Equal(t, http.StatusNotFound, agent.status(t, forgotten))
	})
}

func TestAnOldArchiveWithNoOwnerOpensOnlyByAnnotation(t *testing.T) {
	onEitherStore(t, func(t *testing.T, f folder) {
		id := f.plant("", "stock")
		namespace, static := cluster.Namespace(t), cluster.Namespace(t)
		s := f.service().pruning(0)
		s.Config.Tenancy.StaticNamespaces = []string{static.Name}
		s.start(t).awaitRounds(t)
		agent := s.tenant(t, namespace)
		createPackage(t, namespace.Name, deployedFrom(agent.GetUrl(id)))
		assert.Equal(t, http.StatusNotFound, s.cli(namespace.Name).status(t, id), "the console reads with this key")
		s.awaitRounds(t)
		assert.Equal(t, http.StatusNotFound, agent.status(t, id))
		assert.NotEmpty(t, s.Logs.Matching("fission.io/shared-archives="+path.Base(id), namespace.Name))

		cluster.Annotate(t, namespace.Name, "fission.io/shared-archives", path.Base(id))
		agent.awaitOpens(t, id)
		createPackage(t, static.Name, deployedFrom(agent.GetUrl(id)))
		assert.Equal(t, "stock", s.tenant(t, static).read(t, id))
	})
}
