package proxy

import (
	"fmt"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/internal/connlimit"
	"github.com/fission-mt/fission-mt/pkg/internal/process"
)

// holder has a share of the replica's memory. A tenant's WebSockets have one apart from its calls: they can stay far
// above a share that another tenant's flood has since made smaller, which must not cost the tenant its calls.
type holder struct {
	account *Account
	upgrade bool
}

// open counts the call against its tenant's limit on open requests and its share of the replica's memory, or returns
// a refusal. [call.close] undoes it.
func (c *call) open() *Failure {
	c.memory = c.proxy.memory.Reserve(holder{c.Account, c.request.Header["Upgrade"] != nil})
	open := c.Account.open.Add(1)
	limit := c.Account.maxOpen.Load()
	var hint string
	switch {
	case open > limit:
		hint = fmt.Sprintf("the namespace is at its limit of %d open requests, which is the profile's openRequests", limit)
	case !c.memory.Hold(process.RequestCost(c.request) + c.HeldBody):
		hint = "the namespace's open requests are at their limit, which is its share of this router's memory"
	default:
		connlimit.Accept(c.request.Context())
		return nil
	}
	c.close()
	c.Account.meter.Throttled()
	// Each of a flood's connections would otherwise stay, and push out those that other clients keep alive.
	c.writer.Header().Set("Connection", "close")
	return Refusal(http.StatusTooManyRequests, "too_many_open_requests", hint)
}

func (c *call) close() {
	if c.memory != nil {
		c.memory.Release()
		c.memory = nil
		c.Account.open.Add(-1)
	}
}
