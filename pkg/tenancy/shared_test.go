package tenancy

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/internal/pace"
)

// sharingWorld is in cluster scope, and each of its tenants watches pods.
type sharingWorld struct {
	*podWorld
	caches Registry[*Cache[*corev1.Pod]]
}

func newSharingWorld(t *testing.T) *sharingWorld {
	w := &sharingWorld{podWorld: newRefusingWorld(t)}
	w.run(Config{WatchScope: ClusterScope}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
		pods, err := Watch(ctx, tenant, w.kind, func(before, after *corev1.Pod) {
			if after != nil && after.Name == "poison" {
				panic("poisoned")
			}
			w.note(before, after)
		})
		w.caches.Put(tenant, pods)
		return err
	}})
	return w
}

func (w *sharingWorld) sees(namespace string) (uids []types.UID) {
	synctest.Wait()
	pods, _ := w.caches.Get(namespace)
	for _, pod := range pods.List() {
		uids = append(uids, pod.UID)
	}
	return uids
}

func (w *podWorld) deletePod(namespace, name string) {
	require.NoError(w.t, w.kube.CoreV1().Pods(namespace).Delete(context.Background(), name, metav1.DeleteOptions{}))
	synctest.Wait()
}

func TestOneWatchGivesEachTenantItsOwnObjects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newSharingWorld(t)
		w.create("a")
		w.put("a", "x", "ax", "1")
		w.put("b", "x", "bx", "1")
		assert.Equal(t, []string{">ax@1"}, w.changes.all())

		w.create("b")
		assert.Equal(t, []types.UID{"bx"}, w.sees("b"))
		w.put("b", "x", "bx", "2")
		w.put("b", "x", "successor", "3")
		w.deletePod("b", "x")
		assert.Equal(t, []string{">ax@1", ">bx@1", "bx@1>bx@2", "bx@2>", ">successor@3", "successor@3>"}, w.changes.all())
		assert.Equal(t, []types.UID{"ax"}, w.sees("a"))
		assert.Equal(t, 1, w.informers())

		w.label("a", false)
		w.label("b", false)
		synctest.Wait()
		w.deletePod("a", "x")
		assert.Len(t, w.changes.all(), 6)
	})
}

func TestAHandlerThatWaitsHoldsUpNoOtherTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newRefusingWorld(t)
		resume := make(chan struct{})
		w.run(Config{WatchScope: ClusterScope}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
			_, err := Watch(ctx, tenant, w.kind, func(before, after *corev1.Pod) {
				if tenant.Name() != "quick" {
					<-resume
				}
				w.note(before, after)
			})
			return err
		}})
		w.put("slow-at-start", "x", "first", "1")
		w.create("slow-at-start")
		w.create("slow-later")
		synctest.Wait()
		w.put("slow-later", "x", "later", "1")
		w.create("quick")
		require.Equal(t, PhaseActive, w.phase("quick"))
		w.put("quick", "x", "quick", "1")
		assert.Equal(t, []string{">quick@1"}, w.changes.all())

		w.put("slow-at-start", "x", "successor", "2")
		for version := 2; version <= 50; version++ {
			w.put("slow-later", "x", "later", fmt.Sprint(version))
		}
		w.put("slow-later", "brief", "brief", "1")
		w.deletePod("slow-later", "brief")
		close(resume)
		synctest.Wait()
		caughtUp := []string{">first@1", "first@1>", ">successor@2", ">later@1", "later@1>later@50", ">brief@1", "brief@1>"}
		assert.ElementsMatch(t, caughtUp, w.changes.all()[1:], "only the newest version of an object waits")
	})
}

func TestAPanicInASharedWatchFailsOnlyItsTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newSharingWorld(t)
		w.create("a")
		w.create("b")
		w.put("a", "poison", "poison", "1")
		pass(time.Second)
		w.put("b", "x", "bx", "1")
		assert.Equal(t, []Phase{PhaseFailed, PhaseActive}, []Phase{w.phase("a"), w.phase("b")})
		assert.Equal(t, []types.UID{"bx"}, w.sees("b"))

		w.deletePod("a", "poison")
		pass(retryBackoff.Max)
		assert.Equal(t, PhaseActive, w.phase("a"))
	})
}

