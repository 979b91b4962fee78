package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// migrator is an operator with fission-migrate, who works in a tenant's directory.
type migrator struct {
	program string
	in      *tenant
}

func (m migrator) succeeds(args ...string) string {
	m.in.t.Helper()
	return m.in.run(m.program, append(args, "--namespace="+installNamespace)...)
}

func (m migrator) fails(args ...string) string {
	m.in.t.Helper()
	output, err := m.in.try(m.program, append(args, "--namespace="+installNamespace)...)
	require.Error(m.in.t, err, output)
	return output
}

// archiveIDs are those that the tenant's Packages refer to.
func (n *tenant) archiveIDs() []string {
	n.t.Helper()
	packages, err := fission.CoreV1().Packages(n.name).List(n.t.Context(), metav1.ListOptions{})
	require.NoError(n.t, err)
	ids := sets.New[string]()
	for _, pkg := range packages.Items {
		for _, archive := range []fv1.Archive{pkg.Spec.Source, pkg.Spec.Deployment} {
			location, err := url.Parse(archive.URL)
			require.NoError(n.t, err)
			ids.Insert(location.Query().Get("id"))
		}
	}
	return sets.List(ids.Delete(""))
}

// storedArchives counts those that the storage service has under the namespace's name.
func (n *tenant) storedArchives() int {
	n.t.Helper()
	return strings.Count(n.cli("archive", "list"), "/_tenant_/"+n.name+"/")
}

// destroy deletes the tenant's archives for good, and then its namespace.
func (m migrator) destroy(archives int) {
	n := m.in
	n.t.Helper()
	ids := n.archiveIDs()
	require.Len(n.t, ids, archives)
	require.Equal(n.t, archives, n.storedArchives())
	for _, id := range ids {
		n.cli("archive", "delete", "--id="+id)
	}
	require.Zero(n.t, n.storedArchives())
	assert.Regexp(n.t, `archive of Package \S+: cannot read .* 404`, m.fails("export", n.name, "incomplete.zip"))
	left, err := filepath.Glob(filepath.Join(n.dir, "*incomplete*"))
	require.NoError(n.t, err)
	assert.Empty(n.t, left)

	deleteNamespace(n.t, n.name)
	eventually(n.t, func(c *assert.CollectT) { assertNoNamespace(c, n.name) })
}

// padding is text that does not compress, and makes a zip too large for a Package's literal.
func padding() string {
	var text strings.Builder
	for text.Len() < 300<<10 {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestAnExportedTenantComesBackAfterItsNamespaceAndArchivesAreDestroyed(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "fission-migrate")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "../../cmd/fission-migrate").CombinedOutput()
	require.NoError(t, err, "%s", output)

	t.Run("of the console", func(t *testing.T) { t.Parallel(); moveConsoleTenant(t, program) })
	t.Run("with a label", func(t *testing.T) { t.Parallel(); moveLabelledTenant(t, program) })
}

