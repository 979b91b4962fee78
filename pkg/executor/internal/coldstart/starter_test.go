package coldstart

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/annotation"
	fix "github.com/fission-mt/fission-mt/pkg/executor/internal/podstate/podstatetest"
	"github.com/fission-mt/fission-mt/pkg/executor/internal/timing"
	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

// These tests are about waiting. They start no pod themselves, which takes an API server and an agent: see test/api/faults.

type stage struct {
	*fix.Tenant
	starter   *Starter
	endTenant func()
}

// answer is how a request ended: with its first pod, or with the reason of its refusal.
type answer struct {
	pod     types.UID
	refusal executorapi.Reason
	after   time.Duration
}

func run(t *testing.T, executor fv1.ExecutorType, test func(*testing.T, *stage)) {
	synctest.Test(t, func(t *testing.T) {
		handle, end := tenanttest.New(t)
		n, wakeups := fix.New(t, executor), &Wakeups{}
		n.Events.OnWake = wakeups.Wake
		test(t, &stage{Tenant: n, endTenant: end, starter: New(Config{
			Tenant:    handle,
			Store:     n.Store,
			Wakeups:   wakeups,
			Watch:     func(context.Context, *fv1.Function) error { return nil },
			Functions: reconcile.NewQueue(handle, "Function", 1, nil),
			Timings:   timing.Timings{}.WithDefaults(),
		})})
	})
}

// ensure sends a request for the first generation of the function, and returns once it has been answered or waits.
func (s *stage) ensure(ctx context.Context, function types.UID) <-chan answer {
	answered := s.send(ctx, executorapi.Function{UID: function, Generation: 1})
	synctest.Wait()
	return answered
}

func (s *stage) send(ctx context.Context, function executorapi.Function) <-chan answer {
	answered, began := make(chan answer, 1), time.Now()
	go func() {
		endpoints, err := s.starter.Ensure(ctx, executorapi.PodRequest{Function: function})
		got := answer{after: time.Since(began)}
		if refusal, refused := errors.AsType[*executorapi.Error](err); refused {
			got.refusal = refusal.Reason
		} else {
			got.pod = endpoints[0].Pod
		}
		answered <- got
	}()
	return answered
}

func TestHowLongARequestWaits(t *testing.T) {
	const failed = executorapi.SpecializationFailed
	for _, row := range []struct {
		name      string
		meanwhile func(*stage)
		want      answer
	}{
		{"a pod comes", func(s *stage) { s.AddSpecializedPod("a") }, answer{pod: "a"}},
		{"none comes", func(*stage) {}, answer{refusal: failed, after: 120 * time.Second}},
		{"the pool cannot pull", func(s *stage) { s.AddGenericPod("a", fix.CannotPull) }, answer{refusal: failed, after: 3 * time.Second}},
		{"the environment goes", (*stage).DeleteEnvironment, answer{refusal: failed, after: time.Second}},
		{"the function goes", (*stage).DeleteFunction, answer{refusal: executorapi.NotFound}},
		{"the tenant ends", func(s *stage) { s.endTenant() }, answer{refusal: executorapi.Unavailable}},
	} {
		run(t, fv1.ExecutorTypePoolmgr, func(t *testing.T, s *stage) {
			request := s.ensure(t.Context(), fix.FunctionUID)
			row.meanwhile(s)
			assert.Equal(t, row.want, <-request, row.name)
			assert.Equal(t, maxWaitingRequests, s.starter.requests.Free(), row.name)
			assert.Empty(t, s.starter.waiters.byFunction, row.name)
			assert.Empty(t, s.starter.waiters.byPool, row.name)
		})
	}
}

func TestARequestWaitsUntilTheWatchHasCaughtUpWithTheRouter(t *testing.T) {
	run(t, fv1.ExecutorTypeNewdeploy, func(t *testing.T, s *stage) {
		s.AddReplicaPod("a")
		next := executorapi.Function{UID: fix.FunctionUID, Generation: 2}
		assert.Equal(t, answer{refusal: executorapi.NotFound, after: 5 * time.Second}, <-s.ensure(t.Context(), "unknown"))
		assert.Equal(t, answer{refusal: executorapi.Unavailable, after: 5 * time.Second}, <-s.send(t.Context(), next))

		request := s.send(t.Context(), next)
		synctest.Wait()
		s.EditFunction(func(*fv1.Function) {})
		assert.Equal(t, answer{pod: "a"}, <-request)
	})
}

