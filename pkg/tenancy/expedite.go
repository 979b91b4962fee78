package tenancy

import (
	"context"
	"sync"
	"time"
)

// longestHold covers a cold start from a pool. One that takes longer waits for its pod, not for the API server.
const longestHold = 250 * time.Millisecond

// Expedite says that a caller is waiting for the tenant, as in a cold start, until done is called. Meanwhile the
// tenant's work needs no turn, its requests are urgent (see [Throttled]), and those of other tenants' paced work are
// held back for a moment. The context that it returns makes the caller's own requests the tenant's.
func (t *Tenant) Expedite(ctx context.Context) (_ context.Context, done func()) {
	t.record.urgency.add()
	release := t.manager.hold.begin()
	return context.WithValue(ctx, recordKey{}, t.record), sync.OnceFunc(func() {
		release()
		t.record.urgency.remove()
	})
}

// urgency counts the callers that wait for one tenant.
type urgency struct {
	mu      sync.Mutex
	callers int
	// raised is made on first need. It is closed while there are callers.
	raised chan struct{}
}

func (u *urgency) add() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.callers++
	if u.callers == 1 && u.raised != nil {
		close(u.raised)
	}
}

func (u *urgency) remove() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.callers--
	if u.callers == 0 {
		u.raised = nil
	}
}

func (u *urgency) active() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.callers > 0
}

// signal returns a channel that is closed as soon as there is a caller.
func (u *urgency) signal() <-chan struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.raised == nil {
		u.raised = make(chan struct{})
		if u.callers > 0 {
			close(u.raised)
		}
	}
	return u.raised
}

// hold keeps paced work from making requests during a cold start, so that the API server has its processors for that.
// A hold is followed by at least as long without one, so no run of cold starts takes more than half of the time.
type hold struct {
	mu sync.Mutex
	// released is nil between holds.
	released  chan struct{}
	notBefore time.Time
}

// holdKey is in the manager's context.
type holdKey struct{}

func (h *hold) begin() (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	began := time.Now()
	if h.released != nil || began.Before(h.notBefore) {
		return func() {}
	}
	h.released = make(chan struct{})
	return startCountdown(longestHold, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		close(h.released)
		h.released = nil
		h.notBefore = time.Now().Add(time.Since(began))
	}).finish
}

// wait returns once there is no hold, or the tenant, which may be nil, is expedited itself.
func (h *hold) wait(ctx context.Context, r *record) {
	h.mu.Lock()
	released := h.released
	h.mu.Unlock()
	if released == nil {
		return
	}
	var expedited <-chan struct{}
	if r != nil {
		expedited = r.urgency.signal()
	}
	select {
	case <-released:
	case <-expedited:
	case <-ctx.Done():
	}
}
