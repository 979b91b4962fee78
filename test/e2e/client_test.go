package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// shopFile follows the line that names the project. It ends in a schedule, so that more schedules and functions can follow.
	shopFile = `
functions:
  shop:
    language: python
    entrypoint: main.main
    methods: [GET, POST]
    access: public
    env:
      VERSION: 1.10
    secrets: [API_KEY]
    schedules:
      nightly:
        cron: "0 3 * * *"
`
	shopExtras = `      weekly:
        cron: "@weekly"
  echo:
    language: python
    entrypoint: main.echo
    route: /echo/{status}
    methods: [PUT]
`
	shopCode = `import os, pathlib

def main(event):
    print("serving the second release")
    files = {str(path): path.stat().st_size for path in pathlib.Path().rglob("*") if path.is_file() and "__pycache__" not in path.parts}
    return {"files": files, "version": os.environ["VERSION"], "key": os.environ["API_KEY"]}

def echo(event):
    return event["raw_body"], int(event["params"]["status"])
`
	starterReply = `{"message":"Hello, world!"}`
)

// deployed is what the tests read of a deploy's result.
type deployed struct {
	Changes   bool
	Unlisted  []string
	Functions []struct {
		Name, Action, URL string
		Release           int
	}
}

// shop is one developer's way through the client, from init to rollback.
type shop struct {
	*workstation
	namespace string
	// data is a file that makes the folder as large as the test wants it.
	data []byte
	url  string
	// header is the line of fission.yaml that names the project.
	header string
}

func TestTheClientTakesADeveloperKeyFromInitToRollback(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	owner := u.workstation(t)
	key := strings.TrimSpace(owner.run("keys", "create", "ci", "--role=developer", "--expires=1d").exits(0).stdout)
	s := &shop{workstation: newWorkstation(t, "FISSION_MT_URL="+consoleURL, "FISSION_MT_TOKEN="+key), namespace: u.namespace, data: []byte("small")}
	s.goFromInitToRollback()
	s.deployUnderAnotherName()

	callerKey := strings.TrimSpace(owner.run("keys", "create", "app", "--role=caller").exits(0).stdout)
	caller := newWorkstation(t, "FISSION_MT_URL="+consoleURL, "FISSION_MT_TOKEN="+callerKey)
	assert.Equal(t, "renamed", caller.run("invoke", "store").exits(0).stdout)
	caller.run("invoke", "store", "--path=/other").exits(2, "leave out the name")

	s.run("keys", "create", "more").exits(3, "takes the role owner")
	owner.run("keys", "revoke", "ci").exits(0)
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, 3, s.run("list").code) })
}

func TestTheClientDoesTheSameWithADevelopersKubeconfigAndAFolderOf20MB(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	s := &shop{workstation: newWorkstation(t, "KUBECONFIG="+n.developersKubeconfig(), "FISSION_NAMESPACE="+installNamespace), namespace: n.name, data: make([]byte, 20<<20)}
	// Random bytes stay as large in the zip.
	_, _ = rand.Read(s.data)
	s.goFromInitToRollback([]string{"--pods"})

	s.run("list", "--namespace="+installNamespace).exits(3, "Kubernetes refuses")
	assert.NotContains(t, strings.Join(n.names(t, "", "configmaps"), " "), "fission-sign-in-")
}

// goFromInitToRollback follows the log plainly, and with each further set of flags.
func (s *shop) goFromInitToRollback(logFlags ...[]string) {
	s.deployTheStarter()
	s.deployAgain()

	var logs []func() string
	for _, flags := range append(logFlags, nil) {
		logs = append(logs, s.start(append([]string{"logs", "shop", "--follow"}, flags...)...))
	}
	// The first release's pod goes with the next deploy, and its log with it.
	s.awaitLogs(logs, "greeting world")
	s.deployMore()
	s.awaitLogs(logs, "serving the second release")
	s.deployBrokenCode()
	s.deployLess()

	assert.Equal(s.t, "shop: release 1 is live\n", s.run("rollback").exits(0).stdout)
	assert.JSONEq(s.t, starterReply, s.callURL())
	assert.Contains(s.t, s.run("logs", "--search=second").exits(0).stdout, "serving the second release")
	assert.Contains(s.t, s.run("usage").exits(0).stdout, "(total)")
}

