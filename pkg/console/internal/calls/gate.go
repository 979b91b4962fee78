package calls

import (
	"context"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// maxConnecting is how many of one tenant's calls may be getting a connection to the router at once.
	maxConnecting = 16
	// gatePatience is how long another one waits for its turn.
	gatePatience = 5 * time.Second
)

// gate paces each tenant's new connections to the router. Thousands at once would overflow the queues of the
// cluster's network, which then drops everyone's.
type gate struct {
	mu       sync.Mutex
	byTenant map[types.UID]*turns
}

// turns exist for as long as a call of the tenant has one, or waits for one.
type turns struct {
	taken chan struct{}
	calls int
}

func newGate() *gate { return &gate{byTenant: map[types.UID]*turns{}} }

// enter waits for a turn. The caller must leave once it has a connection or has failed to get one, and may do so twice.
func (g *gate) enter(ctx context.Context, tenant types.UID) (leave func(), err error) {
	own := g.count(tenant, +1)
	select {
	case own.taken <- struct{}{}:
		return sync.OnceFunc(func() {
			<-own.taken
			g.count(tenant, -1)
		}), nil
	case <-ctx.Done():
		err = problem.Unreachable("the router", ctx.Err())
	case <-time.After(gatePatience):
		err = problem.New(http.StatusTooManyRequests, "%d of your calls are connecting to the router, which is the limit; try again", maxConnecting)
	}
	g.count(tenant, -1)
	return nil, err
}

func (g *gate) count(tenant types.UID, change int) *turns {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := g.byTenant[tenant]
	if own == nil {
		own = &turns{taken: make(chan struct{}, maxConnecting)}
		g.byTenant[tenant] = own
	}
	if own.calls += change; own.calls == 0 {
		delete(g.byTenant, tenant)
	}
	return own
}
