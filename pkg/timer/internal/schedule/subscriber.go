package schedule

import (
	"context"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/checkpoint"
	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole"
	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// maxTriggers is as many as always fit into a checkpoint. It holds whatever the profile says.
const maxTriggers = 5000

// Subscriber returns the timer's part of each tenant.
func Subscriber(p *process.Process, caller *delivery.Caller) tenancy.NamespaceSubscriber {
	triggers := p.Fission.CoreV1().TimeTriggers
	return triggerrole.Subscriber("timers", func(ctx context.Context, tenant *tenancy.Tenant) (func(), error) {
		t := &timetable{
			tenant:     tenant,
			dispatcher: caller.For(tenant),
			reporter:   triggerrole.NewReporter[*fv1.TimeTrigger](triggers(tenant.Name())),
			entries:    map[string]*entry{},
			roster:     objectlimit.New(0, 0),
			saved:      make(chan struct{}),
		}
		t.reports = reconcile.NewQueue(tenant, "TimeTrigger", 1, p.NewRateLimiter().Limit(t.report))
		t.keeper = checkpoint.New(tenant, p.Kube, role.Timer, checkpoint.Hooks[record]{
			Restore: t.restore, Snapshot: t.snapshot, Saved: t.confirm, ErrChanged: t.reportAll, Settle: t.dispatcher.Wait,
		})
		tenant.Defer(t.stopAll)
		resize := func() { t.resize(min(triggerrole.Limit(tenant, p.Profiles.Of(tenant).Timers), maxTriggers)) }
		resize()

		kind := tenancy.Kind[*fv1.TimeTrigger]{Resource: "timetriggers", Client: tenancy.ClientFor(triggers)}
		if _, err := tenancy.Watch(ctx, tenant, kind, t.changed); err != nil {
			return nil, err
		}
		// Only now, or a trigger past the limit could get calls before the older ones are known.
		t.keeper.Start()
		t.reports.Start()
		return resize, nil
	})
}

func (t *timetable) report(ctx context.Context, name string) (time.Duration, error) {
	t.forgetReportedSkip(name)
	trigger, wanted := t.conditions(name)
	if trigger == nil {
		t.reporter.Forget(name)
	}
	if len(wanted) == 0 {
		return 0, nil
	}
	return t.reporter.Report(ctx, trigger, trigger.Status.Conditions, wanted)
}
