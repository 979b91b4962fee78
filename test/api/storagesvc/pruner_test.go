package storagesvc_test

import (
	"errors"
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestPrunerSetsAsideOnlyWhatNoPackageNames(t *testing.T) {
	s := newService(t)
	s.config.PruneEnabled, s.config.PruneInterval = true, "50ms"
	// While it is broken, each list gets its first page and no other.
	var broken atomic.Bool
	broken.Store(true)
	s.Config.Kube.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if broken.Load() && path.Base(r.URL.Path) == "packages" && r.URL.Query().Has("continue") {
				return nil, errors.New("the second page is lost")
			}
			// Pages of two spare the test a hundred Packages.
			if query := r.URL.Query(); path.Base(r.URL.Path) == "packages" && query.Has("limit") {
				query.Set("limit", "2")
				r = r.Clone(r.Context())
				r.URL.RawQuery = query.Encode()
			}
			return next.RoundTrip(r)
		})
	})
	// Lists are in the order of namespaces, so these fill the first page.
	crowd := cluster.NamedNamespace(t, "a-crowd").Name
	for range 3 {
		createPackage(t, crowd, deployedFrom("http://[broken/v1/archive?id=%zz"))
	}
	s.start(t)

	tenant, stranger := cluster.Namespace(t), cluster.Namespace(t)
	agent, operator := s.tenant(t, tenant), s.operator()
	built, source, inS3, foreign := agent.put(t, "built"), agent.put(t, "source"), operator.put(t, "s3"), s.cli(stranger.Name).put(t, "foreign")
	pkg := createPackage(t, tenant.Name, fv1.PackageSpec{
		Source:     fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: agent.GetUrl(source)},
		Deployment: fv1.Archive{Type: fv1.ArchiveTypeUrl, URL: agent.GetUrl(built)},
	})
	createPackage(t, tenant.Name, deployedFrom("https://bucket.s3.amazonaws.com/fission/"+path.Base(inS3)))
	createPackage(t, stranger.Name, deployedFrom(agent.GetUrl(foreign)))
	orphan := operator.put(t, "orphan")

	failures := func() int { return len(s.Logs.Matching("pruned nothing", "the second page is lost")) }
	before := failures()
	harness.Eventually(t, func(collect *assert.CollectT) { assert.Greater(collect, failures(), before+3) })
	assert.ElementsMatch(t, []string{built, source, inS3, foreign, orphan}, operator.list(t))

	broken.Store(false)
	s.awaitListed(t, built, source, inS3, foreign)

	// The end of another orphan shows that whole rounds have passed.
	cluster.Unlabel(t, tenant.Name)
	operator.put(t, "orphan")
	s.awaitListed(t, built, source, inS3, foreign)

	require.NoError(t, cluster.Fission.CoreV1().Packages(tenant.Name).Delete(t.Context(), pkg.Name, metav1.DeleteOptions{}))
	s.awaitListed(t, inS3, foreign)
}
