package schedule

import (
	"context"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/checkpoint"
	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// maxTriggers is how many triggers always fit into a checkpoint. This limit holds whatever the profile says.
const maxTriggers = 5000

// Subscriber returns the timer's part of each tenant.
func Subscriber(p *process.Process, caller *delivery.Caller) tenancy.NamespaceSubscriber {
	triggers := p.Fission.CoreV1().TimeTriggers
	remove := func(ctx context.Context, tenant *tenancy.Tenant) error {
		return status.MarkSuspended(ctx, tenant, triggers(tenant.Name()))
	}
	return triggerrole.Subscriber("timers", remove, func(ctx context.Context, tenant *tenancy.Tenant) (func(), error) {
		s := &scheduler{
			tenant:     tenant,
			dispatcher: caller.For(tenant),
			reporter:   triggerrole.NewReporter[*fv1.TimeTrigger](triggers(tenant.Name())),
			entries:    map[string]*entry{},
			inForce:    objectlimit.New(0, 0),
			saved:      make(chan struct{}),
		}
		s.reports = reconcile.NewQueue(tenant, "TimeTrigger", 1, p.NewRateLimiter().Limit(s.report))
		s.writer = checkpoint.New(tenant, p.Kube, role.Timer, checkpoint.Hooks[record]{
			Restore: s.restore, Snapshot: s.snapshot, Saved: s.confirm, ErrChanged: s.reportAll, Drain: s.dispatcher.Wait,
		})
		tenant.Defer(s.stopAll)
		resize := func() { s.resize(min(triggerrole.Limit(tenant, p.Profiles.Of(tenant).Timers), maxTriggers)) }
		resize()

		kind := tenancy.Kind[*fv1.TimeTrigger]{Resource: "timetriggers", Client: tenancy.ClientFor(triggers)}
		if _, err := tenancy.Watch(ctx, tenant, kind, s.changed); err != nil {
			return nil, err
		}
		// Jobs start once the checkpoint has been read. That must come after the first list, or a trigger past the limit
		// could fire before the older ones are known.
		s.writer.Start()
		s.reports.Start()
		return resize, nil
	})
}
