package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestAnIdleTenantHasNoPodUntilItsNextRequestOrBuild(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.chooseProfile("e2e-sleepy")
	n.label()
	n.pythonEnv("--builder=" + pythonBuilder)
	n.cli("pkg", "create", "--name=p", "--env=python", "--buildcmd=./build.sh", "--src="+n.source("first", "true"))
	n.cli("fn", "create", "--name=pooled", "--pkg=p", "--entrypoint=main.main", "--retainpods=1")
	pooled := n.route("pooled")
	deployed := n.function("deployed", "python", "def main(): return 'deployed'", "--executortype=newdeploy", "--minscale=1")
	assert.Equal(t, "first", served(t, pooled))
	assert.Equal(t, "deployed", served(t, deployed))

	n.awaitPods("", 0)
	n.awaitCondition("functions/pooled", "Ready", "Available")
	assert.Equal(t, reply{http.StatusOK, "deployed"}, call(t, deployed))
	assert.Equal(t, reply{http.StatusOK, "first"}, call(t, pooled))
	assert.Empty(t, n.pods(t, "owner=buildermgr"), "a call wakes no builder")

	// The build outlasts the idle time.
	n.cli("pkg", "update", "--name=p", "--src="+n.source("second", "sleep 12"))
	n.awaitCondition("packages/p", "BuildSucceeded", "BuildSucceeded")
	awaitAnswer(t, pooled, http.StatusOK, "second")
}

func TestTheControlPlaneHasItsOwnPriorityAtTheAPIServer(t *testing.T) {
	t.Parallel()
	config := rest.CopyConfig(admin)
	config.Impersonate.UserName = "system:serviceaccount:" + installNamespace + ":fission-router"
	asRouter, err := rest.HTTPClientFor(config)
	require.NoError(t, err)
	for path, level := range map[string]string{
		"/api/v1/namespaces?limit=1": "fission",
		"/apis/coordination.k8s.io/v1/namespaces/" + installNamespace + "/leases/fission-mt-router": "leader-election",
	} {
		wanted, err := kube.FlowcontrolV1().PriorityLevelConfigurations().Get(t.Context(), level, metav1.GetOptions{})
		require.NoError(t, err)
		response, err := asRouter.Get(config.Host + path)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, http.StatusOK, response.StatusCode, path)
		assert.EqualValues(t, wanted.UID, response.Header.Get(flowcontrolv1.ResponseHeaderMatchedPriorityLevelConfigurationUID), path)
	}
}
