package fairqueue_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/pkg/console/internal/fairqueue"
)

func TestASlotGoesToTheKeyThatHadFewestLately(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := fairqueue.New(fairqueue.Limits{Slots: 1})
		use := func(key string, times int) {
			for range times {
				require.NoError(t, q.Acquire(t.Context(), fairqueue.Key{Name: key}))
				q.Release()
			}
		}
		use("once busy", 1000)
		time.Sleep(time.Minute)
		use("busy", 10)

		require.NoError(t, q.Acquire(t.Context(), fairqueue.Key{Name: "holder"}))
		served := make(chan string, 4)
		for _, key := range []string{"busy", "busy", "once busy", "new"} {
			go func() {
				assert.NoError(t, q.Acquire(t.Context(), fairqueue.Key{Name: key}))
				served <- key
				q.Release()
			}()
			synctest.Wait()
		}
		q.Release()
		assert.Equal(t, []string{"new", "once busy", "busy", "busy"}, []string{<-served, <-served, <-served, <-served})
	})
}

func TestWaitersAreBoundedAndMayLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := fairqueue.New(fairqueue.Limits{Slots: 1, Waiting: 2, WaitingPerKey: 1})
		require.NoError(t, q.Acquire(t.Context(), fairqueue.Key{Name: "holder"}))
		ctx, leave := context.WithCancel(t.Context())
		wait := func(key string) {
			go func() { assert.ErrorIs(t, q.Acquire(ctx, fairqueue.Key{Name: key}), context.Canceled) }()
			synctest.Wait()
		}
		wait("a")
		require.ErrorIs(t, q.Acquire(ctx, fairqueue.Key{Name: "a"}), fairqueue.ErrFull)
		wait("b")
		require.ErrorIs(t, q.Acquire(ctx, fairqueue.Key{Name: "c"}), fairqueue.ErrFull)

		leave()
		synctest.Wait()
		q.Release()
		require.NoError(t, q.Acquire(t.Context(), fairqueue.Key{Name: "a"}))
	})
}

func TestAFullQueueEvictsTheLastOfTheLongestLineInTheLargestGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := fairqueue.New(fairqueue.Limits{Slots: 1, Waiting: 7})
		require.NoError(t, q.Acquire(t.Context(), fairqueue.Key{}))
		evicted := make(chan int, 8)
		for i, key := range []fairqueue.Key{
			{Group: "small"}, {Group: "small"}, {Group: "small"},
			{Group: "large", Name: "long"}, {Group: "large", Name: "long"}, {Group: "large", Name: "a"}, {Group: "large", Name: "b"},
			{Group: "new"},
		} {
			go func() {
				if err := q.Acquire(t.Context(), key); err != nil {
					assert.ErrorIs(t, err, fairqueue.ErrFull)
					evicted <- i
					return
				}
				q.Release()
			}()
			synctest.Wait()
		}
		q.Release()
		synctest.Wait()
		require.Len(t, evicted, 1)
		assert.Equal(t, 4, <-evicted)
	})
}
