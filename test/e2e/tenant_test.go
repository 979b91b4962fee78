package e2e

import (
	"archive/zip"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// tenant is a namespace, and a directory in which its user runs commands.
type tenant struct {
	t    testing.TB
	name string
	dir  string
}

// newNamespace has no label yet. It is deleted after the test.
func newNamespace(t testing.TB) *tenant {
	t.Helper()
	return namedNamespace(t, "e2e-"+rand.String(8))
}

func namedNamespace(t testing.TB, name string) *tenant {
	t.Helper()
	_, err := kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(t, err)
	n := &tenant{t: t, name: name, dir: t.TempDir()}
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := n.try("kubectl", "get", "pods,deployments,functions,events", "--output=wide")
			conditions, _ := n.try("kubectl", "get", "functions,environments,packages,httptriggers", "--output=jsonpath={range .items[*]}{.metadata.name} {.status}{\"\\n\"}{end}")
			t.Logf("namespace %s:\n%s\n%s", name, state, conditions)
		}
		deleteNamespace(t, name)
	})
	return n
}

func deleteNamespace(t testing.TB, name string) {
	t.Helper()
	if err := kube.CoreV1().Namespaces().Delete(context.Background(), name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		assert.NoError(t, err)
	}
}

func assertNoNamespace(t assert.TestingT, name string) {
	_, err := kube.CoreV1().Namespaces().Get(context.Background(), name, metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err), "the namespace %s is there: %v", name, err)
}

