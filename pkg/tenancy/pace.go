package tenancy

import (
	"context"
	"time"
)

// Work for many tenants is paced here, whatever started it. Were it all begun at once, it would swamp the API server,
// and use up its timeouts in the client's rate limiter. So each piece first waits for a turn, with no timeout running.
//
// A turn ends after a second even if the work does not, so that tenants that are stuck cannot use up the turns. That
// second does not count the time in the rate limiter: a limiter that is behind would otherwise let in ever more work.

const longestTurn = time.Second

// pacer has a line for each kind of work, so that a thousand pieces of one kind hold up none of another.
type pacer struct {
	// startUp and arrivals are for a tenant's first step.
	startUp, arrivals Turns
	// changes is for a tenant whose own objects have changed, and checks for the periodic check and [Manager.ResyncAll].
	changes, checks Turns
	retries         Turns
	removals        Turns
	// conditions and departures are for [Manager.PublishStatus], on tenants and on former ones.
	conditions, departures Turns
	// reconciles is for [Tenant.TakeTurn].
	reconciles Turns
}

// newPacer gives few turns to work that nobody waits for, which leaves the API server room for cold starts.
func newPacer() pacer {
	return pacer{
		startUp:    NewTurns(32),
		arrivals:   NewTurns(32),
		changes:    NewTurns(8),
		checks:     NewTurns(2),
		retries:    NewTurns(16),
		removals:   NewTurns(3),
		conditions: NewTurns(2),
		departures: NewTurns(1),
		reconciles: NewTurns(16),
	}
}

// Turns lets so many tenants at once do a piece of work, in the order in which they ask.
type Turns chan struct{}

// NewTurns returns that many.
func NewTurns(count int) Turns { return make(Turns, count) }

// Take waits for a turn, or for ctx to end. The turn lasts until end is called, and at most a second.
func (t Turns) Take(ctx context.Context) (end func()) { return t.take(ctx, nil).finish }

// take returns nil if ctx ends, or leave is ready, before a turn is free.
func (t Turns) take(ctx context.Context, leave <-chan struct{}) *countdown {
	if turn := t.tryTake(); turn != nil {
		return turn
	}
	select {
	case t <- struct{}{}:
		return t.begin()
	case <-leave:
	case <-ctx.Done():
	}
	return nil
}

func (t Turns) tryTake() *countdown {
	select {
	case t <- struct{}{}:
		return t.begin()
	default:
		return nil
	}
}

func (t Turns) begin() *countdown { return startCountdown(longestTurn, func() { <-t }) }

// TakeTurn waits until the process has room for one more piece of a tenant's background work, such as a reconcile, or
// until ctx ends. Do the work with the context that it returns, and then call end.
func (t *Tenant) TakeTurn(ctx context.Context) (_ context.Context, end func()) {
	turn := t.record.takeTurn(ctx, t.manager.pacer.reconciles)
	return withClocks(ctx, clocks{turn: turn}), turn.finish
}

// takeTurn returns nil at once for a tenant that is expedited, or as soon as it is.
func (r *record) takeTurn(ctx context.Context, turns Turns) *countdown {
	if turn := turns.tryTake(); turn != nil {
		return turn
	}
	return turns.take(ctx, r.urgency.signal())
}

// EndTurn lets the next tenant go ahead, for work that is about to wait. The context is that of a subscriber's call,
// or one from [Tenant.TakeTurn].
func EndTurn(ctx context.Context) { clocksOf(ctx).turn.finish() }

// Throttled runs wait, which is a wait behind other tenants' work, as in a client's rate limiter. That time counts
// neither against the timeout of a subscriber's call nor against a turn. A tenant for which wait is told "urgent"
// is expedited, and should not be put behind the others.
func Throttled(ctx context.Context, wait func(urgent bool) error) error {
	c := clocksOf(ctx)
	c.turn.pause()
	defer c.turn.resume()
	c.timeout.pause()
	defer c.timeout.resume()

	r, _ := ctx.Value(recordKey{}).(*record)
	if r != nil && r.urgency.active() {
		return wait(true)
	}
	if hold, paced := ctx.Value(holdKey{}).(*hold); paced && c != (clocks{}) {
		hold.wait(ctx, r)
	}
	return wait(r != nil && r.urgency.active())
}

// Admission holds a newly labelled tenant back until it is worth adding, or until ctx ends with the tenant.
// Unlike a subscriber it has no deadline. The manager calls done once it has tried to add the tenant, or its turn has ended.
type Admission func(ctx context.Context, namespace string) (done func())

// AdmitWith must be called before [Manager.Run]. The tenants that the process starts with pass no admission.
func (m *Manager) AdmitWith(admission Admission) { m.admission = admission }

type recordKey struct{}

// awaitFirstTurn paces a tenant's first step. Those of start-up hold up none that is labelled meanwhile.
func (m *Manager) awaitFirstTurn(r *record) *countdown {
	m.mu.RLock()
	_, ofStartUp := m.unsettled[r.Namespace]
	m.mu.RUnlock()
	if ofStartUp {
		return m.pacer.startUp.take(r.ctx, nil)
	}

	admitted := func() {}
	if m.admission != nil {
		// A panic is logged. The parts then meet, and report, whatever the admission left undone.
		_ = recovering(m.log.WithValues("namespace", r.Namespace), func() error {
			admitted = m.admission(r.ctx, r.Namespace)
			return nil
		})
	}
	select {
	case m.pacer.arrivals <- struct{}{}:
		return startCountdown(longestTurn, func() {
			<-m.pacer.arrivals
			admitted()
		})
	case <-r.ctx.Done():
		admitted()
		return nil
	}
}

// awaitLaterTurn paces the steps after a tenant's first. It returns nil at once if no part is due.
func (m *Manager) awaitLaterTurn(r *record) *countdown {
	for r.ctx.Err() == nil {
		wanted := m.source.wanted(r.Namespace)
		if wanted == nil {
			break
		}
		var line Turns
		switch r.cause(wanted) {
		case causeNone:
			return nil
		case causeChange:
			return r.takeTurn(r.ctx, m.pacer.changes)
		case causeRetry:
			line = m.pacer.retries
		case causeCheck:
			line = m.pacer.checks
		}
		// A change of the tenant's own takes it out of this line, which may be long.
		if turn := line.take(r.ctx, r.changed); turn != nil {
			return turn
		}
	}
	return nil
}

// awaitRemovalTurn returns nil if the namespace is wanted again, or ctx ends, before a turn is free.
func (m *Manager) awaitRemovalTurn(ctx context.Context, r *record) *countdown {
	turn := m.pacer.removals.tryTake()
	for turn == nil && ctx.Err() == nil {
		if _, wantedAgain := m.Wanted(r.Namespace); wantedAgain {
			break
		}
		turn = m.pacer.removals.take(ctx, r.changed)
	}
	return turn
}
