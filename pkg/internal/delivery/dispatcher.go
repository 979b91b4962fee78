package delivery

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	// minBytes is how much a tenant can always have of waiting calls, whatever the others hold.
	minBytes = 256 << 10
	// maxTriggerBytes and maxTenantBytes bound the waiting calls of one trigger and of one tenant.
	maxTriggerBytes = 16 << 20
	maxTenantBytes  = 64 << 20

	// answerTimeout is how long a tenant that ends waits for the answers to its calls under way.
	answerTimeout = 2 * time.Second
)

// Dispatcher holds one tenant's share of the calls under way and of the memory for those that wait.
type Dispatcher struct {
	caller *Caller
	tenant *tenancy.Tenant
	slots  callSlots
	// draining counts the outboxes' goroutines.
	draining sync.WaitGroup

	// mu guards the fields below, and the mutable fields of all the tenant's outboxes.
	mu     sync.Mutex
	closed bool
	bytes  int
}

// For returns a dispatcher whose calls end with the tenant.
func (c *Caller) For(tenant *tenancy.Tenant) *Dispatcher {
	return &Dispatcher{caller: c, tenant: tenant, slots: callSlots{shared: &c.slots}}
}

// Wait returns once no function of a [Message] will be called any more. Call it after the tenant has ended.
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

// acquireBytesLocked takes memory for a waiting call, or names the limit that forbids it.
func (d *Dispatcher) acquireBytesLocked(size int) (limit string) {
	if d.bytes+size > maxTenantBytes {
		return fmt.Sprintf("the namespace's limit for waiting calls is %d MiB", maxTenantBytes>>20)
	}
	if !d.caller.bytes.tryAcquire(d.bytes, size) {
		return "the namespace has used up its share of the memory for the waiting calls of all"
	}
	d.bytes += size
	return ""
}

func (d *Dispatcher) releaseBytesLocked(size int) {
	d.bytes -= size
	d.caller.bytes.release(size)
}

// call makes one request in a slot that the caller has acquired, and releases the slot when the request ends.
//
// If the tenant's context ends first, call waits answerTimeout longer, and then returns with the outcome unknown. The
// context ends for two different reasons. If the namespace is no tenant any more, the request is cancelled. If this
// replica has only ceased to lead, as when the API server is away, the function has done nothing wrong and is left to
// finish.
func (d *Dispatcher) call(trigger, function string, route invoke.Route, header http.Header, body []byte) (got result, known bool) {
	target := invoke.Target{Namespace: d.tenant.Name(), NamespaceUID: d.tenant.UID(), Function: function}
	ctx, cancel := context.WithCancel(context.WithoutCancel(d.tenant.Context()))
	answer := make(chan result, 1)
	d.caller.underWay.Go(func() {
		defer cancel()
		defer d.slots.release()
		answer <- d.caller.attempt(ctx, trigger, target, route, header, body)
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
