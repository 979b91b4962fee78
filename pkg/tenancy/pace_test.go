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
)

func TestAdmissionHoldsNewTenantsForAsLongAsItLikes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		var added journal[types.UID]
		var finished journal[string]
		open := make(chan struct{})
		w.admit = func(ctx context.Context, namespace string) func() {
			select {
			case <-open:
			case <-ctx.Done():
			}
			return func() { finished.add(namespace) }
		}
		old := w.create("old")
		w.run(Config{}, Subscriber{Part: "p", Add: noting(&added)})
		assert.True(t, w.ready(), "the tenants of start-up pass no admission")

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

func TestATenantThatIsRefusedSoonGivesUpItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		turns := NewTurns(1)
		w.admit = func(ctx context.Context, _ string) func() { return turns.Take(ctx) }
		w.run(Config{}, Subscriber{Part: "p", Add: func(ctx context.Context, tenant *Tenant) error {
			if tenant.Name() == "sound" {
				return nil
			}
			return AwaitAccess(ctx, func() error { return forbidden() })
		}})
		w.create("refused")
		assert.Equal(t, PhaseRegistering, w.phase("refused"))
		w.create("sound")
		assert.Equal(t, PhaseRegistering, w.phase("sound"))
		pass(longestTurn / 4)
		assert.Equal(t, PhaseActive, w.phase("sound"))
	})
}

func TestATenantWhoseLabelIsBackBeforeItsTurnLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var removed journal[string]
		w := newWorld(t).run(Config{}, Subscriber{Part: "p", Remove: func(ctx context.Context, tenant *Tenant) error {
			removed.add(tenant.Name())
			return Throttled(ctx, func(bool) error { time.Sleep(time.Minute); return nil })
		}})
		for i := range cap(w.pacer.removals) + 1 {
			name := fmt.Sprint("team-", i)
			w.create(name)
			synctest.Wait()
			w.label(name, false)
			require.Equal(t, PhaseDeregistering, w.phase(name))
		}
		last := fmt.Sprint("team-", cap(w.pacer.removals))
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
			ctx, end := tenant.TakeTurn(tenant.Context())
			defer end()
			require.NoError(t, Throttled(ctx, func(urgent bool) error {
				assert.Equal(t, tenant == cold, urgent)
				return nil
			}))
			return time.Since(began)
		}

		_, done := cold.Expedite(t.Context())
		defer done()
		assert.Zero(t, delay(cold))
		assert.Equal(t, longestHold, delay(other))
		pass(longestHold - time.Millisecond)
		_, done = cold.Expedite(t.Context())
		defer done()
		assert.Zero(t, delay(other))
	})
}
