package tenancy

// One in so many tenants may lack an answer from the API server, and the process still turns ready.
const tenantsPerUnanswered = 20

// Known is closed once the full set of tenants is known.
func (m *Manager) Known() <-chan struct{} { return m.known }

// Ready is closed once the full set of tenants is known, and each is served or has kept failing for some seconds.
// While the API server fails many of them, it stays open.
func (m *Manager) Ready() <-chan struct{} { return m.ready }

func (m *Manager) expect(names map[string]struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsettled, m.unanswered = names, map[string]struct{}{}
	m.checkReadiness()
}

func (m *Manager) settled(name string, unanswered bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unsettled == nil {
		return
	}
	delete(m.unsettled, name)
	if delete(m.unanswered, name); unanswered {
		m.unanswered[name] = struct{}{}
	}
	m.checkReadiness()
}

// checkReadiness needs the lock.
func (m *Manager) checkReadiness() {
	tolerated := min(max(1, len(m.records)/tenantsPerUnanswered), max(0, len(m.records)-1))
	if len(m.unsettled) == 0 && len(m.unanswered) <= tolerated {
		m.unsettled, m.unanswered = nil, nil
		close(m.ready)
	}
}
