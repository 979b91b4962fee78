package podhttp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// SignOfLifeTimeout is how long a call waits for a pod that is being checked before another pod is started for it.
	// The reply to a timed-out call is held back as long, so that the caller's next call finds a healthy pod usable again.
	SignOfLifeTimeout = 100 * time.Millisecond

	defaultRecoveryTimeout = 5 * time.Second
	// maxTimeoutsInARow has a pod replaced that hangs up on each call that is given up, and yet answers none: its
	// calls wait for a lock that is never freed, or a proxy in front of it does the hanging up.
	maxTimeoutsInARow = 3
)

// ErrTimedOut must be in the cause of a request's context if that ends because the function took too long.
var ErrTimedOut = errors.New("the call timed out")

// Supervisor decides which requests a client's pod gets, and acts on what the recovery checks find.
type Supervisor interface {
	// BeginCheck asks whether one more check may run. If so, the check stops when ctx ends, and calls end at last.
	// The check of an unattended call always may, since that call still counts as open.
	BeginCheck(unattended bool) (ctx context.Context, end func(), ok bool)
	// Eject keeps requests from the pod until restore is called.
	Eject() (restore func())
	// ReportStuck asks for the pod to be replaced, and reports whether the pod is still there.
	ReportStuck() (exists bool)
	// CallLimits returns how long a call of the pod's function may take, and whether the function streams.
	CallLimits() (timeout time.Duration, streams bool)
}

// recoveryCheck finds out what became of a call that timed out, or whose client left. It needs no help from the runtime.
//
// The router closes only its sending half of the connection, which tells the runtime that the caller is gone, and goes
// on listening. A runtime that has dropped or finished the call sends something, or closes its half too. One whose
// worker is still in the call stays silent. If that lasts until the recovery timeout after the call's own timeout, the
// pod is reported as stuck, even if other workers answer: each such call takes one more of them for good.
//
// A function that does not stream, and has its whole request, is told only at its timeout that its client has left.
// Node.js would hang up at once and let the job run on, and nobody would know for how long.
//
// A runtime with one thread, such as Node.js, would let all other calls time out meanwhile. So the pod gets none
// until it has answered a probe or ended the call.
type recoveryCheck struct {
	client *Client
	// call is a second descriptor of the call's connection, so the exchange closes its own as usual.
	call *os.File
	// alive is closed by markAlive at the first sign of life, which also gives the pod requests again.
	alive     chan struct{}
	markAlive func()
	// unattended is set if the function goes on without its client. It gets the outcome.
	unattended chan Outcome
}

// abandon runs when the request's context ends before the connection has become idle. It closes the connection, and
// runs a recovery check if the pod may still be in the call.
func (x *exchange) abandon(timedOut bool) {
	// A call whose client is still sending is not the pod's fault.
	sentWhole := x.phase.Load() == awaitingHead && x.podHasRequest()
	// The response may have come during the wait for the writer.
	phase := x.phase.Load()
	if phase == complete {
		x.conn.close()
		return
	}
	hasRequest := sentWhole && phase == awaitingHead
	if timedOut && hasRequest {
		x.countTimeout()
	}

	call, err := x.conn.socket.File()
	if err != nil {
		// As a rule the connection is closed already.
		x.conn.close()
		return
	}
	defer func() { _ = call.Close() }()
	limit, streams := x.client.supervisor.CallLimits()
	unattended := hasRequest && !timedOut && !streams
	ctx, end, ok := x.client.supervisor.BeginCheck(unattended)
	if !ok {
		x.conn.close()
		return
	}
	defer end()
	context.AfterFunc(ctx, func() { _ = call.Close() })

	// The pod is ejected before the connection is closed, which gives the call's slot to the next request. That is
	// often the same client's retry.
	check := newRecoveryCheck(x.client, call)
	defer check.markAlive()
	if unattended {
		check.unattended = make(chan Outcome, 1)
	}
	x.check.Store(check)
	x.conn.close()

	go check.probe(ctx)
	if unattended {
		outcome := check.awaitOutcome(x.began.Add(limit))
		check.unattended <- outcome
		if !outcome.TimedOut {
			return
		}
	}
	timeLeft := limit
	if timedOut || unattended {
		timeLeft = 0
	}
	check.closeWrite()
	check.awaitEnd(timeLeft, streams && phase == readingBody)
}

// countTimeout counts calls that were under way together as one: of those that began at the same count, only the first
// raises it.
func (x *exchange) countTimeout() {
	count := x.timeoutsBefore + 1
	raised := x.client.timeouts.CompareAndSwap(x.timeoutsBefore, count)
	if raised && count >= maxTimeoutsInARow {
		x.client.supervisor.ReportStuck()
	}
}

// newRecoveryCheck ejects the pod.
func newRecoveryCheck(client *Client, call *os.File) *recoveryCheck {
	c := &recoveryCheck{client: client, call: call, alive: make(chan struct{})}
	restore := client.supervisor.Eject()
	c.markAlive = sync.OnceFunc(func() {
		restore()
		close(c.alive)
	})
	return c
}

// awaitEnd waits for the pod to end the call, and reports it as stuck if that is overdue. The report is repeated while
// the pod is there, since it may be lost, or the executor away.
func (c *recoveryCheck) awaitEnd(timeLeft time.Duration, inStream bool) {
	supervisor := c.client.supervisor
	recoveryTimeout := cmp.Or(c.client.options.RecoveryTimeout, defaultRecoveryTimeout)
	for wait := timeLeft + recoveryTimeout; !c.endsWithin(wait); wait = recoveryTimeout {
		// A stream's handler may wait for something to send, and notice only then that its client is gone.
		if inStream && c.isAlive() {
			return
		}
		if exists := supervisor.ReportStuck(); !exists {
			return
		}
	}
}

func (c *recoveryCheck) isAlive() bool {
	select {
	case <-c.alive:
		return true
	default:
		return false
	}
}

// closeWrite ignores errors, which mean that the connection is gone. The next read says so too.
func (c *recoveryCheck) closeWrite() {
	if raw, err := c.call.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_WR) })
	}
}

// endsWithin reports whether the pod sends anything on the call's connection, or closes it.
func (c *recoveryCheck) endsWithin(timeout time.Duration) bool {
	_ = c.call.SetReadDeadline(time.Now().Add(timeout))
	_, err := c.call.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// probe marks the pod as alive once it reacts in any way. That includes refusing the connection, since requests deal
// with such a pod themselves.
func (c *recoveryCheck) probe(ctx context.Context) {
	defer c.markAlive()
	_, _ = c.client.sendProbe(ctx)
}

// awaitSignOfLife waits for at most SignOfLifeTimeout.
func (c *recoveryCheck) awaitSignOfLife() {
	select {
	case <-c.alive:
	case <-time.After(SignOfLifeTimeout):
	}
}
