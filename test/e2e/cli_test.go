package e2e

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStockCLIManagesFunctions(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv()
	n.awaitCondition("environments/node", "Ready", "PoolConfigured")
	n.cli("env", "update", "--name=node", "--poolsize=2")
	n.awaitPods("managed=true", 2)
	assert.Contains(t, n.cli("env", "pods", "--name=node"), "poolmgr-node-")

	n.cli("pkg", "create", "--name=p", "--env=node", "--code="+n.file("f.js", says("one")))
	n.cli("fn", "create", "--name=f", "--pkg=p")
	url := n.route("f")
	assert.Equal(t, "one", served(t, url))
	n.cli("pkg", "update", "--name=p", "--code="+n.file("f.js", says("two")))
	awaitAnswer(t, url, http.StatusOK, "two")
	n.cli("fn", "update", "--name=f", "--code="+n.file("f.js", `module.exports = async () => { console.log("was here"); return {body: "three"}; };`))
	awaitAnswer(t, url, http.StatusOK, "three")

	assert.Contains(t, n.cli("fn", "test", "--name=f"), "three")
	pod := n.podOf("f")
	assert.Contains(t, n.cli("fn", "pods", "--name=f"), pod.Name)
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, n.cli("fn", "log", "--name=f"), "was here") })

	n.cli("route", "update", "--name=f", "--url=/"+n.name+"/moved")
	moved := routerURL + "/" + n.name + "/moved"
	assert.Equal(t, "three", served(t, moved))
	assert.Equal(t, http.StatusNotFound, call(t, url).status)
	n.cli("route", "delete", "--name=f")
	awaitAnswer(t, moved, http.StatusNotFound, "")

	n.cli("fn", "delete", "--name=f")
	n.awaitPods("functionName=f", 0)
	n.cli("pkg", "delete", "--name=p")
	n.cli("env", "delete", "--name=node")
	n.awaitPods("", 0)
}

func TestTheStockCLIAppliesSpecs(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.cli("spec", "init")
	n.pythonEnv("--spec", "--builder="+pythonBuilder)
	n.cli("fn", "create", "--spec", "--name=f", "--env=python", "--entrypoint=main.main", "--src="+n.file("main.py", "def main():\n    return 'one'\n"), "--src="+n.file("requirements.txt", ""))
	n.cli("route", "create", "--spec", "--name=f", "--function=f", "--url=/"+n.name)
	n.cli("spec", "apply", "--wait")
	assert.Equal(t, "one", served(t, routerURL+"/"+n.name))

	n.file("main.py", "def main():\n    return 'two'\n")
	n.cli("spec", "apply")
	awaitAnswer(t, routerURL+"/"+n.name, http.StatusOK, "two")

	n.cli("spec", "destroy")
	n.awaitPods("", 0)
}

func TestTheStockCLIManagesTimersAndWatches(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv(noPool)
	first := n.function("first", "node", recorder, "--requestsperpod=50") + "?report=1"
	second := n.function("second", "node", recorder, "--requestsperpod=50") + "?report=1"

	n.cli("timer", "create", "--name=tick", "--function=first", "--cron=@every 1s")
	awaitAnswer(t, first, http.StatusOK, "tick")
	// Ticks may be skipped during the cold start, and the status that says so can fall between the CLI's read and its write.
	update := []string{"timer", "update", "--name=tick", "--function=second"}
	if output, err := n.try("fission", update...); err != nil {
		require.Contains(t, output, "the object has been modified")
		n.cli(update...)
	}
	awaitAnswer(t, second, http.StatusOK, "tick")
	n.cli("timer", "delete", "--name=tick")

	n.cli("watch", "create", "--name=services", "--function=first", "--type=service")
	n.kubectl("create", "service", "clusterip", "observed", "--tcp=80")
	awaitAnswer(t, first, http.StatusOK, "ADDED observed")
	// The CLI has no update for watches.
	n.patch("kuberneteswatchtrigger/services", `{"spec": {"functionref": {"name": "second"}}}`)
	n.awaitCondition("kuberneteswatchtriggers/services", "Ready", "Subscribed")
	n.kubectl("delete", "service", "observed")
	awaitAnswer(t, second, http.StatusOK, "DELETED observed")
	n.cli("watch", "delete", "--name=services")
}

func TestTheStockCLIManagesArchivesAndChecksTheInstall(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	uploaded := n.cli("archive", "upload", "--name="+n.zip("up.zip", "a", "content"))
	id := regexp.MustCompile(`/\S+`).FindString(uploaded)
	require.NotEmpty(t, id, uploaded)
	assert.Contains(t, n.cli("archive", "list"), id)
	assert.Contains(t, n.cli("archive", "get-url", "--id="+id), "/v1/archive?id=")
	n.cli("archive", "download", "--id="+id, "--output=down.zip")
	assert.Equal(t, n.read("up.zip"), n.read("down.zip"))
	n.cli("archive", "delete", "--id="+id)
	assert.NotContains(t, n.cli("archive", "list"), id)

	assert.Regexp(t, `(?s)client:.*v1\.27\.0.*server:.*v1\.27\.0`, n.cli("version"))
	checked := controlPlane(t).cli("check")
	assert.Contains(t, checked, "√")
	assert.NotContains(t, checked, "×")
}
