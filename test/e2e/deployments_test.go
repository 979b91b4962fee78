package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// shape is what a function's Deployment, Service and autoscaler must keep.
type shape struct {
	images []string
	ports  []int32
	// replicas are the least and the most.
	replicas [2]int32
}

func (n *tenant) deployedShape(t require.TestingT, function string) (found shape) {
	ctx, selected := n.t.Context(), metav1.ListOptions{LabelSelector: "functionName=" + function}
	deployments, err := kube.AppsV1().Deployments(n.name).List(ctx, selected)
	require.NoError(t, err)
	require.Len(t, deployments.Items, 1)
	for _, container := range deployments.Items[0].Spec.Template.Spec.Containers {
		found.images = append(found.images, container.Image)
	}

	services, err := kube.CoreV1().Services(n.name).List(ctx, selected)
	require.NoError(t, err)
	require.Len(t, services.Items, 1)
	for _, port := range services.Items[0].Spec.Ports {
		found.ports = append(found.ports, port.Port)
	}

	autoscalers, err := kube.AutoscalingV2().HorizontalPodAutoscalers(n.name).List(ctx, selected)
	require.NoError(t, err)
	require.Len(t, autoscalers.Items, 1)
	found.replicas = [2]int32{*autoscalers.Items[0].Spec.MinReplicas, autoscalers.Items[0].Spec.MaxReplicas}
	return found
}

func TestDeployedFunctionsScaleToZeroAndAreRepaired(t *testing.T) {
	t.Parallel()
	for executor, deploy := range map[string]func(*tenant) string{
		"newdeploy": func(n *tenant) string {
			n.nodeEnv(noPool)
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
			// The autoscaler is written after the Deployment, and so may lag behind its pods.
			var wanted shape
			eventually(t, func(c *assert.CollectT) {
				wanted = n.deployedShape(c, "f")
				assert.Equal(c, []int32{80}, wanted.ports)
				assert.Equal(c, [2]int32{2, 3}, wanted.replicas)
			})
			name := strings.TrimSpace(n.kubectl("get", "deployments", "--selector=functionName=f", "--output=name"))
			for _, damage := range [][]string{
				{"set", "image", name, "*=fission.local/none:1"},
				{"delete", "deployments,services,hpa", "--selector=functionName=f", "--wait=false"},
			} {
				n.kubectl(damage...)
				eventually(t, func(c *assert.CollectT) { assert.Equal(c, wanted, n.deployedShape(c, "f")) })
			}
			awaitAnswer(t, url, http.StatusOK, "Hello")

			n.cli("fn", "delete", "--name=f")
			n.awaitPodsGone(metav1.ListOptions{LabelSelector: "functionName=f"})
			eventually(t, func(c *assert.CollectT) {
				assert.Empty(c, n.names(c, "functionName=f", "deployments.apps", "services", "horizontalpodautoscalers.autoscaling", "pods"))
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
