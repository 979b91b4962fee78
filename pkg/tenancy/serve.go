package tenancy

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// cause is why a tenant needs a step.
type cause int

const (
	causeNone cause = iota
	causeCheck
	causeRetry
	causeChange
)

// cause tells the most pressing reason for which [Manager.serve] would call a part.
func (r *record) cause(namespace *corev1.Namespace) cause {
	now := time.Now()
	before := r.namespace.Load()
	if !sameSettings(before, namespace) {
		return causeChange
	}
	found := causeNone
	if r.reconfigured.Load() || !r.nextCheck.After(now) {
		found = causeCheck
	}
	for _, p := range r.parts {
		switch {
		case p.Phase == PhaseRegistering,
			p.Phase == PhaseActive && p.checkNow.Load(),
			p.Phase == PhaseFailed && gainedCondition(before, namespace):
			return causeChange
		case p.Phase == PhaseFailed && !p.retryAt.After(now):
			found = causeRetry
		}
	}
	return found
}

func sameSettings(before, after *corev1.Namespace) bool {
	return maps.Equal(before.Annotations, after.Annotations) && maps.Equal(before.Labels, after.Labels)
}

// serve adds or checks the parts that are due. ctx is the record's.
func (m *Manager) serve(ctx context.Context, r *record, namespace *corev1.Namespace) {
	now := time.Now()
	before := r.namespace.Swap(namespace)
	checkAll := r.reconfigured.Swap(false) || !sameSettings(before, namespace)
	// What a failed part lacks is most often a setting, or a grant, which the executor's condition announces.
	retryNow := checkAll || gainedCondition(before, namespace)
	for !r.nextCheck.After(now) {
		checkAll = true
		r.nextCheck = r.nextCheck.Add(resyncInterval)
	}

	var due []*part
	for _, p := range r.parts {
		asked := p.checkNow.Swap(false)
		switch {
		case p.Phase == PhaseRegistering,
			p.Phase == PhaseActive && (checkAll || asked),
			// Asking does not shorten a back-off: a repair that keeps failing often keeps causing events.
			p.Phase == PhaseFailed && (retryNow || !p.retryAt.After(now)):
			due = append(due, p)
		}
	}
	m.callParts(ctx, r, due, PhaseActive, m.addOrResync(r))
	if r.ctx.Err() == nil {
		m.conclude(r, PhaseActive)
	}
}

// addOrResync returns the call for a part that is due: OnNamespaceAdd with a fresh handle until that has succeeded,
// and OnNamespaceResync from then on. A panic since the last call sends the part back to OnNamespaceAdd.
func (m *Manager) addOrResync(r *record) func(context.Context, *part) error {
	return func(ctx context.Context, p *part) error {
		if !p.added {
			if err := p.tenant.stop(ctx); err != nil {
				return err
			}
			p.tenant = m.newTenant(r, p)
			err := recovering(p.tenant.log, func() error { return p.subscriber.OnNamespaceAdd(ctx, p.tenant) })
			p.added = err == nil
			if !p.added {
				// If this runs out of time, the next attempt waits again.
				_ = p.tenant.stop(ctx)
			}
			p.addedAt = time.Now()
			return err
		}
		crash, watches := p.tenant.health()
		if crash != nil {
			p.added = false
			p.crashes++
			return crash
		}
		if time.Since(p.addedAt) >= resyncInterval {
			p.crashes = 0
		}
		if err := p.subscriber.OnNamespaceResync(ctx, p.tenant); err != nil {
			return err
		}
		return watches
	}
}
