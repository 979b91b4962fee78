package tenancy

import (
	"context"
	"errors"
	"hash/fnv"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/informer"
	"github.com/fission-mt/fission-mt/internal/kubeerr"
	"github.com/fission-mt/fission-mt/internal/pace"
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
			m.readiness.settle(name, false, m.tenantCount())
			return
		}
		m.requeueLeftover(name)
		r = nil
		wanted = m.source.wanted(name)
	}
	if wanted != nil && ctx.Err() == nil {
		var slot *pace.Slot
		if r == nil {
			r = m.discover(ctx, wanted)
			m.begin(r, PhaseRegistering)
			slot = m.scheduler.awaitFirstStep(r, m.readiness.isPending(name))
			r.firstStep = time.Now()
		} else {
			slot = m.scheduler.awaitLaterStep(r)
		}
		defer slot.Release()
		wanted = m.source.wanted(name)
		if wanted == nil || wanted.UID != r.UID || r.ctx.Err() != nil {
			// Whatever ended the tenant meanwhile has queued its next step.
			return
		}
		m.serve(r.work(r.ctx, slot), r, wanted)
		m.schedule(r)
		if r.failedOnlyBriefly() {
			return
		}
	}
	if ctx.Err() == nil {
		m.readiness.settle(name, r != nil && r.inOutage(), m.tenantCount())
	}
}

func (m *Manager) tenantCount() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.records)
}

// discover makes the record of a namespace, with a part for each subscriber.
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
		priority:   pace.NewPriority(&m.scheduler.hold),
		discovered: now,
		nextCheck:  now.Add(spread(namespace.UID)),
	}
	r.ctx, r.cancel = context.WithCancel(r.work(ctx, nil))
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

// failedOnlyBriefly reports whether a tenant has failed too briefly for the process to turn ready without it.
func (r *record) failedOnlyBriefly() bool {
	return time.Since(r.firstStep) < callTimeout &&
		slices.ContainsFunc(r.parts, func(p *part) bool { return !p.added && p.Failures < attemptsBeforeReady })
}

// inOutage reports whether the tenant is missing for a reason that may have nothing to do with it.
func (r *record) inOutage() bool {
	return slices.ContainsFunc(r.parts, func(p *part) bool {
		return !p.added && (kubeerr.IsTransient(p.err) || errors.Is(p.err, informer.ErrAllNamespaces))
	})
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
