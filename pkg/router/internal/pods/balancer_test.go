package pods

import (
	"context"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
	"github.com/fission-mt/fission-mt/pkg/router/internal/podhttp"
)

func TestAWarmPodServesItsSlotsWithoutTheExecutor(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{RequestsPerPod: 2}, func(w *world) {
		w.watch("a", 1)
		first, second := w.request(), w.request()
		assert.Equal(w, "a a", first.state()+" "+second.state())
		assert.Empty(w, w.asked())

		third, fourth := w.request(), w.request()
		assert.Equal(w, 2, w.latest().Pods)
		assert.Equal(w, []types.UID{"a"}, w.latest().Have)
		first.slot.Release()
		assert.Equal(w, "a waiting", third.state()+" "+fourth.state(), "a slot goes to the longest waiter")
		w.watch("b", 1)
		assert.Equal(w, "b", fourth.state())
		assert.Len(w, w.asked(), 1)
	})
}

func TestAPodSeenBeforeItsFunctionIsWarm(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		w.tenant.Close(w.balancer)
		pod := w.watch("a", 1)
		w.balancer = w.tenant.Open(w.fn)
		assert.Equal(w, "a", w.request().state())
		w.tenant.PodChanged(pod, nil)
		assert.Empty(w, w.tenant.watched)
	})
}

func TestABurstSharesCallsThatOutliveTheirCallers(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{Concurrency: 8}, func(w *world) {
		var burst []*request
		for range 10 {
			burst = append(burst, w.request())
		}
		burst[0].leave()
		w.pass(time.Second)
		asked := w.asked()
		require.Len(w, asked, 2)
		assert.Equal(w, []int{1, 8}, []int{asked[0].Pods, asked[1].Pods})
		require.NoError(w, asked[0].ctx.Err())

		asked[0].answer(servedPod("a", 1))
		assert.Equal(w, "a waiting", burst[1].state()+" "+burst[2].state())
	})
}

func TestAClientThatGivesUpAndTriesAgainAsksForOnePod(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		abandoned := w.request()
		w.pass(time.Second)
		retried := w.request()
		abandoned.leave()
		asked := w.asked()
		require.Len(w, asked, 2)
		require.Error(w, asked[1].ctx.Err(), "the request for a second pod still stands")

		asked[0].answer(servedPod("a", 1))
		assert.Equal(w, "a", retried.state())
	})
}

func TestATrickleKeepsAtMostTwoCallsOpen(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		for range 10 {
			w.request()
			w.pass(time.Second)
		}
		var open []int
		for _, q := range w.asked() {
			if q.ctx.Err() == nil {
				open = append(open, q.Pods)
			}
		}
		assert.Equal(w, []int{1, 10}, open)
	})
}

func TestAtTheConcurrencyLimitARequestWaitsOnlyBriefly(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{Concurrency: 1}, func(w *world) {
		first, second, third := w.request(), w.request(), w.request()
		w.pass(time.Minute)
		w.watch("a", 1)
		w.pass(slotTimeout / 2)
		first.slot.Release()
		assert.Equal(w, "a waiting", second.state()+" "+third.state())
		w.pass(slotTimeout / 2)
		assert.Equal(w, "capacity_exceeded", third.state())
		assert.ErrorContains(w, third.err, "concurrency of 1")
	})
}

func TestQueuesAreBoundedForAFunctionAndForItsTenant(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		other := w.fn.DeepCopy()
		other.UID = "other"
		balancer := w.tenant.Open(other)
		var last *request
		for range 20 {
			last = w.request()
		}
		require.ErrorContains(w, w.request().err, "20 requests are waiting for this function")
		for range 10 {
			assert.Equal(w, "waiting", w.begin(balancer.Acquire).state())
		}
		require.ErrorContains(w, w.begin(balancer.Acquire).err, "30 requests are waiting for this tenant")

		neighbour := w.fleet.Tenant(owner{w.ctx}).Open(other)
		assert.Equal(w, "waiting", w.begin(neighbour.Acquire).state())
		w.tenant.Close(balancer)
		assert.Equal(w, "waiting", last.state())
		assert.EqualValues(w, 20, w.tenant.waiting.Load())
		w.end()
		assert.Equal(w, "function_not_found", last.state())
	})
}

