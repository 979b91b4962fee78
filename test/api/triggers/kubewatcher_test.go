package triggers_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/kubewatcher"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/test/api/harness"
)

func startKubewatcher(t *testing.T, r *router) (replica *harness.Replica, stop func()) {
	replica = cluster.Replica(t, "kubewatcher")
	return replica, replica.Run(t, func(ctx context.Context, common role.Config) error {
		return kubewatcher.Run(ctx, common, kubewatcher.Config{RouterURL: r.url})
	})
}

// watched is a tenant of the kubewatcher. Each trigger calls the function of its own name.
type watched struct {
	*corev1.Namespace
	t      *testing.T
	router *router
}

func (w watched) createTrigger(name, objectType string, change ...func(*fv1.KubernetesWatchTriggerSpec)) {
	trigger := &fv1.KubernetesWatchTrigger{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       fv1.KubernetesWatchTriggerSpec{Namespace: w.Name, Type: objectType, FunctionReference: named(name)},
	}
	for _, apply := range change {
		apply(&trigger.Spec)
	}
	_, err := cluster.Fission.CoreV1().KubernetesWatchTriggers(w.Name).Create(w.t.Context(), trigger, metav1.CreateOptions{})
	require.NoError(w.t, err)
}

func (w watched) awaitSubscribed(name string, status metav1.ConditionStatus, reason, message string) {
	w.t.Helper()
	harness.Eventually(w.t, func(collect *assert.CollectT) {
		trigger, err := cluster.Fission.CoreV1().KubernetesWatchTriggers(w.Name).Get(w.t.Context(), name, metav1.GetOptions{})
		require.NoError(collect, err)
		requireConditions(collect, trigger.Status.Conditions, "Subscribed", trigger.Generation, status, reason, message)
	})
}

// requireEvents waits for as many calls as are wanted, each written as "ADDED Pod name".
func (w watched) requireEvents(function string, want ...string) {
	w.t.Helper()
	var got []string
	for _, c := range w.router.await(w.t, w.Namespace, function, len(want)) {
		var object metav1.PartialObjectMetadata
		require.NoError(w.t, json.Unmarshal(c.body, &object))
		got = append(got, c.header.Get("X-Kubernetes-Event-Type")+" "+c.header.Get("X-Kubernetes-Object-Type")+" "+object.Name)
	}
	require.Equal(w.t, want, got)
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}}
}

func (w watched) createPod(name string) {
	_, err := cluster.Kube.CoreV1().Pods(w.Name).Create(w.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: podSpec()}, metav1.CreateOptions{})
	require.NoError(w.t, err)
}

func (w watched) labelPod(name, tier string) {
	patch := []byte(`{"metadata":{"labels":{"tier":"` + tier + `"}}}`)
	_, err := cluster.Kube.CoreV1().Pods(w.Name).Patch(w.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(w.t, err)
}

func (w watched) createOneOfEachKind(name string) {
	ctx, object, options := w.t.Context(), metav1.ObjectMeta{Name: name}, metav1.CreateOptions{}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}}, Spec: podSpec()}
	w.createPod(name)
	_, err := cluster.Kube.CoreV1().Services(w.Name).Create(ctx, &corev1.Service{ObjectMeta: object, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}, options)
	require.NoError(w.t, err)
	_, err = cluster.Kube.CoreV1().ReplicationControllers(w.Name).Create(ctx, &corev1.ReplicationController{ObjectMeta: object, Spec: corev1.ReplicationControllerSpec{Template: &template}}, options)
	require.NoError(w.t, err)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	_, err = cluster.Kube.BatchV1().Jobs(w.Name).Create(ctx, &batchv1.Job{ObjectMeta: object, Spec: batchv1.JobSpec{Template: template}}, options)
	require.NoError(w.t, err)
}

