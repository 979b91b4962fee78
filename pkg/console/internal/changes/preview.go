package changes

import (
	"context"

	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Preview says what a deploy would do now, and returns the snapshot that it goes by. It writes nothing, and takes no
// Lease. It does take the tenant's slot, since a snapshot can be large.
func (w *Writer) Preview(ctx context.Context, t tenants.Tenant, d plan.Deploy, schedules []plan.WantedSchedule) (*plan.Snapshot, plan.Forecast, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout, errLockTimeout)
	defer cancel()
	release, err := w.slots.Acquire(ctx, t.UID)
	if err != nil {
		return nil, plan.Forecast{}, err
	}
	defer release()
	snapshot, err := w.Store.Snapshot(ctx, t)
	if err != nil {
		return nil, plan.Forecast{}, err
	}
	d.CodeLost = w.hasLostCode(ctx, snapshot.Function(d.Function))
	forecast, err := plan.Preview(snapshot, d, schedules, w.Clock.Now())
	return snapshot, forecast, err
}
