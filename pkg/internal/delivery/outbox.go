package delivery

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// messageBytes is what a waiting message costs beyond its Size.
const messageBytes = 256

// Message is one call that waits in an [Outbox]. All but Render are optional. Its functions are called one at a
// time, and may use the outbox.
type Message struct {
	// Size is how many bytes of memory the message holds on to while it waits.
	Size int
	// Deadline is when the last attempt may begin. Without one, attempts go on as long as their failure is retryable.
	Deadline time.Time
	// BeforeAttempt is called before each attempt, and may wait until its context ends. If it returns an error, which
	// is for the tenant to read, the message is given up.
	BeforeAttempt func(context.Context) error
	// NotSent is called after an attempt that is certain not to have reached the function, and will be retried.
	NotSent func()
	// Superseded, if set, lets a message that waits take this one's place between two attempts. It is then called
	// instead of Done.
	Superseded func()
	// Render returns the request's header and body. It is called for each attempt.
	Render func() (header http.Header, body []byte)
	// Done is called at the message's end: with nil if it may have reached the function, and otherwise with the cause.
	// It is not called for a message that was dropped or discarded, or whose answer came after the tenant had ended.
	Done func(undelivered error)
}

// Outbox makes one trigger's calls, one at a time and in order. It has a goroutine only while it has a call.
type Outbox struct {
	dispatcher *Dispatcher
	trigger    string
	capacity   int
	// ctx ends with the outbox or its tenant.
	ctx    context.Context
	cancel context.CancelFunc
	// rerouted cuts short the delay between two attempts.
	rerouted chan struct{}

	// The dispatcher's lock guards the rest.
	route   *invoke.Route
	waiting []Message
	sending bool
	// bytes is the cost of the messages, and sendingBytes the part of it for the one being sent.
	bytes, sendingBytes int
	health
}

// NewOutbox returns an outbox in which up to capacity messages wait. It calls changed, which must not block, whenever
// [Outbox.Conditions] may have changed.
func (d *Dispatcher) NewOutbox(trigger string, route invoke.Route, capacity int, changed func()) *Outbox {
	o := &Outbox{dispatcher: d, trigger: trigger, route: &route, capacity: capacity, rerouted: make(chan struct{}, 1)}
	o.ctx, o.cancel = context.WithCancel(d.tenant.Context())
	o.changed = changed
	return o
}

// Reroute changes the route after an edit of the trigger, also for the messages that wait or are being retried.
func (o *Outbox) Reroute(route invoke.Route) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	o.route = &route
	o.setLocked(&o.failure, "")
	select {
	case o.rerouted <- struct{}{}:
	default:
	}
}

// Offer queues the message if there is room. It never blocks. An empty outbox always has room for a message without a
// Size, so a trigger can make progress however much memory others hold.
func (o *Outbox) Offer(message Message) (queued bool) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	return o.queueLocked(message) == ""
}

// Send is [Outbox.Offer] for a message that counts as dropped if there is no room.
func (o *Outbox) Send(message Message) (queued bool) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	limit := o.queueLocked(message)
	if limit != "" {
		o.dropLocked(limit)
	}
	return limit == ""
}

// Replace is [Outbox.Send] for a message that makes those that wait needless. It reports whether any did.
func (o *Outbox) Replace(message Message) (replaced bool) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	replaced = len(o.waiting) > 0
	if replaced {
		o.clearLocked()
		o.dropLocked("only the latest call waits")
	}
	o.queueLocked(message)
	return replaced
}

// Close discards the messages that wait, and ends retries. A request under way runs to its end.
func (o *Outbox) Close() {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	o.cancel()
	o.clearLocked()
}

// queueLocked queues the message, or names the limit that forbids it. A closed outbox discards it and names none.
func (o *Outbox) queueLocked(message Message) (limit string) {
	d, size := o.dispatcher, message.Size+messageBytes
	switch {
	case o.ctx.Err() != nil:
		return ""
	case len(o.waiting) == 0 && message.Size == 0:
		d.bytes += size
		d.caller.bytes.forceAcquire(size)
	case len(o.waiting) >= o.capacity:
		limit = fmt.Sprintf("the trigger's limit of waiting calls is %d", o.capacity)
	case o.bytes+size > maxTriggerBytes:
		limit = fmt.Sprintf("the trigger's limit for waiting calls is %d MiB", maxTriggerBytes>>20)
	default:
		limit = d.acquireBytesLocked(size)
	}
	if limit != "" {
		return limit
	}
	o.waiting = append(o.waiting, message)
	o.bytes += size
	if !o.sending {
		o.sending = d.startLocked(o.drain)
	}
	if !o.sending {
		// The tenant has ended.
		o.clearLocked()
	}
	return ""
}

func (o *Outbox) clearLocked() {
	for _, message := range o.waiting {
		o.releaseBytesLocked(message.Size + messageBytes)
	}
	o.waiting = nil
}

func (o *Outbox) releaseBytesLocked(size int) {
	o.bytes -= size
	o.dispatcher.releaseBytesLocked(size)
}

func (o *Outbox) dropLocked(limit string) {
	o.dispatcher.caller.count(dropped)
	o.noteDropLocked(limit)
}

// drain is the outbox's goroutine. It ends when no message waits.
func (o *Outbox) drain() {
	failures := 0
	for {
		message, ok := o.next()
		if !ok {
			return
		}
		failures = o.deliver(message, failures)
	}
}

func (o *Outbox) hasWaiting() bool {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	return len(o.waiting) > 0
}

// next releases the memory of the message that was being sent, and takes the next one off the queue.
func (o *Outbox) next() (Message, bool) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	o.releaseBytesLocked(o.sendingBytes)
	o.sendingBytes = 0
	if len(o.waiting) == 0 || o.ctx.Err() != nil {
		o.clearLocked()
		o.sending = false
		o.setLocked(&o.overflow, "")
		return Message{}, false
	}
	message := o.waiting[0]
	o.waiting[0] = Message{}
	o.waiting = o.waiting[1:]
	o.sendingBytes = message.Size + messageBytes
	return message, true
}

// currentRoute returns the route for the next attempt. It clears the signal of a reroute, which would otherwise cut
// short the delay after an attempt that already took the new route.
func (o *Outbox) currentRoute() *invoke.Route {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	select {
	case <-o.rerouted:
	default:
	}
	return o.route
}