func TestARefusedSharedWatchFailsItsTenantsUntilItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newSharingWorld(t)
		for range 2 {
			w.cutOff(forbidden())
			if _, exists := w.Get("a"); !exists {
				w.create("a")
			}
			pass(2 * kubeerr.GrantTimeout)
			record, _ := w.Get("a")
			assert.Equal(t, PhaseFailed, record.Phase)
			assert.Contains(t, record.Parts[0].LastError, "forbidden")

			w.refusal.Store(nil)
			pass(2 * retryBackoff.Max)
			assert.Equal(t, PhaseActive, w.phase("a"))
		}
	})
}

func TestNoProcessTurnsReadyWithoutASharedList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newRefusingWorld(t)
		w.refusal.Store(forbidden())
		w.create("a")
		w.run(Config{WatchScope: ClusterScope}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
			_, err := Watch(ctx, tenant, w.kind, nil)
			return err
		}})
		pass(2 * callTimeout)
		assert.False(t, w.ready())
		w.refusal.Store(nil)
		pass(2 * retryBackoff.Max)
		assert.True(t, w.ready())
	})
}

func TestASlowSharedListFailsNoTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newRefusingWorld(t)
		answered := make(chan struct{})
		slow := w.kind
		slow.Client = ClientFor(func(namespace string) slowPods { return slowPods{w.kube.CoreV1().Pods(namespace), answered} })
		w.create("a")
		w.run(Config{WatchScope: ClusterScope}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
			_, err := Watch(ctx, tenant, slow, nil)
			return err
		}})
		w.create("fickle")
		pass(3*callTimeout + time.Second)
		assert.Equal(t, PhaseRegistering, w.phase("a"))
		assert.False(t, w.ready())
		w.label("fickle", false)
		assert.Equal(t, PhaseRemoved, w.phase("fickle"))

		close(answered)
		assert.Equal(t, PhaseActive, w.phase("a"))
		assert.True(t, w.ready())
	})
}

type slowPods struct {
	informer.TypedClient[*corev1.PodList]
	answered <-chan struct{}
}

func (s slowPods) List(ctx context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	<-s.answered
	return s.TypedClient.List(ctx, options)
}

func TestASharedWatchThatLagsShowsNothingOfAnEarlierNamespace(t *testing.T) {
	for name, row := range map[string]struct{ wasTenant, lateEvent bool }{
		"a tenant, within the same second": {wasTenant: true},
		"no tenant":                        {},
		"an event that is still to come":   {lateEvent: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newSharingWorld(t)
				w.create("bystander")
				born := metav1.Now()
				if row.wasTenant {
					born = metav1.Time{}
					w.create("a")
				}
				pass(2 * time.Second)
				// Only the shared watch learns of it.
				old := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "x", UID: "old"}}
				tell := func() {
					w.watches.all()[0].(*watch.RaceFreeFakeWatcher).Add(old)
					synctest.Wait()
				}
				if !row.lateEvent {
					tell()
				}
				if row.wasTenant {
					require.Equal(t, []types.UID{"old"}, w.sees("a"))
					w.destroy("a")
				}
				_, err := w.kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
					Name: "a", UID: "again", CreationTimestamp: born, Labels: map[string]string{ManagedLabel: "true"},
				}}, metav1.CreateOptions{})
				require.NoError(t, err)
				if synctest.Wait(); row.lateEvent {
					tell()
				}
				assert.Empty(t, w.sees("a"))

				pass(time.Second)
				w.put("a", "y", "new", "1")
				assert.Equal(t, []types.UID{"new"}, w.sees("a"))
				assert.Equal(t, PhaseActive, w.phase("a"))
			})
		})
	}
}

func TestStartUpIsPacedButHoldsUpNoNewTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		for i := range 3 * cap(newScheduler(nil, logr.Discard()).startUp) {
			w.create(fmt.Sprint("old-", i))
		}
		var begun atomic.Int64
		answered := make(chan struct{})
		w.run(Config{}, Subscriber{Part: "p", Add: func(_ context.Context, tenant *Tenant) error {
			if tenant.Name() != "new" {
				begun.Add(1)
				<-answered
			}
			return nil
		}})
		assert.EqualValues(t, cap(newScheduler(nil, logr.Discard()).startUp), begun.Load())
		w.create("new")
		assert.Equal(t, PhaseActive, w.phase("new"))

		pass(pace.MaxSlotTime)
		assert.EqualValues(t, 2*cap(newScheduler(nil, logr.Discard()).startUp), begun.Load(), "stuck tenants give up their slots")
		close(answered)
		assert.True(t, w.ready())
	})
}
