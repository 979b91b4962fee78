package tenancy

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/fission-mt/fission-mt/internal/pace"
)

func TestTheGateHoldsNewTenantsForAsLongAsItLikes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		var added journal[types.UID]
		var finished journal[string]
		open := make(chan struct{})
		w.gate = func(ctx context.Context, namespace string) func() {
			select {
			case <-open:
			case <-ctx.Done():
			}
			return func() { finished.add(namespace) }
		}
		old := w.create("old")
		w.run(Config{}, Subscriber{Part: "p", Add: noting(&added)})
		assert.True(t, w.ready(), "the tenants of start-up do not pass the gate")

		patient := w.create("patient")
		w.create("fickle")
		pass(3 * callTimeout)
		assert.Equal(t, PhaseRegistering, w.phase("patient"))
		w.label("fickle", false)
		assert.Equal(t, PhaseRemoved, w.phase("fickle"))

		close(open)
		assert.Equal(t, PhaseActive, w.phase("patient"))
		assert.Equal(t, []types.UID{old, patient}, added.all())
		assert.Equal(t, []string{"fickle", "patient"}, finished.all())
	})
}

func TestATenantThatIsRefusedSoonGivesUpItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		slots := pace.NewSemaphore(1)
		w.gate = func(ctx context.Context, _ string) func() { return slots.Acquire(ctx).Release }
		w.run(Config{}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
			if tenant.Name() == "sound" {
				return nil
			}
			return tenant.AwaitAccess(ctx, func() error { return forbidden() })
		}})
		w.create("refused")
		assert.Equal(t, PhaseRegistering, w.phase("refused"))
		w.create("sound")
		assert.Equal(t, PhaseRegistering, w.phase("sound"))
		pass(pace.MaxSlotTime / 4)
		assert.Equal(t, PhaseActive, w.phase("sound"))
	})
}

func TestATenantWhoseLabelIsBackBeforeItsSlotLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var removed journal[string]
		w := newWorld(t).run(Config{}, Subscriber{Part: "p", Remove: func(ctx context.Context, tenant *Tenant) error {
			removed.add(tenant.Name())
			defer pace.Pause(ctx)()
			time.Sleep(time.Minute)
			return nil
		}})
		for i := range cap(w.scheduler.removals) + 1 {
			name := fmt.Sprint("team-", i)
			w.create(name)
			synctest.Wait()
			w.label(name, false)
			require.Equal(t, PhaseDeregistering, w.phase(name))
		}
		last := fmt.Sprint("team-", cap(w.scheduler.removals))
		w.label(last, true)
		assert.Equal(t, PhaseActive, w.phase(last))
		pass(time.Hour)
		assert.NotContains(t, removed.all(), last)
	})
}

func TestColdStartsHoldOtherWorkBackForAtMostHalfOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tenants Registry[*Tenant]
		w := newWorld(t).run(Config{}, Subscriber{Part: "p", Add: func(_ context.Context, tenant *Tenant) error {
			tenants.Put(tenant, tenant)
			return nil
		}})
		w.create("cold")
		w.create("other")
		synctest.Wait()
		cold, _ := tenants.Get("cold")
		other, _ := tenants.Get("other")
		delay := func(tenant *Tenant) time.Duration {
			began := time.Now()
			ctx, end := tenant.AcquireSlot(tenant.Context())
			defer end()
			// Only the rate that is meant for this tenant lets it through.
			limiter := pace.RateLimiter{RateLimiter: flowcontrol.NewFakeAlwaysRateLimiter(), Expedited: flowcontrol.NewFakeNeverRateLimiter()}
			if tenant == cold {
				limiter.RateLimiter, limiter.Expedited = limiter.Expedited, limiter.RateLimiter
			}
			require.NoError(t, limiter.Wait(ctx))
			return time.Since(began)
		}

		_, done := cold.Expedite(t.Context())
		defer done()
		assert.Zero(t, delay(cold))
		assert.Equal(t, pace.MaxHold, delay(other))
		pass(pace.MaxHold - time.Millisecond)
		_, done = cold.Expedite(t.Context())
		defer done()
		assert.Zero(t, delay(other))
	})
}

func TestARequestThatIsWaitingForTheRateIsHeldBackToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hold pace.Hold
		ctx := pace.Work{Priority: pace.NewPriority(&hold), Slot: pace.NewSemaphore(1).TryAcquire()}.Context(t.Context())
		limiter := pace.NewRateLimiter(100, 1)
		require.NoError(t, limiter.Wait(ctx))

		began := time.Now()
		time.AfterFunc(time.Millisecond, func() { pace.NewPriority(&hold).Expedite() })
		require.NoError(t, limiter.Wait(ctx))
		assert.Equal(t, time.Millisecond+pace.MaxHold, time.Since(began))
	})
}
