// Package memory bills the memory that a tenant's running pods request.
package memory

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/metering"
	"github.com/fission-mt/fission-mt/pkg/internal/records"
)

// Meter turns one tenant's pods into spans of time. It is safe for concurrent use.
type Meter struct {
	report func(records.MemorySpan)

	mu sync.Mutex
	// open holds each pod's span that has not been reported yet. It has no end.
	open map[types.UID]records.MemorySpan
}

// NewMeter returns a meter that calls report, which must not wait, with each span that ends.
func NewMeter(report func(records.MemorySpan)) *Meter {
	return &Meter{report: report, open: map[types.UID]records.MemorySpan{}}
}

// Update takes a pod as [metering.TrimMeteredPod] leaves it, and the function that it is billed to from now on.
func (m *Meter) Update(pod *corev1.Pod, function string, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := records.MemorySpan{Pod: pod.UID, Function: function, Bytes: metering.RequestedBytes(pod), From: now}
	span, known := m.open[pod.UID]
	switch {
	case known && span.Function == next.Function && span.Bytes == next.Bytes:
		return
	case known:
		m.end(span, now)
	case pod.Status.StartTime != nil && pod.Status.StartTime.Time.Before(now):
		// An earlier leader may have billed some of its time. The database knows how much, and leaves that out.
		next.From = pod.Status.StartTime.Time
	}
	m.open[pod.UID] = next
}

// Remove bills a pod's last span.
func (m *Meter) Remove(pod types.UID, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if span, known := m.open[pod]; known {
		delete(m.open, pod)
		span.Last = true
		m.end(span, now)
	}
}

// Flush bills all pods up to now.
func (m *Meter) Flush(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for pod, span := range m.open {
		m.end(span, now)
		span.From = now
		m.open[pod] = span
	}
}

func (m *Meter) end(span records.MemorySpan, now time.Time) {
	span.Until = now
	m.report(span)
}
