package schedule

import (
	"fmt"
	"sync"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/checkpoint"
	"github.com/fission-mt/fission-mt/pkg/internal/cronspec"
	"github.com/fission-mt/fission-mt/pkg/internal/delivery"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/internal/objectlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/reconcile"
	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/internal/triggerrole"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// timetable is one tenant's triggers. Jobs are started in the informer's handler, so that no write of status
// can delay one.
type timetable struct {
	tenant     *tenancy.Tenant
	dispatcher *delivery.Dispatcher
	keeper     *checkpoint.Keeper[record]
	reporter   *triggerrole.Reporter[*fv1.TimeTrigger]
	reports    *reconcile.Queue

	mu      sync.Mutex
	entries map[string]*entry
	roster  *objectlimit.Limit
	limit   int
	// inherited holds the marks of other replicas that no job has taken over yet. It is nil until the checkpoint has
	// been read, and no job starts before that.
	inherited record
	// saved is closed, and replaced, whenever the checkpoint has been written.
	saved chan struct{}
}

// entry is one trigger. Once the checkpoint has been read, it has either a job or a refusal.
type entry struct {
	trigger *fv1.TimeTrigger
	job     *job
	refusal metav1.Condition
}

func (t *timetable) changed(before, after *fv1.TimeTrigger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if after == nil || after.DeletionTimestamp != nil {
		if before != nil && t.entries[before.Name] != nil {
			t.stopLocked(t.entries[before.Name])
			delete(t.entries, before.Name)
			t.applyLocked(t.roster.Remove(before.Name)...)
			t.reports.Add(before.Name)
		}
		return
	}
	e := t.entries[after.Name]
	if e == nil {
		e = &entry{}
		t.entries[after.Name] = e
	}
	edited := e.trigger == nil || e.trigger.Generation != after.Generation
	e.trigger = after
	t.applyLocked(t.roster.Set(after.Name, after.CreationTimestamp.Time, 0)...)
	if edited {
		t.applyLocked(after.Name)
	}
	t.reports.Add(after.Name)
}

func (t *timetable) resize(limit int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if limit == t.limit {
		return
	}
	t.limit = limit
	t.applyLocked(t.roster.Resize(limit, 0)...)
	// The refusals name the limit.
	for name, e := range t.entries {
		if e.refusal.Reason == objectlimit.ReasonExceeded {
			t.applyLocked(name)
		}
	}
}

// applyLocked starts, changes or stops the jobs of these triggers.
func (t *timetable) applyLocked(names ...string) {
	for _, name := range names {
		if t.inherited != nil {
			t.applyOneLocked(t.entries[name])
			t.reports.Add(name)
		}
		t.keeper.Save()
	}
}

func (t *timetable) applyOneLocked(e *entry) {
	name, spec, now := e.trigger.Name, e.trigger.Spec, time.Now()
	refuse := func(reason, message string) {
		t.stopLocked(e)
		delete(t.inherited, keyOf(e.trigger))
		e.refusal = status.Condition(fv1.TimeTriggerConditionScheduled, false, reason, message)
	}
	if !t.roster.Has(name) {
		refuse(objectlimit.ReasonExceeded, fmt.Sprintf("a namespace may have %d TimeTriggers, which is the profile's limit timers", t.limit))
		return
	}
	schedule, err := cronspec.Parse(spec.Cron, e.trigger.CreationTimestamp.Time)
	if err != nil {
		refuse(fv1.TimeTriggerReasonInvalidCron, fmt.Sprintf("cron %.100q: %v", spec.Cron, err))
		return
	}
	route, err := invoke.NewRoute(spec.FunctionReference, spec.Method, spec.Subpath)
	if err != nil {
		refuse(triggerrole.ReasonInvalidSpec, err.Error())
		return
	}

	if e.job == nil {
		e.job = &job{table: t, name: name, key: keyOf(e.trigger), cron: spec.Cron, schedule: schedule}
		e.job.outbox = t.dispatcher.NewOutbox(name, route, 1, func() { t.reports.AddAfter(name, triggerrole.ReportDelay) })
		t.findStartLocked(e, now)
	} else {
		e.job.outbox.Reroute(route)
	}
	if e.job.cron != spec.Cron {
		e.job.rescheduleLocked(spec.Cron, schedule, now)
	}
	e.refusal = metav1.Condition{}
	e.job.runLocked()
}

// findStartLocked decides from when on a new job's ticks count.
func (t *timetable) findStartLocked(e *entry, now time.Time) {
	m, found := t.inherited[e.job.key]
	delete(t.inherited, e.job.key)
	switch {
	case e.refusal.Reason != "":
		e.job.settle(now.Unix())
	case found:
		e.job.resumeLocked(m, now)
	default:
		e.job.startFreshLocked(e.trigger, now)
	}
}

func (t *timetable) stopLocked(e *entry) {
	if e.job != nil {
		e.job.stopLocked()
		e.job = nil
		t.keeper.SaveWithin(settleDelay)
	}
}

func (t *timetable) stopAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.entries {
		t.stopLocked(e)
	}
}

