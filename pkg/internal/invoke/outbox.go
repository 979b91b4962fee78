package invoke

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/status"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

const (
	attempts     = 10
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second

	tenantCalls  = 128
	tenantBytes  = 64 << 20
	triggerBytes = 16 << 20
	// messageBytes is what a waiting message costs beyond its Size.
	messageBytes = 128
)

// Message is one call that waits in an [Outbox].
type Message struct {
	// Size is how many bytes the message keeps from being freed.
	Size int
	// Render is called when the message's turn comes.
	Render func() (header http.Header, body []byte)
}

// Dispatcher holds one tenant's share of the calls under way and of the memory for those that wait.
type Dispatcher struct {
	caller *Caller
	tenant *tenancy.Tenant
	slots  chan struct{}

	// mu also guards the outboxes.
	mu    sync.Mutex
	bytes int
}

// For returns a dispatcher whose calls end with the tenant.
func (c *Caller) For(tenant *tenancy.Tenant) *Dispatcher {
	return &Dispatcher{caller: c, tenant: tenant, slots: make(chan struct{}, tenantCalls)}
}

// Outbox makes one trigger's calls, one at a time and in order. It has a goroutine only while it has a call.
type Outbox struct {
	dispatcher *Dispatcher
	trigger    string
	route      Route
	capacity   int
	changed    func()
	closed     chan struct{}

	waiting []Message
	bytes   int
	sending bool
	// failure tells why the last call was given up, and overflow why one was dropped since the outbox was last empty.
	failure, overflow string
}

// NewOutbox returns an outbox in which up to capacity messages wait. changed, which must not block, hears
// that [Outbox.Ready] may have changed.
func (d *Dispatcher) NewOutbox(trigger string, route Route, capacity int, changed func()) *Outbox {
	return &Outbox{dispatcher: d, trigger: trigger, route: route, capacity: capacity, changed: changed, closed: make(chan struct{})}
}

// Send queues the message, or drops it if there is no room. It never blocks.
func (o *Outbox) Send(message Message) {
	d := o.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	size := message.Size + messageBytes
	switch {
	case o.isClosed():
	case len(o.waiting) >= o.capacity:
		o.drop(fmt.Sprintf("the trigger's limit of waiting calls is %d", o.capacity))
	case o.bytes+size > triggerBytes:
		o.drop(fmt.Sprintf("the trigger's limit for waiting calls is %d MiB", triggerBytes>>20))
	case d.bytes+size > tenantBytes:
		o.drop(fmt.Sprintf("the namespace's limit for waiting calls is %d MiB", tenantBytes>>20))
	default:
		o.waiting = append(o.waiting, message)
		o.charge(size)
		o.sending = o.sending || d.tenant.Go(o.drain)
	}
}

// Close forgets the messages that wait, and ends retries. A request under way runs to its end. Call it once.
func (o *Outbox) Close() {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	close(o.closed)
	o.charge(-o.bytes)
	o.waiting = nil
}

// Ready returns the trigger's Ready condition: whenWell, unless calls are being lost.
func (o *Outbox) Ready(whenWell metav1.Condition) metav1.Condition {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	switch {
	case o.failure != "":
		return status.Condition(whenWell.Type, false, "DeliveryFailed", o.failure)
	case o.overflow != "":
		return status.Condition(whenWell.Type, false, "CallsDropped", "calls come faster than the function answers: "+o.overflow)
	default:
		return whenWell
	}
}

func (o *Outbox) isClosed() bool {
	select {
	case <-o.closed:
		return true
	default:
		return false
	}
}

func (o *Outbox) charge(size int) {
	o.bytes += size
	o.dispatcher.bytes += size
}

func (o *Outbox) drop(limit string) {
	o.dispatcher.caller.count(dropped)
	o.note(&o.overflow, limit)
}

func (o *Outbox) note(trouble *string, now string) {
	if *trouble != now {
		*trouble = now
		o.changed()
	}
}

func (o *Outbox) drain(ctx context.Context) {
	for message, ok := o.next(); ok && ctx.Err() == nil; message, ok = o.next() {
		o.deliver(ctx, message)
	}
}

func (o *Outbox) next() (Message, bool) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	if len(o.waiting) == 0 {
		o.waiting, o.sending = nil, false
		o.note(&o.overflow, "")
		return Message{}, false
	}
	message := o.waiting[0]
	o.waiting[0], o.waiting = Message{}, o.waiting[1:]
	o.charge(-message.Size - messageBytes)
	return message, true
}

// deliver repeats the call only while it is certain not to have reached the function.
func (o *Outbox) deliver(ctx context.Context, message Message) {
	d := o.dispatcher
	target := Target{Namespace: d.tenant.Name(), NamespaceUID: d.tenant.UID(), Function: o.route.pick()}
	for attempt := 1; ; attempt++ {
		got, made := o.attempt(ctx, target, message)
		if !made || ctx.Err() != nil {
			return
		}
		if !got.passing || attempt == attempts {
			o.conclude(target.Function, got)
			return
		}
		select {
		case <-time.After(pause(attempt, got.retryAfter)):
		case <-o.closed:
			return
		case <-ctx.Done():
			return
		}
	}
}

// pause spreads the calls that were told to wait, since those of one tick are all told at once.
func pause(attempt int, retryAfter time.Duration) time.Duration {
	wait := max(min(firstPause<<(attempt-1), longestPause), retryAfter)
	if retryAfter > 0 {
		wait += rand.N(wait) //nolint:gosec // A pause is no secret.
	}
	return wait
}

// attempt renders the message only while it holds a slot, which bounds the tenant's memory for bodies.
func (o *Outbox) attempt(ctx context.Context, target Target, message Message) (got result, made bool) {
	d := o.dispatcher
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-o.closed:
		return got, false
	case <-ctx.Done():
		return got, false
	}
	header, body := message.Render()
	return d.caller.attempt(ctx, target, o.route, header, body), true
}

func (o *Outbox) conclude(function string, got result) {
	d := o.dispatcher
	d.caller.count(got.outcome)
	failure := ""
	if got.outcome == undelivered {
		failure = fmt.Sprintf("the last call did not reach the function %s: %s", function, got.cause)
	}

	d.mu.Lock()
	began := failure != "" && o.failure == ""
	o.note(&o.failure, failure)
	d.mu.Unlock()

	log := d.tenant.Logger().WithValues("trigger", o.trigger, "function", function)
	if began {
		log.Error(got.err, "a trigger's calls are not delivered")
	} else {
		log.V(1).Info("called a function", "outcome", got.outcome, "error", got.err)
	}
}
