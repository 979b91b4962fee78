package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDeployedFunctionsScaleToZeroAndAreRepaired(t *testing.T) {
	t.Parallel()
	for executor, deploy := range map[string]func(*tenant) string{
		"newdeploy": func(n *tenant) string {
			n.nodeEnv("--poolsize=0")
			return n.function("f", "node", says("Hello, world!\n"), "--executortype=newdeploy", "--fntimeout=5", "--minscale=0", "--maxscale=3", "--idletimeout=5")
		},
		"container": func(n *tenant) string {
			n.cli("fn", "run-container", "--name=f", "--image="+containerImage, "--port=8080", "--fntimeout=5", "--minscale=0", "--maxscale=3", "--idletimeout=5")
			return n.route("f")
		},
	} {
		t.Run(executor, func(t *testing.T) {
			t.Parallel()
			n := newTenant(t)
			url := deploy(n)
			assert.Equal(t, "Hello, world!\n", served(t, url))
			n.awaitPods("functionName=f", 0)
			assert.Equal(t, "Hello, world!\n", served(t, url), "a call scales it up, and waits")

			n.patch("function/f", `{"spec": {"InvokeStrategy": {"ExecutionStrategy": {"MinScale": 2}}}}`)
			n.awaitPods("functionName=f", 2)
			shape := func() string {
				return n.kubectl("get", "deployments,services,hpa", "--selector=functionName=f",
					"--output=jsonpath={range .items[*]}{.kind} {.spec.template.spec.containers[*].image}{.spec.ports[*].port}{.spec.minReplicas}{.spec.maxReplicas};{end}")
			}
			wanted := shape()
			require.Contains(t, wanted, "Service 80;HorizontalPodAutoscaler 23;")
			name := strings.TrimSpace(n.kubectl("get", "deployments", "--selector=functionName=f", "--output=name"))
			for _, damage := range [][]string{
				{"set", "image", name, "*=fission.local/none:1"},
				{"delete", "deployments,services,hpa", "--selector=functionName=f", "--wait=false"},
			} {
				n.kubectl(damage...)
				eventually(t, func(c *assert.CollectT) { assert.Equal(c, wanted, shape()) })
			}
			awaitAnswer(t, url, http.StatusOK, "Hello")

			n.cli("fn", "delete", "--name=f")
			n.awaitPodsGone(metav1.ListOptions{LabelSelector: "functionName=f"})
			eventually(t, func(c *assert.CollectT) {
				assert.Empty(c, n.kubectl("get", "deployments,services,hpa,pods", "--selector=functionName=f", "--output=name"))
			})
		})
	}
}

func TestAFunctionCanChangeItsExecutor(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.nodeEnv()
	url := n.function("f", "node", podName)
	assert.Contains(t, served(t, url), "poolmgr-")
	for _, executor := range []string{"newdeploy", "poolmgr"} {
		n.cli("fn", "update", "--name=f", "--executortype="+executor)
		awaitAnswer(t, url, http.StatusOK, executor+"-")
		n.awaitPods("functionName=f,executorType!="+executor, 0)
	}
}
