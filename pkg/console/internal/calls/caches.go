package calls

import (
	"context"
	"sync"
	"time"

	fissionv1 "github.com/fission/fission/pkg/generated/clientset/versioned/typed/core/v1"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/console/internal/apiclient"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

const (
	// idleTimeout is how long a tenant's cache outlives its last call.
	idleTimeout = 10 * time.Minute
	// maxCaches is twice the default number of tenants. Beyond it, the cache that has been idle longest is dropped.
	maxCaches = 2000
	// listTimeout is how long a call waits for a new cache to fill.
	listTimeout = 10 * time.Second
	// catchUpTimeout is how long a cache gets to show a change before it is thrown away.
	catchUpTimeout = 500 * time.Millisecond
)

// Change names a write of a Function, so that a replica can tell whether its watches have brought it. Replicas of
// different releases exchange it during an upgrade.
type Change struct {
	Tenant     types.UID `json:"tenant"`
	Function   string    `json:"function"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
	Deleted    bool      `json:"deleted,omitempty"`
	// These name the function's HTTPTrigger, if it has one, and its resource version.
	Trigger        string    `json:"trigger,omitempty"`
	TriggerUID     types.UID `json:"triggerUID,omitempty"`
	TriggerVersion string    `json:"triggerVersion,omitempty"`
}

// Caches holds a cache for each tenant that has called a function lately.
type Caches struct {
	client fissionv1.CoreV1Interface
	log    logr.Logger
	// life ends all caches, and running counts their watches.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	byTenant map[types.UID]*entry
}

type entry struct {
	*cache
	lastUsed time.Time
}

// NewCaches returns ones that must be run.
func NewCaches(client fissionv1.CoreV1Interface, log logr.Logger) *Caches {
	life, end := context.WithCancel(context.Background())
	return &Caches{client: client, log: log, life: life, end: end, byTenant: map[types.UID]*entry{}}
}

// Run stops the caches that are idle, and all of them once ctx ends.
func (c *Caches) Run(ctx context.Context) error {
	for {
		select {
		case <-time.After(idleTimeout / 10):
			c.dropIdle()
		case <-ctx.Done():
			c.mu.Lock()
			c.end()
			c.mu.Unlock()
			c.running.Wait()
			return nil
		}
	}
}

func (c *Caches) dropIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for tenant, e := range c.byTenant {
		if time.Since(e.lastUsed) >= idleTimeout {
			c.dropLocked(tenant)
		}
	}
}

// Drop stops the tenant's cache. Its next call, if there is one, lists anew.
func (c *Caches) Drop(tenant types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropLocked(tenant)
}

func (c *Caches) dropLocked(tenant types.UID) {
	if e := c.byTenant[tenant]; e != nil {
		e.stop()
		delete(c.byTenant, tenant)
	}
}

// CatchUp returns once no call that arrives at this replica can miss the change, which the API server has stored.
//
// A watch cannot say how far behind it is. So the replica that makes a change names it to every replica before it
// answers. Nearly always the watch has brought it already. If it does not within catchUpTimeout, the cache is dropped: the
// one that replaces it starts from a list that is made after the change, as does that of a tenant which has none now.
func (c *Caches) CatchUp(ctx context.Context, change Change) {
	c.mu.Lock()
	e := c.byTenant[change.Tenant]
	c.mu.Unlock()
	if e == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if !e.await(ctx, func() bool { return e.showsLocked(change) }) {
		c.Drop(change.Tenant)
	}
}

// of returns the tenant's cache once it is filled.
func (c *Caches) of(ctx context.Context, t tenants.Tenant) (*cache, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	for ctx.Err() == nil {
		found := c.use(t)
		if found == nil {
			return nil, problem.Unreachable("this replica of the console", context.Canceled)
		}
		var failure error
		settled := found.await(ctx, func() (listed bool) {
			listed, failure = found.listedLocked()
			return listed || failure != nil
		})
		if settled {
			return found, failure
		}
	}
	return nil, ctx.Err()
}

// use starts the tenant's cache if it has none. It returns nil once all have been stopped.
func (c *Caches) use(t tenants.Tenant) *cache {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil
	}
	e := c.byTenant[t.UID]
	if e == nil || e.isStopped() {
		if len(c.byTenant) >= maxCaches {
			c.dropLocked(c.leastRecentlyUsedLocked())
		}
		ctx := apiclient.Charge(c.life, t.Name+"/calls")
		e = &entry{cache: startCache(ctx, c.client, t.Name, c.log.WithValues("namespace", t.Name), &c.running)}
		c.byTenant[t.UID] = e
	}
	e.lastUsed = time.Now()
	return e.cache
}

func (c *Caches) leastRecentlyUsedLocked() (oldest types.UID) {
	for tenant, e := range c.byTenant {
		if oldest == "" || e.lastUsed.Before(c.byTenant[oldest].lastUsed) {
			oldest = tenant
		}
	}
	return oldest
}