func TestAColdStartEndsInItsCauseOrInATimeout(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{RequestsPerPod: 5}, func(w *world) {
		first, second := w.request(), w.request()
		w.latest().refuse(executorapi.SpecializationFailed)
		assert.Equal(w, "specialization_failed specialization_failed", first.state()+" "+second.state())

		slow := w.request()
		w.pass(129 * time.Second)
		assert.Equal(w, "waiting", slow.state())
		w.pass(time.Second)
		assert.Equal(w, "specialization_failed", slow.state())
		assert.ErrorContains(w, slow.err, "within 2m10s")
	})
}

func TestWithNoFurtherPodComingRequestsQueueForTheSlots(t *testing.T) {
	for name, answer := range map[string]func(*question){
		"nothing new":  func(q *question) { q.answer(servedPod("a", 1)) },
		"failed start": func(q *question) { q.refuse(executorapi.SpecializationFailed) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, fv1.FunctionSpec{}, func(w *world) {
				w.watch("a", 1)
				first, second := w.request(), w.request()
				for answered, until := 0, time.Now().Add(10*time.Second); time.Now().Before(until); w.pass(10 * time.Millisecond) {
					for _, q := range w.asked()[answered:] {
						answer(q)
						answered++
					}
				}
				assert.Less(w, len(w.asked()), 20)
				first.slot.Release()
				assert.Equal(w, "a", second.state())
			})
		})
	}
}

func TestTheExecutorsRefusalOfMorePodsIsPassedOn(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		w.watch("a", 1)
		w.request()
		second := w.request()
		w.latest().refuse(executorapi.CapacityExceeded)
		w.pass(slotTimeout)
		assert.Equal(w, "capacity_exceeded", second.state())
	})
}

func TestAPodThatTheExecutorNamesLastsOnlyIfTheWatchAgrees(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{RequestsPerPod: 2}, func(w *world) {
		first := w.request()
		w.latest().answer(servedPod("a", 1))
		w.pass(time.Minute)
		second := w.request()
		require.Equal(w, "a a", first.state()+" "+second.state(), "it stays while in use")
		w.latest().answer(servedPod("a", 1))
		first.slot.Release()
		second.slot.Release()
		w.pass(confirmTimeout)
		third := w.request()
		assert.Equal(w, "waiting", third.state())

		w.latest().answer(servedPod("b", 1))
		pod := w.watch("b", 1)
		third.slot.Release()
		w.pass(time.Minute)
		assert.Equal(w, "b", w.request().state())

		w.tenant.PodChanged(pod, nil)
		fourth := w.request()
		w.latest().answer(pod)
		assert.Equal(w, "waiting", fourth.state(), "a stale answer revives no pod")
		w.pass(searchBackoff.Initial)
		w.latest().answer(servedPod("c", 1))
		assert.Equal(w, "c", fourth.state())
	})
}

func TestSteadyLoadKeepsNoUnpublishedPodThatTheExecutorHasReplaced(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{RequestsPerPod: 9}, func(w *world) {
		first := w.request()
		w.latest().answer(servedPod("stale", 1))
		w.pass(time.Minute)
		require.Equal(w, "stale stale", first.state()+" "+w.request().state())

		w.latest().answer(servedPod("fresh", 1))
		for range 4 {
			assert.Equal(w, "fresh", w.request().state())
		}
	})
}

