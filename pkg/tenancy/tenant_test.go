package tenancy

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

func TestRemovalCancelsThenWaitsThenPurges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var order journal[string]
		w := newWorld(t)
		w.create("a")
		w.run(Config{}, Subscriber{
			Part: "p",
			Add: func(_ context.Context, tenant *Tenant) error {
				tenant.Defer(func() { order.add("first deferred") })
				tenant.Defer(func() { panic("in a purge") })
				tenant.Defer(func() { order.add("last deferred") })
				tenant.Go(func(ctx context.Context) {
					<-ctx.Done()
					time.Sleep(time.Second)
					order.add("goroutine")
				})
				return nil
			},
			Remove: func(ctx context.Context, tenant *Tenant) error {
				assert.False(t, tenant.Go(func(context.Context) {}))
				order.add("remove")
				return ctx.Err()
			},
		})
		w.destroy("a")
		assert.Equal(t, PhaseDeregistering, w.phase("a"))
		pass(time.Second)
		assert.Equal(t, []string{"goroutine", "last deferred", "first deferred", "remove"}, order.all())
		assert.Equal(t, PhaseRemoved, w.phase("a"))
	})
}

func TestAPartThatKeepsCrashingBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var crashing, others journal[types.UID]
		w := newWorld(t)
		w.create("a")
		w.run(Config{}, Subscriber{Part: "other", Add: noting(&others)}, Subscriber{Part: "crashing", Add: func(_ context.Context, t *Tenant) error {
			crashing.add(t.UID())
			t.Go(func(context.Context) { panic("at once") })
			return nil
		}})
		pass(time.Minute)
		assert.Len(t, crashing.all(), 14, "pauses double from 5 ms")
		assert.Len(t, others.all(), 1)
		record, _ := w.Get("a")
		assert.Equal(t, "panic: at once", record.Parts[1].LastError)
	})
}

func TestRegistryShowsOnlyLiveTenants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var registry Registry[types.UID]
		w := newWorld(t)
		first, other := w.create("a"), w.create("b")
		w.run(Config{}, Subscriber{Part: "p", Add: func(_ context.Context, t *Tenant) error {
			registry.Put(t, t.UID())
			t.Go(func(ctx context.Context) {
				<-ctx.Done()
				time.Sleep(time.Second)
			})
			return nil
		}})
		assert.ElementsMatch(t, []types.UID{first, other}, slices.Collect(registry.All))

		w.destroy("a")
		second := w.create("a")
		require.Equal(t, PhaseDeregistering, w.phase("a"))
		_, found := registry.Get("a")
		assert.False(t, found, "the tenant is hidden before it has stopped")
		assert.Equal(t, []types.UID{other}, slices.Collect(registry.All))

		pass(time.Second)
		got, _ := registry.Get("a")
		assert.Equal(t, second, got)

		w.stop()
		for name := range registry.entries.Range {
			assert.Fail(t, "an entry outlived its tenant", name)
		}
	})
}
