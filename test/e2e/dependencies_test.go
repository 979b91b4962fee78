package e2e

import (
	"archive/zip"
	"fmt"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// buildAfter creates a Package of the files, which names an earlier one as its cache.
func (n *tenant) buildAfter(earlier, name, env string, files ...string) {
	n.t.Helper()
	_, err := fission.CoreV1().Packages(n.name).Create(n.t.Context(), &fv1.Package{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"fission.io/build-cache": earlier}},
		Spec: fv1.PackageSpec{
			Environment: fv1.EnvironmentReference{Namespace: n.name, Name: env},
			Source:      fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: zippedBy(n.t, zip.Store, files...)},
		},
	}, metav1.CreateOptions{})
	require.NoError(n.t, err)
}

func (n *tenant) awaitBuildLog(name string, state fv1.BuildStatus, fragment string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		pkg, err := fission.CoreV1().Packages(n.name).Get(n.t.Context(), name, metav1.GetOptions{})
		require.NoError(c, err)
		assert.Equal(c, state, pkg.Status.BuildStatus)
		assert.Contains(c, pkg.Status.BuildLog, fragment)
	})
}

func TestDependenciesAreInstalledOnceFromTheOperatorsRegistry(t *testing.T) {
	t.Parallel()
	r := packageRegistry(t)
	for env, l := range map[string]struct {
		createEnv                                    func(*tenant, ...string)
		publish                                      func(testing.TB, string) string
		builder, library, manifest, list, main, code string
	}{
		"node": {
			(*tenant).nodeEnv, r.publishNPM, nodeBuilder, `exports.WORD = "installed";`, "package.json", `{"dependencies": {%q: "^1"}}`,
			"index.js", `module.exports = async () => ({body: require(%q).WORD});`,
		},
		"python": {
			(*tenant).pythonEnv, r.publishPyPI, pythonBuilder, `WORD = "installed"`, "requirements.txt", "%s\n",
			"main.py", "from %s import WORD\ndef main():\n    return WORD\n",
		},
	} {
		t.Run(env, func(t *testing.T) {
			t.Parallel()
			n := newTenant(t)
			l.createEnv(n, "--builder="+l.builder, noPool)
			library := l.publish(t, l.library)
			list := fmt.Sprintf(l.list, library)

			release := r.hold(t, library)
			n.buildAfter("", "first", env, l.manifest, list, l.main, "")
			n.awaitBuildLog("first", fv1.BuildStatusRunning, library)
			release()
			n.awaitBuildLog("first", fv1.BuildStatusSucceeded, library)

			requests := r.requests(library)
			n.buildAfter("first", "second", env, l.manifest, list, l.main, fmt.Sprintf(l.code, library))
			n.awaitBuildLog("second", fv1.BuildStatusSucceeded, "reused the dependencies")
			assert.Equal(t, requests, r.requests(library))
			n.cli("fn", "create", "--name=f", "--pkg=second")
			assert.Equal(t, "installed", served(t, n.route("f")))
		})
	}
}
