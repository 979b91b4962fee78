package schedule

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/pkg/internal/checkpoint"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

// The fake clock begins at midnight on 1 January 2000, in UTC.
const atOne = "CRON_TZ=UTC 0 1 * * *"

func TestRestartsNeitherSilenceATriggerNorRepeatATick(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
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

func TestTheLatestMissedTickRunsLateAndTheOthersAreShown(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cron            string
		back            time.Duration
		calls           []string
		reason, message string
	}{
		{atOne, time.Hour - time.Second, []string{"f@1h0m0s"}, "", ""},
		{atOne, 119 * time.Minute, []string{"f@1h59m0s"}, "", ""},
		{atOne, 121 * time.Minute, nil, "DeadlineExceeded", "skipped the tick at 2000-01-01T01:00:00Z"},
		{atOne, 49*time.Hour + time.Minute, []string{"f@49h1m0s"}, "Superseded", "skipped the ticks from 2000-01-01T01:00:00Z to"},
		{"@every 10m", 35 * time.Minute, []string{"f@35m0s"}, "Superseded", "ticks from 2000-01-01T00:10:00Z to 2000-01-01T00:20:00Z"},
	} {
		for _, killed := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				s := newFixture(t)
				stop := s.startTimer()
				s.apply("t", c.cron, "f")
				s.end(stop, killed)
				time.Sleep(c.back)
				// The second leader finds nothing left to do, and keeps what the first has said.
				for range 2 {
					stop = s.startTimer()
					s.callsAfter(time.Minute)
					s.end(stop, killed)
				}
				assert.Equal(t, c.calls, s.callsAfter(0), c)
				assert.Equal(t, c.reason, s.condition("t", "Skipped").Reason, c)
				assert.Contains(t, s.condition("t", "Skipped").Message, c.message)
			})
		}
	}
}

func TestATickWaitsForTheAPIServerAndSaysWhy(t *testing.T) {
	t.Parallel()
	for _, fault := range []fault{dropRequest, dropAnswer} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			s.startTimer()
			s.apply("t", atOne, "f")
			s.failLeases(fault)
			assert.Empty(t, s.callsAfter(70*time.Minute))
			assert.Equal(t, "CheckpointFailed", s.ready("t").Reason)
			assert.Contains(t, s.ready("t").Message, "fission-mt-timer-checkpoint")

			s.failLeases(noFault)
			assert.Len(t, s.callsAfter(time.Hour), 1)
			assert.Equal(t, "CronRegistered", s.ready("t").Reason)
			assert.Empty(t, s.condition("t", "Skipped"))
		})
	}
}

func TestATickWaitsForTheRouterAndOutlastsItsLeader(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			stop := s.startTimer()
			s.apply("t", atOne, "f")
			s.routerAway.Store(true)
			s.callsAfter(80*time.Minute + 15*time.Second)
			assert.Equal(t, "DeliveryFailed", s.ready("t").Reason)
			s.end(stop, killed)

			s.routerAway.Store(false)
			s.startTimer()
			assert.Equal(t, []string{"f@1h20m15s"}, s.callsAfter(time.Hour))
		})
	}
}

func TestATickWhoseOutcomeIsUnknownIsShownAndNotRepeated(t *testing.T) {
	t.Parallel()
	for when, calls := range map[string]int{"killed during the call": 1, "killed between the reservation and the call": 0} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			stop := s.startTimer()
			s.apply("t", atOne, "slow")
			if calls == 0 {
				s.failLeases(dropAnswer)
			}
			s.callsAfter(time.Hour + time.Second)
			s.end(stop, true)

			s.startTimer()
			assert.Len(t, s.callsAfter(time.Hour), calls, when)
			assert.Equal(t, "OutcomeUnknown", s.condition("t", "Skipped").Reason)
			assert.Contains(t, s.condition("t", "Skipped").Message, "the tick at 2000-01-01T01:00:00Z may have been skipped")
		})
	}
}

func TestNoTickRunsTwiceWhateverFails(t *testing.T) {
	t.Parallel()
	sent := 0
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			s, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
			s.apply("frequent", "@every 3s", "a")
			s.apply("rare", "@every 25s", "b")
			s.apply("slow", "@every 30s", "slow")
			// Two run at once, as if neither knew of the other.
			stops := []func(){s.startTimer(), s.startTimer()}
			for range 60 {
				switch which := random.IntN(2); random.IntN(4) {
				case 0:
					s.end(stops[which], random.IntN(2) == 0)
					stops[which] = s.startTimer()
				case 1:
					s.routerAway.Store(random.IntN(3) == 0)
				default:
					s.failLeases([]fault{noFault, noFault, noFault, dropRequest, dropAnswer}[random.IntN(5)])
				}
				s.callsAfter(time.Duration(random.Int64N(int64(15 * time.Second))))
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			slices.Sort(s.ticks)
			sent += len(s.ticks)
			assert.Equal(t, slices.Compact(slices.Clone(s.ticks)), s.ticks, seed)
		})
	}
	assert.Greater(t, sent, 160, "timers that send nothing would pass too")
}

