package tenancy

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/internal/pace"
)

// Record is a copy of what the manager knows of one tenant.
type Record struct {
	Namespace string    `json:"namespace"`
	UID       types.UID `json:"uid"`
	Static    bool      `json:"static"`
	Phase     Phase     `json:"phase"`
	Since     time.Time `json:"since"`
	// Leaving tells a failed removal from a failed tenant.
	Leaving bool   `json:"leaving"`
	Parts   []Part `json:"parts"`
}

// Part is one subscriber's share of a [Record].
type Part struct {
	Name      string `json:"name"`
	Phase     Phase  `json:"phase"`
	LastError string `json:"lastError,omitempty"`
	// Failures counts the failures since the last success.
	Failures int `json:"failures,omitempty"`
}

// record is one life of one namespace. Only the namespace's step writes it, holding the manager's lock for
// what others read: the embedded Record and each Part.
type record struct {
	Record
	parts     []*part
	namespace atomic.Pointer[corev1.Namespace]
	// reconfigured is set from other goroutines when the settings behind the annotations have changed.
	reconfigured atomic.Bool

	ctx    context.Context
	cancel context.CancelFunc

	// changed tells a step that waits for a slot to look again at why it does.
	changed  chan struct{}
	priority *pace.Priority

	discovered time.Time
	// firstStep is when the first step got its slot.
	firstStep  time.Time
	registered bool
	nextCheck  time.Time
	timer      *time.Timer
}

type part struct {
	Part
	subscriber NamespaceSubscriber
	tenant     *Tenant
	added      bool
	addedAt    time.Time
	// crashes counts panics until the part has lasted a while. Unlike Failures it outlives a successful add,
	// or a part that panics right after each would never back off.
	crashes int
	retryAt time.Time
	err     error
	// checkNow is set from other goroutines to ask for a resync ahead of time.
	checkNow atomic.Bool
	// retrying is set during a call that follows a failure.
	retrying atomic.Bool
}

// enter forgets the part's failures. It does not write Name, which the tenant's goroutines read with no lock.
func (p *part) enter(phase Phase) {
	p.Phase = phase
	p.LastError = ""
	p.Failures = 0
}

// work returns a context for this tenant's work that holds the slot, which may be nil.
func (r *record) work(ctx context.Context, slot *pace.Slot) context.Context {
	return pace.Work{Priority: r.priority, Slot: slot}.Context(ctx)
}

// acquireUnlessExpedited returns nil, without waiting any longer, as soon as a caller waits for the tenant.
func (r *record) acquireUnlessExpedited(ctx context.Context, semaphore pace.Semaphore) *pace.Slot {
	if slot := semaphore.TryAcquire(); slot != nil {
		return slot
	}
	return semaphore.AcquireUnless(ctx, r.priority.Raised())
}

// noteChange wakes a step that waits for a slot. It never waits.
func (r *record) noteChange() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *record) snapshot() Record {
	out := r.Record
	out.Parts = make([]Part, len(r.parts))
	for i, p := range r.parts {
		out.Parts[i] = p.Part
	}
	return out
}

// failure names the failed parts and their causes. Both are empty if none failed.
func (r Record) failure() (parts, cause string) {
	var names, causes []string
	for _, p := range r.Parts {
		if p.Phase == PhaseFailed {
			names = append(names, p.Name)
			causes = append(causes, p.LastError)
		}
	}
	return strings.Join(names, ","), strings.Join(causes, "; ")
}

// Get returns the record of one namespace.
func (m *Manager) Get(namespace string) (Record, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	r, ok := m.records[namespace]
	if !ok {
		return Record{}, false
	}
	return r.snapshot(), true
}

// Snapshot returns all records, sorted by namespace.
func (m *Manager) Snapshot() []Record {
	m.mu.RLock()
	out := make([]Record, 0, len(m.records))
	for _, r := range m.records {
		out = append(out, r.snapshot())
	}
	m.mu.RUnlock()
	slices.SortFunc(out, func(a, b Record) int { return strings.Compare(a.Namespace, b.Namespace) })
	return out
}

// Summary counts the tenants in each phase.
func (m *Manager) Summary() map[Phase]int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	out := map[Phase]int{}
	for _, r := range m.records {
		out[r.Phase]++
	}
	return out
}
