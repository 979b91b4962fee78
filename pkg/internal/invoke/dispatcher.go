package invoke

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// A tenant can always have minCalls under way, whatever the others hold.
	minCalls    = 4
	tenantCalls = 128
	// callBytes is about what a call under way takes.
	callBytes = 64 << 10

	// A tenant can always have minBytes of calls waiting.
	minBytes     = 256 << 10
	triggerBytes = 16 << 20
	tenantBytes  = 64 << 20

	// answerTimeout is how long a tenant that ends waits for the answers to its calls under way.
	answerTimeout = 2 * time.Second
)

// Dispatcher holds one tenant's share of the calls under way and of the memory for those that wait.
type Dispatcher struct {
	caller *Caller
	tenant *tenancy.Tenant
	// draining counts the outboxes' goroutines.
	draining sync.WaitGroup

	// mu also guards the outboxes.
	mu     sync.Mutex
	closed bool
	bytes  int
	calls  int
	// line holds, oldest first, a channel for each call that waits for a slot. Closing it grants the slot.
	line []chan struct{}
}

// For returns a dispatcher whose calls end with the tenant.
func (c *Caller) For(tenant *tenancy.Tenant) *Dispatcher {
	return &Dispatcher{caller: c, tenant: tenant}
}

// Wait is for a tenant that has ended. It returns once no [Message] will hear of anything more.
func (d *Dispatcher) Wait() {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.draining.Wait()
}

// startLocked runs an outbox's goroutine, unless the tenant has ended.
func (d *Dispatcher) startLocked(drain func()) (started bool) {
	if d.closed {
		return false
	}
	d.draining.Add(1)
	started = d.tenant.Go(func(context.Context) {
		defer d.draining.Done()
		drain()
	})
	if !started {
		d.draining.Done()
	}
	return started
}

// chargeLocked takes memory for a waiting call, or names the limit that forbids it.
func (d *Dispatcher) chargeLocked(size int) (limit string) {
	switch {
	case d.bytes+size > tenantBytes:
		return fmt.Sprintf("the namespace's limit for waiting calls is %d MiB", tenantBytes>>20)
	case !d.caller.bytes.take(d.bytes, size):
		return "the namespace has used up its share of the memory for the waiting calls of all"
	default:
		d.bytes += size
		return ""
	}
}

func (d *Dispatcher) refundLocked(size int) {
	d.bytes -= size
	d.caller.bytes.give(size)
}

// acquireSlot waits until one more call may be under way.
func (d *Dispatcher) acquireSlot(ctx context.Context) error {
	granted := make(chan struct{})
	d.mu.Lock()
	d.line = append(d.line, granted)
	d.grantSlotsLocked()
	d.mu.Unlock()

	select {
	case <-granted:
		return nil
	case <-ctx.Done():
	}
	d.mu.Lock()
	at := slices.Index(d.line, granted)
	if at >= 0 {
		d.line = slices.Delete(d.line, at, at+1)
	}
	d.mu.Unlock()
	if at < 0 {
		d.releaseSlot()
	}
	return ctx.Err()
}

func (d *Dispatcher) releaseSlot() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls--
	d.caller.slots.give(1)
	d.grantSlotsLocked()
}

// grantSlotsLocked leaves a call waiting only while the tenant has others under way, whose end brings it here again.
func (d *Dispatcher) grantSlotsLocked() {
	for len(d.line) > 0 && d.calls < tenantCalls && d.caller.slots.take(d.calls, 1) {
		d.calls++
		close(d.line[0])
		d.line = d.line[1:]
	}
}

// call makes one request in a slot, and then releases the slot. If the tenant ends first, the outcome stays unknown.
// The request is then cancelled only if the tenant has left. If instead the role has ceased to lead, as when the API
// server is away, the function is left to finish.
func (d *Dispatcher) call(function string, route Route, header http.Header, body []byte) (got result, known bool) {
	target := Target{Namespace: d.tenant.Name(), NamespaceUID: d.tenant.UID(), Function: function}
	ctx, cancel := context.WithCancel(context.WithoutCancel(d.tenant.Context()))
	answer := make(chan result, 1)
	d.caller.underWay.Go(func() {
		defer cancel()
		defer d.releaseSlot()
		answer <- d.caller.attempt(ctx, target, route, header, body)
	})
	select {
	case got = <-answer:
		return got, true
	case <-d.tenant.Context().Done():
	}
	select {
	case got = <-answer:
		return got, true
	case <-time.After(answerTimeout):
	}
	if !d.caller.termEnded() {
		cancel()
	}
	return got, false
}