func (s *shop) callURL() string {
	s.t.Helper()
	got, err := exchange(s.t.Context(), http.MethodGet, s.url, nil)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, got.status, got.body)
	return got.body
}

func (s *shop) awaitLogs(logs []func() string, line string) {
	s.t.Helper()
	for _, printed := range logs {
		eventually(s.t, func(c *assert.CollectT) { assert.Equal(c, 1, strings.Count(printed(), line), printed()) })
	}
}

// objects are all of the tenant's functions and their parts, each with the number of changes that its spec has had.
func (s *shop) objects() (found []string) {
	for _, resource := range []string{"functions", "packages", "httptriggers", "timetriggers"} {
		// The stand-in that has proved a release goes by itself, a little later.
		list, err := anyKind.Resource(fv1.SchemeGroupVersion.WithResource(resource)).Namespace(s.namespace).
			List(s.t.Context(), metav1.ListOptions{LabelSelector: "!fission.io/stand-in-for"})
		require.NoError(s.t, err)
		for _, item := range list.Items {
			found = append(found, fmt.Sprint(resource, "/", item.Name, " ", item.UID, " ", item.Generation))
		}
	}
	return found
}

func (s *shop) deployTheStarter() {
	s.header = "project: " + resultOf[struct{ Project string }](s.workstation, "init", "shop", "--language=python").Project
	s.dir = filepath.Join(s.dir, "shop")
	s.write(map[string]string{
		"data/model.bin": string(s.data),
		".gitignore":     "*.log\r\n!.env\r\n", ".fissionignore": "tests/\n",
		".git/config": "private", ".env": "private", "data/.env.local": "private", "data/debug.log": "private", "tests/test_main.py": "private",
	})
	assert.Contains(s.t, s.run("deploy", "--dry-run", "-v").exits(0).stdout, "data/model.bin")
	assert.Empty(s.t, s.objects())

	first := resultOf[deployed](s.workstation, "deploy").Functions[0]
	assert.Equal(s.t, "create", first.Action)
	s.url = first.URL
	assert.JSONEq(s.t, starterReply, s.callURL())
	assert.JSONEq(s.t, `{"message":"Hello, Ada & Bo!"}`, s.run("invoke", "--query", "name=Ada & Bo").exits(0).stdout)
}

func (s *shop) deployAgain() {
	before := s.objects()
	again := resultOf[deployed](s.workstation, "deploy", "-C", "data")
	assert.False(s.t, again.Changes)
	assert.Equal(s.t, 1, again.Functions[0].Release)
	assert.Equal(s.t, before, s.objects())
}

// deployMore adds a secret, a variable, schedules, and a private function from the same folder.
func (s *shop) deployMore() {
	s.write(map[string]string{"fission.yaml": s.header + shopFile + shopExtras, "main.py": shopCode})
	s.run("deploy").exits(2, "fission.yaml:10: shop: secrets:", "fission-mt secrets set API_KEY")
	s.pipe("s3cret\n", "secrets", "set", "API_KEY").exits(0)
	s.run("deploy").exits(0, "env.VERSION: (none) -> 1.10", "+ schedule shop-weekly")
	assert.Equal(s.t, []string{"API_KEY"}, s.listed("secrets", "list"))
	assert.Equal(s.t, []string{"shop-nightly", "shop-weekly"}, s.listed("schedules", "list"))

	var inPod struct {
		Files        map[string]int
		Version, Key string
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.callURL()), &inPod))
	assert.Equal(s.t, map[string]int{"main.py": len(shopCode), "data/model.bin": len(s.data)}, inPod.Files, "no .git, .env or ignored file is uploaded")
	assert.Equal(s.t, "1.10 s3cret", inPod.Version+" "+inPod.Key)

	const binary = "\x00\xff\x1b[0m\r\n"
	assert.Equal(s.t, binary, s.pipe(binary, "invoke", "echo", "-X", "PUT", "--path=/echo/200", "--data-file=-").exits(0).stdout)
	assert.Equal(s.t, "mine", s.run("invoke", "echo", "-X", "PUT", "--path=/echo/401", "--data=mine").exits(5, "echo answered 401").stdout)
}

