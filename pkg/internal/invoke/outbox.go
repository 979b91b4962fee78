package invoke

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// messageBytes is what a waiting message costs beyond its Size.
const messageBytes = 256

// Message is one call that waits in an [Outbox]. All but Render are optional. Its functions are called one at a
// time, and may use the outbox.
type Message struct {
	// Size is how many bytes the message keeps from being freed.
	Size int
	// Deadline is when the last attempt may begin. Without one, attempts go on as long as their failure may pass.
	Deadline time.Time
	// Claim is called before each attempt. It may wait until its context ends. An error, which is for the tenant to
	// read, gives the message up.
	Claim func(context.Context) error
	// Release undoes Claim after an attempt that is certain not to have reached the function.
	Release func()
	// Superseded, if set, lets a message that waits take this one's place between two attempts. It is then called
	// instead of Done.
	Superseded func()
	// Render is called for each attempt.
	Render func() (header http.Header, body []byte)
	// Done hears of the message's end: with nil if it may have reached the function, and else with the cause. It is
	// not called for a message that was dropped or forgotten, or whose answer came too late for the tenant.
	Done func(undelivered error)
}

// Outbox makes one trigger's calls, one at a time and in order. It has a goroutine only while it has a call.
type Outbox struct {
	dispatcher *Dispatcher
	trigger    string
	capacity   int
	// open ends with the outbox or its tenant.
	open  context.Context
	close context.CancelFunc
	// rerouted cuts short the pause between two attempts.
	rerouted chan struct{}

	route   *Route
	waiting []Message
	sending bool
	// bytes is the cost of the messages, and sendingBytes the part of it for the one whose turn it is.
	bytes, sendingBytes int
	health
}

// NewOutbox returns an outbox in which up to capacity messages wait. changed, which must not block, hears
// that [Outbox.Conditions] may have changed.
func (d *Dispatcher) NewOutbox(trigger string, route Route, capacity int, changed func()) *Outbox {
	o := &Outbox{dispatcher: d, trigger: trigger, route: &route, capacity: capacity, rerouted: make(chan struct{}, 1)}
	o.open, o.close = context.WithCancel(d.tenant.Context())
	o.changed = changed
	return o
}

// Reroute is for a trigger that was edited. The messages that wait, or are being repeated, take the new route.
func (o *Outbox) Reroute(route Route) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	o.route = &route
	o.note(&o.failure, "")
	select {
	case o.rerouted <- struct{}{}:
	default:
	}
}

// Offer queues the message if there is room, as there always is in an empty outbox for one without a Size. It never blocks.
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
		o.forgetLocked()
		o.dropLocked("only the latest call waits")
	}
	o.queueLocked(message)
	return replaced
}

// Close forgets the messages that wait, and ends retries. A request under way runs to its end.
func (o *Outbox) Close() {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	o.close()
	o.forgetLocked()
}

func (o *Outbox) queueLocked(message Message) (limit string) {
	d, size := o.dispatcher, message.Size+messageBytes
	switch {
	case o.open.Err() != nil:
		return ""
	case len(o.waiting) == 0 && message.Size == 0:
		d.bytes += size
		d.caller.bytes.force(size)
	case len(o.waiting) >= o.capacity:
		limit = fmt.Sprintf("the trigger's limit of waiting calls is %d", o.capacity)
	case o.bytes+size > triggerBytes:
		limit = fmt.Sprintf("the trigger's limit for waiting calls is %d MiB", triggerBytes>>20)
	default:
		limit = d.chargeLocked(size)
	}
	if limit != "" {
		return limit
	}
	o.waiting = append(o.waiting, message)
	o.bytes += size
	o.sending = o.sending || d.startLocked(o.drain)
	if !o.sending {
		o.forgetLocked()
	}
	return ""
}

func (o *Outbox) forgetLocked() {
	for _, message := range o.waiting {
		o.refundLocked(message.Size + messageBytes)
	}
	o.waiting = nil
}

func (o *Outbox) refundLocked(size int) {
	o.bytes -= size
	o.dispatcher.refundLocked(size)
}

func (o *Outbox) dropLocked(limit string) {
	o.dispatcher.caller.count(dropped)
	o.noteDropLocked(limit)
}

func (o *Outbox) drain() {
	failures := 0
	for message, ok := o.next(); ok; message, ok = o.next() {
		failures = o.deliver(message, failures)
	}
}

func (o *Outbox) hasWaiting() bool {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	return len(o.waiting) > 0
}

func (o *Outbox) next() (Message, bool) {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	o.refundLocked(o.sendingBytes)
	o.sendingBytes = 0
	if len(o.waiting) == 0 || o.open.Err() != nil {
		o.forgetLocked()
		o.sending = false
		o.note(&o.overflow, "")
		return Message{}, false
	}
	message := o.waiting[0]
	o.waiting[0], o.waiting = Message{}, o.waiting[1:]
	o.sendingBytes = message.Size + messageBytes
	return message, true
}

// currentRoute also takes back the news of a reroute, which its caller now knows of.
func (o *Outbox) currentRoute() *Route {
	o.dispatcher.mu.Lock()
	defer o.dispatcher.mu.Unlock()
	select {
	case <-o.rerouted:
	default:
	}
	return o.route
}
