package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func literalPatch(code string) string {
	return fmt.Sprintf(`{"spec": {"deployment": {"literal": %q}}}`, base64.StdEncoding.EncodeToString([]byte(code)))
}

// source is a Python function that answers with what its build script, which first runs the command, wrote.
func (n *tenant) source(word, command string) string {
	return n.zip("source.zip",
		"main.py", "from built import WORD\ndef main():\n    return WORD\n",
		"build.sh", fmt.Sprintf("#!/bin/sh\nset -e\n%s\ncp -r $SRC_PKG $DEPLOY_PKG\necho 'WORD = %q' > $DEPLOY_PKG/built.py\n", command, word))
}

func TestTheLabelAloneMakesBuildsAndSecretsWork(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.kubectl("create", "secret", "generic", "s", "--from-literal=k=opened")
	n.pythonEnv("--builder="+pythonBuilder, noPool)
	n.nodeEnv("--builder=" + nodeBuilder)
	secret := fmt.Sprintf("/secrets/%s/s/k", n.name)
	n.cli("fn", "create", "--name=py", "--env=python", "--secret=s", "--entrypoint=main.main",
		"--src="+n.zip("py.zip", "main.py", fmt.Sprintf("def main():\n    return open(%q).read()\n", secret)))
	n.cli("fn", "create", "--name=js", "--env=node", "--secret=s", "--entrypoint=index",
		"--src="+n.zip("js.zip", "package.json", `{"name": "js"}`,
			"index.js", fmt.Sprintf(`module.exports = async () => ({body: require("fs").readFileSync(%q, "utf8")});`, secret)))

	// With no pod yet, the first call waits for the build.
	assert.Equal(t, "opened", served(t, n.route("py")))
	assert.Equal(t, "opened", served(t, n.route("js")))
}

func TestTheLastGoodBuildServesUntilTheNextOne(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.pythonEnv("--builder="+pythonBuilder, noPool)
	n.cli("pkg", "create", "--name=p", "--env=python", "--buildcmd=./build.sh", "--src="+n.source("first", "true"))
	n.cli("fn", "create", "--name=f", "--pkg=p", "--entrypoint=main.main", "--idletimeout=3", "--requestsperpod=100")
	url := n.route("f")
	assert.Equal(t, "first", served(t, url))

	// Until the build begins, the short idle timeout would rightly end the pod.
	underLoad(t, url, 1, func() {
		// The CLI does not retry an update that crosses a write of the function's status.
		n.awaitCondition("functions/f", "Ready", "Available")
		n.cli("pkg", "update", "--name=p", "--src="+n.source("second", "sleep 8; echo out of luck; false"))
		n.awaitCondition("packages/p", "BuildSucceeded", "BuildRunning")
	})
	assert.Equal(t, "first", served(t, url), "while the build is slow")
	n.awaitCondition("functions/f", "PackageReady", "PackageBuildFailed")
	assert.Equal(t, "first", served(t, url), "after it has failed, and longer than the idle timeout")
	assert.Contains(t, n.cli("pkg", "info", "--name=p"), "out of luck")

	n.kubectl("delete", "pods", "--selector=functionName=f")
	awaitAnswer(t, url, http.StatusInternalServerError, "build failed")

	n.cli("pkg", "update", "--name=p", "--src="+n.source("third", "true"))
	awaitAnswer(t, url, http.StatusOK, "third")
}

// This test restarts buildermgr, so it does not run beside the others.
func TestABuildEndsDespiteALateBuilderAndARestart(t *testing.T) {
	n := newTenant(t)
	n.pythonEnv(noPool)
	n.cli("pkg", "create", "--name=p", "--env=python", "--buildcmd=./build.sh", "--src="+n.source("built", "sleep 3"))
	assert.Contains(t, n.awaitCondition("packages/p", "BuildSucceeded", "NoBuilder"), "no builder image")

	n.patch("environment/python", fmt.Sprintf(`{"spec": {"builder": {"image": %q}}}`, pythonBuilder))
	n.awaitCondition("packages/p", "BuildSucceeded", "BuildRunning")
	controlPlane(t).kubectl("delete", "pods", "--selector=svc=buildermgr")
	n.awaitCondition("packages/p", "BuildSucceeded", "BuildSucceeded")

	n.cli("fn", "create", "--name=f", "--pkg=p", "--entrypoint=main.main")
	assert.Equal(t, "built", served(t, n.route("f")))
}
