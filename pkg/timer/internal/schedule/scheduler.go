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

// scheduler holds one tenant's triggers. It starts and stops their jobs right in the informer's handler, so that no
// write of a status can delay a tick.
type scheduler struct {
	tenant     *tenancy.Tenant
	dispatcher *delivery.Dispatcher
	writer     *checkpoint.Writer[record]
	reporter   *triggerrole.Reporter[*fv1.TimeTrigger]
	reports    *reconcile.Queue

	mu      sync.Mutex
	entries map[string]*entry
	inForce *objectlimit.Limit
	limit   int
	// inherited holds the progress that other replicas saved and that no job has taken over yet. It is nil until the
	// checkpoint has been read, and no job starts before that.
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

// changed is the handler of the TimeTriggers' informer.
func (s *scheduler) changed(before, after *fv1.TimeTrigger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if after == nil || after.DeletionTimestamp != nil {
		if before != nil && s.entries[before.Name] != nil {
			s.stopLocked(s.entries[before.Name])
			delete(s.entries, before.Name)
			s.applyLocked(s.inForce.Remove(before.Name)...)
			s.reports.Add(before.Name)
		}
		return
	}
	e := s.entries[after.Name]
	if e == nil {
		e = &entry{}
		s.entries[after.Name] = e
	}
	edited := e.trigger == nil || e.trigger.Generation != after.Generation
	e.trigger = after
	s.applyLocked(s.inForce.Set(after.Name, after.CreationTimestamp.Time, 0)...)
	if edited {
		s.applyLocked(after.Name)
	}
	s.reports.Add(after.Name)
}

// resize applies the tenant's limit on triggers.
func (s *scheduler) resize(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit == s.limit {
		return
	}
	s.limit = limit
	s.applyLocked(s.inForce.Resize(limit, 0)...)
	// The refusals name the limit.
	for name, e := range s.entries {
		if e.refusal.Reason == objectlimit.ReasonExceeded {
			s.applyLocked(name)
		}
	}
}

// applyLocked starts, changes or stops the jobs of these triggers.
func (s *scheduler) applyLocked(names ...string) {
	for _, name := range names {
		if s.inherited != nil {
			s.applyOneLocked(s.entries[name])
			s.reports.Add(name)
		}
		s.writer.Save()
	}
}

// applyOneLocked gives the trigger a job that follows its spec, or else a refusal.
func (s *scheduler) applyOneLocked(e *entry) {
	name, spec := e.trigger.Name, e.trigger.Spec
	now := time.Now()
	refuse := func(reason, message string) {
		s.stopLocked(e)
		delete(s.inherited, keyOf(e.trigger))
		e.refusal = status.Condition(fv1.TimeTriggerConditionScheduled, false, reason, message)
	}
	if !s.inForce.Has(name) {
		refuse(objectlimit.ReasonExceeded, fmt.Sprintf("a namespace may have %d TimeTriggers, which is the profile's limit timers", s.limit))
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
		e.job = &job{scheduler: s, name: name, key: keyOf(e.trigger), cron: spec.Cron, schedule: schedule}
		e.job.outbox = s.dispatcher.NewOutbox(name, route, 1, func() { s.reports.AddAfter(name, triggerrole.ReportDelay) })
		s.findStartLocked(e, now)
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
func (s *scheduler) findStartLocked(e *entry, now time.Time) {
	saved, found := s.inherited[e.job.key]
	delete(s.inherited, e.job.key)
	switch {
	case e.refusal.Reason != "":
		// It was not in force until now.
		e.job.markDone(now.Unix())
	case found:
		e.job.resumeLocked(saved, now)
	default:
		e.job.startFreshLocked(e.trigger, now)
	}
}

func (s *scheduler) stopLocked(e *entry) {
	if e.job != nil {
		e.job.stopLocked()
		e.job = nil
		s.writer.SaveWithin(saveDelay)
	}
}

func (s *scheduler) stopAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		s.stopLocked(e)
	}
}
