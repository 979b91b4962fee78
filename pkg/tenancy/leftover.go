package tenancy

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/pace"
)

// Sweep reports traces of a tenant in a namespace. If that is no tenant, as when its label went while the
// process was down, it is removed like any other.
func (m *Manager) Sweep(namespace string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A tenant's removal will cover it. Without a record there is none, should the label go before the first step.
	if r := m.records[namespace]; m.cfg.RemovalStrategy != TrackOnly && (r == nil || r.Leaving) {
		m.leftovers[namespace] = 0
		m.queue.Add(namespace)
	}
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

	slot := m.scheduler.removals.Acquire(ctx)
	defer slot.Release()
	lookup, cancel := pace.WithTimeout(m.scheduler.backgroundWork(ctx, slot), callTimeout)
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
		time.AfterFunc(retryBackoff.Delay(failures+1), func() { m.queue.Add(name) })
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
