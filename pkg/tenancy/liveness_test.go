package tenancy

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/fission-mt/fission-mt/internal/pace"
)

// probe asks as a kubelet would for ten minutes, and returns the first error.
func (w *world) probe() error {
	for range 60 {
		if err := w.Alive(); err != nil {
			return err
		}
		pass(10 * time.Second)
	}
	return nil
}

func TestLivenessNoticesADeadlock(t *testing.T) {
	for cause, deadlock := range map[string]func(*world, *Tenant, func()){
		"the part p of a": func(_ *world, _ *Tenant, hang func()) { hang() },
		"a cancelled goroutine of the part p of a": func(w *world, tenant *Tenant, hang func()) {
			tenant.Go(func(context.Context) { hang() })
			w.label("a", false)
		},
		"the handler of pods in a": func(w *world, tenant *Tenant, hang func()) {
			kind := Kind[*corev1.Pod]{Resource: "pods", Client: ClientFor(w.kube.CoreV1().Pods)}
			_, err := Watch(tenant.Context(), tenant, kind, func(_, _ *corev1.Pod) { hang() })
			assert.NoError(t, err)
			time.Sleep(time.Second)
			_, err = w.kube.CoreV1().Pods("a").Create(tenant.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "pod"}}, metav1.CreateOptions{})
			assert.NoError(t, err)
		},
		"the namespace manager's loop": func(w *world, _ *Tenant, _ func()) { w.queue.ShutDown() },
	} {
		synctest.Test(t, func(t *testing.T) {
			w, over := newWorld(t), make(chan struct{})
			defer close(over)
			w.run(Config{}, Subscriber{Part: "p", Add: func(_ context.Context, tenant *Tenant) error {
				deadlock(w, tenant, func() { <-over })
				return nil
			}})
			require.NoError(t, w.probe())
			w.create("a")
			assert.ErrorContains(t, w.probe(), cause+" has been stuck")
		})
	}
}

func TestLivenessOutlastsAnOutageASlowTenantAndALongWaitForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		down.Store(true)
		w := newWorld(t)
		w.kube.PrependReactor("list", "namespaces", func(clienttesting.Action) (bool, runtime.Object, error) {
			return down.Load(), nil, errBroken
		})
		w.create("hanging")
		w.create("throttled")
		w.run(Config{}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
			if tenant.Name() == "throttled" {
				defer pace.Pause(ctx)()
			}
			<-ctx.Done()
			return ctx.Err()
		}})
		assert.NoError(t, w.probe())
		down.Store(false)
		assert.NoError(t, w.probe())
		assert.Equal(t, map[Phase]int{PhaseFailed: 1, PhaseRegistering: 1}, w.Summary())
	})
}

func TestAPanicInTheGateOrATimerCostsOnlyItsTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.gate = func(context.Context, string) func() { panic("in the gate") }
		var armed atomic.Bool
		w.run(Config{}, Subscriber{Part: "p", Add: func(_ context.Context, tenant *Tenant) error {
			if tenant.Name() == "a" && !armed.Swap(true) {
				time.AfterFunc(time.Second, func() { tenant.Do(func() { panic("in a timer") }) })
			}
			return nil
		}})
		w.create("a")
		w.create("b")
		pass(time.Second)
		assert.Equal(t, []Phase{PhaseFailed, PhaseActive}, []Phase{w.phase("a"), w.phase("b")})
		pass(time.Second)
		assert.Equal(t, PhaseActive, w.phase("a"))
	})
}