func TestATriggerWithoutARecord(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.apply("old, with no status", atOne, "old")
		time.Sleep(50 * time.Minute)
		s.apply("new", atOne, "new")
		s.apply("fired by another program", atOne, "fired")
		fired := s.get("fired by another program")
		fired.Status.Conditions = []metav1.Condition{{Type: "Scheduled", Status: metav1.ConditionTrue}}
		_, err := s.fission.CoreV1().TimeTriggers(tenanttest.Name).UpdateStatus(t.Context(), fired, metav1.UpdateOptions{})
		require.NoError(t, err)
		time.Sleep(15 * time.Minute)

		s.startTimer()
		assert.Equal(t, []string{"new@1h5m0s"}, s.callsAfter(time.Hour))
		assert.Equal(t, "OutcomeUnknown", s.condition("old, with no status", "Skipped").Reason)
		assert.Len(t, s.callsAfter(24*time.Hour), 4)
	})
}

func TestATriggerRestoredFromABackupRepeatsNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		stop := s.startTimer()
		s.apply("t", atOne, "f")
		s.mu.Lock()
		backup := s.lease.DeepCopy()
		s.mu.Unlock()
		s.callsAfter(65 * time.Minute)
		stop()

		require.NoError(t, s.fission.CoreV1().TimeTriggers(tenanttest.Name).Delete(t.Context(), "t", metav1.DeleteOptions{}))
		s.apply("t", atOne, "f")
		s.swapLease(backup)
		s.startTimer()
		assert.Equal(t, []string{"f@1h0m0s", "f@25h0m0s"}, s.callsAfter(25*time.Hour))
	})
}

func TestADamagedOrDeletedCheckpointRepeatsNothing(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		stop := s.startTimer()
		s.apply("t", atOne, "f")
		s.callsAfter(65 * time.Minute)
		stop()
		s.lease.Annotations["fission.io/checkpoint"] = "damaged"
		s.startTimer()
		s.swapLease(nil)
		assert.Len(t, s.callsAfter(25*time.Hour), 2)
	})
}

func TestAnEditedScheduleHasNoTicksBeforeTheEdit(t *testing.T) {
	t.Parallel()
	for _, led := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			stop := s.startTimer()
			s.apply("t", atOne, "f")
			s.callsAfter(80 * time.Minute)
			if !led {
				stop()
			}
			s.apply("t", "CRON_TZ=UTC 10 1 * * *", "f")
			s.end(stop, true)
			s.startTimer()
			assert.Equal(t, []string{"f@1h0m0s", "f@25h10m0s"}, s.callsAfter(25*time.Hour))
			assert.Equal(t, led, s.condition("t", "Skipped").Reason == "")
		})
	}
}

func TestTicksCostFewRequests(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.startTimer()
		assert.Empty(t, s.kube.Actions(), "a tenant without triggers")
		for i := range 20 {
			s.apply(fmt.Sprint("t", i), "@every 1s", "f")
		}
		s.callsAfter(time.Minute)
		ofLease, ofStatus := len(s.kube.Actions()), len(s.fission.Actions())
		assert.Len(t, s.callsAfter(2*time.Minute), 20*180)
		// A timer that asks while the renewal's write is under way causes one more.
		assert.LessOrEqual(t, len(s.kube.Actions())-ofLease, 2*int(2*time.Minute/reserveAhead))
		assert.Len(t, s.fission.Actions(), ofStatus)
	})
}

func TestTheMaximumOfTriggersFitIntoTheCheckpoint(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, random := newFixture(t), rand.New(rand.NewPCG(1, 1))
		worst := record{}
		for range maxTriggers {
			trigger := &fv1.TimeTrigger{ObjectMeta: metav1.ObjectMeta{UID: uuid.NewUUID()}}
			worst[keyOf(trigger)] = savedProgress{
				Cron: random.Uint32(), Done: 1_800_000_000 + random.Int64N(1e8), Ahead: random.Int64N(1e7),
				skip: skip{Tick: 1_800_000_000 + random.Int64N(1e8), Reason: random.IntN(len(skipReasons))},
			}
		}
		tenant, _ := tenanttest.New(t)
		writer := checkpoint.New(tenant, s.kube, "timer", checkpoint.Hooks[record]{
			Restore: func(record) {}, Snapshot: func() record { return worst }, ErrChanged: func() {}, Drain: func() {},
		})
		writer.Start()
		writer.Save()
		synctest.Wait()
		assert.NoError(t, writer.Err())
		assert.NotNil(t, s.lease)
	})
}

func TestAFunctionsErrorShowsUntilItSucceeds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.startTimer()
		s.apply("t", "@every 1s", "f")
		s.status.Store(http.StatusInternalServerError)
		s.callsAfter(10 * time.Second)
		assert.Equal(t, "the last call of the function f failed: it answered 500 Internal Server Error", s.condition("t", "LastCallSucceeded").Message)
		assert.Equal(t, metav1.ConditionTrue, s.ready("t").Status)

		requests := len(s.fission.Actions())
		for i := range 100 {
			s.status.Store(int32(http.StatusInternalServerError - 300*(i%2)))
			s.callsAfter(6 * time.Second)
		}
		assert.LessOrEqual(t, len(s.fission.Actions())-requests, 13, "once a minute, after a burst")
		s.callsAfter(time.Minute)
		assert.Equal(t, metav1.ConditionTrue, s.condition("t", "LastCallSucceeded").Status)
	})
}

