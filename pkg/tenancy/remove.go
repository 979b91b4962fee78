package tenancy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fission-mt/fission-mt/internal/pace"
)

// remove cancels, waits, and then lets the parts purge. The record is dropped once all have.
func (m *Manager) remove(ctx context.Context, r *record) {
	r.cancel()
	retrying := r.Leaving
	if !retrying {
		m.begin(r, PhaseDeregistering)
	}
	_, wantedAgain := m.Wanted(r.Namespace)

	var due []*part
	for _, p := range r.parts {
		if p.Phase == PhaseDeregistering || p.Phase == PhaseFailed && (wantedAgain || !p.retryAt.After(time.Now())) {
			due = append(due, p)
		}
	}
	// A purge that keeps failing must not keep a returning tenant out; adding repairs what it left.
	skipPurge := m.cfg.RemovalStrategy == TrackOnly || retrying && wantedAgain
	stopErr := r.stopParts(ctx)
	var slot *pace.Slot
	if len(due) > 0 && stopErr == nil && !skipPurge {
		slot = m.scheduler.awaitRemoval(ctx, r)
		defer slot.Release()
		if slot == nil {
			// The label is back before anything was deleted. Should it go again before the next step, this finds what is left.
			skipPurge = true
			m.Sweep(r.Namespace)
		}
	}
	m.callParts(r.work(ctx, slot), r, due, PhaseRemoved, func(ctx context.Context, p *part) error {
		if stopErr != nil || skipPurge {
			return stopErr
		}
		return p.subscriber.OnNamespaceRemove(ctx, p.tenant)
	})
	if ctx.Err() == nil {
		m.conclude(r, PhaseRemoved)
	}
}

// stopParts waits for every part, since one part's goroutines could undo another's purge.
func (r *record) stopParts(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var errs []error
	for _, p := range r.parts {
		if err := p.tenant.stop(ctx); err != nil {
			errs = append(errs, fmt.Errorf("stopping %s: %w", p.Name, err))
		}
	}
	return errors.Join(errs...)
}
