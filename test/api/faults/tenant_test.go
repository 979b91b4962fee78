package faults_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-mt/fission-mt/internal/agentapi"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

// tenant is a namespace with the Environment "node".
type tenant struct {
	*plane
	name      string
	functions map[string]types.UID
	// reachAgent, if set, says whether a specialize call gets through to an agent.
	reachAgent func() bool
	// inAgent, if set, sees each specialize request, and may refuse it.
	inAgent func(agentapi.SpecializeRequest) *agentapi.Error
	// inRuntime, if set, sees each call before a runtime answers it.
	inRuntime func(*http.Request)

	mu sync.Mutex
	// loaded lists the functions that each pod was specialized with.
	loaded map[string][]types.UID
}

// namespace has no label yet.
func (p *plane) namespace(functions ...string) *tenant {
	return p.populate(cluster.Namespace(p.t).Name, functions...)
}

// tenant is ready, and so is its pool's Deployment.
func (p *plane) tenant(functions ...string) *tenant {
	n := p.namespace(functions...)
	n.label()
	n.awaitProvisioned()
	return n
}

func (p *plane) populate(namespace string, functions ...string) *tenant {
	ctx, fission := p.t.Context(), cluster.Fission.CoreV1()
	n := &tenant{plane: p, name: namespace, functions: map[string]types.UID{}, loaded: map[string][]types.UID{}}
	p.t.Cleanup(func() {
		// First, or the roles would spend as long on removing the tenant as they did on adding it.
		p.shutDown()
		cluster.DiscardNamespace(p.t, namespace)
	})
	environment := &fv1.Environment{
		ObjectMeta: metav1.ObjectMeta{Name: "node"},
		Spec:       fv1.EnvironmentSpec{Version: 3, Poolsize: 1, Runtime: fv1.Runtime{Image: "node"}},
	}
	_, err := fission.Environments(namespace).Create(ctx, environment, metav1.CreateOptions{})
	require.NoError(p.t, err)

	for _, name := range functions {
		meta, node := metav1.ObjectMeta{Name: name}, fv1.EnvironmentReference{Namespace: namespace, Name: "node"}
		_, err = fission.Packages(namespace).Create(ctx, &fv1.Package{ObjectMeta: meta, Spec: fv1.PackageSpec{
			Environment: node, Deployment: fv1.Archive{Type: fv1.ArchiveTypeLiteral, Literal: []byte(name)},
		}}, metav1.CreateOptions{})
		require.NoError(p.t, err)
		fn, err := fission.Functions(namespace).Create(ctx, &fv1.Function{ObjectMeta: meta, Spec: fv1.FunctionSpec{
			Environment: node, Package: fv1.FunctionPackageRef{PackageRef: fv1.PackageRef{Namespace: namespace, Name: name}},
		}}, metav1.CreateOptions{})
		require.NoError(p.t, err)
		n.functions[name] = fn.UID
		_, err = fission.HTTPTriggers(namespace).Create(ctx, &fv1.HTTPTrigger{ObjectMeta: meta, Spec: fv1.HTTPTriggerSpec{
			RelativeURL: "/" + namespace + "/" + name, Methods: []string{http.MethodGet},
			FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: name},
		}}, metav1.CreateOptions{})
		require.NoError(p.t, err)
	}
	return n
}

func (n *tenant) label()   { cluster.Label(n.t, n.name) }
func (n *tenant) unlabel() { cluster.Unlabel(n.t, n.name) }

