package pods

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// recoveryTimeout is how long after its timeout a call may still run before its pod counts as stuck.
	recoveryTimeout = 5 * time.Second
	// signOfLifeTimeout is how long a call waits for a pod that is being checked before another pod is started for it.
	// The reply to a timed-out call is held back as long, so that the caller's next call finds a healthy pod usable again.
	signOfLifeTimeout = 100 * time.Millisecond
	// maxTimeoutsInARow has a pod replaced that hangs up on each call that is given up, and yet answers none: its
	// calls wait for a lock that is never freed, or a proxy in front of it does the hanging up.
	maxTimeoutsInARow = 3
	// maxChecksPerTenant bounds the connections that are kept for calls that nobody waits for. Beyond it a call is not
	// checked, and a stuck pod is found by its next timeout.
	maxChecksPerTenant = 256

	// probe is no valid request, so any HTTP server refuses it without calling the function.
	probe = "PING\r\n\r\n"
)

// ErrTimedOut must be in the cause of a request's context if that ends because the function took too long.
var ErrTimedOut = errors.New("the call timed out")

func timedOut(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrTimedOut) }

// recoveryCheck finds out what became of a call that timed out, or whose client left. It needs no help from the runtime.
//
// The router closes only its sending half of the connection, which tells the runtime that the caller is gone, and goes
// on listening. A runtime that has dropped or finished the call sends something, or closes its half too. One whose
// worker is still in the call stays silent. If that lasts until recoveryTimeout after the call's timeout, the pod is
// reported as stuck, even if other workers answer: each such call takes one more of them for good.
//
// A runtime with one thread, such as Node.js, would let all other calls time out meanwhile. So the pod gets none
// until it has answered a probe or ended the call.
type recoveryCheck struct {
	balancer *Balancer
	endpoint *endpoint
	// call is a second descriptor of the call's connection, so the delivery closes its own as usual.
	call *os.File
	// alive is closed at the first sign of life.
	alive     chan struct{}
	markAlive func()
}

// abandon runs when the request's context ends before the connection has been put back.
func (d *delivery) abandon(timedOut bool) {
	progress := d.progress.Load()
	if progress == responded {
		d.conn.close()
		return
	}
	// Calls that were under way together count as one, and one whose client is still sending does not count.
	if timedOut && progress == awaitingHead && d.unfinished.Load() == 1 {
		count := d.timeoutsBefore + 1
		if d.endpoint.timeouts.CompareAndSwap(d.timeoutsBefore, count) && count >= maxTimeoutsInARow {
			d.owner.reportStuck(d.endpoint.Pod)
		}
	}

	call, err := d.conn.tcp.File()
	if err != nil {
		// As a rule the connection is closed already.
		d.conn.close()
		return
	}
	defer func() { _ = call.Close() }()
	tenant := d.owner.tenant
	defer tenant.checks.Add(-1)
	if tenant.checks.Add(1) > maxChecksPerTenant {
		d.conn.close()
		return
	}
	ctx, cancel := context.WithCancel(tenant.owner.Context())
	defer cancel()
	context.AfterFunc(ctx, func() { _ = call.Close() })

	c := &recoveryCheck{balancer: d.owner, endpoint: d.endpoint, call: call, alive: make(chan struct{})}
	// Before the connection is closed, which gives the call's slot to the next request: often the same client's retry.
	c.eject()
	d.check.Store(c)
	d.conn.close()
	c.closeWrite()
	var timeLeft time.Duration
	if !timedOut {
		timeLeft = c.balancer.callLimit()
	}
	defer c.markAlive()
	go c.probe(ctx)
	// The report is repeated while the pod is there, since it may be lost, or the executor away.
	for ; !c.endsWithin(timeLeft + recoveryTimeout); timeLeft = 0 {
		// A stream's handler may wait for something to send, and notice only then that its client is gone.
		if progress == readingBody && c.balancer.streams() && c.isAlive() {
			return
		}
		c.balancer.reportStuck(c.endpoint.Pod)
		if !c.balancer.has(c.endpoint.Pod) {
			return
		}
	}
}

func (c *recoveryCheck) eject() {
	readmit := c.balancer.tenant.eject(c.balancer, c.endpoint.Pod)
	c.markAlive = sync.OnceFunc(func() {
		readmit()
		close(c.alive)
	})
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
func (c *recoveryCheck) endsWithin(limit time.Duration) bool {
	_ = c.call.SetReadDeadline(time.Now().Add(limit))
	_, err := c.call.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// probe readmits the pod once it reacts in any way. Requests deal with a pod that takes no connection themselves.
func (c *recoveryCheck) probe(ctx context.Context) {
	defer c.markAlive()
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", c.endpoint.Address)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, _ = io.WriteString(conn, probe)
	_, _ = conn.Read(make([]byte, 1))
}

// awaitSignOfLife waits for at most signOfLifeTimeout. The check may be nil.
func (c *recoveryCheck) awaitSignOfLife() {
	if c == nil {
		return
	}
	select {
	case <-c.alive:
	case <-time.After(signOfLifeTimeout):
	}
}

// eject keeps requests from the pod until readmit is called: those of the function, and of all that share the pod.
func (t *Tenant) eject(of *Balancer, pod types.UID) (readmit func()) {
	balancers := []*Balancer{of}
	t.mu.Lock()
	for function, pods := range t.watched {
		_, shares := pods[pod]
		if balancer := t.balancers[function]; shares && balancer != nil && balancer != of {
			balancers = append(balancers, balancer)
		}
	}
	t.mu.Unlock()
	count := func(change int) {
		for _, p := range balancers {
			p.countUnresponsive(pod, change)
		}
	}
	count(1)
	return func() { count(-1) }
}

func (p *Balancer) countUnresponsive(pod types.UID, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unresponsive == nil {
		p.unresponsive = map[types.UID]int{}
	}
	p.unresponsive[pod] += change
	if p.unresponsive[pod] == 0 {
		delete(p.unresponsive, pod)
	}
	p.review(time.Now())
}

// unresponsivePods lists those of the pool's endpoints that are ejected. It needs the lock.
func (p *Balancer) unresponsivePods() (pods []types.UID) {
	for pod := range p.unresponsive {
		if p.endpoints[pod] != nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (p *Balancer) has(pod types.UID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.endpoints[pod] != nil
}

func (p *Balancer) callLimit() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spec.callLimit
}

func (p *Balancer) streams() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.spec.streams
}
