package router_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func createFunction(t *testing.T, namespace, name string) *fv1.Function {
	t.Helper()
	fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Name: name}}
	fn.Spec.Environment = fv1.EnvironmentReference{Namespace: namespace, Name: "node"}
	fn.Spec.Package.PackageRef = fv1.PackageRef{Namespace: namespace, Name: "code"}
	fn.Spec.InvokeStrategy.StrategyType = fv1.StrategyTypeExecution
	fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType = fv1.ExecutorTypePoolmgr
	fn, err := cluster.Fission.CoreV1().Functions(namespace).Create(t.Context(), fn, metav1.CreateOptions{})
	require.NoError(t, err)
	return fn
}

// echo answers with the function that it stands for and the URL that it was given.
func echo(fn *fv1.Function) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen-Param", r.Header.Get("X-Fission-Params-Id"))
		_, _ = fmt.Fprintf(w, "%s/%s %s", fn.Namespace, fn.Name, r.RequestURI)
	}
}

func createPod(t *testing.T, fn *fv1.Function, handler http.Handler, changes ...func(*corev1.Pod)) *corev1.Pod {
	t.Helper()
	ip := harness.LoopbackIP()
	harness.Serve(t, ip, 8888, handler)
	return createPodAt(t, fn, ip, changes...)
}

func createPodAt(t *testing.T, fn *fv1.Function, ip string, changes ...func(*corev1.Pod)) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "pod-", Labels: map[string]string{
			fv1.SERVED_LABEL: fv1.SERVED_VALUE, fv1.FUNCTION_UID: string(fn.UID), fv1.FUNCTION_GENERATION: strconv.FormatInt(fn.Generation, 10),
		}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "node", Image: "node"}}},
	}
	for _, change := range changes {
		change(pod)
	}
	pod, err := cluster.Kube.CoreV1().Pods(fn.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	require.NoError(t, err)
	return cluster.MarkRunning(t, pod, ip)
}

// deploy makes a function with a warm pod.
func deploy(t *testing.T, namespace, name string) *fv1.Function {
	t.Helper()
	fn := createFunction(t, namespace, name)
	createPod(t, fn, echo(fn))
	return fn
}

func createTrigger(t *testing.T, namespace, name, function, path string, changes ...func(*fv1.HTTPTriggerSpec)) *fv1.HTTPTrigger {
	t.Helper()
	trigger := &fv1.HTTPTrigger{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fv1.HTTPTriggerSpec{
		RelativeURL: path, Methods: []string{http.MethodGet},
		FunctionReference: fv1.FunctionReference{Type: fv1.FunctionReferenceTypeFunctionName, Name: function},
	}}
	for _, change := range changes {
		change(&trigger.Spec)
	}
	trigger, err := cluster.Fission.CoreV1().HTTPTriggers(namespace).Create(t.Context(), trigger, metav1.CreateOptions{})
	require.NoError(t, err)
	return trigger
}

func patchTrigger(t *testing.T, trigger *fv1.HTTPTrigger, spec string) {
	t.Helper()
	_, err := cluster.Fission.CoreV1().HTTPTriggers(trigger.Namespace).Patch(t.Context(), trigger.Name,
		types.MergePatchType, []byte(`{"spec":`+spec+`}`), metav1.PatchOptions{})
	require.NoError(t, err)
}

func deleteTrigger(t *testing.T, trigger *fv1.HTTPTrigger) {
	t.Helper()
	require.NoError(t, cluster.Fission.CoreV1().HTTPTriggers(trigger.Namespace).Delete(t.Context(), trigger.Name, metav1.DeleteOptions{}))
}

// awaitReason waits for the condition to have the reason, for the trigger's latest generation.
func awaitReason(t *testing.T, trigger *fv1.HTTPTrigger, conditionType, reason string) (message string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		current, err := cluster.Fission.CoreV1().HTTPTriggers(trigger.Namespace).Get(t.Context(), trigger.Name, metav1.GetOptions{})
		require.NoError(c, err)
		condition := meta.FindStatusCondition(current.Status.Conditions, conditionType)
		require.NotNil(c, condition)
		assert.Equal(c, reason, condition.Reason, condition.Message)
		assert.Equal(c, reason == fv1.HTTPTriggerReasonRouteAdmitted, condition.Status == metav1.ConditionTrue)
		assert.Equal(c, current.Generation, condition.ObservedGeneration)
		assert.Equal(c, current.Generation, current.Status.ObservedGeneration)
		message = condition.Message
	})
	return message
}

// awaitReady may return before a replica, which serves the trigger once its watch shows that status.
func awaitReady(t *testing.T, trigger *fv1.HTTPTrigger) {
	t.Helper()
	awaitReason(t, trigger, fv1.HTTPTriggerConditionReady, fv1.HTTPTriggerReasonRouteAdmitted)
}