func TestANewVersionIsAskedForBeforeOldPodsServe(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{RequestsPerPod: 9}, func(w *world) {
		old := w.watch("old", 1)
		w.update()
		first := w.request()
		w.pass(20 * time.Second)
		assert.Equal(w, "waiting", first.state(), "the executor is there, and at work")
		assert.EqualValues(w, 2, w.latest().Function.Generation)
		w.latest().answer(old)
		assert.Equal(w, "old", first.state())

		assert.Equal(w, "old", w.request().state(), "later tries hold nobody up")
		w.pass(time.Second)
		assert.Equal(w, "old", w.request().state())
		require.Len(w, w.asked(), 2)
		w.latest().answer(old, servedPod("new", 2))
		assert.Equal(w, "new", w.request().state())
	})
}

func TestOldPodsServeWhileTheExecutorIsDown(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		w.down = true
		w.watch("old", 1)
		w.update()
		first := w.request()
		w.pass(time.Second)
		assert.Equal(w, "old", first.state())
	})
}

func TestTheOldPodOfANewestOnlyFunctionGetsNoRequest(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{RequestsPerPod: 9}, func(w *world) {
		w.fn.Annotations = map[string]string{wellknown.NewestOnlyAnnotation: "true"}
		w.balancer.Update(w.fn)
		old := w.watch("old", 1)
		require.Equal(w, "old", w.request().state(), "it is the newest as yet")
		w.update()

		for _, reason := range []executorapi.Reason{executorapi.SpecializationFailed, executorapi.CapacityExceeded, executorapi.Unavailable} {
			refused := w.request()
			w.pass(time.Second)
			w.latest().refuse(reason)
			require.Equal(w, string(reason), refused.state())
		}

		waiter := w.request()
		w.pass(time.Second)
		w.latest().answer(old)
		w.pass(time.Second)
		require.Equal(w, "waiting", waiter.state(), "not even if the executor names it")
		w.latest().answer(old, servedPod("new", 2))
		assert.Equal(w, "new", waiter.state())
	})
}

func TestANewestOnlyFunctionWaitsWhileTheExecutorIsDown(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		w.down = true
		w.fn.Annotations = map[string]string{wellknown.NewestOnlyAnnotation: "true"}
		w.watch("old", 1)
		w.update()
		first := w.request()
		w.pass((minStartSeconds + startMarginSeconds) * time.Second)
		assert.Equal(w, string(executorapi.SpecializationFailed), first.state())

		second := w.request()
		w.pass(time.Second)
		assert.Equal(w, "waiting", second.state())
		w.fn.Annotations = nil
		w.balancer.Update(w.fn)
		assert.Equal(w, "old", second.state(), "the annotation changes with no new generation")
	})
}

func TestAPodThatLoadsTheNewVersionKeepsItsSlots(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		before, first := w.watch("shared", 1), w.request()
		w.update()
		w.tenant.PodChanged(before, servedPod("shared", 2))
		second := w.request()
		assert.Equal(w, "waiting", second.state())
		first.slot.Release()
		assert.Equal(w, "shared", second.state())
	})
}

func TestADeploymentsPodsShareAnyLoad(t *testing.T) {
	spec := fv1.FunctionSpec{Concurrency: 1}
	spec.InvokeStrategy.ExecutionStrategy.ExecutorType = fv1.ExecutorTypeNewdeploy
	inWorld(t, spec, func(w *world) {
		w.update()
		w.watch("from the pool", 1)
		first := w.request()
		w.latest().answer(w.watch("a", 0), w.watch("b", 0))
		w.update()
		load := map[string]int{first.state(): 1}
		for range 49 {
			load[w.request().state()]++
		}
		assert.Equal(w, map[string]int{"a": 25, "b": 25}, load)
		assert.Len(w, w.asked(), 1)
	})
}

func TestAPodThatTakesNoConnectionIsEjectedAndReported(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		w.watch("a", 1)
		retry := w.begin(w.request().slot.Reacquire)
		assert.Equal(w, []types.UID{"a"}, w.latest().Failed)
		assert.Empty(w, w.latest().Have)
		assert.Equal(w, "waiting", retry.state())
		w.pass(dialBackoff.Initial)
		require.Equal(w, "a", retry.state(), "it may only have been slow to listen")

		retry = w.begin(retry.slot.Reacquire)
		w.pass(dialBackoff.Initial)
		assert.Equal(w, "waiting", retry.state())
		w.latest().answer(servedPod("b", 1))
		assert.Equal(w, "b", retry.state())
	})
}

