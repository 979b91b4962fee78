package tenancy

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"
)

// podWorld has one tenant, whose pods can be refused to it.
type podWorld struct {
	*world
	tenant  *Tenant
	kind    Kind[*corev1.Pod]
	refusal atomic.Pointer[apierrors.StatusError]
	watches journal[watch.Interface]
	changes journal[string]
}

func newRefusingWorld(t *testing.T) *podWorld {
	w := &podWorld{world: newWorld(t)}
	w.kind = Kind[*corev1.Pod]{
		Resource: "pods",
		Client:   ClientFor(w.kube.CoreV1().Pods),
		Trim:     func(pod *corev1.Pod) { pod.Spec = corev1.PodSpec{} },
	}
	w.kube.PrependReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		refusal := w.refusal.Load()
		return refusal != nil, nil, refusal
	})
	w.kube.PrependWatchReactor("pods", func(action clienttesting.Action) (bool, watch.Interface, error) {
		if refusal := w.refusal.Load(); refusal != nil {
			return true, nil, refusal
		}
		stream, err := w.kube.Tracker().Watch(action.GetResource(), action.GetNamespace())
		w.watches.add(stream)
		return true, stream, err
	})
	return w
}

func newPodWorld(t *testing.T) *podWorld {
	w := newRefusingWorld(t)
	w.create("a")
	w.run(Config{}, Subscriber{Part: "p", Add: func(_ context.Context, tenant *Tenant) error {
		w.tenant = tenant
		return nil
	}})
	return w
}

func (w *podWorld) note(before, after *corev1.Pod) {
	version := func(pod *corev1.Pod) string {
		if pod == nil {
			return ""
		}
		return string(pod.UID) + "@" + pod.ResourceVersion
	}
	w.changes.add(version(before) + ">" + version(after))
}

func (w *podWorld) put(namespace, name string, uid types.UID, version string) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, UID: uid, ResourceVersion: version,
			ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "test"}},
		},
		Spec: corev1.PodSpec{NodeName: "node"},
	}
	_, err := w.kube.CoreV1().Pods(namespace).Create(context.Background(), pod, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = w.kube.CoreV1().Pods(namespace).Update(context.Background(), pod, metav1.UpdateOptions{})
	}
	require.NoError(w.t, err)
	synctest.Wait()
}

func (w *podWorld) cutOff(refusal *apierrors.StatusError) {
	pass(2 * time.Second)
	w.refusal.Store(refusal)
	for _, stream := range w.watches.all() {
		stream.Stop()
	}
	synctest.Wait()
}

func (w *podWorld) informers() int { return int(testutil.ToFloat64(w.metrics.informers)) }

func forbidden() *apierrors.StatusError {
	return apierrors.NewForbidden(corev1.Resource("pods"), "", errBroken)
}

func TestWatchFollowsOneNamespaceUntilTheTenantEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newPodWorld(t)
		w.put("a", "x", "x", "1")
		w.put("b", "foreign", "foreign", "1")
		pods, err := Watch(t.Context(), w.tenant, w.kind, w.note)
		require.NoError(t, err)
		assert.Equal(t, []string{">x@1"}, w.changes.all())
		assert.Equal(t, []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "x", UID: "x", ResourceVersion: "1"}}}, pods.List())
		assert.Nil(t, pods.Get("foreign"))

		synctest.Wait()
		w.put("a", "x", "x", "2")
		w.label("a", false)
		require.Equal(t, PhaseRemoved, w.phase("a"))
		w.put("a", "x", "x", "3")
		assert.Equal(t, []string{">x@1", "x@1>x@2"}, w.changes.all())
		assert.Zero(t, w.informers())

		_, err = Watch(t.Context(), w.tenant, w.kind, nil)
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func TestANilCacheIsEmpty(t *testing.T) {
	var pods *Cache[*corev1.Pod]
	assert.Nil(t, pods.Get("x"))
	assert.Empty(t, pods.List())
}

func TestWatchWaitsBrieflyForItsGrant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newPodWorld(t)
		w.refusal.Store(forbidden())
		_, err := Watch(t.Context(), w.tenant, w.kind, nil)
		assert.True(t, apierrors.IsForbidden(err), err)
		require.ErrorContains(t, err, "listing pods")
		assert.Zero(t, w.informers())

		began := time.Now()
		time.AfterFunc(20*time.Millisecond, func() { w.refusal.Store(nil) })
		_, err = Watch(t.Context(), w.tenant, w.kind, nil)
		require.NoError(t, err)
		assert.Less(t, time.Since(began), 40*time.Millisecond)
	})
}

func TestALostGrantFailsThePartUntilTheWatchHasCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newPodWorld(t)
		for _, name := range []string{"same", "changed", "replaced", "deleted"} {
			w.put("a", name, types.UID(name), "1")
		}
		pods, err := Watch(t.Context(), w.tenant, w.kind, w.note)
		require.NoError(t, err)

		w.cutOff(forbidden())
		assert.Equal(t, PhaseFailed, w.phase("a"))
		assert.Len(t, pods.List(), 4, "the cache still serves")
		w.put("a", "changed", "changed", "2")
		w.put("a", "replaced", "successor", "1")
		require.NoError(t, w.kube.CoreV1().Pods("a").Delete(t.Context(), "deleted", metav1.DeleteOptions{}))

		w.refusal.Store(nil)
		pass(time.Second)
		assert.Equal(t, PhaseActive, w.phase("a"))
		assert.ElementsMatch(t, []string{"changed@1>changed@2", "replaced@1>", ">successor@1", "deleted@1>"}, w.changes.all()[4:])
	})
}

func TestAnOutageShowsAtTheNextCheckAndEndsWithItsWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newPodWorld(t)
		_, stop, err := WatchUntilStopped(t.Context(), w.tenant, w.kind, nil)
		require.NoError(t, err)
		w.cutOff(apierrors.NewServiceUnavailable("down"))
		assert.Equal(t, PhaseActive, w.phase("a"))
		pass(resyncInterval)
		assert.Equal(t, PhaseFailed, w.phase("a"))

		stop()
		assert.Zero(t, w.informers())
		pass(retryBackoff.Max)
		assert.Equal(t, PhaseActive, w.phase("a"))
	})
}

func TestAHandlerThatPanicsHasItsPartAddedAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newPodWorld(t)
		first := w.tenant
		_, err := Watch(t.Context(), first, w.kind, func(_, _ *corev1.Pod) { panic("bad pod") })
		require.NoError(t, err)
		synctest.Wait()
		w.put("a", "x", "x", "1")
		assert.Equal(t, PhaseFailed, w.phase("a"))
		pass(time.Second)
		assert.Equal(t, PhaseActive, w.phase("a"))
		require.Error(t, first.Context().Err())
		assert.NoError(t, w.tenant.Context().Err())
	})
}
