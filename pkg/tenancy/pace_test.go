package tenancy

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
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
