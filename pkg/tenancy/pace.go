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

// Turns lets so many tenants at once do a piece of work, in the order in which they ask.
type Turns chan struct{}

// NewTurns returns that many.
func NewTurns(count int) Turns { return make(Turns, count) }

// Take waits for a turn, or for ctx to end. The turn lasts until end is called, and at most a second.
func (t Turns) Take(ctx context.Context) (end func()) {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release := sync.OnceFunc(func() { <-t })
	overdue := time.AfterFunc(longestTurn, release)
	return func() {
		overdue.Stop()
		release()
	}
}

// Admission holds a newly labelled tenant back until it is worth adding, or until ctx ends with the tenant.
// Unlike a subscriber it has no deadline. The manager calls done once it has tried to add the tenant, or at [EndTurn].
type Admission func(ctx context.Context, namespace string) (done func())

// AdmitWith must be called before [Manager.Run]. The tenants that the process starts with pass no admission.
func (m *Manager) AdmitWith(admission Admission) { m.admission = admission }

type recordKey struct{}

// EndTurn lets the next tenant be added, for a subscriber that is about to wait. The context is the call's or the tenant's.
func EndTurn(ctx context.Context) {
	if r, ok := ctx.Value(recordKey{}).(*record); ok {
		if end := r.endTurn.Swap(nil); end != nil {
			(*end)()
		}
	}
}

// awaitTurn paces a tenant's first step. Thousands at once would swamp the API server, and use up their deadlines
// in the client's queue. Those of start-up have turns of their own, and hold up none that is labelled meanwhile.
func (m *Manager) awaitTurn(r *record) (end func()) {
	m.mu.RLock()
	_, ofStartUp := m.unsettled[r.Namespace]
	m.mu.RUnlock()
	switch {
	case ofStartUp:
		return m.turns.Take(r.ctx)
	case m.admission != nil:
		return m.admission(r.ctx, r.Namespace)
	default:
		return func() {}
	}
}
