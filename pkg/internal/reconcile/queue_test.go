package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/tenanttest"
)

// recorded is a queue that notes each call as "name@time".
type recorded struct {
	*reconcile.Queue
	endTenant func()

	mu    sync.Mutex
	calls []string
}

func newQueue(t *testing.T, workers int, work func(call int) (time.Duration, error)) *recorded {
	tenant, end := tenanttest.New(t)
	q, began := &recorded{endTenant: end}, time.Now()
	q.Queue = reconcile.NewQueue(tenant, "Thing", workers, func(_ context.Context, name string) (time.Duration, error) {
		q.mu.Lock()
		q.calls = append(q.calls, fmt.Sprint(name, "@", time.Since(began)))
		call := len(q.calls)
		q.mu.Unlock()
		return work(call)
	})
	return q
}

func (q *recorded) callsAfter(wait time.Duration) []string {
	time.Sleep(wait)
	synctest.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.calls)
}

func takeASecond(int) (time.Duration, error) {
	time.Sleep(time.Second)
	return 0, nil
}

func TestNamesWaitForStartAndForAWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(t, 2, takeASecond)
		for _, name := range []string{"a", "b", "a", "c"} {
			q.Add(name)
		}
		assert.Empty(t, q.callsAfter(time.Second))
		q.Start()
		assert.ElementsMatch(t, []string{"a@1s", "b@1s", "c@2s"}, q.callsAfter(time.Minute))
	})
}

func TestChangesDuringACallCauseOneMoreAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(t, 4, takeASecond)
		q.Start()
		q.Add("a")
		synctest.Wait()
		q.Add("a")
		q.Add("a")
		assert.Equal(t, []string{"a@0s", "a@1s"}, q.callsAfter(time.Minute))
	})
}

func TestErrorsAndPanicsBackOffUntilASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(t, 1, func(call int) (time.Duration, error) {
			switch call {
			case 2:
				panic("no")
			case 3:
				return time.Second, nil
			default:
				return time.Hour, errors.New("no")
			}
		})
		q.Start()
		q.Add("a")
		assert.Equal(t, []string{"a@0s", "a@10ms", "a@30ms", "a@1.03s", "a@1.04s"}, q.callsAfter(1050*time.Millisecond))
		settled := len(q.callsAfter(time.Hour))
		assert.Len(t, q.callsAfter(5*time.Minute), settled+10, "one each 30 s")
	})
}

func TestTheEarliestPlanWinsAndNoneOutlivesTheTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(t, 1, takeASecond)
		q.Start()
		for _, delay := range []time.Duration{9, 3, 6} {
			q.AddAfter("a", delay*time.Second)
		}
		assert.Equal(t, []string{"a@3s"}, q.callsAfter(time.Minute))

		q.AddAfter("b", time.Second)
		q.endTenant()
		q.Add("c")
		assert.Len(t, q.callsAfter(time.Minute), 1)
	})
}