func moveConsoleTenant(t *testing.T, program string) {
	u := newUser(t)
	m := migrator{program, u.operator()}
	m.in.dir = t.TempDir()
	chosen := "/" + u.namespace + "-chosen"
	u.expect(http.StatusOK, "PUT /secrets/WORD", object{"value": "kept secret"})
	u.expect(http.StatusOK, "PUT /secrets/UNUSED", object{"value": "kept too"})
	u.create("small", "nodejs", `module.exports = async () => ({body: process.env.WORD});`, object{"secrets": []string{"WORD"}, "route": chosen, "ttl": "24h"})
	u.expect(http.StatusCreated, "POST /timetriggers", object{"name": "yearly", "functionName": "small", "cron": "0 3 1 7 *"})
	zipOf := func(word string) []byte { return zipped(t, "index.js", says(word), "padding", padding()) }
	public := u.expect(http.StatusCreated, "POST /functions", form{"name": "large", "language": "nodejs", "access": "public", "archive": zipOf("first")})["url"].(string)
	u.expect(http.StatusOK, "PUT /functions/large/archive", form{"archive": zipOf("second")})
	u.expect(http.StatusOK, "PUT /functions/large/traffic", object{"release": 1, "percent": 50})
	releases, expiry := u.releases(t, "large"), u.expect(http.StatusOK, "GET /functions/small", nil)["expires_at"]
	key := u.withKey("ci", "viewer")
	// As if this install had another registry than the next.
	m.in.patch("environment/nodejs-env", `{"metadata": {"annotations": {"fission-console/spec": "other"}}, "spec": {"poolsize": 0, "runtime": {"image": "registry.invalid/node"}}}`)

	assert.Contains(t, m.succeeds("export", u.namespace, "tenant.zip"), "stored archives: 2")
	info, err := os.Stat(filepath.Join(m.in.dir, "tenant.zip"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.Contains(t, m.fails("import", "tenant.zip"), "has other content")
	m.destroy(2)

	m.in.file("cut.zip", m.in.read("tenant.zip")[:info.Size()-100])
	assert.Contains(t, m.fails("import", "cut.zip"), "truncated")
	m.succeeds("import", "tenant.zip", "--dry-run")
	assertNoNamespace(t, u.namespace)
	assert.Contains(t, m.succeeds("import", "tenant.zip"), "which is ready")

	assert.Equal(t, reply{http.StatusOK, "kept secret"}, u.do("GET /fn"+chosen, nil).reply)
	assert.Equal(t, expiry, u.expect(http.StatusOK, "GET /functions/small", nil)["expires_at"])
	assert.Contains(t, key.do("GET /secrets", nil).body, "UNUSED")
	assert.Equal(t, "0 3 1 7 *", u.expect(http.StatusOK, "GET /timetriggers/yearly", nil)["cron"])
	assert.Contains(t, u.remains(t), "lock"+chosen)
	assert.Equal(t, releases, u.releases(t, "large"))
	heard := sets.New[string]()
	eventually(t, func(c *assert.CollectT) {
		got, err := get(t.Context(), public)
		require.NoError(c, err)
		assert.Equal(c, sets.New("first", "second"), heard.Insert(got.body), "the split goes on")
	})
	u.expect(http.StatusOK, "POST /functions/large/rollback", object{"release": 1})
	assert.Equal(t, []release{{Number: 2, State: "ready"}, {Number: 1, State: "live", Traffic: 100}}, u.releases(t, "large"))
	assert.Equal(t, "first", u.invoke("large"))

	u.expect(http.StatusOK, "DELETE /functions/small", nil)
	assert.Regexp(t, `(?s)already.*gone since that import: Function small`, m.fails("import", "tenant.zip"))
	assert.Equal(t, []string{"large"}, u.names("functions"), "a finished import is not repeated")
}

// moveLabelledTenant moves one that is suspended, to another name, and is interrupted on the way.
func moveLabelledTenant(t *testing.T, program string) {
	n := newTenant(t)
	m := migrator{program, n}
	base := "/moved-" + n.name
	addRoute := func(in *tenant, name, path string) {
		_, err := fission.CoreV1().HTTPTriggers(in.name).Create(t.Context(), &fv1.HTTPTrigger{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: fv1.HTTPTriggerSpec{
				RelativeURL: base + path, Methods: []string{http.MethodGet},
				FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: "built"},
			},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	addRoute(n, "template", "/items/{id}")
	n.kubectl("annotate", "namespace", n.name, "fission.io/hosts="+n.name+".example.com", "fission.io/owner=acme", "fission.io/shared-archives=not-taken")
	n.kubectl("create", "secret", "generic", "word", "--from-literal=word=kept")
	n.nodeEnv(noPool, "--builder="+nodeBuilder)
	// Another build would give another answer.
	build := "#!/bin/sh\nnode -p 'Math.random()' >id && cp -r . \"$DEPLOY_PKG\" && echo built once\n"
	code := `const read = (path) => require("fs").readFileSync(path, "utf8");
		module.exports = async ({request}) => ({body: read(__dirname + "/id") + read("/secrets/" + request.headers["x-fission-function-namespace"] + "/word/word")});`
	n.cli("pkg", "create", "--name=built", "--env=node", "--buildcmd=./build.sh", "--src="+n.zip("source.zip", "build.sh", build, "index.js", code, "padding", padding()))
	n.awaitBuildLog("built", fv1.BuildStatusSucceeded, "built once")
	n.cli("fn", "create", "--name=built", "--pkg=built", "--entrypoint=index", "--secret=word")
	answer := served(t, routerURL+base+"/items/1")
	require.Contains(t, answer, "kept")
	addRoute(n, "literal", "/items/new")
	addRoute(n, "contested", "/contested")
	n.unlabel()
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, n.conditions(c)) })

	m.succeeds("export", n.name, "tenant.zip")
	m.destroy(2)

	rival := newTenant(t)
	addRoute(rival, "contested", "/contested")
	moved := newNamespace(t)
	importing := []string{"import", "tenant.zip", "--as=" + moved.name}
	assert.Contains(t, m.fails(importing...), fmt.Sprintf(`fission.io/hosts="%s.example.com"`, n.name))
	assert.Empty(t, moved.names(t, "", "secrets", "packages.fission.io"))
	importing = append(importing, "--accept-grants")
	moved.kubectl("create", "quota", "obstacle", "--hard=count/functions.fission.io=0")
	assert.Regexp(t, `(?s)creating Function built: .*quota.*Run the same command again`, m.fails(importing...))
	moved.kubectl("delete", "quota", "obstacle")
	assert.Contains(t, m.succeeds(importing...), "which is suspended")
	assert.Equal(t, 2, moved.storedArchives(), "none is stored twice")

	assert.Equal(t, "false", moved.kubectl("get", "namespace", moved.name, `--output=jsonpath={.metadata.labels.fission\.io/managed}`))
	moved.label()
	assert.Regexp(t, `Not ready:\n  - HTTPTrigger contested: RouteConflict: .*\n\n`, m.fails(importing...))
	assert.Equal(t, answer, served(t, routerURL+base+"/items/1"))
	moved.awaitCondition("packages/built", "Ready", "BuildSucceeded")
	moved.awaitBuildLog("built", fv1.BuildStatusSucceeded, "built once")
	namespace, err := kube.CoreV1().Namespaces().Get(t.Context(), moved.name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Subset(t, namespace.Annotations, map[string]string{"fission.io/hosts": n.name + ".example.com", "fission.io/owner": "acme"})
	assert.NotContains(t, namespace.Annotations, "fission.io/shared-archives")
	madeAt := func(name string) int64 {
		trigger, err := fission.CoreV1().HTTPTriggers(moved.name).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		return trigger.CreationTimestamp.Unix()
	}
	assert.Less(t, madeAt("template"), madeAt("literal"), "the older route keeps its precedence")
}
