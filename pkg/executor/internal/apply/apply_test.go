package apply

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	fissionfake "github.com/fission/fission/pkg/generated/clientset/versioned/fake"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/fission-mt/fission-mt/pkg/executor/internal/action"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/podstate"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/reaper"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
)

var timings = timing.Timings{}.WithDefaults()

// newApplier returns an applier whose requests are only recorded.
func newApplier(n *fix.Tenant) (*Applier, *fake.Clientset) {
	kube := fake.NewSimpleClientset()
	return &Applier{Namespace: "team", Kube: kube, Store: n.Store, Timings: timings}, kube
}

func TestAPlanThatAColdStartOvertookWritesNothing(t *testing.T) {
	t.Run("a pod that looked idle was handed out", func(t *testing.T) {
		n := fix.New(t, fv1.ExecutorTypePoolmgr)
		applier, kube := newApplier(n)
		n.AddSpecializedPod("a")
		plan := reaper.Plan(n.Snapshot(), fix.Now)
		require.True(t, n.Store.Pods.HandOut(n.Snapshot().Usable(), fix.Now))

		_, err := applier.Apply(t.Context(), fix.FunctionUID, plan)
		assert.ErrorIs(t, err, ErrStale)
		assert.Empty(t, kube.Actions())
		assert.Len(t, n.Snapshot().Usable(), 1)
	})
	t.Run("the pod of a deleted function was transferred", func(t *testing.T) {
		n := fix.New(t, fv1.ExecutorTypePoolmgr)
		applier, kube := newApplier(n)
		n.AddSpecializedPod("a")
		n.DeleteFunction()
		plan := reaper.Plan(n.Snapshot(), fix.Now)

		require.True(t, n.Store.Pods.BeginTransfer("a", fix.FunctionUID, fix.Now))
		assert.Empty(t, reaper.Plan(n.Snapshot(), fix.Now))
		_, err := applier.Apply(t.Context(), fix.FunctionUID, plan)
		assert.ErrorIs(t, err, ErrStale)

		n.EditPod("a", func(pod *corev1.Pod) { pod.Labels[fv1.FUNCTION_UID] = "other" })
		n.Store.Pods.EndTransfer("a", false)
		_, err = applier.Apply(t.Context(), fix.FunctionUID, plan)
		assert.ErrorIs(t, err, ErrStale)
		assert.Empty(t, kube.Actions())
	})
	t.Run("a pod that looked lost was claimed", func(t *testing.T) {
		n := fix.New(t, fv1.ExecutorTypePoolmgr)
		applier, kube := newApplier(n)
		n.AddGenericPod("a", fix.UnreadyFor(time.Minute))
		plan := reaper.PlanPool(n.PoolSnapshot(), fix.Now)
		require.True(t, n.Store.Pods.Claim("a", fix.Now))

		_, err := applier.Apply(t.Context(), fix.EnvironmentUID, plan)
		assert.ErrorIs(t, err, ErrStale)
		assert.Empty(t, kube.Actions())
	})
}

func TestAllPodsOfAPlanAreOutOfReachBeforeItsFirstRequest(t *testing.T) {
	n := fix.New(t, fv1.ExecutorTypePoolmgr)
	applier, kube := newApplier(n)
	n.AddGenericPod("a")
	n.AddGenericPod("b")
	kube.PrependReactor("delete", "pods", func(request k8stesting.Action) (bool, runtime.Object, error) {
		assert.False(t, n.Store.Pods.Claim("b", fix.Now))
		if request.(k8stesting.DeleteAction).GetName() == "a" {
			return true, nil, assert.AnError
		}
		return true, nil, nil
	})

	requeue, err := applier.Apply(t.Context(), fix.EnvironmentUID, []action.Action{
		action.DeletePod{Pod: fix.Ref("a"), From: podstate.Generic},
		action.DeletePod{Pod: fix.Ref("b"), From: podstate.Generic},
		action.Requeue{After: time.Second},
	})
	assert.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, time.Second, requeue)
	pods := n.PoolSnapshot().Pods
	assert.Equal(t, []podstate.Phase{podstate.Deleting, podstate.Deleted}, []podstate.Phase{pods[0].Phase, pods[1].Phase}, "a failure stops no other write")
}

// The stock CLI reads a Function, updates its Package and then writes the Function, with no retry.
func TestGoodNewsOfAFunctionInUseWaitsUntilItStopsChanging(t *testing.T) {
	fn := &fv1.Function{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "f", Generation: 2}}
	fn.Status.Conditions = []metav1.Condition{status.Condition(objects.ReadyCondition, false, string(reason.Starting), "")}
	client := fissionfake.NewSimpleClientset(fn)
	now := fix.Now
	written := func(w *StatusWriter, r report, found *problem.Problem) bool {
		client.ClearActions()
		r.add(objects.ReadyCondition, found, reason.Available, "")
		_, err := writeStatus(t.Context(), w, client.CoreV1().Functions("a"), fn, fn.Status.Conditions, r, now)
		require.NoError(t, err)
		return len(client.Actions()) > 0
	}
	assert.True(t, written(&StatusWriter{Timings: timings}, report{}, nil), "nobody has called it")
	assert.True(t, written(&StatusWriter{Timings: timings}, report{inUse: true}, &problem.Problem{Reason: reason.SecretNotFound}), "bad news")
	assert.False(t, written(&StatusWriter{Timings: timings}, report{}, problem.Starting()), "another update may be under way")

	w := &StatusWriter{Timings: timings}
	assert.False(t, written(w, report{inUse: true, summary: "1"}, nil))
	now = now.Add(timings.ReadyDelay)
	assert.False(t, written(w, report{inUse: true, summary: "2"}, nil), "the Package has just changed")
	now = now.Add(timings.ReadyDelay)
	assert.True(t, written(w, report{inUse: true, summary: "2"}, nil))

	assert.False(t, written(w, report{}, problem.Validating()))
	now = now.Add(timings.ValidatingDelay - time.Second)
	assert.False(t, written(w, report{}, problem.Validating()), "a restart rewrites no status")
}