func TestAFunctionThatNeedsReservationsAsksForEachRequest(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{OnceOnly: true}, func(w *world) {
		w.watch("used", 1)
		first := w.request()
		w.latest().answer(servedPod("dead", 1))
		retry := w.begin(first.slot.Reacquire)
		w.pass(dialBackoff.Initial)
		assert.Equal(w, []types.UID{"dead"}, w.latest().Failed)
		reservation := w.latest()
		reservation.answer(servedPod("fresh", 1))
		require.Equal(w, "fresh", retry.state())

		slow := w.request()
		w.pass(time.Hour)
		assert.Equal(w, "specialization_failed", slow.state())
		require.NoError(w, reservation.ctx.Err(), "the timeout is for the wait alone")
		assert.Equal(w, 1, w.reservations)
		retry.slot.Release()
		assert.Zero(w, w.reservations)
	})
}

func TestActivityIsReportedWhileThereIsAny(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		go w.fleet.ReportActivity(w.ctx, logr.Discard())
		reportsWithin := func(length time.Duration) (count int) {
			w.pass(length)
			w.locked(func() {
				for _, report := range w.reports {
					if len(report.Functions) > 0 {
						assert.Equal(w, []types.UID{"a"}, report.Functions[0].Pods)
						count++
					}
				}
				w.reports = nil
			})
			return count
		}
		pod := w.watch("a", 1)
		assert.Zero(w, reportsWithin(time.Minute+reportInterval/2))

		w.locked(func() { w.down = true })
		w.request().slot.Release()
		w.pass(time.Minute)
		w.locked(func() { w.down = false })
		assert.Equal(w, 1, reportsWithin(time.Minute), "what the executor missed")

		long := w.request()
		w.tenant.PodChanged(pod, nil)
		assert.Equal(w, 30, reportsWithin(30*time.Second), "a long call, on a pod that is draining")
		long.slot.Release()
		assert.Equal(w, 1, reportsWithin(time.Minute))
	})
}

func TestReportsShowTheExecutorWhichOnesItMissed(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{}, func(w *world) {
		ctx, stop := context.WithCancel(w.ctx)
		go w.fleet.ReportActivity(ctx, logr.Discard())
		w.pass(reportInterval * 3 / 2)
		w.locked(func() { w.down = true })
		w.pass(reportInterval)
		w.locked(func() { w.down = false })
		w.pass(reportInterval)
		stop()
		w.pass(0)

		name := w.fleet.options.Name
		assert.Equal(w, []executorapi.Activity{
			{Router: name, Sequence: 1, Authenticates: true},
			{Router: name, Sequence: 2, Authenticates: true},
			{Router: name, Sequence: 5, Authenticates: true},
			{Router: name, Stopped: true, Authenticates: true},
		}, w.reports)
	})
}

func TestAPodThatIsBeingCheckedIsWaitedForBeforeAnotherIsStarted(t *testing.T) {
	inWorld(t, fv1.FunctionSpec{RequestsPerPod: 10}, func(w *world) {
		w.watch("a", 1)
		restore := supervisor{w.balancer, "a"}.Eject()
		retry := w.request()
		w.pass(podhttp.SignOfLifeTimeout - time.Millisecond)
		assert.Equal(w, "waiting", retry.state())
		restore()
		assert.Equal(w, "a", retry.state())
		assert.Empty(w, w.asked())

		supervisor{w.balancer, "a"}.Eject()
		retry = w.request()
		w.pass(podhttp.SignOfLifeTimeout)
		assert.Equal(w, 2, w.latest().Pods)
		w.watch("b", 1)
		assert.Equal(w, "b", retry.state())
	})
}
