package buildermgr_test

import (
	"fmt"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestABuilderThatIsLostOrHasEndedIsReplaced(t *testing.T) {
	longAgo := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
	runAll(t, map[string]func(*tenant){
		"lost node": replacedAfter(fmt.Sprintf(`{"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": %q}]}`, longAgo)),
		"evicted":   replacedAfter(`{"phase": "Failed", "reason": "Evicted"}`),
	})
}

// replacedAfter gives a pod the status in the middle of a build.
func replacedAfter(status string) func(*tenant) {
	return func(t *tenant) {
		t.createEnvironment()
		pod, pods := t.startPod(), cluster.Kube.CoreV1().Pods(t.namespace.Name)
		script, finish := t.slowSource()
		t.createSource("app", script)
		t.awaitCount(&pod.builds, 1)

		// Like a pod on a lost node, it stays after it is deleted.
		_, err := pods.Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": ["example.test/node"]}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		_, err = pods.Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
		require.NoError(t, err)
		harness.Eventually(t, func(collect *assert.CollectT) {
			current, err := pods.Get(t.Context(), pod.Name, metav1.GetOptions{})
			require.NoError(collect, err)
			assert.NotNil(collect, current.DeletionTimestamp)
		})
		t.await("app", fv1.BuildStatusPending)

		finish()
		t.startPod()
		t.awaitBuilt("app", script)
	}
}
