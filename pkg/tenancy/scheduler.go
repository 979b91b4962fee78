package tenancy

import (
	"context"

	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/internal/pace"
)

// scheduler decides when a namespace's step may run, so that work for many tenants does not swamp the API server.
// It has a semaphore for each kind of work, so a thousand pieces of one kind hold up none of another.
// Package pace explains the rules.
type scheduler struct {
	source *source
	log    logr.Logger
	gate   Gate
	hold   pace.Hold

	// startUp and arrivals are for a tenant's first step.
	startUp, arrivals pace.Semaphore
	// changes is for a tenant whose own objects have changed, and checks for the periodic check and [Manager.ResyncAll].
	changes, checks pace.Semaphore
	retries         pace.Semaphore
	removals        pace.Semaphore
	// conditions and departures are for [Manager.PublishStatus], on tenants and on former ones, and notes for all tenants at once.
	conditions, departures, notes pace.Semaphore
	// reconciles is for [Tenant.AcquireSlot].
	reconciles pace.Semaphore
}

// newScheduler gives few slots to work that nobody waits for, which leaves the API server room for cold starts.
func newScheduler(source *source, log logr.Logger) *scheduler {
	return &scheduler{
		source:     source,
		log:        log,
		startUp:    pace.NewSemaphore(32),
		arrivals:   pace.NewSemaphore(32),
		changes:    pace.NewSemaphore(8),
		checks:     pace.NewSemaphore(2),
		retries:    pace.NewSemaphore(16),
		removals:   pace.NewSemaphore(2),
		conditions: pace.NewSemaphore(2),
		departures: pace.NewSemaphore(1),
		notes:      pace.NewSemaphore(1),
		reconciles: pace.NewSemaphore(16),
	}
}

// Gate holds a newly labelled tenant back until it is worth adding, or until ctx ends with the tenant. Unlike a
// subscriber it has no deadline. The manager calls done once it has tried to add the tenant, or a second into that.
type Gate func(ctx context.Context, namespace string) (done func())

// SetGate must be called before [Manager.Run]. The tenants that the process starts with do not pass the gate.
func (m *Manager) SetGate(gate Gate) { m.scheduler.gate = gate }

// EndTurn releases the slot that the work of this context holds, so that the next tenant can go ahead. Call it before
// a wait. The context is that of a subscriber's call, or one from [Tenant.AcquireSlot].
func EndTurn(ctx context.Context) { pace.WorkOf(ctx).Slot.Release() }

// backgroundWork returns a context for work that holds the slot and that no caller can expedite.
func (s *scheduler) backgroundWork(ctx context.Context, slot *pace.Slot) context.Context {
	return pace.Work{Priority: pace.NewPriority(&s.hold), Slot: slot}.Context(ctx)
}

// awaitFirstStep paces a tenant's first step. Those of start-up hold up none that is labelled meanwhile.
func (s *scheduler) awaitFirstStep(r *record, ofStartUp bool) *pace.Slot {
	if ofStartUp {
		return s.startUp.Acquire(r.ctx)
	}
	done := func() {}
	if s.gate != nil {
		// A panic is logged. The parts then meet, and report, whatever the gate left undone.
		_ = recovering(s.log.WithValues("namespace", r.Namespace), func() error {
			done = s.gate(r.ctx, r.Namespace)
			return nil
		})
	}
	return s.arrivals.AcquireThen(r.ctx, done)
}

// awaitLaterStep paces the steps after a tenant's first. It returns nil at once if no part is due.
func (s *scheduler) awaitLaterStep(r *record) *pace.Slot {
	for r.ctx.Err() == nil {
		wanted := s.source.wanted(r.Namespace)
		if wanted == nil {
			break
		}
		var semaphore pace.Semaphore
		switch r.cause(wanted) {
		case causeNone:
			return nil
		case causeChange:
			return r.acquireUnlessExpedited(r.ctx, s.changes)
		case causeRetry:
			semaphore = s.retries
		case causeCheck:
			semaphore = s.checks
		}
		// This wait may be long. A change of the tenant's own ends it, and moves the tenant to the faster semaphore.
		if slot := semaphore.AcquireUnless(r.ctx, r.changed); slot != nil {
			return slot
		}
	}
	return nil
}

// awaitRemoval returns nil if the namespace is wanted again, or ctx ends, before a slot is free.
func (s *scheduler) awaitRemoval(ctx context.Context, r *record) *pace.Slot {
	slot := s.removals.TryAcquire()
	for slot == nil && ctx.Err() == nil && s.source.wanted(r.Namespace) == nil {
		slot = s.removals.AcquireUnless(ctx, r.changed)
	}
	return slot
}
