package tenancy

import (
	"context"
	"sync"
	"time"
)

const (
	addedAtOnce = 32
	// longestTurn keeps tenants that are stuck from using up the turns.
	longestTurn = time.Second
)

// awaitTurn paces the first step of the tenants that the process starts with. Thousands at once would swamp the
// API server, use up their deadlines in the client's queue, and hold up a tenant that is labelled meanwhile.
func (m *Manager) awaitTurn(ctx context.Context, name string) (end func()) {
	m.mu.RLock()
	_, ofStartUp := m.unsettled[name]
	first := m.records[name] == nil
	m.mu.RUnlock()
	if !ofStartUp || !first {
		return func() {}
	}
	select {
	case m.turns <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-m.turns })
	overdue := time.AfterFunc(longestTurn, release)
	return func() {
		overdue.Stop()
		release()
	}
}