func TestFiveFieldsHaveNoSeconds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.startTimer()
		s.apply("t", "CRON_TZ=UTC 0 1 * * *", "f")
		assert.Equal(t, []string{"f@1h0m0s", "f@25h0m0s"}, s.callsAfter(26*time.Hour))
	})
}

func TestTicksThatWaitGoToTheFunctionOfAnEditedTrigger(t *testing.T) {
	t.Parallel()
	for old, want := range map[string][]string{
		"old":     {"old@10s", "old@20s", "new@30s", "new@40s", "new@50s"},
		"slow":    {"slow@10s", "new@45s", "new@50s"},
		"missing": {"new@25s", "new@30s", "new@40s", "new@50s"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			s.startTimer()
			s.apply("t", "@every 10s", old)
			time.Sleep(25 * time.Second)
			s.apply("t", "@every 10s", "new")
			assert.Equal(t, want, s.callsAfter(30*time.Second))
		})
	}
}

func TestATriggerThatIsDeletedOrBrokenStops(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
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
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.startTimer()
		s.apply("t", "@every 10s", "slow")
		assert.Equal(t, []string{"slow@10s", "slow@45s"}, s.callsAfter(70*time.Second))
		assert.Equal(t, "CallsDropped", s.ready("t").Reason)
		assert.Contains(t, s.condition("t", "Skipped").Message, "skipped the tick at 2000-01-01T00:00:30Z")
	})
}

func TestAMissingFunctionShowsInTheConditions(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.startTimer()
		s.apply("t", atOne, "missing")
		assert.Equal(t, metav1.ConditionTrue, s.ready("t").Status)
		s.callsAfter(62 * time.Minute)
		assert.Equal(t, "the last call did not reach the function missing: the router knows no such function", s.ready("t").Message)

		requests := len(s.fission.Actions())
		s.callsAfter(50 * time.Minute)
		assert.Len(t, s.fission.Actions(), requests, "the same failure is written once")
		s.callsAfter(10 * time.Minute)
		assert.Equal(t, "skipped the tick at 2000-01-01T01:00:00Z: the router knows no such function", s.condition("t", "Skipped").Message)
	})
}

// It counts the goroutines of the whole process, so it cannot run in parallel.
func TestIdleTriggersHaveNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.startTimer()
		before := runtime.NumGoroutine()
		for i := range 100 {
			s.apply(fmt.Sprint("t", i), "@every 1m", "f")
		}
		assert.Len(t, s.callsAfter(90*time.Second), 100)
		assert.Less(t, runtime.NumGoroutine(), before+10)
	})
}

func TestASkipOutlastsALeaderThatCouldNotReportIt(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			stop := s.startTimer()
			s.apply("t", atOne, "missing")
			s.callsAfter(2*time.Hour + saveDelay + time.Second)
			require.Empty(t, s.condition("t", "Skipped"))
			s.end(stop, killed)

			s.startTimer()
			s.callsAfter(time.Minute)
			assert.Equal(t, "DeliveryFailed", s.condition("t", "Skipped").Reason)
			assert.Contains(t, s.condition("t", "Skipped").Message, "the tick at 2000-01-01T01:00:00Z was skipped")
		})
	}
}

func TestATickThatWaitsThroughAnEditIsSentOrShown(t *testing.T) {
	t.Parallel()
	for _, sent := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s := newFixture(t)
			stop := s.startTimer()
			s.apply("t", atOne, "f")
			s.routerAway.Store(true)
			s.callsAfter(70 * time.Minute)
			s.apply("t", "CRON_TZ=UTC 0 9 * * *", "f")
			s.routerAway.Store(!sent)
			s.callsAfter(time.Minute)
			s.end(stop, true)

			s.routerAway.Store(false)
			s.startTimer()
			calls, skipped := s.callsAfter(time.Hour), s.condition("t", "Skipped")
			if sent {
				assert.Len(t, calls, 1)
				assert.Empty(t, skipped)
			} else {
				assert.Empty(t, calls)
				assert.Contains(t, skipped.Message, "the tick at 2000-01-01T01:00:00Z may have been skipped")
			}
		})
	}
}

func TestOnlyTheLatestTickWaitsForTheRouter(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := newFixture(t)
		s.startTimer()
		s.routerAway.Store(true)
		s.apply("t", "@every 10m", "f")
		s.apply("frequent", "@every 1s", "missing")
		s.callsAfter(25 * time.Minute)
		assert.Equal(t, "DeliveryFailed", s.ready("frequent").Reason)
		s.routerAway.Store(false)
		s.callsAfter(time.Minute)
		assert.Equal(t, []string{"t 2000-01-01T00:20:00Z"}, s.ticks)
		assert.Equal(t, "Superseded", s.condition("t", "Skipped").Reason)
		assert.Contains(t, s.condition("t", "Skipped").Message, "skipped the tick at 2000-01-01T00:10:00Z")
	})
}
