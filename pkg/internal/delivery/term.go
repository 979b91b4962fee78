package delivery

import (
	"context"
	"time"
)

// drainTimeout is within the time that the chart gives a pod to stop.
const drainTimeout = 45 * time.Second

// BeginTerm tells the caller of a term as leader, which lasts as long as ctx. Calls that are under way at its end
// are left to finish.
func (c *Caller) BeginTerm(ctx context.Context) { c.term.Store(&ctx) }

func (c *Caller) termEnded() bool {
	term := c.term.Load()
	return term != nil && (*term).Err() != nil
}

// Drain gives the calls under way some time to finish. A process calls it when it stops, after its last term.
func (c *Caller) Drain() {
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		c.underWay.Wait()
	}()
	select {
	case <-finished:
	case <-time.After(drainTimeout):
	}
}