// objectCounts counts all that Fission may have put in the namespace, pods aside, and its true conditions.
func (n *tenant) objectCounts(t require.TestingT) map[string]int {
	counts := map[string]int{}
	for resource, version := range map[string]schema.GroupVersion{
		"rolebindings": {Group: "rbac.authorization.k8s.io", Version: "v1"}, "deployments": appsv1.SchemeGroupVersion,
		"serviceaccounts": corev1.SchemeGroupVersion, "secrets": corev1.SchemeGroupVersion, "services": corev1.SchemeGroupVersion,
		"resourcequotas": corev1.SchemeGroupVersion, "limitranges": corev1.SchemeGroupVersion, "networkpolicies": networkingv1.SchemeGroupVersion,
		"replicasets": appsv1.SchemeGroupVersion, "horizontalpodautoscalers": {Group: "autoscaling", Version: "v2"},
	} {
		list, err := cluster.Metadata.Resource(version.WithResource(resource)).Namespace(n.name).List(n.t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		if len(list.Items) > 0 {
			counts[resource] = len(list.Items)
		}
	}
	namespace, err := cluster.Kube.CoreV1().Namespaces().Get(n.t.Context(), n.name, metav1.GetOptions{})
	require.NoError(t, err)
	for _, condition := range namespace.Status.Conditions {
		counts["conditions "+string(condition.Status)]++
	}
	return counts
}

func (n *tenant) awaitProvisioned() {
	cluster.AwaitCondition(n.t, n.name, tenancy.ReadyCondition, corev1.ConditionTrue)
	harness.Eventually(n.t, n.assertProvisioned)
}

func (n *tenant) assertProvisioned(c *assert.CollectT) {
	whole := map[string]int{"rolebindings": 5, "serviceaccounts": 2, "secrets": 1, "networkpolicies": 2, "deployments": 1, "conditions True": 4}
	assert.Equal(c, whole, n.objectCounts(c), n.name)
}

func (n *tenant) awaitNothingLeft() {
	cluster.AwaitNoCondition(n.t, n.name, tenancy.ReadyCondition)
	harness.Eventually(n.t, n.assertNothingLeft)
}

func (n *tenant) assertNothingLeft(c *assert.CollectT) {
	assert.Empty(c, n.objectCounts(c), n.name)
	assert.Empty(c, n.pods(c), n.name)
}

func (n *tenant) pods(t require.TestingT) []corev1.Pod {
	list, err := cluster.Kube.CoreV1().Pods(n.name).List(n.t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	return list.Items
}

func (n *tenant) pool(t require.TestingT) *appsv1.Deployment {
	list, err := cluster.Kube.AppsV1().Deployments(n.name).List(n.t.Context(), metav1.ListOptions{LabelSelector: "executorType=poolmgr"})
	require.NoError(t, err)
	require.Len(t, list.Items, 1)
	return &list.Items[0]
}

// addPod adds one to the pool, as the controllers and a kubelet would. Its runtime answers with the UIDs of the
// functions that it was specialized with, until the test ends, even after the pod is deleted.
func (n *tenant) addPod() *corev1.Pod {
	template := n.pool(n.t).Spec.Template
	template.GenerateName = "pool-"
	pod, err := cluster.Kube.CoreV1().Pods(n.name).Create(n.t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	return n.run(pod)
}

// runPodsOnDemand stands in for a kubelet, for the pods that the executor makes itself.
func (n *tenant) runPodsOnDemand() {
	events, err := cluster.Kube.CoreV1().Pods(n.name).Watch(n.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(n.t, err)
	var kubelet sync.WaitGroup
	n.t.Cleanup(kubelet.Wait)
	kubelet.Go(func() {
		for event := range events.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && event.Type == watch.Added {
				n.run(pod)
			}
		}
	})
}

func (n *tenant) patch(resource, name, spec string) {
	_, err := cluster.Dynamic.Resource(fv1.SchemeGroupVersion.WithResource(resource)).Namespace(n.name).
		Patch(n.t.Context(), name, types.MergePatchType, []byte(`{"spec": `+spec+`}`), metav1.PatchOptions{})
	require.NoError(n.t, err)
}

func (n *tenant) codeOf(pod string) []types.UID {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.loaded[pod])
}

func (n *tenant) call(t assert.TestingT, function string) answer {
	return n.get(t, n.routerURL+"/"+n.name+"/"+function)
}

// own is the answer of a pod that has this function's code and no other.
func (n *tenant) own(function string) answer {
	return answer{http.StatusOK, fmt.Sprint([]types.UID{n.functions[function]})}
}

// assertServes waits only for the route: the first call that finds it must succeed.
func (n *tenant) assertServes(function string) {
	var got answer
	assert.EventuallyWithT(n.t, func(c *assert.CollectT) {
		got = n.call(c, function)
		assert.NotEqual(c, http.StatusNotFound, got.status)
	}, harness.Timeout, harness.Tick)
	assert.Equal(n.t, n.own(function), got, "%s/%s", n.name, function)
}

// servedPods returns those that are labelled for the routers to find.
func (n *tenant) servedPods(t require.TestingT) []corev1.Pod {
	return slices.DeleteFunc(n.pods(t), func(pod corev1.Pod) bool { return pod.Labels[fv1.SERVED_LABEL] == "" })
}

func (n *tenant) awaitServedPods(count int) {
	harness.Eventually(n.t, func(c *assert.CollectT) { assert.Len(c, n.servedPods(c), count) })
}

// Patches that give a function another executor.
const (
	newdeploy = `{"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1}}}`
	container = `{"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": "container", "MinScale": 1, "MaxScale": 1}},
		"podspec": {"containers": [{"name": "main", "image": "main", "ports": [{"containerPort": 8888}]}]}}`
)

// awaitDeployment returns that of the tenant's only newdeploy or container function.
func (n *tenant) awaitDeployment() (deployment *appsv1.Deployment) {
	harness.Eventually(n.t, func(c *assert.CollectT) {
		list, err := cluster.Kube.AppsV1().Deployments(n.name).List(n.t.Context(), metav1.ListOptions{LabelSelector: fv1.FUNCTION_NAME})
		require.NoError(c, err)
		require.Len(c, list.Items, 1)
		deployment = &list.Items[0]
	})
	return deployment
}

// createPod makes a pod that does not run yet.
func (n *tenant) createPod(template corev1.PodTemplateSpec) *corev1.Pod {
	template.GenerateName = "pod-"
	pod, err := cluster.Kube.CoreV1().Pods(n.name).Create(n.t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	return pod
}

// addDeployedPod is [tenant.addPod] for the Deployment of a function.
func (n *tenant) addDeployedPod() *corev1.Pod {
	return n.run(n.createPod(n.awaitDeployment().Spec.Template))
}

// awaitCondition waits until a Function or an Environment has the condition for its present spec, with the fragment in
// its reason or message.
func (n *tenant) awaitCondition(resource, name, conditionType, fragment string) {
	n.t.Helper()
	harness.Eventually(n.t, func(c *assert.CollectT) {
		found, err := cluster.Fission.CoreV1().RESTClient().Get().Namespace(n.name).Resource(resource).Name(name).Do(n.t.Context()).Get()
		require.NoError(c, err)
		object, ok := found.(interface {
			metav1.Object
			GetConditions() *[]metav1.Condition
		})
		require.True(c, ok)
		condition := meta.FindStatusCondition(*object.GetConditions(), conditionType)
		require.NotNil(c, condition)
		assert.Equal(c, object.GetGeneration(), condition.ObservedGeneration)
		assert.Contains(c, condition.Reason+": "+condition.Message, fragment)
	})
}
