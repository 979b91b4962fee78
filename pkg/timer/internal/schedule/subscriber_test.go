package schedule

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned/fake"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/keys"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

// scene is a tenant on a fake clock, and a stand-in for the router. It knows every function but "missing",
// and "slow" takes 35 seconds.
type scene struct {
	t       *testing.T
	fission *fake.Clientset
	began   time.Time

	mu    sync.Mutex
	calls []string
}

func newScene(t *testing.T) *scene {
	return &scene{t: t, fission: fake.NewSimpleClientset(), began: time.Now()}
}

func (s *scene) startTimer() (stop func()) {
	caller, err := invoke.NewCaller("http://router", keys.Pair{Current: []byte("master")}, s, prometheus.NewRegistry())
	require.NoError(s.t, err)
	stop = tenanttest.Serve(s.t, Subscriber(s.fission, caller))
	synctest.Wait()
	return stop
}

func (s *scene) RoundTrip(r *http.Request) (*http.Response, error) {
	target, _, _ := invoke.Parse(r.URL.Path)
	if target.Function == "missing" {
		return &http.Response{StatusCode: http.StatusNotFound, Header: http.Header{"X-Fission-Component": {"router"}}, Body: http.NoBody}, nil
	}
	s.mu.Lock()
	s.calls = append(s.calls, fmt.Sprint(target.Function, "@", time.Since(s.began)))
	s.mu.Unlock()
	if target.Function == "slow" {
		select {
		case <-time.After(35 * time.Second):
		case <-r.Context().Done():
		}
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func (s *scene) callsAfter(wait time.Duration) []string {
	time.Sleep(wait)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *scene) apply(name, cron, function string) {
	triggers := s.fission.CoreV1().TimeTriggers(tenanttest.Name)
	trigger, err := triggers.Get(s.t.Context(), name, metav1.GetOptions{})
	spec := fv1.TimeTriggerSpec{Cron: cron, FunctionReference: fv1.FunctionReference{Name: function}}
	if err == nil {
		trigger.Spec, trigger.Generation = spec, trigger.Generation+1
		_, err = triggers.Update(s.t.Context(), trigger, metav1.UpdateOptions{})
	} else {
		trigger = &fv1.TimeTrigger{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1, CreationTimestamp: metav1.Now()}, Spec: spec}
		_, err = triggers.Create(s.t.Context(), trigger, metav1.CreateOptions{})
	}
	require.NoError(s.t, err)
	synctest.Wait()
}

func (s *scene) ready(name string) *metav1.Condition {
	trigger, err := s.fission.CoreV1().TimeTriggers(tenanttest.Name).Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return meta.FindStatusCondition(trigger.Status.Conditions, fv1.TimeTriggerConditionReady)
}

func TestRestartsNeitherStarveATriggerNorRepeatATick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.apply("t", "@every 10s", "f")
		// The tenth restart falls on a tick.
		for range 12 {
			stop := s.startTimer()
			s.callsAfter(7 * time.Second)
			stop()
		}
		assert.Equal(t, []string{"f@10s", "f@20s", "f@30s", "f@40s", "f@50s", "f@1m0s", "f@1m10s", "f@1m20s"}, s.callsAfter(0))
	})
}

func TestMissedTicksAreNotCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.apply("t", "@every 10s", "f")
		time.Sleep(time.Hour + time.Second)
		s.startTimer()
		assert.Equal(t, []string{"f@1h0m10s"}, s.callsAfter(10*time.Second))
	})
}

func TestFiveFieldsHaveNoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.startTimer()
		s.apply("t", "CRON_TZ=UTC 0 1 * * *", "f")
		assert.Equal(t, []string{"f@1h0m0s", "f@25h0m0s"}, s.callsAfter(26*time.Hour))
	})
}

func TestARetargetedTriggerCallsTheNewFunctionAtItsNextTick(t *testing.T) {
	for old, before := range map[string][]string{"old": {"old@10s", "old@20s"}, "slow": {"slow@10s"}, "missing": nil} {
		synctest.Test(t, func(t *testing.T) {
			s := newScene(t)
			s.startTimer()
			s.apply("t", "@every 10s", old)
			time.Sleep(25 * time.Second)
			s.apply("t", "@every 10s", "new")
			assert.Equal(t, append(before, "new@30s", "new@40s", "new@50s"), s.callsAfter(30*time.Second))
		})
	}
}

func TestATriggerThatIsDeletedOrBrokenStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.startTimer()
		s.apply("deleted", "@every 10s", "a")
		s.apply("broken", "@every 10s", "b")
		assert.Len(t, s.callsAfter(15*time.Second), 2)
		require.NoError(t, s.fission.CoreV1().TimeTriggers(tenanttest.Name).Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
		s.apply("broken", "TZ=", "b")
		assert.Len(t, s.callsAfter(time.Hour), 2)
	})
}

func TestASlowFunctionGetsNoBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.startTimer()
		s.apply("t", "@every 10s", "slow")
		assert.Equal(t, []string{"slow@10s", "slow@45s"}, s.callsAfter(70*time.Second))
		assert.Equal(t, "CallsDropped", s.ready("t").Reason)
	})
}

func TestAMissingFunctionShowsInTheConditions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.startTimer()
		s.apply("t", "@every 10m", "missing")
		assert.Equal(t, metav1.ConditionTrue, s.ready("t").Status)
		s.callsAfter(12 * time.Minute)
		assert.Equal(t, "the last call did not reach the function missing: the router knows no such function", s.ready("t").Message)

		requests := len(s.fission.Actions())
		s.callsAfter(time.Hour)
		assert.Len(t, s.fission.Actions(), requests, "the same failure is written once")
	})
}

func TestIdleTriggersHaveNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t)
		s.startTimer()
		before := runtime.NumGoroutine()
		for i := range 100 {
			s.apply(fmt.Sprint("t", i), "@every 1m", "f")
		}
		assert.Len(t, s.callsAfter(90*time.Second), 100)
		assert.Less(t, runtime.NumGoroutine(), before+10)
	})
}