func (s *shop) deployBrokenCode() {
	s.write(map[string]string{"main.py": "import os\n\ndef main(:\n"})
	s.run("deploy").exits(4, "\nmain.py:3: SyntaxError", "Left as they were, since shop failed: echo")
	assert.Contains(s.t, s.callURL(), "1.10", "the old code serves")
	s.write(map[string]string{"main.py": shopCode})
}

// deployLess takes a schedule and a function out of the file.
func (s *shop) deployLess() {
	s.write(map[string]string{"fission.yaml": s.header + shopFile})
	less := resultOf[deployed](s.workstation, "deploy")
	assert.Equal(s.t, "none", less.Functions[0].Action)
	assert.Equal(s.t, []string{"echo"}, less.Unlisted)
	assert.Equal(s.t, []string{"shop-nightly"}, s.listed("schedules", "list"))

	s.run("deploy", "--prune").exits(2, "add --yes")
	assert.Equal(s.t, []string{"echo", "shop"}, s.listed("list"))
	s.run("deploy", "--prune", "--yes").exits(0)
	assert.Equal(s.t, []string{"shop"}, s.listed("list"))
}

// deployUnderAnotherName renames the function in the file, and keeps its URL.
func (s *shop) deployUnderAnotherName() {
	route := resultOf[struct{ Route string }](s.workstation, "status", "shop").Route
	s.write(map[string]string{
		"fission.yaml": s.header + "\nfunctions: {store: {language: python, access: public, route: " + route + "}}",
		"main.py":      "def main(): return 'renamed'",
	})
	s.run("deploy").exits(1, "belongs to shop", "--prune")
	s.run("deploy", "--prune", "--yes").exits(0)
	assert.Equal(s.t, []string{"store"}, s.listed("list"))
	assert.Equal(s.t, "renamed", s.callURL())
}

func TestTheClientLetsAColleagueJoinAndMakesThemNoTenant(t *testing.T) {
	t.Parallel()
	ada, bo := newUser(t), newUser(t)
	owner, colleague := ada.workstation(t), bo.workstation(t)
	type identity struct{ ID, Namespace, Role string }
	colleague.run("init", "--language=nodejs").exits(0)
	colleague.run("deploy", "--dry-run").exits(0, "You have no tenant yet")

	link := strings.TrimSpace(owner.run("members", "invite", "--role=viewer").exits(0).stdout)
	colleague.run("join", link).exits(0)
	me := resultOf[identity](bo.workstation(t), "whoami")
	assert.Equal(t, ada.namespace+" viewer", me.Namespace+" "+me.Role, "a login on another machine goes there too")
	colleague.pipe("value", "secrets", "set", "KEY").exits(3, "takes the role developer")

	owner.run("members", "set-role", me.ID, "developer").exits(0)
	colleague.pipe("value", "secrets", "set", "KEY").exits(0)
	assert.Equal(t, []string{"KEY"}, owner.listed("secrets", "list"))
	colleague.run("members", "leave", "--yes").exits(0)
	assert.Len(t, owner.listed("members", "list"), 1)
	colleague.run("tenants", "use", ada.namespace).exits(1, "fission-mt tenants list")
	assertNoNamespace(t, bo.namespace)
}
