package tenancy

import (
	"sync"
)

// One in so many tenants may lack an answer from the API server, and the process still turns ready.
const tenantsPerOutage = 20

// Known is closed once the full set of tenants is known.
func (m *Manager) Known() <-chan struct{} { return m.readiness.known }

// Ready is closed once the full set of tenants is known, and each is served or has kept failing for some seconds.
// While the API server fails many of them, it stays open.
func (m *Manager) Ready() <-chan struct{} { return m.readiness.ready }

// readiness follows the tenants of start-up until the process can take traffic. A router that turned ready earlier
// would answer 404 for routes that exist. One that waited for every tenant could be kept out by a single broken one.
type readiness struct {
	known, ready chan struct{}

	mu sync.Mutex
	// pending holds the tenants that are still waited for. It is nil once the process is ready.
	pending map[string]struct{}
	// inOutage holds the tenants whose failure may be the API server's and not their own.
	inOutage map[string]struct{}
}

func newReadiness() *readiness {
	return &readiness{known: make(chan struct{}), ready: make(chan struct{}), inOutage: map[string]struct{}{}}
}

// expect takes the tenants of start-up.
func (r *readiness) expect(names map[string]struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = names
	r.checkLocked(0)
	close(r.known)
}

func (r *readiness) isPending(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, pending := r.pending[name]
	return pending
}

// settle stops waiting for one namespace, out of so many tenants in all.
func (r *readiness) settle(name string, inOutage bool, tenants int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending == nil {
		return
	}
	delete(r.pending, name)
	if inOutage {
		r.inOutage[name] = struct{}{}
	} else {
		delete(r.inOutage, name)
	}
	r.checkLocked(tenants)
}

func (r *readiness) checkLocked(tenants int) {
	// At least one, but never all.
	tolerated := min(max(1, tenants/tenantsPerOutage), max(0, tenants-1))
	if len(r.pending) == 0 && len(r.inOutage) <= tolerated {
		r.pending = nil
		r.inOutage = nil
		close(r.ready)
	}
}