func TestKubewatcher(t *testing.T) {
	t.Parallel()
	r := newRouter(t)
	replica, _ := startKubewatcher(t, r)
	tenant := func(t *testing.T) watched { return watched{cluster.Tenant(t, "kubewatcher"), t, r} }
	podLists := func(w watched) []string { return replica.Requests.Matching(w.Name+"/pods?", "limit=") }

	t.Run("each type, in any case, and only of its own namespace", func(t *testing.T) {
		w, neighbour := tenant(t), tenant(t)
		kinds := map[string]string{"pod": "Pod", "SERVICE": "Service", "replicationController": "ReplicationController", "Job": "Job"}
		w.createOneOfEachKind("old")
		for spelling, kind := range kinds {
			w.createTrigger(strings.ToLower(kind), spelling)
			w.awaitSubscribed(strings.ToLower(kind), metav1.ConditionTrue, "Subscribed", kind)
		}
		neighbour.createOneOfEachKind("foreign")
		w.createOneOfEachKind("new")
		for _, kind := range kinds {
			w.requireEvents(strings.ToLower(kind), "ADDED "+kind+" old", "ADDED "+kind+" new")
		}

		got := r.callsOf(w.Namespace, "pod")[0]
		assert.Equal(t, http.MethodPost, got.method)
		assert.Equal(t, "application/json", got.header.Get("Content-Type"))
		assert.Contains(t, string(got.body), "{\n    \"metadata\": {\n        \"name\": \"old\",")
		assert.Contains(t, string(got.body), `"image": "image"`)
		assert.Empty(t, podLists(neighbour), "no trigger, no watch")
	})

	t.Run("triggers share a watch, each with its selector", func(t *testing.T) {
		w := tenant(t)
		w.createTrigger("all", "pod")
		w.createTrigger("web", "pod", func(spec *fv1.KubernetesWatchTriggerSpec) { spec.LabelSelector = map[string]string{"tier": "web"} })
		w.awaitSubscribed("all", metav1.ConditionTrue, "Subscribed", "")
		w.awaitSubscribed("web", metav1.ConditionTrue, "Subscribed", "")
		w.createPod("p")
		for _, tier := range []string{"web", "db", "web"} {
			w.labelPod("p", tier)
		}
		w.requireEvents("all", "ADDED Pod p", "MODIFIED Pod p", "MODIFIED Pod p", "MODIFIED Pod p")
		w.requireEvents("web", "ADDED Pod p", "DELETED Pod p", "ADDED Pod p")

		require.NoError(t, cluster.Kube.CoreV1().Pods(w.Name).Delete(t.Context(), "p", metav1.DeleteOptions{}))
		harness.Eventually(t, func(collect *assert.CollectT) {
			calls := r.callsOf(w.Namespace, "all")
			assert.Equal(collect, "DELETED", calls[len(calls)-1].header.Get("X-Kubernetes-Event-Type"))
		})
		assert.Len(t, podLists(w), 1)
	})

	t.Run("edits and deletions take effect, and a watch ends with its last trigger", func(t *testing.T) {
		w := tenant(t)
		triggers := cluster.Fission.CoreV1().KubernetesWatchTriggers(w.Name)
		w.createOneOfEachKind("first")
		w.createTrigger("edited", "pod")
		w.createTrigger("deleted", "pod")
		w.requireEvents("edited", "ADDED Pod first")
		w.requireEvents("deleted", "ADDED Pod first")

		require.NoError(t, triggers.Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
		_, err := triggers.Patch(t.Context(), "edited", types.MergePatchType, []byte(`{"spec":{"type":"job","functionref":{"name":"jobs"}}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		w.awaitSubscribed("edited", metav1.ConditionTrue, "Subscribed", "Job")
		w.createOneOfEachKind("second")
		w.requireEvents("jobs", "ADDED Job first", "ADDED Job second")

		w.createTrigger("later", "pod")
		w.requireEvents("later", "ADDED Pod first", "ADDED Pod second")
		assert.Len(t, podLists(w), 2)
		w.requireEvents("edited", "ADDED Pod first")
		w.requireEvents("deleted", "ADDED Pod first")
	})

	t.Run("a bad trigger says why", func(t *testing.T) {
		w, neighbour := tenant(t), tenant(t)
		w.createTrigger("spy", "pod", func(spec *fv1.KubernetesWatchTriggerSpec) { spec.Namespace = neighbour.Name })
		w.createTrigger("selector", "pod", func(spec *fv1.KubernetesWatchTriggerSpec) { spec.LabelSelector = map[string]string{"a b": "c"} })
		w.awaitSubscribed("spy", metav1.ConditionFalse, "InvalidSpec", "only its own namespace")
		w.awaitSubscribed("selector", metav1.ConditionFalse, "InvalidSpec", "labelselector")
		assert.Empty(t, append(podLists(w), podLists(neighbour)...))
	})

	t.Run("watches only while the label is on", func(t *testing.T) {
		w, clock := tenant(t), tenant(t)
		w.createTrigger("f", "pod")
		clock.createTrigger("f", "pod")
		w.createPod("a")
		w.requireEvents("f", "ADDED Pod a")

		cluster.Unlabel(t, w.Name)
		replica.Logs.Await(t, "deregistered namespace", w.Name)
		w.createPod("b")
		clock.createPod("later")
		clock.requireEvents("f", "ADDED Pod later")
		w.requireEvents("f", "ADDED Pod a")

		cluster.Label(t, w.Name)
		w.requireEvents("f", "ADDED Pod a", "ADDED Pod b")
	})
}