// newTenant is ready. It does what [tenant.label] does, without the cost of starting kubectl twice.
func newTenant(t testing.TB) *tenant {
	t.Helper()
	n := newNamespace(t)
	label := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "true"}}}`, tenancy.ManagedLabel)
	_, err := kube.CoreV1().Namespaces().Patch(t.Context(), n.name, types.MergePatchType, label, metav1.PatchOptions{})
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) {
		conditions := n.conditions(c)
		assert.Equal(c, corev1.ConditionTrue, conditions[tenancy.ReadyCondition].Status, "%s is not ready: %v", n.name, conditions)
	})
	return n
}

func (n *tenant) label() {
	n.t.Helper()
	n.kubectl("label", "--overwrite", "namespace", n.name, "fission.io/managed=true")
	n.awaitReady()
}

func (n *tenant) awaitReady() {
	n.t.Helper()
	n.kubectl("wait", "--for=condition=FissionReady", "namespace/"+n.name, "--timeout="+waitTimeout.String())
}

func (n *tenant) unlabel() {
	n.t.Helper()
	n.kubectl("label", "namespace", n.name, "fission.io/managed-")
}

func (n *tenant) chooseProfile(name string) {
	n.t.Helper()
	n.kubectl("annotate", "--overwrite", "namespace", n.name, "fission.io/profile="+name)
}

func (n *tenant) try(program string, args ...string) (string, error) {
	// Cleanups run commands too, after the test's context has ended.
	ctx, cancel := context.WithTimeout(context.Background(), 2*waitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, append([]string{"--namespace=" + n.name}, args...)...)
	command.Dir = n.dir
	output, err := command.CombinedOutput()
	return string(output), err
}

func (n *tenant) run(program string, args ...string) string {
	n.t.Helper()
	output, err := n.try(program, args...)
	require.NoError(n.t, err, "%s %s\n%s", program, strings.Join(args, " "), output)
	return output
}

func (n *tenant) kubectl(args ...string) string { n.t.Helper(); return n.run("kubectl", args...) }
func (n *tenant) cli(args ...string) string     { n.t.Helper(); return n.run("fission", args...) }

// patch merges JSON into an object such as "function/hello", as `kubectl patch --type=merge` does at more cost.
func (n *tenant) patch(object, changes string) {
	n.t.Helper()
	kind, name, _ := strings.Cut(object, "/")
	resource := fv1.SchemeGroupVersion.WithResource(kind + "s")
	if slices.Contains([]string{"configmap", "pod", "secret"}, kind) {
		resource.Group = corev1.GroupName
	}
	_, err := anyKind.Resource(resource).Namespace(n.name).Patch(n.t.Context(), name, types.MergePatchType, []byte(changes), metav1.PatchOptions{})
	require.NoError(n.t, err, "patching %s", object)
}

func (n *tenant) file(name, content string) string {
	n.t.Helper()
	require.NoError(n.t, os.WriteFile(filepath.Join(n.dir, name), []byte(content), 0o600))
	return name
}

func (n *tenant) read(name string) string {
	n.t.Helper()
	return readFile(n.t, filepath.Join(n.dir, name))
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// zip takes names and contents in turn.
func (n *tenant) zip(name string, files ...string) string {
	n.t.Helper()
	return n.file(name, string(zippedBy(n.t, zip.Store, files...)))
}

// noPool is a flag for the environment of a test that is not about pools. A pool starts one more pod than the test uses.
const noPool = "--poolsize=0"

// nodeEnv makes the environment "node". Later flags win.
func (n *tenant) nodeEnv(flags ...string) {
	n.t.Helper()
	n.cli(append([]string{"env", "create", "--name=node", "--image=" + nodeImage, "--poolsize=1", "--graceperiod=2"}, flags...)...)
}

func (n *tenant) pythonEnv(flags ...string) {
	n.t.Helper()
	n.cli(append([]string{"env", "create", "--name=python", "--image=" + pythonImage, "--poolsize=1", "--graceperiod=2"}, flags...)...)
}

// function deploys code and returns its URL.
func (n *tenant) function(name, env, code string, flags ...string) string {
	n.t.Helper()
	n.cli(append([]string{"fn", "create", "--name=" + name, "--env=" + env, "--code=" + n.file(name, code)}, flags...)...)
	return n.route(name)
}

func (n *tenant) route(function string) string {
	n.t.Helper()
	path := "/" + n.name + "/" + function
	n.cli("route", "create", "--name="+function, "--function="+function, "--url="+path, "--method=GET", "--method=POST")
	return routerURL + path
}

// names returns "resource/name" for each selected object of the resources, such as "secrets" or "deployments.apps".
func (n *tenant) names(t require.TestingT, selector string, resources ...string) (found []string) {
	for _, text := range resources {
		resource := schema.ParseGroupResource(text).WithVersion("v1")
		list, err := anyKind.Resource(resource).Namespace(n.name).List(n.t.Context(), metav1.ListOptions{LabelSelector: selector})
		require.NoError(t, err)
		for _, item := range list.Items {
			found = append(found, resource.Resource+"/"+item.Name)
		}
	}
	return found
}

// conditions returns those of the Namespace.
func (n *tenant) conditions(t require.TestingT) map[corev1.NamespaceConditionType]corev1.NamespaceCondition {
	namespace, err := kube.CoreV1().Namespaces().Get(n.t.Context(), n.name, metav1.GetOptions{})
	require.NoError(t, err)
	found := map[corev1.NamespaceConditionType]corev1.NamespaceCondition{}
	for _, condition := range namespace.Status.Conditions {
		found[condition.Type] = condition
	}
	return found
}

// pods returns those that are not being deleted.
func (n *tenant) pods(t require.TestingT, selector string) []corev1.Pod {
	list, err := kube.CoreV1().Pods(n.name).List(n.t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(t, err)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (n *tenant) awaitPods(selector string, count int) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) { assert.Len(c, n.pods(c, selector), count, selector) })
}

// logs returns those of the pod's first container.
func (n *tenant) logs(t require.TestingT, pod corev1.Pod) string {
	options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name}
	logs, err := kube.CoreV1().Pods(n.name).GetLogs(pod.Name, options).DoRaw(n.t.Context())
	require.NoError(t, err)
	return string(logs)
}

// awaitPodsGone waits for those that are being deleted too. Polling with kubectl would cost far more.
func (n *tenant) awaitPodsGone(selection metav1.ListOptions) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		list, err := kube.CoreV1().Pods(n.name).List(n.t.Context(), selection)
		require.NoError(c, err)
		assert.Empty(c, list.Items)
	})
}

func (n *tenant) awaitPodGone(name string) {
	n.t.Helper()
	n.awaitPodsGone(metav1.ListOptions{FieldSelector: "metadata.name=" + name})
}

// podOf waits for the function's only pod, which may get its labels after it has first answered.
func (n *tenant) podOf(function string) (pod corev1.Pod) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		pods := n.pods(c, "functionName="+function)
		require.Len(c, pods, 1, function)
		pod = pods[0]
	})
	return pod
}

// awaitCondition waits until an object such as "functions/hello" has the condition, for its present spec and
// for that reason. It returns the condition's message.
func (n *tenant) awaitCondition(object, conditionType, reason string) (message string) {
	n.t.Helper()
	resource, name, _ := strings.Cut(object, "/")
	eventually(n.t, func(c *assert.CollectT) {
		found, err := fission.CoreV1().RESTClient().Get().Namespace(n.name).Resource(resource).Name(name).Do(n.t.Context()).Get()
		require.NoError(c, err)
		conditioned, ok := found.(interface {
			metav1.Object
			GetConditions() *[]metav1.Condition
		})
		require.True(c, ok, "%T has no conditions", found)
		condition := meta.FindStatusCondition(*conditioned.GetConditions(), conditionType)
		require.NotNil(c, condition)
		require.Equal(c, reason, condition.Reason, condition.Message)
		require.Equal(c, conditioned.GetGeneration(), condition.ObservedGeneration)
		message = condition.Message
	})
	return message
}

func (n *tenant) getFunction(name string) *fv1.Function {
	n.t.Helper()
	fn, err := fission.CoreV1().Functions(n.name).Get(n.t.Context(), name, metav1.GetOptions{})
	require.NoError(n.t, err)
	return fn
}

// controlPlane acts in the install namespace.
func controlPlane(t testing.TB) *tenant { return &tenant{t: t, name: installNamespace} }

// identities changes when a pod is replaced or a container restarts.
func identities(pods []corev1.Pod) (found []string) {
	for _, pod := range pods {
		for _, container := range pod.Status.ContainerStatuses {
			found = append(found, pod.Name+" "+container.ContainerID)
		}
	}
	return found
}
