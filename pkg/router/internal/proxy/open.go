package proxy

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/fairshare"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

// open counts the call against its tenant's limit on open requests and its share of the replica's memory, or returns
// a refusal. [call.close] undoes it.
func (c *call) open() *Failure {
	cost, limit := process.RequestCost(c.request)+c.HeldBody, int(c.Account.maxOpen.Load())
	err := c.proxy.memory.Acquire(c.Account, cost, limit)
	if err == nil {
		c.cost = cost
		connlimit.Admit(c.request.Context())
		return nil
	}
	c.Account.meter.Throttled()
	// Each of a flood's connections would otherwise stay, and push out those that other clients keep alive.
	c.writer.Header().Set("Connection", "close")
	hint := "the namespace's open requests are at their limit, which is its share of this router's memory"
	if errors.Is(err, fairshare.ErrLimit) {
		hint = fmt.Sprintf("the namespace is at its limit of %d open requests", limit)
	}
	return Refusal(http.StatusTooManyRequests, "too_many_open_requests", hint)
}

func (c *call) close() {
	if c.cost > 0 {
		c.proxy.memory.Release(c.Account, c.cost)
	}
}
