package pace

import (
	"context"
	"sync"
	"time"
)

// MaxHold covers a cold start from a pool. One that takes longer waits for its pod, not for the API server.
const MaxHold = 250 * time.Millisecond

// Priority says whether any caller is waiting for one tenant. A nil Priority is never expedited, and never held back.
type Priority struct {
	hold *Hold

	mu      sync.Mutex
	callers int
	// raised is made on first need, and is closed while there are callers.
	raised chan struct{}
}

// NewPriority returns the priority of a tenant that shares the hold with all others of its process.
func NewPriority(hold *Hold) *Priority { return &Priority{hold: hold} }

// Expedite says that a caller is waiting for the tenant, until done is called.
func (p *Priority) Expedite() (done func()) {
	p.addCaller()
	release := p.hold.begin()
	return sync.OnceFunc(func() {
		release()
		p.removeCaller()
	})
}

// Raised returns a channel that is closed as soon as the tenant is expedited.
func (p *Priority) Raised() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.raised == nil {
		p.raised = make(chan struct{})
		if p.callers > 0 {
			close(p.raised)
		}
	}
	return p.raised
}

func (p *Priority) addCaller() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.callers++
	if p.callers == 1 && p.raised != nil {
		close(p.raised)
	}
}

func (p *Priority) removeCaller() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.callers--
	if p.callers == 0 {
		p.raised = nil
	}
}

func (p *Priority) expedited() bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.callers > 0
}

// awaitOthersColdStart returns once there is no hold, or this tenant is expedited itself.
func (p *Priority) awaitOthersColdStart(ctx context.Context) {
	if p == nil {
		return
	}
	if released := p.hold.current(); released != nil {
		select {
		case <-released:
		case <-p.Raised():
		case <-ctx.Done():
		}
	}
}

// Hold stops paced work from making requests during a cold start, so that the API server has its processors for that.
// Each hold is followed by at least as long without one, so cold starts never take more than half of the time.
// The zero Hold is ready for use.
type Hold struct {
	mu sync.Mutex
	// released is closed when the hold ends. It is nil between holds.
	released  chan struct{}
	notBefore time.Time
}

func (h *Hold) begin() (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	began := time.Now()
	if h.released != nil || began.Before(h.notBefore) {
		return func() {}
	}
	h.released = make(chan struct{})
	return startCountdown(MaxHold, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		close(h.released)
		h.released = nil
		h.notBefore = time.Now().Add(time.Since(began))
	}).finish
}

func (h *Hold) current() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.released
}