func TestAStandInWaitsUntilTheWatchHasShownWhatItNames(t *testing.T) {
	run(t, fv1.ExecutorTypePoolmgr, func(t *testing.T, s *stage) {
		s.EditFunction(func(fn *fv1.Function) { fn.Labels = map[string]string{annotation.StandInLabel: "shop"} })
		code := s.Packages["code"]
		delete(s.Packages, "code")
		s.DeleteEnvironment()
		assert.Equal(t, answer{refusal: executorapi.SpecializationFailed, after: 5 * time.Second}, <-s.ensure(t.Context(), fix.FunctionUID))

		request := s.ensure(t.Context(), fix.FunctionUID)
		time.Sleep(2 * time.Second)
		s.EditEnvironment(func(*fv1.Environment) {})
		time.Sleep(2 * time.Second)
		// The test's cache has no lock, so the request must be waiting while that is written.
		synctest.Wait()
		s.Packages["code"] = code
		s.AddSpecializedPod("a")
		assert.Equal(t, answer{pod: "a", after: 4 * time.Second}, <-request)
	})
}

func TestATenantsWaitingRequestsAreBounded(t *testing.T) {
	run(t, fv1.ExecutorTypePoolmgr, func(t *testing.T, s *stage) {
		var waiting []<-chan answer
		for range maxWaitingRequests {
			waiting = append(waiting, s.send(t.Context(), executorapi.Function{UID: fix.FunctionUID}))
		}
		synctest.Wait()
		for _, function := range []types.UID{fix.FunctionUID, "unknown"} {
			assert.Equal(t, answer{refusal: executorapi.CapacityExceeded}, <-s.ensure(t.Context(), function))
		}
		s.AddSpecializedPod("a")
		for _, request := range waiting {
			require.Equal(t, answer{pod: "a"}, <-request)
		}
	})
}

func TestDeploymentsWakeWithinTheLimitOnColdStarts(t *testing.T) {
	run(t, fv1.ExecutorTypeNewdeploy, func(t *testing.T, s *stage) {
		functions := []types.UID{fix.FunctionUID, "second", "third"}
		for _, uid := range functions {
			fn, deployment := s.Function.DeepCopy(), s.WantedDeployment()
			fn.UID = uid
			deployment.Name = string(uid)
			deployment.Labels[fv1.FUNCTION_UID] = string(uid)
			s.Store.Functions.Changed(nil, fn, fix.Now)
			s.AddDeployment(deployment, 0)
		}
		waking := func() (all []bool) {
			synctest.Wait()
			for _, uid := range functions {
				all = append(all, s.Store.Function(uid, fix.Now).Function.Waking)
			}
			return all
		}
		s.starter.SetLimit(1)
		impatient, giveUp := context.WithCancel(t.Context())
		defer giveUp()
		s.ensure(t.Context(), functions[0])
		s.ensure(t.Context(), functions[0])
		s.ensure(impatient, functions[1])
		assert.Equal(t, []bool{true, false, false}, waking())

		s.AddReplicaPod("a")
		assert.Equal(t, []bool{false, true, false}, waking(), "a pod that serves frees the slot")
		s.ensure(impatient, functions[2])
		s.starter.SetLimit(2)
		assert.Equal(t, []bool{false, true, true}, waking(), "a raised limit holds at once")
		giveUp()
		assert.Equal(t, []bool{false, false, false}, waking(), "the last request to leave frees the slot")
		assert.Equal(t, 2, s.starter.starts.Free())
	})
}

func TestAReleasedReservationGoesToTheNextRequest(t *testing.T) {
	run(t, fv1.ExecutorTypePoolmgr, func(t *testing.T, s *stage) {
		s.EditFunction(func(fn *fv1.Function) { fn.Spec.Concurrency = 1 })
		s.AddSpecializedPod("a")
		request := executorapi.PodRequest{Function: executorapi.Function{UID: fix.FunctionUID}}
		_, release, err := s.starter.Reserve(t.Context(), request)
		require.NoError(t, err)

		began := time.Now()
		time.AfterFunc(100*time.Millisecond, release)
		_, _, err = s.starter.Reserve(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, 100*time.Millisecond, time.Since(began))

		_, _, err = s.starter.Reserve(t.Context(), request)
		assert.ErrorContains(t, err, string(executorapi.CapacityExceeded))
		assert.Equal(t, 350*time.Millisecond, time.Since(began))
	})
}