// restore takes in what another replica has written: the last leader, or one that does not know yet that it was.
func (t *timetable) restore(stored record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := t.inherited == nil
	t.inherited = stored
	if stored == nil {
		t.inherited = record{}
	}
	for name, e := range t.entries {
		if first {
			t.applyOneLocked(e)
			t.reports.Add(name)
		} else if e.job != nil {
			e.job.granted = 0
			if m, found := stored[e.job.key]; found {
				e.job.resumeLocked(m, time.Now())
				delete(stored, e.job.key)
			}
		}
	}
}

func (t *timetable) snapshot() record {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The last snapshot reserves nothing, so that the next leader goes on at once.
	var reserveUntil int64
	if t.tenant.Context().Err() == nil {
		reserveUntil = time.Now().Add(reservation).Unix()
	}
	snapshot := record{}
	for _, e := range t.entries {
		if e.job != nil {
			snapshot[e.job.key] = e.job.toWrite(e.job.cron, reserveUntil)
		}
	}
	return snapshot
}

// confirm lets the jobs send the ticks that the stored checkpoint claims.
func (t *timetable) confirm(stored record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, e := range t.entries {
		if e.job == nil {
			continue
		}
		m, found := stored[e.job.key]
		if found && !e.job.recorded {
			t.reports.Add(name)
		}
		e.job.recorded, e.job.granted = found, m.claimed()
	}
	close(t.saved)
	t.saved = make(chan struct{})
}

func (t *timetable) reportAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name := range t.entries {
		t.reports.Add(name)
	}
}

// forgetReportedSkip takes a skip out of the checkpoint once the trigger's status shows it.
func (t *timetable) forgetReportedSkip(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[name]
	if e != nil && e.job != nil && e.job.unreported.Tick != 0 && e.job.outbox.SkipsReported(e.trigger.Status.Conditions) {
		e.job.unreported = skip{}
		t.keeper.SaveWithin(settleDelay)
	}
}

// conditions returns none while there is nothing to say yet. A trigger is Scheduled only once the checkpoint knows
// it, because the next leader takes one with a status and no mark for one that another program has been firing.
func (t *timetable) conditions(name string) (*fv1.TimeTrigger, []metav1.Condition) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[name]
	if e == nil {
		return nil, nil
	}
	var scheduled metav1.Condition
	switch err := t.keeper.Err(); {
	case e.refusal.Reason != "":
		scheduled = e.refusal
	case err != nil:
		scheduled = status.Condition(fv1.TimeTriggerConditionScheduled, false, checkpoint.ReasonFailed, "ticks wait, since the timer "+err.Error())
	case e.job != nil && e.job.recorded:
		scheduled = status.Condition(fv1.TimeTriggerConditionScheduled, true, fv1.TimeTriggerReasonCronRegistered, "fires at "+e.job.cron)
	default:
		return e.trigger, nil
	}
	ready := scheduled
	ready.Type = fv1.TimeTriggerConditionReady
	if e.job == nil {
		return e.trigger, []metav1.Condition{scheduled, ready}
	}
	return e.trigger, append([]metav1.Condition{scheduled}, e.job.outbox.Conditions(ready, e.trigger.Status.Conditions)...)
}
