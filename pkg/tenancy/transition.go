package tenancy

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/internal/pace"
)

// callParts calls the parts in parallel, each under a deadline, and records how each fared. One part's
// failure cancels no other. A call cut short by ctx is no failure.
func (m *Manager) callParts(ctx context.Context, r *record, parts []*part, goal Phase, call func(context.Context, *part) error) {
	var calls sync.WaitGroup
	for _, p := range parts {
		calls.Go(func() {
			log := p.tenant.log
			if p.Phase == PhaseFailed {
				m.metrics.retries.WithLabelValues(p.Name).Inc()
				p.retrying.Store(true)
				defer p.retrying.Store(false)
			}
			err := callWithTimeout(logr.NewContext(ctx, log), func(bounded context.Context) error {
				defer m.watchdog.BeginAfter(bounded, "the part "+p.Name+" of "+r.Namespace)()
				return recovering(log, func() error { return call(bounded, p) })
			})
			if ctx.Err() == nil {
				m.recordOutcome(r, p, goal, err)
			}
		})
	}
	calls.Wait()
}

// callWithTimeout repeats a call that has spent all of its time waiting for a first list in all namespaces.
func callWithTimeout(ctx context.Context, call func(context.Context) error) error {
	for {
		bounded, cancel := pace.WithTimeout(ctx, callTimeout)
		err := call(bounded)
		timedOut := bounded.Err() != nil
		cancel()
		if !errors.Is(err, informer.ErrStillListing) || !timedOut || ctx.Err() != nil {
			return err
		}
	}
}

func (m *Manager) recordOutcome(r *record, p *part, goal Phase, err error) {
	m.mu.Lock()
	before := p.Part
	p.err = err
	if err == nil {
		p.enter(goal)
	} else {
		p.Phase = PhaseFailed
		p.LastError = err.Error()
		p.Failures++
		p.retryAt = time.Now().Add(retryBackoff.Delay(max(p.Failures, p.crashes)))
	}
	m.mu.Unlock()

	log := p.tenant.log.WithValues("from", before.Phase, "to", p.Phase)
	switch {
	case err != nil && r.Phase == PhaseFailed && before.LastError != p.LastError:
		// The first failure is told by the tenant's own transition.
		log.Error(err, "part failed")
	case err == nil && goal == PhaseActive && before.Phase == PhaseFailed:
		log.Info("resync succeeded")
	case err == nil && before.Phase == PhaseActive:
		log.V(1).Info("resync succeeded")
	}
	if before.LastError != p.LastError {
		m.statusChanged(r.Namespace)
	}
}

// begin starts all parts on registering or deregistering.
func (m *Manager) begin(r *record, phase Phase) {
	m.mu.Lock()
	r.Leaving = phase == PhaseDeregistering
	// What was reported to Sweep so far is about to be served, or purged.
	delete(m.leftovers, r.Namespace)
	for _, p := range r.parts {
		p.enter(phase)
		p.crashes = 0
	}
	m.mu.Unlock()
	m.transition(r, phase)
}

// conclude derives the tenant's phase from its parts, each of which has reached the goal or failed.
func (m *Manager) conclude(r *record, goal Phase) {
	for _, p := range r.parts {
		if p.Phase != goal {
			goal = PhaseFailed
			break
		}
	}
	if goal != r.Phase {
		m.transition(r, goal)
	}
}

func (m *Manager) transition(r *record, to Phase) {
	from := r.Phase
	parts, cause := r.snapshot().failure()
	log := m.log.WithValues("namespace", r.Namespace, "part", parts, "from", from, "to", to)
	if !from.leadsTo(to) {
		log.Error(nil, "refused a transition that the phase table lacks")
		return
	}

	m.mu.Lock()
	r.Phase = to
	r.Since = time.Now()
	if to == PhaseRemoved {
		delete(m.records, r.Namespace)
	}
	m.mu.Unlock()

	defer m.statusChanged(r.Namespace)
	m.metrics.transitions.WithLabelValues(string(from), string(to)).Inc()
	if to == PhaseFailed {
		log.Error(errors.New(cause), "namespace failed")
		return
	}
	log = log.WithValues("error", "")
	switch {
	case to == PhaseActive && !r.registered:
		r.registered = true
		m.metrics.onboarding.Observe(time.Since(r.discovered).Seconds())
		log.Info("registered namespace")
	case to == PhaseRemoved:
		r.stopTimer()
		log.Info("deregistered namespace")
	default:
		log.Info("namespace changed phase")
	}
}
