// Package schedule fires one tenant's TimeTriggers and keeps their conditions.
package schedule

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/fission/fission/pkg/generated/clientset/versioned"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/roster"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	nameHeader = "X-Fission-Timer-Name"
	// waitingTicks keeps a function that was slow from getting a burst of calls.
	waitingTicks = 1
	maxTriggers  = 100
)

// Subscriber returns the timer's part of each tenant.
func Subscriber(fission versioned.Interface, caller *invoke.Caller) tenancy.NamespaceSubscriber {
	return tenancy.Subscriber{Part: "timers", Add: func(ctx context.Context, tenant *tenancy.Tenant) error {
		t := &timetable{client: fission.CoreV1().TimeTriggers(tenant.Name()), dispatcher: caller.For(tenant), entries: map[string]*entry{}}
		t.roster = invoke.NewRoster(tenant, maxTriggers)
		t.reports = reconcile.NewQueue(tenant, "TimeTrigger", 1, t.report)
		t.reports.Start()
		tenant.Defer(t.stopAll)
		_, err := tenancy.Watch(ctx, tenant, tenancy.Kind[*fv1.TimeTrigger]{
			Resource: "timetriggers",
			Client:   tenancy.ClientFor(fission.CoreV1().TimeTriggers),
		}, t.changed)
		return err
	}}
}

// timetable is one tenant's triggers. Alarms are set in the informer's handler, so that no write of status
// can delay one.
type timetable struct {
	client     status.Patcher[*fv1.TimeTrigger]
	dispatcher *invoke.Dispatcher
	reports    *reconcile.Queue

	mu      sync.Mutex
	entries map[string]*entry
	roster  *roster.Roster
}

// entry is one generation of a trigger. It has an alarm and an outbox unless it is refused.
type entry struct {
	trigger   *fv1.TimeTrigger
	scheduled metav1.Condition
	alarm     *alarm
	outbox    *invoke.Outbox
}

func (t *timetable) changed(before, after *fv1.TimeTrigger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if after == nil || after.DeletionTimestamp != nil {
		if before != nil {
			t.entries[before.Name].stop()
			delete(t.entries, before.Name)
			t.restart(t.roster.Remove(before.Name))
		}
		return
	}
	t.restart(t.roster.Set(after.Name, after.CreationTimestamp.Time, 0))
	if current := t.entries[after.Name]; current != nil && current.trigger.Generation == after.Generation {
		current.trigger = after
	} else {
		t.entries[after.Name] = t.start(after, current.stop())
	}
	t.reports.Add(after.Name)
}

// restart is for triggers that have gained or lost their place.
func (t *timetable) restart(names []string) {
	for _, name := range names {
		t.entries[name] = t.start(t.entries[name].trigger, t.entries[name].stop())
		t.reports.Add(name)
	}
}

func (t *timetable) start(trigger *fv1.TimeTrigger, after time.Time) *entry {
	name, spec := trigger.Name, trigger.Spec
	refuse := func(reason, message string) *entry {
		return &entry{trigger: trigger, scheduled: status.Condition(fv1.TimeTriggerConditionScheduled, false, reason, message)}
	}
	if !t.roster.Has(name) {
		return refuse(invoke.ReasonLimitExceeded, fmt.Sprintf("a namespace may have %d TimeTriggers", maxTriggers))
	}
	schedule, err := cronspec.Parse(spec.Cron, trigger.CreationTimestamp.Time)
	if err != nil {
		return refuse(fv1.TimeTriggerReasonInvalidCron, fmt.Sprintf("cron %.100q: %v", spec.Cron, err))
	}
	route, err := invoke.NewRoute(spec.FunctionReference, spec.Method, spec.Subpath)
	if err != nil {
		return refuse(invoke.ReasonInvalidSpec, err.Error())
	}

	outbox := t.dispatcher.NewOutbox(name, route, waitingTicks, func() { t.reports.AddAfter(name, invoke.ReportDelay) })
	tick := invoke.Message{Render: func() (http.Header, []byte) { return http.Header{nameHeader: {name}}, nil }}
	return &entry{
		trigger:   trigger,
		scheduled: status.Condition(fv1.TimeTriggerConditionScheduled, true, fv1.TimeTriggerReasonCronRegistered, "fires at "+spec.Cron),
		alarm:     setAlarm(schedule, after, func() { outbox.Send(tick) }),
		outbox:    outbox,
	}
}

// stop returns the time up to which the entry, which may be nil, has dealt with its ticks.
func (e *entry) stop() (last time.Time) {
	if e != nil && e.alarm != nil {
		last = e.alarm.stop()
		e.outbox.Close()
	}
	return last
}

func (t *timetable) stopAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.entries {
		e.stop()
	}
}

func (t *timetable) report(ctx context.Context, name string) (time.Duration, error) {
	e, found := t.get(name)
	if !found {
		return 0, nil
	}
	ready := e.scheduled
	ready.Type = fv1.TimeTriggerConditionReady
	if e.outbox != nil {
		ready = e.outbox.Ready(ready)
	}
	return 0, invoke.Report(ctx, t.client, e.trigger, e.trigger.Status.Conditions, e.scheduled, ready)
}

func (t *timetable) get(name string) (entry, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.entries[name]; e != nil {
		return *e, true
	}
	return entry{}, false
}
