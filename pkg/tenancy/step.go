package tenancy

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// step moves one namespace towards what is wanted of it, and schedules the next step.
func (m *Manager) step(ctx context.Context, name string) {
	m.mu.RLock()
	r := m.records[name]
	m.mu.RUnlock()
	wanted := m.source.wanted(name)

	if r == nil && wanted == nil {
		r = m.discoverLeftover(ctx, name)
	}
	if r != nil && (wanted == nil || wanted.UID != r.UID || r.ctx.Err() != nil) {
		if ctx.Err() != nil {
			// The end of the process cancels every record, and removes no tenant.
			return
		}
		m.remove(ctx, r)
		if r.Phase != PhaseRemoved {
			m.schedule(r)
			m.settled(name, false)
			return
		}
		m.requeueLeftover(name)
		r, wanted = nil, m.source.wanted(name)
	}
	if wanted != nil && ctx.Err() == nil {
		var turn *countdown
		if r == nil {
			r = m.discover(ctx, wanted)
			m.begin(r, PhaseRegistering)
			turn = m.awaitFirstTurn(r)
			r.admitted = time.Now()
		} else {
			turn = m.awaitLaterTurn(r)
		}
		defer turn.finish()
		wanted = m.source.wanted(name)
		if wanted == nil || wanted.UID != r.UID || r.ctx.Err() != nil {
			// Whatever ended the tenant meanwhile has queued its next step.
			return
		}
		m.serve(withClocks(r.ctx, clocks{turn: turn}), r, wanted)
		m.schedule(r)
		if r.mayJustBeUnlucky() {
			return
		}
	}
	if ctx.Err() == nil {
		m.settled(name, r != nil && r.unanswered())
	}
}

func (m *Manager) discover(ctx context.Context, namespace *corev1.Namespace) *record {
	now := time.Now()
	r := &record{
		Record: Record{
			Namespace: namespace.Name,
			UID:       namespace.UID,
			Static:    m.source.isStatic(namespace.Name),
			Phase:     PhaseDiscovered,
			Since:     now,
		},
		changed:    make(chan struct{}, 1),
		discovered: now,
		nextCheck:  now.Add(spread(namespace.UID)),
	}
	r.ctx, r.cancel = context.WithCancel(context.WithValue(ctx, recordKey{}, r))
	r.namespace.Store(namespace)
	for _, subscriber := range m.subscribers {
		p := &part{Part: Part{Name: subscriber.Name(), Phase: PhaseDiscovered}, subscriber: subscriber}
		p.tenant = m.newTenant(r, p)
		r.parts = append(r.parts, p)
	}
	m.mu.Lock()
	m.records[r.Namespace] = r
	m.mu.Unlock()

	// A change since the caller looked found no record to cancel.
	if uid, _ := m.Wanted(r.Namespace); uid != r.UID {
		r.cancel()
	}
	return r
}

// discoverLeftover returns a record to remove if the namespace was reported to Sweep. It asks the API server
// first, since the report may have overtaken the label's own event.
func (m *Manager) discoverLeftover(ctx context.Context, name string) *record {
	m.mu.Lock()
	failures, reported := m.leftovers[name]
	delete(m.leftovers, name)
	m.mu.Unlock()
	if !reported {
		return nil
	}

	turn := m.pacer.removals.take(ctx, nil)
	defer turn.finish()
	lookup, cancel := withCallTimeout(withClocks(ctx, clocks{turn: turn}))
	defer cancel()
	namespace, err := m.kube.CoreV1().Namespaces().Get(lookup, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), ctx.Err() != nil:
		return nil
	case err != nil:
		m.log.Error(err, "cannot tell whether a namespace needs cleaning; retrying", "namespace", name)
		m.mu.Lock()
		m.leftovers[name] = failures + 1
		m.mu.Unlock()
		time.AfterFunc(retryDelay(failures+1), func() { m.queue.Add(name) })
		return nil
	case namespace.DeletionTimestamp != nil, m.source.cfg.Wants(namespace):
		return nil
	default:
		return m.discover(ctx, namespace)
	}
}

// requeueLeftover follows up a report to Sweep that came while the namespace was being removed.
func (m *Manager) requeueLeftover(name string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if _, reported := m.leftovers[name]; reported {
		m.queue.Add(name)
	}
}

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
	now, before := time.Now(), r.namespace.Load()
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

func (m *Manager) addOrResync(r *record) func(context.Context, *part) error {
	return func(ctx context.Context, p *part) error {
		if !p.added {
			if err := p.tenant.stop(ctx); err != nil {
				return err
			}
			p.tenant = m.newTenant(r, p)
			err := recovering(p.tenant.log, func() error { return p.subscriber.OnNamespaceAdd(ctx, p.tenant) })
			if p.added = err == nil; !p.added {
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
	var turn *countdown
	if len(due) > 0 && stopErr == nil && !skipPurge {
		turn = m.awaitRemovalTurn(ctx, r)
		defer turn.finish()
		if turn == nil {
			// The label is back before anything was deleted. Should it go again before the next step, this finds what is left.
			skipPurge = true
			m.Sweep(r.Namespace)
		}
	}
	m.callParts(withClocks(ctx, clocks{turn: turn}), r, due, PhaseRemoved, func(ctx context.Context, p *part) error {
		if stopErr != nil || skipPurge {
			return stopErr
		}
		return p.subscriber.OnNamespaceRemove(ctx, p.tenant)
	})
	if ctx.Err() == nil {
		m.conclude(r, PhaseRemoved)
	}
}

// schedule arms the record's timer for its next retry or check.
func (m *Manager) schedule(r *record) {
	var next time.Time
	if !r.Leaving {
		next = r.nextCheck
	}
	for _, p := range r.parts {
		if p.Phase == PhaseFailed && (next.IsZero() || p.retryAt.Before(next)) {
			next = p.retryAt
		}
	}
	r.stopTimer()
	if !next.IsZero() {
		r.timer = time.AfterFunc(time.Until(next), func() { m.queue.Add(r.Namespace) })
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

// mayJustBeUnlucky reports whether a tenant has failed too briefly for the process to turn ready without it.
func (r *record) mayJustBeUnlucky() bool {
	return time.Since(r.admitted) < callTimeout &&
		slices.ContainsFunc(r.parts, func(p *part) bool { return !p.added && p.Failures < attemptsBeforeReady })
}

// unanswered reports whether the tenant is missing for a reason that may have nothing to do with it.
func (r *record) unanswered() bool {
	return slices.ContainsFunc(r.parts, func(p *part) bool { return !p.added && (IsTransient(p.err) || errors.Is(p.err, errAllNamespaces)) })
}

func (r *record) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
	}
}

// spread places a tenant's first check within the interval, so that tenants added together are not checked together.
func spread(uid types.UID) time.Duration {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(uid))
	return time.Duration(1+int64(hash.Sum32())%resyncInterval.Milliseconds()) * time.Millisecond
}
